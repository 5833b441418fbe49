"""The site: its geology (Figure 2), its injection (Figure 3), and slices across its well."""

from dataclasses import dataclass
from typing import Any

import numpy as np
import pandas as pd
from matplotlib.colors import LogNorm, Normalize

from partwise.data.eclipse.case import open_case
from partwise.data.ensemble import Index
from partwise.data.grid import Grid
from partwise.data.tiles import everything
from partwise.evaluation.evaluate import Evaluation
from partwise.papers.kl_dnn.cases import BARRIER, DATA_NOTE, GROUPS, OUTPUTS, case_errors
from partwise.papers.printing import Drawn, cell_table, panels
from partwise.report.fields import draw_map
from partwise.report.style import BLUE, axis_of, with_units
from partwise.surrogate.model import Surrogate

MONTH_DAYS = 365.25 / 12
_PROPERTIES = {
    "PORO": "porosity",
    "PERMX": "horizontal permeability",
    "PERMZ": "vertical permeability",
}
_PLANES = {"Plan": ("y", "x"), "Along x": ("z", "x"), "Along y": ("z", "y")}


@dataclass(frozen=True)
class Well:
    cell: dict[str, int]
    """The middle of its perforations."""
    months: np.ndarray
    rates: np.ndarray

    @classmethod
    def of(cls, index: Index) -> Well:
        case = open_case(index.ensemble.files[0], None)
        cells = np.argwhere(case.values("CONNECTIONS:INJ") > 0)
        days = index.ensemble.outputs["PRESSURE"].grid.coords["time"].values
        cell = dict(zip("zyx", cells[len(cells) // 2].tolist(), strict=True))
        return cls(cell, days / MONTH_DAYS, case.values("WGIR:INJ"))

    def cut(self, values: np.ndarray, dims: tuple[str, ...]) -> np.ndarray:
        """The plane of a field that passes through the well."""
        return values[tuple(slice(None) if dim in dims else at for dim, at in self.cell.items())]


def geology(index: Index) -> Drawn:
    well, ensemble, dims = Well.of(index), index.ensemble, _PLANES["Along x"]
    grid, tables = ensemble.outputs["PRESSURE"].grid, []
    note = f"Sections through the well. {DATA_NOTE} It has no facies and no calibrated model."
    figure, axes = panels(3, 3, 5.2, note, sharex=True, sharey=True)
    for row, (name, meaning) in zip(axes, _PROPERTIES.items(), strict=True):
        field, logarithmic = ensemble.inputs[name].untransformed(), name != "PORO"
        window = tuple(
            slice(0, n) if d in dims else slice(well.cell[d], well.cell[d] + 1)
            for d, n in zip(grid.dims, grid.shape, strict=True)
        )
        planes = {
            label: field.read(group.train, slice(0, 1), window).squeeze((1, 3))
            for label, group in index.groups.items()
        }
        usual = (
            np.exp(np.log(planes[BARRIER]).mean(axis=0))
            if logarithmic
            else planes[BARRIER].mean(axis=0)
        )
        shown = {"Mean, with the barrier": usual}
        for label, words in GROUPS.items():
            shown[f"Run {ensemble.labels[index.groups[label].train[0]]}, {words}"] = planes[label][
                0
            ]
        ends = np.nanmin([*shown.values()]), np.nanmax([*shown.values()])
        norm = (LogNorm if logarithmic else Normalize)(*ends)
        for ax, (title, values) in zip(row, shown.items(), strict=True):
            mesh = draw_map(ax, grid, dims, values, "viridis", norm)
            ax.set_title(title if name == "PORO" else "")
            ax.label_outer()
            tables.append(
                cell_table(_places(grid, dims), {"property": name, "panel": title, "value": values})
            )
        label = with_units(meaning, field.grid.units).replace(" perm", "\nperm")
        figure.colorbar(mesh, ax=row, label=label, pad=0.015, format="%g")
    return Drawn(figure, pd.concat(tables))


def injection(index: Index) -> Drawn:
    well = Well.of(index)
    edges = np.concatenate([[0], well.months])
    total = np.cumsum(well.rates * np.diff(edges) * MONTH_DAYS)
    figure, ((rate, volume),) = panels(1, 2, 2.6, DATA_NOTE)
    rate.stairs(well.rates / 1e3, edges, fill=True, color=BLUE)
    rate.set(ylabel="injection rate (1000 sm³/day)", xlabel="time (months)", xlim=(0, edges[-1]))
    volume.plot(edges, [0, *total / 1e6], color="black")
    volume.set(ylabel="injected CO₂ (million sm³)", xlabel="time (months)", xlim=(0, edges[-1]))
    volume.set_ylim(bottom=0)
    numbers = {"month": well.months, "rate_sm3_per_day": well.rates, "injected_sm3": total}
    return Drawn(figure, pd.DataFrame(numbers))


def slices(index: Index, surrogate: Surrogate, evaluation: Evaluation, output: str) -> Drawn:
    """The median test case with the barrier: pressure as injection ends, or saturation at last."""
    well, ensemble, cases = Well.of(index), index.ensemble, case_errors(evaluation, output)
    cases = cases[cases.barrier == BARRIER].sort_values("rmse")
    case, field = cases.case.iloc[len(cases) // 2], ensemble.outputs[output]
    grid, run, model = (
        field.grid,
        np.array([ensemble.labels.index(case)]),
        surrogate.groups[BARRIER],
    )
    step = int(np.flatnonzero(well.rates)[-1]) if output == "PRESSURE" else grid.steps - 1
    block = (slice(step, step + 1), everything(grid.shape))
    truth = field.read(run, *block)[0, 0]
    predicted = model.outputs[output].predict_block(
        model.coefficients(ensemble, run)[output], *block
    )[0, 0]
    fields = {"reference": truth, "prediction": predicted, "error": np.abs(predicted - truth)}
    if output == "SGAS":  # the plume spreads under the barrier, above the perforations
        layer = int(np.nansum(truth, axis=(1, 2)).argmax())
        well = Well(well.cell | {"z": layer}, well.months, well.rates)

    note = f"Test case {case}, {GROUPS[BARRIER]}, after {well.months[step]:.0f} months. {DATA_NOTE}"
    figure, axes = panels(3, 3, 6.4, note, sharex="row", sharey="row")
    cuts = {
        title: {k: well.cut(v, dims) for k, v in fields.items()} for title, dims in _PLANES.items()
    }
    shown = {key: np.concatenate([own[key].ravel() for own in cuts.values()]) for key in fields}
    both, tables = [shown["reference"], shown["prediction"]], []
    shared = Normalize(np.nanmin(both), np.nanmax(both))
    norms = [shared, shared, Normalize(0, np.nanmax(shown["error"]))]
    for row, (title, dims) in zip(axes, _PLANES.items(), strict=True):
        own = cuts[title]
        meshes = [
            draw_map(ax, grid, dims, values, "magma" if key == "error" else "viridis", norm)
            for ax, (key, values), norm in zip(row, own.items(), norms, strict=True)
        ]
        (across,) = {*well.cell} - {*dims}
        places, name = axis_of(grid, across)
        where = f"{name.partition(' ')[0]} = {places[well.cell[across]]:.0f} m"
        for ax, words in zip(
            row, (f"Reference, {where}", "Prediction", "Absolute error"), strict=True
        ):
            ax.set(title=words, ylabel=ax.get_ylabel() if ax is row[0] else "")
        tables.append(cell_table(_places(grid, dims), {"slice": title, "case": case, **own}))
    bar: dict[str, Any] = {"location": "bottom", "pad": 0.02}
    figure.colorbar(
        meshes[1], ax=axes[:, :2], label=with_units(OUTPUTS[output], grid.units), aspect=40, **bar
    )
    figure.colorbar(
        meshes[2], ax=axes[:, 2], label=with_units("absolute error", grid.units), aspect=19.5, **bar
    )
    return Drawn(figure, pd.concat(tables))


def _places(grid: Grid, dims: tuple[str, ...]) -> dict[str, np.ndarray]:
    return {label: values for values, label in (axis_of(grid, dim) for dim in dims)}
