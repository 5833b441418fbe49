"""A few training runs' ECLIPSE files, and which of their keywords are inputs."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property

import numpy as np

from partwise.data.deriving import run_inputs
from partwise.data.eclipse.arrays import SPACE
from partwise.data.eclipse.catalogue import Case
from partwise.data.eclipse.wells import Schedule, WellHistory, read_schedule
from partwise.data.ensemble import Ensemble
from partwise.errors import PartwiseError
from partwise.features.flow.rock import Geology, Names

AXES = "ZYX"
OTHERWISE = "or name the fields and wells under flow"


@dataclass(frozen=True)
class Examples:
    ensemble: Ensemble
    runs: np.ndarray
    cases: Sequence[Case]

    @cached_property
    def named(self) -> dict[str, str]:
        """The inputs by their keywords, but for fields of which only a part is one."""
        return {
            field.recipe.from_ or name: name
            for name, field in self.ensemble.inputs.items()
            if not (field.recipe.minus or field.recipe.select.keys() & SPACE)
        }

    def geology(self, number: int) -> Geology:
        names = [name for key, name in self.named.items() if self.cases[0].key(key)]
        return Geology(run_inputs(self.ensemble, self.runs[number], names))

    @cached_property
    def schedules(self) -> list[Schedule]:
        return [read_schedule(case.name) for case in self.cases]

    @cached_property
    def flowing(self) -> dict[str, WellHistory]:
        return {
            name: own
            for name, own in self.schedules[0].wells.items()
            if own.factors and any(each.wells[name].rates.any() for each in self.schedules)
        }

    def read(self, keyword: str, number: int = 0) -> np.ndarray:
        return self.require(keyword, number).array(keyword).read({}, SPACE).reshape(-1)

    def require(self, keyword: str, number: int = 0) -> Case:
        case = self.cases[number]
        if not case.key(keyword):
            raise PartwiseError(
                case.refusal(keyword)
                or f"{case.name}: flow needs {keyword}, which its INIT file lacks.\n"
                f"Have the simulator write it, {OTHERWISE}."
            )
        return case

    def among(self, *keywords: str) -> Names:
        return tuple(self.named[key] for key in keywords if key in self.named)

    def carrier(self, keyword: str, others: Sequence[str]) -> Names:
        """The input that a property is or, as PERMY often does PERMX, follows, if it varies."""
        if keyword in self.named or not self.cases[0].key(keyword):
            return self.among(keyword)
        first, *rest = (self.read(keyword, n) for n in range(len(self.cases)))
        if not any((np.abs(first - own) > 0).any() for own in rest):
            return ()
        if found := self.among(*others)[:1]:
            return found
        if keyword == "PORO":
            return ()
        raise PartwiseError(
            f"{self.cases[0].name}: flow needs {keyword}, which differs between the runs and is no "
            "input.\nAdd it to inputs, on the whole grid."
        )

    @cached_property
    def permeabilities(self) -> list[Names]:
        """Along z, y and x."""
        found = []
        for axis in AXES:
            given = f"TRAN{axis}" in self.named
            own = () if given else self.carrier(f"PERM{axis}", ["PERMX", "PERMY", "PERMZ"])
            found.append(own + self.among(*["NTG"] * (axis != "Z" and not given), "ACTNUM"))
        return found
