"""One test sample under each number of points (Figures 7, 11 and 14)."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
from matplotlib.colors import Normalize
from matplotlib.figure import Figure

from partwise.data.ensemble import Index
from partwise.data.field import Field
from partwise.data.tiles import everything
from partwise.evaluation.evaluate import Evaluation
from partwise.papers.deeponet.trials import Trial
from partwise.papers.printing import Drawn, cell_table, legend_above, look, panels
from partwise.report.fields import draw_map
from partwise.report.style import axis_of
from partwise.surrogate.model import Surrogate


@dataclass(frozen=True)
class Example:
    """The sample with the median error under all points, and the first seed's predictions of it."""

    source: Field
    output: Field
    given: np.ndarray
    truth: np.ndarray
    predictions: dict[str, np.ndarray]
    note: str

    @classmethod
    def of(
        cls, index: Index, models: Sequence[Evaluation], surrogates: Sequence[Surrogate]
    ) -> Example:
        pairs = sorted(
            zip(map(Trial, models), surrogates, strict=True), key=lambda own: own[0].points
        )
        ensemble, group, errors = index.ensemble, index.groups[""], pairs[-1][0].output.errors
        place = np.argsort(errors.squared.sum(axis=1), kind="stable")[len(group.test) // 2]
        run = group.test[place : place + 1]
        source, output = (next(iter(own.values())) for own in (ensemble.inputs, ensemble.outputs))
        block, shape = (
            (slice(0, output.grid.steps), everything(output.grid.shape)),
            [*output.grid.sizes.values()],
        )
        predictions = {}
        for trial, surrogate in pairs:
            parts = surrogate.groups[""]
            model = parts.outputs[output.name].repeats[0]
            coefficients = model.map(parts.encoder.encode(ensemble, run))
            predictions[trial.label] = model.predict_block(coefficients, *block).reshape(shape)
        given = source.read(run, slice(0, 1), everything(source.grid.shape))[0, 0]
        usual = errors.per_run(errors.mean_squared)[place]
        note = (
            f"Test {ensemble.describe(run[0])}, whose error is the median. One seed, "
            f"{len(group.train):,} training runs, whose mean has an MSE of {usual:.2g} here."
        )
        return cls(
            source, output, given, output.read(run, *block).reshape(shape), predictions, note
        )

    @property
    def input_name(self) -> str:
        logarithm = getattr(self.source.recipe, "transform", "") == "log"
        return "ln " * logarithm + self.source.name

    def mse(self, label: str) -> float:
        return float(np.mean((self.predictions[label] - self.truth) ** 2))


def example(index: Index, models: Sequence[Evaluation], surrogates: Sequence[Surrogate]) -> Drawn:
    found = Example.of(index, models, surrogates)
    grid = found.output.grid
    columns = {
        found.input_name: np.broadcast_to(found.given, found.truth.shape),
        "truth": found.truth,
    }
    places = {dim: axis_of(grid, dim)[0] for dim in grid.sizes}
    draw = _curves if found.truth.ndim == 1 else _maps
    return Drawn(draw(found), cell_table(places, columns | found.predictions))


def _curves(found: Example) -> Figure:
    figure, ((given, values, errors),) = panels(1, 3, 2.8, found.note)
    x, label = axis_of(found.output.grid, *found.output.grid.sizes)
    given.plot(x, found.given, color="black")
    values.plot(x, found.truth, color="0.75", linewidth=4, label="truth")
    for number, (name, predicted) in enumerate(found.predictions.items()):
        style = look(number, len(found.predictions)) | {
            "markevery": (4 * number, 20),
            "markersize": 3,
        }
        values.plot(x, predicted, label=name, **style)
        errors.plot(x, predicted - found.truth, **style)
    given.set(title="Input", xlabel=label, ylabel=found.input_name)
    values.set(title="Output", xlabel=label, ylabel=found.output.name)
    errors.set(title="Prediction minus truth", xlabel=label, ylabel="error")
    legend_above(figure, values)
    return figure


def _maps(found: Example) -> Figure:
    """The truth over the input, and beside them each prediction over its error."""
    grid, count = found.output.grid, len(found.predictions)
    figure, (top, bottom) = panels(2, count + 1, 4.3, found.note)
    dims, fields = tuple(grid.sizes), {"Truth": found.truth, **found.predictions}
    norm = Normalize(np.min([*fields.values()]), np.max([*fields.values()]))
    for ax, (title, values) in zip(top, fields.items(), strict=True):
        mesh = draw_map(ax, grid, dims, values, "viridis", norm)
        ax.set_title(title)
    figure.colorbar(mesh, ax=top[-1], label=found.output.name)
    errors = {label: np.abs(own - found.truth) for label, own in found.predictions.items()}
    norm = Normalize(0, np.max([*errors.values()]))
    for ax, (label, values) in zip(bottom[1:], errors.items(), strict=True):
        mesh = draw_map(ax, grid, dims, values, "magma", norm)
        ax.set_title(f"Error, MSE {found.mse(label):.1e}")
    figure.colorbar(mesh, ax=bottom[-1], label="absolute error")
    if found.given.ndim == 1:
        x, label = axis_of(found.source.grid, *found.source.grid.dims)
        bottom[0].plot(x, found.given, color="black")
        bottom[0].set(xlabel=label, ylabel=found.input_name, xlim=(x[0], x[-1]))
    else:
        mesh = draw_map(bottom[0], grid, dims, found.given, "cividis", Normalize())
        figure.colorbar(mesh, ax=bottom[0], location="bottom", label=found.input_name)
    bottom[0].set_title("Input")
    for ax in (*top, *bottom):
        ax.locator_params("x", nbins=3)
    for ax in (*top[1:], *bottom[2:]):
        ax.set(ylabel="", yticklabels=[])
    return figure
