"""The profiles that `--profile slurm` stands for: partwise's own, under any of the site's."""

import os
import re
import shutil
import subprocess
from collections.abc import Sequence

from snakemake.cli import get_profile_dir

from partwise.errors import PartwiseError
from partwise.workflow import layout


def layered(profiles: Sequence[str], dry: bool) -> list[str]:
    """Where profiles set the same key, Snakemake takes the later one's."""
    if "slurm" not in profiles:
        return list(profiles)
    if not shutil.which("sbatch") and not dry:
        raise PartwiseError(
            "--profile slurm needs sbatch, which is not on the PATH.\n"
            "Start the run on a login node, or leave the profile out."
        )
    ours = ["slurm", "slurm-without-accounting"][: 1 if dry or _has_accounting() else 2]
    # Snakemake ignores this variable once a profile is named.
    site = [
        name for name in [os.environ.get("SNAKEMAKE_PROFILE")] if name not in (None, "", "none")
    ]
    theirs = [str(name) for name in (*site, *profiles) if name != "slurm" or get_profile_dir(name)]
    return [*(str(layout.PROFILES / name) for name in ours), *dict.fromkeys(theirs)]


def _has_accounting() -> bool:
    """Without it, the plugin would ask sacct for the state of its jobs for ever."""
    shown = subprocess.run(["scontrol", "show", "config"], capture_output=True, text=True)
    if shown.returncode:
        cause = shown.stderr.strip().rpartition("\n")[2]
        raise PartwiseError(f"SLURM does not answer ({cause}).\nRun again when `sinfo` works.")
    return not re.search(r"^AccountingStorageType *= *(\S*/none|\(null\))", shown.stdout, re.M)
