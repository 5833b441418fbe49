"""Removing what killed jobs left, and the results that a config no longer uses."""

from pathlib import Path

from partwise.config.reading import read_config
from partwise.errors import PartwiseError
from partwise.schema.model import Config
from partwise.storage import SCRATCH, discard
from partwise.workflow import layout
from partwise.workflow.plan import Plan
from partwise.workflow.publishing import other_configs


def unused(config: Config, file: Path) -> list[Path]:
    """Intermediates and logs of settings that no config here has. Surrogates and metrics stay.

    So do the simulations of a data set that is not in these configs.
    """
    plans = [Plan(config, conda, file) for conda in (False, True)]
    for model, other in other_configs(plans[0]).items():
        try:
            plans += [Plan(read_config([other]), conda) for conda in (False, True)]
        except PartwiseError as error:
            raise PartwiseError(
                f"{other} has the model {model} here, and what it needs cannot be told: {error}\n"
                f"Or delete {layout.maker(model)} to let its intermediates go."
            ) from None
    used = {
        Path(path)
        for plan in plans
        for job in plan.jobs.values()
        for path in (job.output, job.log, layout.checkpoints(job.output))
    }
    hashed = "[0-9a-f]" * 16
    found = [
        *Path(layout.DATASETS).glob(f"*/*/*{hashed}*"),
        *Path(layout.LOGS).glob(f"*/*.{hashed}.log"),
    ]
    known = {name for plan in plans for name in plan.config.datasets}
    simulations = Path(layout.DATASETS).glob("*/generate/*")
    return sorted(set(found) - used - {own for own in simulations if own.parts[-3] not in known})


def remove_leftovers() -> None:
    """Drafts and scratch files, and the checkpoints of trainings that have finished."""
    folders: tuple[str, ...] = (
        layout.RESULTS,
        f"{layout.MODELS}/*",
        f"{layout.STUDIES}/*",
        layout.OUTDATED,
        layout.shared("*", "*", ""),
    )
    folders += layout.PAPERS, f"{layout.PAPERS}/*"
    for folder in folders:
        for path in list(Path().glob(f"{folder.rstrip('/')}/.*{SCRATCH}")):
            discard(path)
    for output in Path().glob(layout.shared("*", "*", "[0-9a-f]*")):
        discard(Path(layout.checkpoints(str(output))))
