"""A study's part of the report, from its result alone."""

from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path

import numpy as np
import xarray as xr
from matplotlib.figure import Figure

from partwise.report import study_figures as draw
from partwise.report.style import data_uri, with_units

_PICTURED_OUTPUTS = 8

Picture = tuple[Figure, str]


@dataclass(frozen=True)
class Shown:
    title: str
    summary: str
    table: list[list[str]]
    pictures: list[tuple[str, str]]
    """Each with its caption."""


def shown(result: xr.Dataset | Path) -> Shown:
    if isinstance(result, Path):
        with xr.open_dataset(
            result, decode_times=False, decode_timedelta=False, cache=False
        ) as file:
            return shown(file)
    named = (own.attrs.get("output") for own in result.values())
    outputs, draws = [*dict.fromkeys(filter(None, named))], result.attrs["draws"]
    summary, table = f"From {draws:,} predicted runs.", []
    if result.attrs["study"] == "match":
        title, pictures = "History match", _of_match(result, outputs[:_PICTURED_OUTPUTS])
        summary += (
            f" The mean of the {result.sizes['member']} members misses the "
            f"{result.sizes['observation']:,} observations by {result.attrs['misfit']:.2g} "
            f"standard deviations of their errors and the surrogate's."
        )
    elif result.attrs["study"] == "sensitivity":
        title, pictures = "Sensitivity", _of_sensitivity(result, outputs[:_PICTURED_OUTPUTS])
    else:
        title, pictures = "Monte Carlo", _of_monte_carlo(result, outputs[:_PICTURED_OUTPUTS])
        summary += " The 10th percentile is the value that 10% of them lie below."
        table = _quantities(result)
    summary += f" {result.attrs.get('warning', '')}"
    return Shown(title, summary, table, [(data_uri(own), caption) for own, caption in pictures])


def ordinal(percentile: float) -> str:
    ending = {1: "st", 2: "nd", 3: "rd"}.get(percentile % 10 * (percentile // 10 != 1), "th")  # type: ignore[call-overload]
    return f"{percentile:g}{ending} percentile"


def _series(result: xr.Dataset) -> dict[str, xr.DataArray]:
    return {str(name): own for name, own in result.items() if own.dims[:1] == ("draw",)}


def _quantities(result: xr.Dataset) -> list[list[str]]:
    percentiles, rows = result["percentile"].values, []
    for name, own in _series(result).items():
        values = np.nanpercentile(
            np.fmax.reduce(own.values.reshape(len(own), -1), axis=1), percentiles
        )
        label = with_units(name, own.attrs.get("units", "")) + ", at its largest" * (own.ndim > 1)
        rows.append([label, *(f"{value:.4g}" for value in values)])
    return [["Quantity", *map(ordinal, percentiles)], *rows] if rows else []


def _of_monte_carlo(result: xr.Dataset, outputs: list[str]) -> Iterator[Picture]:
    labels = [*map(ordinal, result["percentile"].values)]
    if series := _series(result):
        spreads = {name: (own, result[f"{name}_percentile"]) for name, own in series.items()}
        yield draw.quantities(spreads, labels), "Derived quantities. Thin lines are single draws."
    if "area_of_review" in result and result["area_of_review"].ndim:
        caption = f"The area of review: the {result['area_of_review'].attrs['long_name']}."
        yield draw.area_of_review(result), caption
    for name in outputs:
        spread, ranked = result[f"{name}_std"], result[f"{name}_percentile"]
        values = {"mean": result[f"{name}_mean"]} | {labels[n]: ranked[n] for n in (0, -1)}
        others = {"standard deviation": spread}
        for own in result[key][:2] if (key := f"{name}_exceedance") in result else ():
            others[f"probability above {float(own[f'{name}_threshold']):g}"] = own
        yield draw.field(name, values, others, spread), f"{name}, where and when it varies most."


def _of_match(result: xr.Dataset, outputs: list[str]) -> Iterator[Picture]:
    yield draw.fit(result), "Observations, with the 90% bands before and after the match."
    for name in outputs:
        mean, lower, upper = (result[f"{name}_{own}"] for own in ("mean", "lower", "upper"))
        values = {"posterior mean": mean, ordinal(5): lower, ordinal(95): upper}
        width = (upper - lower).assign_attrs(mean.attrs)
        figure = draw.field(name, values, {"width of the 90% band": width}, width)
        yield figure, f"The posterior of {name}, where and when it is least certain."


def _of_sensitivity(result: xr.Dataset, outputs: list[str]) -> Iterator[Picture]:
    for name in outputs:
        caption = (
            f"Sobol indices of {name}: shares of its variance, summed over its cells and steps."
        )
        yield draw.indices(result, name), caption
