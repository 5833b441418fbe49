"""The jobs of the papers' figures, tables and claims. Each reads only the results that it shows."""

from collections.abc import Mapping
from typing import Any

from partwise.config.paper_parts import sweep_models
from partwise.schema.model import Config
from partwise.schema.papers import KlDnnStudy
from partwise.workflow import layout
from partwise.workflow.graph import Graph
from partwise.workflow.job import Result
from partwise.workflow.model_jobs import ModelJobs

# Each problem's name, and the numbers of its figures: the ablation, the losses and the example.
_PROBLEMS = {
    "antiderivative": ("Dynamical system", 4, 5, 7),
    "diffusion_reaction": ("Diffusion-reaction", 8, 9, 11),
    "heat": ("Heat equation", 12, 13, 14),
}


class PaperJobs:
    def __init__(self, graph: Graph, config: Config, models: Mapping[str, ModelJobs]) -> None:
        self.graph, self.config, self.models = graph, config, models
        self.items: dict[str, Result] = {}
        self.captions: dict[str, str] = {}
        self.claims: list[Result] = []

    def page(self) -> None:
        """Plan every job. Without `papers` in the config there are none."""
        papers = self.config.papers
        if papers.kl_dnn:
            self._kl_dnn(papers.kl_dnn)
        for key, sweep in vars(papers.deeponet).items():
            if names := sweep_models(self.config, sweep):
                self._spacing(names) if key == "spacing" else self._ablation(key, names)
        if self.claims:
            arguments = {"items": self.items, "captions": self.captions, "studies": self.claims}
            extras = {"claims": layout.CLAIMS}
            message = "Gathering the papers' results"
            self.graph.add(
                "paper_page",
                message,
                arguments,
                output=layout.PAPERS_PAGE,
                model="index",
                extras=extras,
            )

    def _kl_dnn(self, study: KlDnnStudy) -> None:
        main, ranks = (
            self.models[study.model],
            self._evaluations(sweep_models(self.config, study.ranks)),
        )
        index, evaluation, deeponet = (
            main.view(),
            self._evaluation(study.model),
            self._evaluation(study.deeponet),
        )
        bases = main.by_group(lambda own: (own.input_basis, own.output_basis))
        arguments = {"index": index, "bases": bases, "seed": self.config.seed}
        costs = self.graph.add(
            "kle_costs", "Timing each group's KLEs", arguments, main.data, reads=True, siblings=1
        )

        def figure(number: int, kind: str, caption: str, **arguments: Any) -> None:
            self._figure("kl-dnn", number, kind, caption, **arguments)

        figure(
            2,
            "geology",
            "Porosity and permeability: the ensemble's mean, and a run of each kind.",
            index=index,
        )
        figure(3, "injection", "The injection schedule, which all runs share.", index=index)
        for first, output, word, when in (
            (4, "PRESSURE", "pressure", "as injection ends"),
            (7, "SGAS", "saturation", "at the last step"),
        ):
            own = {"evaluation": evaluation, "output": output}
            figure(first, "by_case", f"RMSE and MAE of {word} in each test case.", **own)
            caption = f"Reference, prediction and error of {word} across the well, {when}."
            figure(
                first + 1,
                "slices",
                caption,
                index=index,
                surrogate=self._surrogate(study.model),
                **own,
            )
            figure(
                first + 2, "over_time", f"The largest absolute error of {word} over time.", **own
            )
        figure(
            10,
            "by_rank",
            "The errors of saturation's KLE and of the model, against the rank.",
            ranks=ranks,
        )

        self._table(
            1,
            "inputs_table",
            "The inputs' joint KLE. Its errors are on the test runs.",
            costs=costs,
        )
        own = {"evaluation": evaluation, "costs": costs}
        self._table(2, "models_table", "The four models. KLE times include the inputs'.", **own)
        caption = "KL-DNN beside a DeepONet that was trained on the same runs."
        self._table(3, "rivals_table", caption, deeponet=deeponet, **own)
        others = {key: self._evaluation(getattr(study, key)) for key in ("nested", "weighted")}
        self._claims(
            "kl-dnn/claims", "kl_dnn_claims", ranks=ranks, deeponet=deeponet, **own, **others
        )

    def _ablation(self, key: str, names: list[str]) -> None:
        title, errors, losses, shown = _PROBLEMS[key]
        runs = {name: self.config.models[name].train_runs or 0 for name in names}
        counts = sorted({*runs.values()})
        most, middle = (
            [n for n in names if runs[n] == c] for c in (counts[-1], counts[len(counts) // 2])
        )
        times, models = self._step_times(most), self._evaluations(names)

        def figure(number: int, kind: str, caption: str, **arguments: Any) -> None:
            self._figure("deeponet", number, kind, f"{title}: {caption}", **arguments)

        figure(
            errors,
            "ablation",
            "test errors and training time, by training runs and points.",
            models=models,
            times=times,
        )
        figure(
            losses,
            "by_epoch",
            "training and test losses, with the most training runs.",
            models=self._evaluations(most),
        )
        if key == "diffusion_reaction":
            figure(
                10,
                "by_time",
                "the same losses against time.",
                models=self._evaluations(most),
                times=times,
            )
        own = {"models": self._evaluations(middle), "surrogates": [*map(self._surrogate, middle)]}
        figure(
            shown,
            "example",
            "one test sample, under each number of points.",
            index=self.models[middle[0]].view(),
            **own,
        )
        self._claims(
            f"deeponet/claims-{key.replace('_', '-')}",
            "ablation_claims",
            study=f"DeepONet: {title.lower()}",
            models=models,
            times=times,
        )

    def _spacing(self, names: list[str]) -> None:
        models, title = self._evaluations(names), _PROBLEMS["antiderivative"][0]
        self._figure(
            "deeponet",
            6,
            "spacing",
            f"{title}: random against uniformly spaced points.",
            models=models,
        )
        self._claims(
            "deeponet/claims-spacing",
            "spacing_claims",
            study=f"DeepONet: {title.lower()}",
            models=models,
        )

    def _step_times(self, names: list[str]) -> Result:
        """It takes what training takes, but waits for no training."""
        trainings = [
            job.arguments
            for name in names
            for job in self.graph.lineage(layout.surrogate(name))
            if job.rule == "train"
        ]
        arguments = {key: trainings[0][key] for key in ("index", "name", "encoders", "blocks")}
        arguments["requests"] = [own["requests"].default for own in trainings]
        data = self.models[names[0]].data
        return self.graph.add(
            "step_times", f"Timing steps of {data.name}", arguments, data, reads=True, siblings=1
        )

    def _figure(self, paper: str, number: int, kind: str, caption: str, **arguments: Any) -> None:
        item = f"{paper}/figure{number:02d}"
        extras = {form: layout.paper(form, item) for form in ("pdf", "csv")}
        self.items[f"{item}.png"] = self._add("paper_figure", item, "png", kind, arguments, extras)
        self.captions[f"{item}.png"] = caption

    def _table(self, number: int, kind: str, caption: str, **arguments: Any) -> None:
        item = f"kl-dnn/table{number}"
        self.items[f"{item}.csv"] = self._add("paper_table", item, "csv", kind, arguments)
        self.captions[f"{item}.csv"] = caption

    def _claims(self, item: str, kind: str, **arguments: Any) -> None:
        self.claims.append(self._add("paper_table", item, "csv", kind, arguments))

    def _add(
        self,
        rule: str,
        item: str,
        form: str,
        kind: str,
        arguments: dict[str, Any],
        extras: dict[str, str] | None = None,
    ) -> Result:
        output, own = layout.paper(form, item), {"kind": kind, "arguments": arguments}
        return self.graph.add(
            rule, item, own, output=output, model=item.replace("/", "."), extras=extras
        )

    def _evaluation(self, name: str) -> Result:
        return self.graph.jobs[layout.evaluation(name)].result

    def _evaluations(self, names: list[str]) -> list[Result]:
        return [self._evaluation(name) for name in names]

    def _surrogate(self, name: str) -> Result:
        return self.graph.jobs[layout.surrogate(name)].result
