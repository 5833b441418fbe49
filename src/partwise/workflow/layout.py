"""The paths under results/, and those of the workflow's own files.

Called with no names, each function gives the pattern that a rule uses.
"""

from pathlib import Path

RESULTS = "results"
REPORT = f"{RESULTS}/report.html"
DATASETS = f"{RESULTS}/datasets"
MODELS = f"{RESULTS}/models"
STUDIES = f"{RESULTS}/studies"
PAPERS = f"{RESULTS}/papers"
PAPERS_PAGE = f"{PAPERS}/index.html"
PAPERS_MAKER = f"{PAPERS}/.config"
CLAIMS = f"{PAPERS}/claims.csv"
OUTDATED = f"{RESULTS}/outdated"
LOGS = f"{RESULTS}/logs"
LOCK = f"{RESULTS}/.runs/lock"

PACKAGE = Path(__file__).resolve().parents[1]
# A wheel carries the Snakefile and its folders inside the package; a checkout has them at its root.
HOME = PACKAGE / "bundled" if (PACKAGE / "bundled").is_dir() else PACKAGE.parents[1]
SNAKEFILE = HOME / "Snakefile"
DEFAULT_CONFIG = HOME / "config" / "config.yaml"
ENVIRONMENT = HOME / "envs" / "partwise.yaml"
PROFILES = HOME / "workflow" / "profiles"
LAUNCHER = HOME / "workflow" / "scripts" / "step.py"


def shared(rule: str, dataset: str = "{dataset}", key: str = "{key}") -> str:
    """An intermediate, under the hash of all that it depends on."""
    return f"{DATASETS}/{dataset}/{rule}/{key}"


def surrogate(model: str = "{model}") -> str:
    return f"{MODELS}/{model}/surrogate"


def metrics(model: str = "{model}") -> str:
    return f"{MODELS}/{model}/metrics.json"


def own_metrics(model: str) -> str:
    """The copy that travels with the surrogate."""
    return f"{surrogate(model)}/metrics.json"


def losses(model: str = "{model}") -> str:
    return f"{MODELS}/{model}/losses.csv"


def evaluation(model: str = "{model}") -> str:
    return f"{MODELS}/{model}/evaluation"


def study(name: str = "{study}") -> str:
    return f"{STUDIES}/{name}/result.nc"


def members(study: str) -> str:
    return f"{STUDIES}/{study}/members"


def study_maker(study: str) -> str:
    """The file that names the config which last had this study."""
    return f"{STUDIES}/{study}/.config"


def paper(form: str, item: str = "{paper}/{item}") -> str:
    """A file of a figure or a table, such as that of the item `kl-dnn/figure02`."""
    return f"{PAPERS}/{item}.{form}"


def maker(model: str) -> str:
    """The file that names the config which last had this model."""
    return f"{MODELS}/{model}/.config"


def outdated(model: str) -> str:
    return f"{OUTDATED}/{model}"


def run(name: str) -> str:
    """What a run keeps for as long as it lasts."""
    return f"{RESULTS}/.runs/{name}"


def checkpoints(output: str) -> str:
    folder, _, name = output.rpartition("/")
    return f"{folder}/.{name}.checkpoints"


def stamp(output: str) -> str:
    """The file that holds the hash of a result whose own path has none."""
    folder, _, name = output.rpartition("/")
    return f"{folder}/.{name}.key"


def log(rule: str, name: str = "{dataset}.{key}") -> str:
    return f"{LOGS}/{rule}/{name}.log"
