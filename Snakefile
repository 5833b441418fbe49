"""From an ensemble of runs to a surrogate, its errors and a report.

Without --configfile this runs config/config.yaml. config/README.md lists the keys.
"""

from partwise.workflow import layout
from partwise.workflow.summary import summary
from partwise.workflow.wiring import Wiring

wiring = Wiring(workflow)
STEP = "{wiring.step} {output[0]:q}"


wildcard_constraints:
    dataset="[^/]+",
    model="[^/]+",
    key="[0-9a-f]+",


include: "workflow/rules/data.smk"
include: "workflow/rules/decomposition.smk"
include: "workflow/rules/deeponet.smk"
include: "workflow/rules/training.smk"
include: "workflow/rules/results.smk"


rule all:
    default_target: True
    input:
        wiring.targets,


onstart:
    wiring.start()


onsuccess:
    print(summary(wiring.plan))
