"""The flow feature of ECLIPSE or OPM runs, with the wells of the training runs' restart files."""

from collections.abc import Mapping

import numpy as np

from partwise.data.deriving import plain_grid, run_inputs
from partwise.data.eclipse.arrays import SPACE
from partwise.data.eclipse.case import open_case
from partwise.data.eclipse.names import files_of
from partwise.data.eclipse.wells import CONTROLS, Schedule, read_schedule
from partwise.data.ensemble import Ensemble, Group
from partwise.data.tiles import spread_evenly
from partwise.errors import PartwiseError, listing
from partwise.features.flow.case_examples import AXES, OTHERWISE, Examples
from partwise.features.flow.case_rock import rock_of
from partwise.features.flow.feature import FlowFeature
from partwise.features.flow.wells import Series, Well, in_steps
from partwise.kle.spectrum import reciprocal
from partwise.schema.flow import Flow

_EXAMPLES = 6  # training runs; a face that is sealed or inactive in one is known from the others
_PER_BAR = {1: 1.0, 2: 14.5038, 3: 0.986923, 4: 0.986923}  # by unit system
_PER_DAY = {1: 1, 2: 1, 3: 24, 4: 1}
_FLUIDS = {2: "light", 3: "heavy", 4: "light"}  # by the type of well: oil, water and gas
_BY_PRESSURE = ("THP", "BHP")
_CAUSES = ("TARGETS:", "CONNECTIONS:", "OPEN:")


def flow_of_cases(ensemble: Ensemble, group: Group, settings: Flow) -> FlowFeature:
    examples = checked_cases(ensemble, group)
    first, named = examples.schedules[0], examples.named
    rock = rock_of(examples, _PER_BAR[first.system] * _PER_DAY[first.system])
    wells, held = list[Well](), {}
    for name, own in examples.flowing.items():
        target = named.get(f"TARGETS:{name}:{own.control}", "")
        if own.control in _BY_PRESSURE:
            held[len(wells)] = target, 1 / _PER_BAR[first.system]
        wells.append(_well(examples, name, "" if len(wells) in held else target))
    grid = plain_grid(SPACE, rock.shape)
    fluid, example = (settings.viscosity, settings.compressibility), examples.geology(0)
    feature = FlowFeature.of(grid, rock, wells, first.days, example, fluid)
    return feature.holding(held, example) if held else feature


def checked_cases(ensemble: Ensemble, group: Group) -> Examples:
    """Some training runs, if the files and the inputs hold all that is needed."""
    runs = group.train[spread_evenly(len(group.train), _EXAMPLES)]
    examples = Examples(ensemble, runs, [open_case(_base(ensemble, run), None) for run in runs])
    for keyword in ("PORV", "DEPTH", *(f"TRAN{axis}" for axis in AXES)):
        examples.require(keyword)
    _check_wells(ensemble, group, examples.schedules[0], examples.named)
    if not examples.flowing:
        raise PartwiseError(
            f"{examples.cases[0].name}: flow needs wells, and its restart files have none that "
            f"flows.\nHave RPTRST write whole restarts, {OTHERWISE}."
        )
    controls = (key for key in examples.named if key.startswith((*_CAUSES, "TRAN", "MULT")))
    if not (any(examples.permeabilities) or any(controls)):
        raise PartwiseError(
            f"{examples.cases[0].name}: flow would be the same in all runs, since no input is a "
            "permeability or a well's target.\nAdd those that differ, or remove flow from features."
        )
    return examples


def _base(ensemble: Ensemble, run: int) -> str:
    fields = (*ensemble.outputs.values(), *ensemble.inputs.values())
    if base := next(filter(files_of, (field.file(run) for field in fields)), None):
        return base
    raise PartwiseError(
        f"{ensemble.files[run]} is no ECLIPSE case, so flow must be told of the reservoir.\n"
        "Set the model's flow.permeability, and its flow.wells or flow.boundaries."
    )


def _check_wells(
    ensemble: Ensemble, group: Group, first: Schedule, inputs: Mapping[str, str]
) -> None:
    """Refuse runs whose wells a prediction could not know of."""
    differing: dict[str, str] = {}
    for run in group.runs:
        other = read_schedule(base := _base(ensemble, run))
        for name in first.wells.keys() ^ other.wells.keys():
            raise PartwiseError(
                f"{base}: flow needs the same wells in all runs, and only some have {name}.\n"
                "Give each set of wells a model, with group_by, or remove flow from features."
            )
        steps = other.steps_at(np.cumsum(first.days))
        for name, own in first.wells.items():
            theirs = other.wells[name]
            same = np.isclose(own.targets, theirs.targets[steps], 1e-5, 0).all(axis=0)
            found = [f"TARGETS:{name}:{control}" for control in np.array([*CONTROLS])[~same]]
            found += [f"CONNECTIONS:{name}"] * _has_moved(own.cells, theirs.cells, inputs)
            # A simulator may shut a producer by itself, at a limit.
            moved = own.kind in _FLUIDS and (own.is_open != theirs.is_open[steps]).any()
            found += [f"OPEN:{name}"] * bool(
                moved
                and same.all()
                and not any(key.startswith(f"TARGETS:{name}:") for key in inputs)
            )
            differing |= {key: base for key in found if key not in (*inputs, *differing)}
    if differing:
        raise PartwiseError(
            f"{next(iter(differing.values()))}: {listing(differing, 20)} "
            f"differ{'s' * (len(differing) == 1)} between the runs, so flow cannot take the wells "
            "from the training runs.\nAdd that to inputs, or remove flow from features."
        )


def _has_moved(ours: set[tuple[int, ...]], theirs: set[tuple[int, ...]], inputs: Mapping) -> bool:
    """A simulator drops the connections of inactive cells."""
    return ours != theirs and not ("ACTNUM" in inputs and (ours <= theirs or theirs <= ours))


def _well(examples: Examples, name: str, target: str) -> Well:
    """With the first run's reservoir rates, or with rates in proportion to its `target`."""
    first, own = examples.schedules[0], examples.flowing[name]
    shape, per_day = examples.cases[0].variable("ACTNUM").shape, _PER_DAY[first.system]
    cells = np.ravel_multi_index(tuple(np.transpose([*own.factors])), shape)
    permeability, steps = examples.permeabilities[-1], len(first.days)
    factors = np.array([*own.factors.values()]) * _PER_BAR[first.system] * per_day
    factors *= reciprocal(examples.geology(0).product(permeability, cells))
    is_open, rate = Series(own.is_open), Series(own.rates * per_day)
    if given := examples.named.get(f"OPEN:{name}"):
        is_open = Series(np.zeros(steps), given)
    if target:
        wells = [each.wells[name] for each in examples.schedules]
        asked = [run_inputs(examples.ensemble, run, [target])[target] for run in examples.runs]
        asked = [in_steps(a, len(w.rates)) @ w.is_open for a, w in zip(asked, wells, strict=True)]
        gain = sum(each.rates.sum() for each in wells) * per_day / (sum(asked) or 1)
        rate = Series(np.zeros(steps), target, float(gain))
    fluid, connections = _FLUIDS.get(own.kind, ""), examples.named.get(f"CONNECTIONS:{name}", "")
    return Well(cells, factors, permeability, rate, is_open, False, fluid, connections)
