"""From an ensemble of runs to a surrogate, its errors and a report.

Without --configfile this runs config/config.yaml. config/README.md lists the keys.
"""

from partwise.workflow import layout
from partwise.workflow.summary import summary
from partwise.workflow.wiring import Wiring

wiring = Wiring(workflow)
STEP = "{wiring.step} {output[0]:q}"
# glibc would map and unmap large tensors in every step of training, which can double its time.
TRAINING_STEP = "export MALLOC_MMAP_THRESHOLD_=67108864 MALLOC_TRIM_THRESHOLD_=1073741824; " + STEP


wildcard_constraints:
    dataset="[^/]+",
    model="[^/]+",
    study="[^/]+",
    key="[0-9a-f]+",


include: "workflow/rules/data.smk"
include: "workflow/rules/features.smk"
include: "workflow/rules/decomposition.smk"
include: "workflow/rules/deeponet.smk"
include: "workflow/rules/training.smk"
include: "workflow/rules/results.smk"
include: "workflow/rules/papers.smk"


rule all:
    default_target: True
    input:
        wiring.targets,


onstart:
    wiring.start()


onsuccess:
    print(summary(wiring.plan))
