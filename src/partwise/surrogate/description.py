"""`partwise info`: what a surrogate takes and gives, for someone who did not train it."""

import io
import textwrap
from collections.abc import Container, Iterator

from ruamel.yaml import YAML

from partwise.data.grid import Grid
from partwise.errors import PartwiseError, listing
from partwise.schema.dataset import Selection, Variable
from partwise.surrogate.encoder import Encoder
from partwise.surrogate.model import Surrogate
from partwise.tables import aligned, error_rows

_MOST_ENTRIES = 24  # of a vector of parameters that get a line each


def describe(surrogate: Surrogate) -> str:
    sections = {
        "Model": _model(surrogate),
        "Inputs, given untransformed": aligned(list(_inputs(surrogate))),
        "Outputs": aligned(list(_outputs(surrogate))),
        "Errors on the test runs": _errors(surrogate),
        "User code": _user_code(surrogate),
        "Training data": textwrap.wrap(_disclosure(surrogate), 96),
        "Made from": _origin(surrogate),
    }
    text = "\n\n".join("\n  ".join([title, *lines]) for title, lines in sections.items())
    # Names and units come from someone else's files, and must not steer the terminal.
    return "".join(c if c.isprintable() or c == "\n" else ascii(c)[1:-1] for c in text)


def config_text(surrogate: Surrogate) -> str:
    """The resolved config, as YAML."""
    if not surrogate.provenance:
        raise PartwiseError("This surrogate holds no config.\nAn earlier partwise made it.")
    yaml, stream = YAML(typ="safe", pure=True), io.StringIO()
    yaml.sort_base_mapping_type_on_output = False  # type: ignore[assignment]
    yaml.representer.ignore_aliases = lambda _: True
    yaml.dump(surrogate.provenance.config, stream)
    return stream.getvalue().rstrip()


def _model(surrogate: Surrogate) -> list[str]:
    kind = "KL-DNN, which predicts on its training grid"
    lines = [f"{kind if surrogate.has_modes else 'DeepONet, which also predicts off its grid'}."]
    if kept := surrogate.derived.kept:
        lines += textwrap.wrap(f"It derives these fields from the inputs: {listing(kept, 50)}.", 96)
    if group_by := surrogate.dataset.group_by:
        lines.append(f"Each run must also give {group_by}: one of {listing(surrogate.groups, 50)}.")
    for label, runs in surrogate.training.items():
        where = f" where {group_by} is {label}" if group_by else ""
        lines.append(f"Trained on {runs.count:,} runs{where}, and tested on {runs.tested:,}.")
    return lines


def _inputs(surrogate: Surrogate) -> Iterator[list[str]]:
    group_by = surrogate.dataset.group_by
    yield ["name", "dimensions", "units", "training range", "notes"]
    for name, recipe in surrogate.dataset.inputs.items():
        grid, spans = surrogate.grids[name], []
        for label, runs in surrogate.training.items():
            limits = runs.ranges[name]
            if len(limits) > _MOST_ENTRIES:
                limits = limits.reshape(1, -1)
            for entry, own in enumerate(limits):
                where = [f"{group_by} = {label}"] * bool(group_by)
                where += [_entry(grid, entry)] if len(limits) > 1 else []
                finite = own[own == own]
                span = f"{finite.min():.4g} to {finite.max():.4g}" if len(finite) else "inactive"
                spans.append(span + f" ({', '.join(where)})" * bool(where))
        notes = _derivation(recipe)
        notes += [f"raised to {recipe.floor:g}"] if recipe.floor is not None else []
        notes += [f"the model takes its {recipe.transform}"] * (recipe.transform != "none")
        used: list[Container[str]] = [group.encoder.fields for group in surrogate.groups.values()]
        used += [feature.needs for own in surrogate.derived.features.values() for feature in own]
        if not any(name in names for names in used):
            notes.append("has no effect")
        yield [*_shape(name, grid), spans[0] if spans else "not recorded", "; ".join(notes)]
        yield from (["", "", "", span, ""] for span in spans[1:])


def _outputs(surrogate: Surrogate) -> Iterator[list[str]]:
    yield ["name", "dimensions", "units", "notes"]
    for name, recipe in surrogate.dataset.outputs.items():
        grid, notes = surrogate.grids[name], _derivation(recipe)
        times = grid.coords.get(grid.time_dim or "")
        if times and times.values.size and times.values.dtype.kind in "iuf":
            span = f"{times.values.min():g} to {times.values.max():g}"
            notes.append(f"{grid.time_dim} {span} {times.attrs.get('units', '')}".strip())
        limits = zip(("at least", "at most"), recipe.bounds, strict=True)
        notes += [f"{word} {bound:g}" for word, bound in limits if bound is not None]
        models = [group.outputs[name] for group in surrogate.groups.values()]
        notes += ["has a corrector"] * any(model.corrector for model in models)
        notes += ["has intervals"] * all(model.error_model for model in models)
        yield [*_shape(name, grid), "; ".join(notes)]


def _shape(name: str, grid: Grid) -> list[str]:
    sizes = ", ".join(f"{dim}: {size}" for dim, size in grid.sizes.items())
    return [name, sizes or "one value", grid.units or "-"]


def _entry(grid: Grid, position: int) -> str:
    names = grid.coords.get(dim := grid.dims[0])
    return f"{dim} = {names.values[position] if names and names.dims == (dim,) else position}"


def _derivation(recipe: Variable) -> list[str]:
    notes = [f"from {recipe.from_}"] * bool(recipe.from_) + _positions(recipe)
    if less := recipe.subtrahend:
        notes.append(" ".join(["minus", less.from_ or "itself", *_positions(less)]))
    return notes


def _positions(selection: Selection) -> list[str]:
    return [f"at position {part} of {dim}" for dim, part in selection.select.items()]


def _errors(surrogate: Surrogate) -> list[str]:
    tested = [([name], own) for name, own in surrogate.metrics.items() if own["rmse"] is not None]
    return aligned(error_rows(["output"], tested)) if tested else ["None are recorded."]


def _user_code(surrogate: Surrogate) -> list[str]:
    lines = [
        f"Prediction needs {own.function} (fingerprint {own.fingerprint[:16]}), named with --code."
        for own in surrogate.own_features
    ] or ["Prediction needs none, and loading runs none."]
    if (made := surrogate.provenance) and made.own_code:
        (dataset,) = made.config["datasets"].values()
        problem = dataset["generate"]["problem"]
        lines.append(f"Making its data again needs {problem} (fingerprint {made.own_code[:16]}).")
    return lines


def _disclosure(surrogate: Surrogate) -> str:
    models = [own for group in surrogate.groups.values() for own in group.outputs.values()]
    if surrogate.has_modes:
        held = "the means, the modes and each training run's coefficients"
        verdict = "Each training run's inputs and outputs can be recovered, up to truncation."
        if any(own.corrector for own in models):
            verdict += " A corrector may remember further detail."
    elif any(isinstance(group.encoder, Encoder) for group in surrogate.groups.values()):
        held = "the inputs' modes and coefficients, and the outputs' mean and spread"
        verdict = (
            "Each training run's inputs can be recovered up to truncation, and its outputs as "
            "well as they are predicted."
        )
    else:
        held = "the inputs' means, the outputs' mean and spread, and weights fitted to the runs"
        verdict = "No single training run's fields are stored."
    if any(own.error_model and own.error_model.samples for own in models):
        verdict = verdict.replace("No single training run's fields are stored.", "")
        verdict += " For studies it keeps some runs' errors, and so nearly all of their outputs."
    return f"{verdict.strip()} It holds {held}, so share it only with those who may see the data."


def _origin(surrogate: Surrogate) -> list[str]:
    if not (made := surrogate.provenance):
        return ["Not recorded."]
    (dataset,) = made.config["datasets"].values()
    if dataset["generate"]:
        data = f"{dataset['generate']['samples']:,} samples of {dataset['generate']['problem']}"
    elif made.files:
        count = f"{made.files:,} file{'s' * (made.files > 1)}"
        data = f"{listing(dataset['files'], 3)} ({count}, {made.size / 1e6:,.1f} MB)"
    else:
        data = f"{listing(dataset['files'], 3) or 'a data set'}, given to partwise.fit"
    versions = ", ".join(f"{name}\0{version}" for name, version in made.versions.items())
    return [
        f"Data: {data}" + f", fingerprint {made.data}" * bool(made.data),
        *(line.replace("\0", " ") for line in textwrap.wrap(f"Versions: {versions}", 96)),
        f"Config: seed {made.config['seed']}; `partwise info --config` prints every key.",
    ]
