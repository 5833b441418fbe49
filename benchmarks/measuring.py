"""The time and the memory of a Python process."""

import resource
import subprocess
import sys
import time
from pathlib import Path


def measure(folder: Path, *arguments: str) -> tuple[float, float, str]:
    """Seconds, the peak resident GB of any one process (mapped pages included), and the output.

    A process inherits the peak of the one that starts it, so this small script stands between.
    """
    words = [sys.executable, __file__, *arguments]
    done = subprocess.run(words, cwd=folder, capture_output=True, text=True)
    if done.returncode:
        raise SystemExit(done.stdout)
    seconds, memory = map(float, done.stderr.split())
    return seconds, memory, done.stdout


if __name__ == "__main__":
    start = time.perf_counter()
    status = subprocess.call([sys.executable, *sys.argv[1:]], stderr=subprocess.STDOUT)
    kilobytes = resource.getrusage(resource.RUSAGE_CHILDREN).ru_maxrss
    print(time.perf_counter() - start, kilobytes * 1024 / 1e9, file=sys.stderr)
    sys.exit(status)
