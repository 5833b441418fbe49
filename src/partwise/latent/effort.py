"""What a map is asked for besides its settings, and how a model's budget is shared out."""

from dataclasses import dataclass, replace

from partwise.schema.model import Model
from partwise.storage import stored

_MAP_SHARE = 0.25  # of the budget, where a corrector may follow
_PROCESS_RUNS = 2000
_PROCESS_SECONDS = 20  # that many runs take a tenth of this, and the time grows with their cube


@stored
@dataclass(frozen=True)
class Effort:
    auto: bool = False
    """Whether to try a Gaussian process too."""
    intervals: bool = False
    """Whether held-out runs are needed even where they would choose nothing."""
    corrected: bool = False
    """Whether a corrector follows, which makes better use of the time than networks do."""
    seconds: float | None = None

    @classmethod
    def of(cls, model: Model, outputs: int) -> Effort:
        """For one of its outputs, in all groups."""
        seconds = model.budget and model.budget / outputs
        return cls(model.is_auto, model.intervals, model.tries_corrector, seconds)

    def of_map(self, groups: int, promising: bool) -> Effort:
        corrected = self.corrected and promising
        share = _MAP_SHARE if corrected else 1
        return replace(
            self, corrected=corrected, seconds=self.seconds and self.seconds * share / groups
        )

    def corrector_seconds(self, groups: int) -> float | None:
        return self.seconds and self.seconds * (1 - _MAP_SHARE) / groups

    @property
    def process_runs(self) -> int:
        share = min(1, (self.seconds or _PROCESS_SECONDS) / _PROCESS_SECONDS)
        return max(int(_PROCESS_RUNS * share ** (1 / 3)), 100)


PLAIN = Effort()
