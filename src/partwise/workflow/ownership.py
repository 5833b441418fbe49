"""One live run owns the results, and a dead one needs no unlocking.

The system drops a file lock with its process. Each run also has a folder, which the next run
removes; a job whose run has none stops, and publishes nothing.
"""

import fcntl
import itertools
import secrets
import socket
import threading
import time
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path

from partwise.errors import PartwiseError
from partwise.storage import SCRATCH, discard
from partwise.workflow import layout

_BEAT_SECONDS = 2.0
_MISSED_BEATS = 5


def new_run() -> str:
    return f"run-{secrets.token_hex(6)}"


def is_live(run: str) -> bool:
    return Path(layout.run(run)).is_dir()


def runs() -> list[Path]:
    """The folders of the live run, and of any that were killed."""
    return list(Path().glob(layout.run("run-*")))


@contextmanager
def owning(run: str) -> Iterator[None]:
    """Keep other runs out, and dismiss the jobs that killed ones left behind."""
    folder = Path(layout.run(run))
    folder.parent.mkdir(parents=True, exist_ok=True)
    with Path(layout.LOCK).open("a") as lock:
        try:
            fcntl.flock(lock, fcntl.LOCK_EX | fcntl.LOCK_NB)
            locked = True
        except BlockingIOError:
            raise _busy() from None
        except OSError:  # some parallel file systems have no locks
            locked = False
        with _beating(folder):
            others = [other for other in runs() if other != folder]
            # Others have locks that hold only within one machine.
            here = f"{socket.gethostname()} "
            _refuse_live([o for o in others if not (locked and _pulse(o).startswith(here))], locked)
            for other in [*others, *folder.parent.glob(f".*{SCRATCH}")]:
                discard(other)
            yield


@contextmanager
def _beating(folder: Path) -> Iterator[None]:
    """The run's folder, with a file that changes for as long as its process lives."""
    stopped, beats = threading.Event(), itertools.count()

    def beat() -> None:
        with suppress(OSError), (folder / "pulse").open("r+") as file:
            file.write(f"{socket.gethostname()} {next(beats)}")

    def go_on() -> None:
        while not stopped.wait(_BEAT_SECONDS):
            beat()

    folder.mkdir()
    try:
        (folder / "pulse").touch()
        beat()
        threading.Thread(target=go_on, daemon=True).start()
        yield
    finally:
        stopped.set()
        discard(folder)


def _refuse_live(others: list[Path], locked: bool) -> None:
    before = {other: pulse for other in others if (pulse := _pulse(other)) or not locked}
    for _ in range(_MISSED_BEATS if before else 0):
        time.sleep(_BEAT_SECONDS)
        if any(_pulse(other) not in (pulse, "") for other, pulse in before.items()):
            raise _busy()


def _pulse(folder: Path) -> str:
    try:
        return (folder / "pulse").read_text()
    except OSError:
        return ""


def _busy() -> PartwiseError:
    return PartwiseError(
        f"Another run is at work in {Path.cwd()}.\nWait for it or stop it, or use --directory."
    )
