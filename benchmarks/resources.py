"""What each rule of a finished run used, beside what it would ask a cluster for.

python benchmarks/resources.py CONFIG, in the folder of that run
"""

import re
import sys
from pathlib import Path

from partwise.config.reading import read_config
from partwise.tables import aligned
from partwise.workflow.plan import Plan

if __name__ == "__main__":
    most: dict[str, tuple[float, ...]] = {}
    for job in Plan(read_config([Path(sys.argv[1])])).jobs.values():
        log = dict(re.findall(r"^(Seconds|Megabytes): (.*)", Path(job.log).read_text(), re.M))
        needs = job.needs
        own = float(log["Megabytes"]), needs.megabytes, float(log["Seconds"]), 60 * needs.minutes
        most[job.step] = tuple(map(max, own, most.get(job.step, own), strict=True))
    rows = [[step, *(f"{value:g}" for value in own)] for step, own in most.items()]
    print(*aligned([["step", "MB", "asked", "seconds", "asked"], *rows]), sep="\n")
