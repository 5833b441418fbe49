"""Errors by test case (Figures 4 and 7), over time (6 and 9) and against the rank (10)."""

from collections.abc import Sequence

import numpy as np
import pandas as pd

from partwise.evaluation.evaluate import Evaluation
from partwise.papers.kl_dnn.cases import BARRIER, DATA_NOTE, GROUPS, OUTPUTS, case_errors, modes_of
from partwise.papers.kl_dnn.site import MONTH_DAYS
from partwise.papers.printing import Drawn, legend_above, marker, panels
from partwise.report.style import BLUE, GREY, ORANGE, with_units


def by_case(evaluation: Evaluation, output: str) -> Drawn:
    cases, units = case_errors(evaluation, output), evaluation.outputs[output].grid.units
    figure, ((ax,),) = panels(1, 1, 2.9, DATA_NOTE)
    places = np.arange(len(cases)) + 0.5 * (cases.barrier != BARRIER).to_numpy()
    ax.bar(places - 0.19, cases.rmse, 0.38, color=BLUE, label="RMSE")
    ax.bar(
        places + 0.19, cases.mae, 0.38, color="#F0C36D", edgecolor="0.2", linewidth=0.4, label="MAE"
    )
    ax.hlines(cases.mean_rmse, places - 0.38, places, "black", label="RMSE of the training mean")
    ax.set_xticks(places, cases.case)
    groups = ax.secondary_xaxis(-0.1)
    middles = [
        places[cases.barrier == label].mean() for label in GROUPS if label in {*cases.barrier}
    ]
    groups.set_xticks(middles, [f"test cases {GROUPS[label]}" for label in cases.barrier.unique()])
    groups.tick_params(length=0)
    groups.spines["bottom"].set_visible(False)
    ax.set_ylabel(with_units(f"{OUTPUTS[output]} error", units))
    legend_above(figure, ax)
    return Drawn(figure, cases)


def over_time(evaluation: Evaluation, output: str) -> Drawn:
    """The largest absolute error of each test case (Eq 24)."""
    cases, found = case_errors(evaluation, output), evaluation.outputs[output]
    months, tables = found.grid.coords["time"].values / MONTH_DAYS, []
    figure, (axes,) = panels(1, 2, 3.0, DATA_NOTE, sharey=True)
    for ax, (label, words) in zip(axes, GROUPS.items(), strict=True):
        own = cases.case[cases.barrier == label]
        for number, (row, case) in enumerate(own.items()):
            largest, every = found.errors.largest[row], max(len(months) // 8, 1)
            colour = (BLUE, ORANGE, "black")[number % 3]
            style = {
                "marker": marker(number),
                "markevery": (number % every, every),
                "linewidth": 0.8,
            }
            ax.plot(months, largest, color=colour, label=case, markersize=3.5, **style)
            tables.append(
                pd.DataFrame(
                    {"case": case, "barrier": label, "month": months, "largest_error": largest}
                )
            )
        ax.set(title=f"Test cases {words}", xlabel="time (months)", xlim=(0, months[-1]))
        if len(own):
            ax.legend(loc="upper center", ncols=4, fontsize=7, columnspacing=1)
    axes[0].set_ylabel(with_units(f"largest {OUTPUTS[output]} error", found.grid.units))
    axes[0].set_ylim(0, 1.3 * found.errors.largest.max())
    return Drawn(figure, pd.concat(tables))


def by_rank(ranks: Sequence[Evaluation]) -> Drawn:
    keys = ("truncation_rmse", "rmse", "mean_rmse")
    rows = (
        {"modes": modes_of(own, "SGAS")} | {k: own.metrics["SGAS"][k] for k in keys}
        for own in ranks
    )
    table = pd.DataFrame(rows).sort_values("modes")
    figure, ((ax,),) = panels(1, 1, 3.0, f"Means over the test cases. {DATA_NOTE}")
    ax.plot(table.modes, table.mean_rmse, ":", color=GREY, label="training mean")
    ax.plot(table.modes, table.rmse, "o-", color="black", label="KL-DNN")
    ax.plot(table.modes, table.truncation_rmse, "s--", color=BLUE, label="KLE alone")
    ax.set(xlabel="modes in the KLE of saturation", ylabel="saturation RMSE", xticks=table.modes)
    legend_above(figure, ax)
    return Drawn(figure, table)
