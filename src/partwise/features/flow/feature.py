"""From one run's inputs to its pressures and tracers."""

import itertools
import math
from collections.abc import Container, Iterator, Mapping, Sequence
from dataclasses import dataclass, replace
from typing import Annotated

import numpy as np
from scipy.sparse import csr_array

from partwise.data.grid import Grid
from partwise.features.flow.pressure import Pressures, pressures
from partwise.features.flow.rock import Geology, Rock
from partwise.features.flow.tracer import Downhill, carried, drifted
from partwise.features.flow.wells import Source, Well, periods_of
from partwise.storage import stored

_MOBILE = 0.75  # of the pore volume
# The thicknesses that a tracer would rise or sink in the whole time.
_DRIFTS = {"level": 0, "slow": 1 / 8, "medium": 1 / 2, "fast": 2}
_DIRECTIONS = {"light": 1, "heavy": -1}
_STEPS, _EARLY = 9, 3  # while wells flow, and before the first picture
_RESTING_STEPS = 2


@dataclass(frozen=True)
class _Period:
    days: float
    sources: Sequence[Source]
    pressures: Pressures


@stored
@dataclass(frozen=True)
class FlowFeature:
    grid: Grid
    rock: Rock
    wells: tuple[Well, ...]
    days: Annotated[np.ndarray, "step"]
    """Each step's length."""
    ends: tuple[int, ...]
    """The step before which each period ends."""
    viscosity: float
    compressibility: float
    recharge: float = 0.0
    buoyancy: float = 0.0
    """The gradient of pressure with which a tracer would cross the thickness in the whole time."""
    name: str = "flow"

    @classmethod
    def of(
        cls,
        grid: Grid,
        rock: Rock,
        wells: Sequence[Well],
        days: np.ndarray,
        example: Geology,
        fluid: tuple[float, float],
        recharge: float = 0.0,
    ) -> FlowFeature:
        """With its periods and its drift scaled to an example of the runs."""
        rates = [own.value.of(example) * own.is_open.of(example) for own in wells if not own.held]
        fixed = not any(
            own.value.input or own.is_open.input or (own.held and own.value.base.any())
            for own in wells
        )
        ends = periods_of(np.transpose(rates), days) if rates else (len(days),)
        ends = ends if fixed and not recharge else (*ends[:-1], len(days))
        links = rock.links(example).tocoo()
        climb = links.data * (rock.depths[links.row] - rock.depths[links.col]) ** 2 / 2
        speeds = np.bincount(links.row, climb) / (rock.pore_volumes(example))
        speed = float(np.median(speeds[speeds > 0])) if speeds.any() else math.inf
        buoyancy = rock.thickness / (days.sum() * speed)
        return cls(grid, rock, tuple(wells), days, ends, *fluid, recharge, buoyancy)

    @property
    def needs(self) -> tuple[str, ...]:
        names = [*self.rock.porosity]
        for faces in self.rock.faces:
            names += itertools.chain(faces.permeability, *faces.multipliers)
        for well in self.wells:
            names += [*well.permeability, well.value.input, well.is_open.input, well.connections]
        return tuple(sorted(set(names) - {""}))

    @property
    def grids(self) -> dict[str, Grid]:
        tracers = (name for _, _, names in self._tracers() for name in names)
        return dict.fromkeys([*self._pressure_names(), *tracers], self.grid)

    def fields(
        self, inputs: Mapping[str, np.ndarray], wanted: Container[str]
    ) -> Iterator[tuple[str, np.ndarray]]:
        rock, geology = self.rock, Geology(inputs)
        links, pores = rock.links(geology), rock.pore_volumes(geology)
        periods = self.periods(geology, links)
        for name, period in zip(self._pressure_names(), periods, strict=True):
            yield name, rock.on_grid(period.pressures.cells * self.viscosity)
        tracers = [own for own in self._tracers() if any(name in wanted for name in own[2])]
        if not tracers:
            return
        flows = [Downhill.of(links, period.pressures.cells) for period in periods]
        rises = {
            fluid: Downhill.of(links, rock.depths * (_DIRECTIONS[fluid] * self.buoyancy))
            for fluid in {fluid for fluid, _, _ in tracers}
        }
        for fluid, drift, names in tracers:
            pictures = self.tracer(periods, flows, rises[fluid], drift, _MOBILE * pores, fluid)
            yield from zip(names, (rock.on_grid(own.clip(0, 1)) for own in pictures), strict=False)

    def periods(self, geology: Geology, links: csr_array) -> list[_Period]:
        rock, places, steps = self.rock, self.rock.places(), np.arange(len(self.days))
        storage = rock.pore_volumes(geology) * self.compressibility * self.viscosity
        recharge, found = self.recharge * rock.volumes / rock.volumes.sum(), list[_Period]()
        for start, end in itertools.pairwise([0, *self.ends]):
            days = self.days * ((start <= steps) & (steps < end))
            sources = [
                own._replace(value=own.value / self.viscosity) if own.held else own
                for own in (well.source(geology, places, days) for well in self.wells)
            ]
            own = storage / days.sum()
            supply = recharge + own * (found[-1].pressures.cells if found else 0)
            found.append(_Period(days.sum(), sources, pressures(links, own, supply, sources)))
        return found

    def tracer(
        self,
        periods: Sequence[_Period],
        flows: Sequence[Downhill],
        rise: Downhill,
        drift: float,
        volumes: np.ndarray,
        fluid: str,
    ) -> Iterator[np.ndarray]:
        """Its saturations early on, when the wells stop, and at the end."""
        flowing, steps = sum(period.days for period in periods), itertools.count(1)
        found = np.zeros(len(volumes))
        for period, flow in zip(periods, flows, strict=True):
            added, drained = np.zeros((2, len(volumes)))
            for number, (well, source) in enumerate(zip(self.wells, period.sources, strict=True)):
                inflow = period.pressures.inflow(number, source)
                np.add.at(added, source.cells, inflow.clip(0) * (well.fluid == fluid))
                np.add.at(drained, source.cells, (-inflow).clip(0))
            count = math.ceil(_STEPS * period.days / flowing)
            for _ in range(count):
                found = carried(
                    found, flow, holding := volumes * count / period.days, added, drained
                )
                found = drifted(found, rise, holding / drift) if drift else found
                if next(steps) == _EARLY:
                    yield found
        yield found
        if drift and (rest := self.days[self.ends[-1] :].sum()):
            for _ in range(_RESTING_STEPS):
                found = drifted(found, rise, volumes * _RESTING_STEPS / (rest * drift))
            yield found

    def holding(self, pressures: Mapping[int, tuple[str, float]], example: Geology) -> FlowFeature:
        """With some wells held at the pressures that give the example its rates.

        Each has a number, and perhaps an input that shifts its pressure by so many bar a unit.
        """
        wells, periods = [*self.wells], self.periods(example, self.rock.links(example))
        steps = np.diff([0, *self.ends[:-1], len(self.days)])
        for number, (name, gain) in pressures.items():
            base = np.repeat([own.pressures.wells[number] for own in periods], steps)
            value = replace(wells[number].value, base=0 * base, input=name, gain=gain)
            value = replace(value, base=base * self.viscosity - value.of(example))
            wells[number] = replace(wells[number], value=value, held=True)
        return replace(self, wells=tuple(wells))

    def _pressure_names(self) -> list[str]:
        numbers = range(1, len(self.ends) + 1) if len(self.ends) > 1 else [""]
        return [f"{self.name}.pressure{number}" for number in numbers]

    def _tracers(self) -> Iterator[tuple[str, float, list[str]]]:
        for fluid in sorted({well.fluid for well in self.wells} - {""}):
            for name, drift in _DRIFTS.items():
                times = [
                    "early",
                    "late",
                    *["last"] * (drift > 0 and self.ends[-1] < len(self.days)),
                ]
                if self.buoyancy or not drift:
                    yield fluid, drift, [f"{self.name}.{fluid}.{name}.{own}" for own in times]
