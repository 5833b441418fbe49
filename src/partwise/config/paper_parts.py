"""The models that `papers` names, checked for the parts that they must play."""

from partwise.config.sweeps import sweeps_of
from partwise.errors import PartwiseError, suggestion
from partwise.schema.model import Config

_SWEPT = {"spacing": {"points", "sampling"}}


def sweep_models(config: Config, sweep: str) -> list[str]:
    return list(sweeps_of(config.models).get(sweep, ()))


def check_papers(config: Config) -> None:
    if study := config.papers.kl_dnn:
        models = {key: [name] for key, name in vars(study).items()}
        models["ranks"] = _sweep(config, "kl_dnn.ranks", study.ranks)
        for key, names in models.items():
            _check_kl_dnn(config, key, names, study.model)
    for key, sweep in vars(config.papers.deeponet).items():
        if sweep:
            _check_deeponet(config, key, sweep)


def _sweep(config: Config, key: str, name: str) -> list[str]:
    if not (models := sweep_models(config, name)):
        hint = suggestion(name, sweeps_of(config.models))
        raise PartwiseError(f"papers.{key} names no model with a sweep.\n{hint}")
    return models


def _check_kl_dnn(config: Config, key: str, names: list[str], main: str) -> None:
    place = f"papers.kl_dnn.{key}"
    if names[0] not in config.models:
        raise PartwiseError(
            f"{place} names no single model.\n{suggestion(names[0], config.models)}"
        )
    models, usual = [config.models[name] for name in names], config.models[main]
    dataset = config.datasets[usual.dataset]
    needs = {
        "the generated problem co2, with its own variables, runs of both kinds and test runs": (
            dataset.generate is not None
            and dataset.generate.problem == "co2"
            and (dataset.group_by, bool(dataset.test)) == ("BARRIER", True)
            and dataset.variables.keys() == {"PERMX", "PERMZ", "PORO", "PRESSURE", "SGAS"}
        ),
        f"the data set and the training runs of {main}": all(
            (own.dataset, own.train_runs) == (usual.dataset, usual.train_runs) for own in models
        ),
        f"kind: {'deeponet' if key == 'deeponet' else 'kl-dnn'}": all(
            own.kind == ("deeponet" if key == "deeponet" else "kl-dnn") for own in models
        ),
        "at least three models": key != "ranks" or len(models) >= 3,
    }
    _refuse_unmet(place, needs)


def _check_deeponet(config: Config, key: str, sweep: str) -> None:
    names, swept = _sweep(config, f"deeponet.{key}", sweep), sweeps_of(config.models)[sweep]
    models, wanted = (
        [config.models[name] for name in names],
        _SWEPT.get(key, {"points", "train_runs"}),
    )
    dataset = config.datasets[models[0].dataset]
    problem = "antiderivative" if key == "spacing" else key.replace("_", "-")
    needs = {
        f"the generated problem {problem}, with test runs": (
            dataset.generate is not None
            and dataset.generate.problem == problem
            and bool(dataset.test)
        ),
        "kind: deeponet": all(own.kind == "deeponet" for own in models),
        f"a sweep over {' and '.join(sorted(wanted))} alone, with two or more values of each": (
            swept[names[0]].keys() == wanted
            and all(len({own[axis] for own in swept.values()}) > 1 for axis in wanted)
        ),
        "sampling: [random, uniform]": key != "spacing"
        or {own.sampling for own in models} == {"random", "uniform"},
    }
    _refuse_unmet(f"papers.deeponet.{key}", needs)


def _refuse_unmet(place: str, needs: dict[str, bool]) -> None:
    if unmet := [words for words, met in needs.items() if not met]:
        raise PartwiseError(f"{place} needs {unmet[0]}.\nconfig/papers-quick.yaml has an example.")
