"""The keys of the `flow` feature."""

from dataclasses import dataclass, field
from typing import Annotated, Literal

from annotated_types import Gt

from partwise.schema.section import Section
from partwise.storage import stored

Positive = Annotated[float, Gt(0)]


@stored
@dataclass(frozen=True)
class FlowWell(Section):
    cells: dict[str, int | str]
    """Positions from 0, as in `select`: `{y: 13, x: 14, z: "12:15"}`. Other axes are whole."""
    rate: float | tuple[float, ...] | str | None = None
    """In reservoir m3/day, positive for injection: one, one for each step, or an input's name."""
    pressure: float | tuple[float, ...] | str | None = None
    """In place of `rate`: the bar above the initial pressure at which it is held."""

    def __post_init__(self) -> None:
        if (self.rate is None) == (self.pressure is None):
            raise ValueError("give either its rate or its pressure")


@stored
@dataclass(frozen=True)
class Flow(Section):
    permeability: str | None = None
    """The input that holds it, in mD. ECLIPSE and OPM data needs none of these keys."""
    vertical_permeability: str | None = None
    """The input that holds it along `depth`. Default: `permeability`."""
    porosity: Positive | str = 0.2
    """A value, or the input that holds it."""
    depth: str | None = None
    """The dimension whose coordinate is depth. Without it, nothing rises or sinks."""
    spacing: dict[str, Positive] = field(default_factory=dict)
    """The cells' widths in metres, by dimension. Default: from the coordinates, or 1."""
    wells: dict[str, FlowWell] = field(default_factory=dict)
    """Injectors and producers, by name."""
    boundaries: dict[str, float] = field(default_factory=dict)
    """Open sides, in bar above the initial pressure: `x-` (first), `x+` (last) or `x` (both)."""
    recharge: float = 0.0
    """In m3/day, spread over all cells by their volumes."""
    injected: Literal["light", "heavy"] = "light"
    """Whether what the wells inject rises or sinks."""
    days: Positive | None = None
    """The runs' duration. Default: the last output time, in days. Without times, flow is steady."""
    viscosity: Positive = 0.5
    """In cP. Only its order of magnitude matters."""
    compressibility: Positive = 1e-4
    """Of rock and fluid, per bar. The same holds."""
