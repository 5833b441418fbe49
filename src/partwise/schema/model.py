"""The keys of a model, and the config as a whole."""

from dataclasses import dataclass, field, fields
from typing import Annotated, Any, Literal

from annotated_types import Ge, Gt, Le, Lt

from partwise.schema.dataset import Dataset
from partwise.schema.flow import Flow
from partwise.schema.papers import Papers
from partwise.schema.section import Count, Section
from partwise.schema.study import Study
from partwise.storage import stored

Solver = Literal["auto", "exact", "randomized"]


@dataclass(frozen=True)
class Basis(Section):
    modes: Annotated[int, Ge(1)] | None = None
    """The most modes to keep. Default: chosen by cross-validation."""
    rtol: Annotated[float, Gt(0), Lt(1)] | None = None
    """Keep the fewest modes that leave at most this share of the variance out (Eq 3)."""
    solver: Solver = "auto"
    """`exact` uses Gram matrices. `auto` takes the faster for the data's shape."""
    weights: str | None = None
    """A variable of cell volumes for the inner product (Eq 13)."""
    regularization: Annotated[float, Ge(0)] = 0.0
    """The penalty on coefficients when a field is projected (gamma in Eq 9)."""


@stored
@dataclass(frozen=True)
class InputBasis(Basis):
    joint: bool | tuple[tuple[str, ...], ...] = True
    """`true`: one KLE for fields on one grid (Eq 21). `false`: one each. Or lists of names."""
    scale: bool = True
    """Give each field in a KLE, and each entry of a vector of parameters, the same variance."""
    focus: bool = True
    """Weigh a field's cells by the spread of the outputs that share its grid."""


@stored
@dataclass(frozen=True)
class OutputBasis(Basis):
    kle: Literal["nested", "full"] = "nested"
    """An SVD for each step and a temporal KLE for each mode (Eq 16 to 20), or one KLE (Eq 8)."""
    time_modes: Count | None = None
    """The most temporal modes for each spatial one. Default: by `rtol`, or cross-validation."""
    temporal: Literal["aligned", "paper"] = "aligned"
    """`aligned` matches modes between steps and weighs steps by variance. `paper` is Eq 17."""

    def __post_init__(self) -> None:
        if self.kle == "full" and self.time_modes is not None:
            raise ValueError("a full KLE has no time_modes; set it to null, or use kle: nested")


@stored
@dataclass(frozen=True)
class Training(Section):
    epochs: Count | None = None
    """Passes over the training runs. Default: from their number, and by validation."""
    batch_size: Count = 128
    """Runs in each step of the optimiser."""
    learning_rate: Annotated[float, Gt(0)] | None = None
    """Adam's step size, at its peak. Default: 0.01, and 0.005 for a DeepONet."""
    schedule: Literal["cosine", "constant"] = "cosine"
    """How the step size changes."""
    width: Annotated[int, Ge(1), Le(4096)] | None = None
    """Units in a hidden layer. Default: by cross-validation, and 128 for a DeepONet."""
    taper: bool = False
    """KL-DNN: make the outer hidden layers halfway between `width` and the input or output."""
    activation: Literal["silu", "tanh", "relu"] = "silu"
    """The hidden layers' nonlinearity."""
    weight_decay: Annotated[float, Ge(0)] | None = None
    """The penalty on the parameters. Default: from held-out training runs."""
    loss: Literal["eigenvalue", "plain"] = "eigenvalue"
    """KL-DNN: weigh each coefficient by its eigenvalue (Eq 7), or all alike."""
    whiten: bool = False
    """KL-DNN: give each input coefficient unit variance, instead of that of its mode."""
    linear: bool = True
    """Add a linear map beside the network, or beside a DeepONet's branch."""
    members: Annotated[int, Ge(1), Le(100)] = 4
    """KL-DNN: networks from different seeds whose predictions are averaged."""
    device: Literal["auto", "cpu", "cuda"] = "auto"
    """`auto` trains on a GPU when there is one."""


@stored
@dataclass(frozen=True)
class Network(Section):
    branch: Literal["kle", "dense", "convolutional", "auto"] = "kle"
    """Read the inputs' KLE coefficients, or their values. `auto` goes by their shapes."""
    merge: Literal["sum", "product"] = "sum"
    """Add the inputs' branches after their first layer, or multiply their outputs."""
    depth: Annotated[int, Ge(1), Le(32)] | None = None
    """Hidden layers in the branch, and in a trunk without blocks. Default: 3."""
    latent: Annotated[int, Ge(1), Le(4096)] | None = None
    """The outputs of the branch and of the trunk (p in Eq 4). Default: 64."""
    residual_blocks: Annotated[int, Ge(0), Le(32)] | None = None
    """Make the trunk a ResNet with this many blocks of two layers. Default: 0."""
    fourier: Annotated[int, Ge(0), Le(256)] = 8
    """The most frequencies that the trunk reads along each axis."""
    normalize: bool = True
    """Take out the training runs' mean and spread at each point."""
    validate: bool = True
    """Hold out some training runs, to choose the stopping epoch and refit the last layer."""


@stored
@dataclass(frozen=True)
class Sampling(Section):
    points: Count | Literal["all"] | None = None
    """DeepONet: the output's points for each run in each step of training, or `all`."""
    per_step: bool | None = None
    """DeepONet: count `points` in each time step. `preset: paper` does, for space-time data."""
    sampling: Literal["random", "shared", "uniform"] | None = None
    """DeepONet: `random`, `shared` by a batch (the default without `points`), or `uniform`."""
    share_trunk: bool = True
    """DeepONet: `false` evaluates the trunk for each run, as the paper does. Only time differs."""


@dataclass(frozen=True)
class Settings(Sampling):
    input_basis: InputBasis = InputBasis()
    """The inputs' KLE."""
    output_basis: dict[str, OutputBasis] = field(default_factory=dict)
    """KL-DNN: each output's KLE, by the output's name."""
    network: Network = Network()
    """DeepONet: its branch and trunk."""
    training: Training = Training()
    """The layers and the optimiser."""


@dataclass(frozen=True)
class Model(Settings):
    dataset: str = ""
    """The data set to learn. Needed when there are several."""
    kind: Literal["auto", "kl-dnn", "deeponet"] = "auto"
    """`auto` adds to KL-DNN whichever of a Gaussian process and a corrector help."""
    features: tuple[str, ...] = ()
    """Further input fields, derived from the inputs: `flow`, or your own `FILE.py:FUNCTION`."""
    flow: Flow = field(default_factory=Flow)
    """The reservoir and its wells, for data that is not ECLIPSE's or OPM's."""
    corrector: bool | None = None
    """`auto`: keep a convolutional corrector, or try none. Default: keep it where it helps."""
    budget: Annotated[float, Gt(0), Le(1e7)] | None = None
    """`auto`: seconds to train for, at most. Default: effort follows the data's size."""
    intervals: bool = True
    """Calibrate intervals. A DeepONet that does not `validate` then trains twice."""
    preset: Literal["paper"] | None = None
    """`paper` starts from the authors' recipe instead of the defaults here."""
    train_runs: Annotated[int, Ge(3)] | None = None
    """Train on only this many runs. Smaller sets lie within larger ones."""
    repeats: Annotated[int, Ge(1), Le(100)] = 1
    """Seeds to train side by side. Errors are of single seeds; a prediction averages them."""
    groups: dict[str, Settings] = field(default_factory=dict)
    """For a value of `group_by`, other settings of the keys from `points` to `training`."""
    sweep: dict[str, Any] = field(default_factory=dict)
    """Lists to try, such as `training.width: [32, 64]`. Each combination becomes a model."""

    def of_group(self, label: str) -> Settings:
        return self.groups.get(label, self)

    @property
    def own_features(self) -> tuple[str, ...]:
        return tuple(sorted(set(self.features) - {"flow"}))

    @property
    def is_auto(self) -> bool:
        """A preset is a baseline, and so stays as its authors made it."""
        return self.kind == "auto" and not self.preset

    @property
    def tries_corrector(self) -> bool:
        return self.is_auto and self.corrector is not False

    @property
    def needs_rehearsal(self) -> bool:
        """Whether a second DeepONet must hold out the runs that calibrate the first."""
        return self.intervals and not all(s.network.validate for s in (self, *self.groups.values()))

    @property
    def needs_input_kle(self) -> bool:
        return any(s.network.branch in ("kle", "auto") for s in (self, *self.groups.values()))

    @property
    def weights(self) -> tuple[str, ...]:
        """The variables that any basis is weighted by."""
        bases = (
            b
            for s in (self, *self.groups.values())
            for b in (s.input_basis, *s.output_basis.values())
        )
        return tuple(sorted({basis.weights for basis in bases if basis.weights}))


@dataclass(frozen=True)
class Config(Section):
    datasets: dict[str, Dataset]
    """Ensembles, by name."""
    models: dict[str, Model] = field(default_factory=dict)
    """Surrogates to train, by name. Default: one for each data set, with its name."""
    studies: dict[str, Study] = field(default_factory=dict)
    """What to do with the surrogates, by name."""
    seed: Annotated[int, Ge(0), Lt(2**32)] = 0
    """Seeds the generators, the split, the randomized solver, training and studies."""
    dask_scheduler: str | None = None
    """The address or `.json` file of a dask.distributed scheduler, for the passes over the data."""
    papers: Papers = field(default_factory=Papers)
    """The models from which to regenerate the papers' figures and tables."""


OF_ONE_KIND = {
    "deeponet": {"network", *(key.name for key in fields(Sampling))},
    "kl-dnn": {"output_basis", *(f"training.{k}" for k in ("taper", "loss", "whiten", "members"))},
}


# The KL-DNN authors' recipe. Their widths run from 36 to 60, their decays from 0.01 to 0.02.
PAPER_PRESET: dict[str, dict[str, Any]] = {
    "input_basis": {"scale": False, "focus": False},
    "output_basis": {"temporal": "paper"},
    "training": {
        "epochs": 12_000,
        "batch_size": 4,
        "learning_rate": 0.001,
        "schedule": "constant",
        "width": 48,
        "taper": True,
        "activation": "tanh",
        "weight_decay": 0.01,
        "loss": "plain",
        "whiten": True,
        "linear": False,
        "members": 1,
    },
}

# What the DeepONet paper's three recipes share. `deeponet.recipe` has what goes by the shape.
DEEPONET_PRESET: dict[str, dict[str, Any]] = {
    "input_basis": {"focus": False},
    "network": {
        "branch": "auto",
        "merge": "product",
        "fourier": 0,
        "normalize": False,
        "validate": False,
    },
    "training": {"batch_size": 256, "schedule": "constant", "activation": "relu", "linear": False},
}
