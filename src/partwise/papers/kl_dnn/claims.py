"""The KL-DNN paper's claims. Each ratio of errors is taken in each test case."""

import math
from collections.abc import Iterator, Mapping, Sequence

import pandas as pd

from partwise.evaluation.evaluate import Evaluation
from partwise.papers.kl_dnn.cases import BARRIER, OUTPUTS, case_errors, modes_of, summaries
from partwise.papers.kl_dnn.costs import GroupCosts
from partwise.papers.kl_dnn.site import MONTH_DAYS
from partwise.papers.kl_dnn.tables import training_seconds
from partwise.papers.verdicts import Claim, Ratio, claims_table

_EARLY_MONTHS = 5


def kl_dnn_claims(
    evaluation: Evaluation,
    ranks: Sequence[Evaluation],
    nested: Evaluation,
    weighted: Evaluation,
    deeponet: Evaluation,
    costs: Mapping[str, GroupCosts],
) -> pd.DataFrame:
    def ratio(output: str, key: str, first: Evaluation, second: Evaluation) -> Ratio:
        return Ratio.of_pairs(
            *(case_errors(own, output)[key].to_numpy() for own in (first, second))
        )

    def claims() -> Iterator[Claim]:
        found = ratio("SGAS", "truncation_rmse", nested, evaluation)
        yield Claim(
            "The nested KLE is within 2% of the full one",
            "saturation's KLE RMSE, nested over full",
            found,
            1.02,
        )
        for output, word in OUTPUTS.items():
            cases = case_errors(evaluation, output)
            found = Ratio.of_pairs(
                cases.truncation_rmse.to_numpy() ** 2, cases.rmse.to_numpy() ** 2
            )
            yield Claim(
                f"Truncation dominates the error of {word}",
                "MSE, the KLE's over the model's",
                found,
                0.5,
                above=True,
            )
        first, *middle, last = sorted(ranks, key=lambda own: modes_of(own, "SGAS"))
        best = min(middle, key=lambda own: own.metrics["SGAS"]["rmse"])
        end = max((first, last), key=lambda own: ratio("SGAS", "rmse", best, own).high)
        modes = modes_of(best, "SGAS"), modes_of(end, "SGAS")
        measure = f"saturation's RMSE, {modes[0]} modes over {modes[1]}, the closer end"
        yield Claim(
            "The model's error has a minimum in the rank",
            measure,
            ratio("SGAS", "rmse", best, end),
            1,
        )
        for output, word in OUTPUTS.items():
            found = ratio(output, "truncation_rmse", evaluation, weighted)
            yield Claim(
                f"Unweighted beats weighted for {word}",
                "KLE RMSE, unweighted over weighted by volume",
                found,
                1,
            )
        for output, word in OUTPUTS.items():
            found = ratio(output, "rmse", evaluation, deeponet)
            yield Claim(
                f"KL-DNN beats DeepONet in the error of {word}",
                "RMSE, KL-DNN over DeepONet",
                found,
                1,
            )
        spent = (
            sum(training_seconds(own, output, kles) for output in OUTPUTS)
            for own, kles in ((evaluation, costs), (deeponet, {}))
        )
        yield Claim(
            "KL-DNN beats DeepONet in time",
            "time to train, KL-DNN over DeepONet",
            Ratio.of_times(*spent),
            1,
        )
        yield from _over_time(evaluation)

    found, groups = evaluation.outputs["PRESSURE"], summaries(evaluation, "PRESSURE")
    scale = (
        f"{sum(own.train for own in groups.values())} training and {len(found.errors.cells)} test "
        f"runs, {math.prod(found.grid.shape):,} cells, {found.grid.steps} steps, "
        f"{groups[BARRIER].settings.get('epochs', 0):,} epochs"
    )
    return claims_table("KL-DNN", scale, claims())


def _over_time(evaluation: Evaluation) -> Iterator[Claim]:
    pressure, saturation = (evaluation.outputs[name] for name in OUTPUTS)
    months = pressure.grid.coords["time"].values / MONTH_DAYS
    early, largest = max(int((months.round() <= _EARLY_MONTHS).sum()), 1), pressure.errors.largest
    yield Claim(
        "Pressure's largest error comes in the first five months",
        "largest error, then over later",
        Ratio.of_pairs(largest[:, :early].max(axis=1), largest[:, early:].max(axis=1)),
        1,
        above=True,
    )
    half, largest = len(months) // 2, saturation.errors.largest
    yield Claim(
        "Saturation's largest error grows with time",
        "largest error, mean of the second half over the first",
        Ratio.of_pairs(largest[:, half:].mean(axis=1), largest[:, :half].mean(axis=1)),
        1,
        above=True,
    )
