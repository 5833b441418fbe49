"""The keys of `papers`: which of the config's models play which part in each paper."""

from dataclasses import dataclass

from partwise.schema.section import Section


@dataclass(frozen=True)
class KlDnnStudy(Section):
    model: str
    """The paper's recipe and ranks, on the `co2` problem with and without the barrier."""
    ranks: str
    """The same, with a sweep over at least three values of saturation's `modes`."""
    nested: str
    """The same, with a nested KLE for saturation. Only its truncation error is used."""
    weighted: str
    """The same, with the outputs' KLEs weighted by volume. Only its truncation error is used."""
    deeponet: str
    """The DeepONet of Table 3."""


@dataclass(frozen=True)
class DeepOnetStudies(Section):
    antiderivative: str | None = None
    """A sweep over `train_runs` and `points`, for Figures 4, 5 and 7."""
    spacing: str | None = None
    """A sweep over `points` and `sampling: [random, uniform]`, for Figure 6."""
    diffusion_reaction: str | None = None
    """A sweep over `train_runs` and `points`, for Figures 8 to 11."""
    heat: str | None = None
    """A sweep over `train_runs` and `points`, for Figures 12 to 14."""


@dataclass(frozen=True)
class Papers(Section):
    kl_dnn: KlDnnStudy | None = None
    """The models behind `results/papers/kl-dnn/`."""
    deeponet: DeepOnetStudies = DeepOnetStudies()
    """The sweeps behind `results/papers/deeponet/`."""
