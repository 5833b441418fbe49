"""The jobs of one model, from the index of its data to its errors."""

from collections.abc import Callable
from dataclasses import replace
from functools import partial
from operator import attrgetter
from typing import Any

from partwise.config.resolved import resolved
from partwise.corrector.request import CorrectorRequest
from partwise.deeponet.recipe import Request
from partwise.generators.problems import PROBLEMS
from partwise.kle.expansions import InputSettings
from partwise.kle.scores import Decomposition
from partwise.latent.effort import Effort
from partwise.own_code import fingerprint
from partwise.schema.dataset import Dataset
from partwise.schema.model import Config, Settings
from partwise.surrogate.provenance import Provenance
from partwise.workflow import layout, libraries
from partwise.workflow.fingerprint import code_fingerprint, hashed
from partwise.workflow.graph import Graph
from partwise.workflow.job import Block, ByGroup, Data, Result
from partwise.workflow.resources import feature_jobs, is_large

Parts = dict[str, dict[str, Any]]


class ModelJobs:
    def __init__(self, graph: Graph, config: Config, name: str, data: Data) -> None:
        self.graph, self.config, self.name, self.data = graph, config, name, data
        self.model, self.dataset = config.models[name], config.datasets[data.name]
        self.outputs = sorted(self.dataset.outputs)
        self.passes = data.blocks * len(self.outputs)
        self.index = self._add_index()
        self.views: dict[str | None, Result] = {}
        self.featured = self._features() if self.model.features else self.view()

    def evaluation(self) -> Result:
        """Plan every job, and return the last."""
        name, data, deeponet = self.name, self.data, self.model.kind == "deeponet"
        encoders, parts = self._deeponet() if deeponet else self._kl_dnn()
        arguments = {
            "index": self.featured,
            "outputs": self.dataset.outputs,
            "encoders": encoders,
            "parts": parts,
            "training": self._add(
                "input_ranges",
                f"Finding the ranges of the inputs of {data.name}",
                1,
                index=self.view(),
            ),
        }
        arguments["provenance"] = self._provenance(self.graph.parents(arguments))
        surrogate = self.graph.add(
            "export", f"Saving {name}", arguments, data, output=layout.surrogate(name), model=name
        )
        latents = {} if deeponet else {output: own["latent"] for output, own in parts.items()}
        return self.graph.add(
            "evaluate",
            f"Evaluating {name}",
            {"index": self.featured, "surrogate": surrogate, "latents": latents},
            data,
            reads=True,
            siblings=len(self.config.models) * is_large(data),
            output=layout.evaluation(name),
            model=name,
            extras={
                "metrics": layout.metrics(name),
                "own_metrics": layout.own_metrics(name),
                "losses": layout.losses(name),
            },
        )

    def _provenance(self, parents: list[str]) -> Provenance:
        data, jobs = self.data, self.graph.lineage(*parents)
        steps = sorted({"export", *(job.step for job in jobs)})
        versions = {name: v for step in steps for name, v in self.graph.versions(step).items()}
        generators = [self.graph.jobs[folder] for folder in data.generated]
        problem = self.dataset.generate.problem if self.dataset.generate else ""
        versions |= libraries.simulators(problem)
        return Provenance(
            config=resolved(self.config, self.name),
            versions={"partwise": libraries.version("partwise"), **dict(sorted(versions.items()))},
            code={step: code_fingerprint(step) for step in steps},
            data=hashed([job.key for job in generators]) if generators else data.identity,
            files=data.count,
            size=data.size,
            own_code=generators[0].arguments["code"] if problem and problem not in PROBLEMS else "",
            features={function: fingerprint(function) for function in self.model.own_features},
        )

    def _index(self, dataset: Dataset, weights: tuple[str, ...]) -> dict[str, Any]:
        """The arguments of an index. Variables are sorted, since the first orders the runs."""
        inputs = dict(sorted(dataset.inputs.items()))
        outputs = {k: replace(v, bounds=(None, None)) for k, v in sorted(dataset.outputs.items())}
        files = self.data.files
        return {
            "dataset": replace(dataset, files=files, inputs=inputs, outputs=outputs, blocks=None),
            "seed": self.config.seed,
            "train_runs": self.model.train_runs,
            "weights": weights,
        }

    def _add_index(self) -> Result:
        data, arguments = self.data, self._index(self.dataset, self.model.weights)
        index = self.graph.add(
            "index", f"Checking {data.name}", arguments, data, reads=True, siblings=is_large(data)
        )
        # A misspelt group should stop the first job, but must not change its key.
        arguments = self.graph.jobs[index.path].arguments
        arguments["groups"] = (*arguments.get("groups", ()), *self.model.groups)
        return index

    def view(self, output: str | None = None) -> Result:
        """The index, under the key of an index that holds only what a job reads of it.

        So the first pass over an `output` outlives an edit of the other variables. Weights can be
        left out, since the settings of a job that reads some name them.
        """
        if output not in self.views:
            dataset, separable = self.dataset, _is_separable(self.dataset)
            if output and separable:
                dataset = replace(dataset, inputs={}, outputs={output: dataset.outputs[output]})
            elif output:
                plain = partial(replace, transform="none", floor=None)
                dataset = replace(dataset, inputs={k: plain(v) for k, v in dataset.inputs.items()})
            arguments = self._index(dataset, () if separable else self.model.weights)
            self.views[output] = replace(
                self.index, key=self.graph.key("index", arguments, self.data)
            )
        return self.views[output]

    def _features(self) -> Result:
        """The index, with the derived fields among its inputs."""
        data, own, plain = self.data, self.model.own_features, {"index": self.view()}
        of, count = f"the features of {data.name}", feature_jobs(data)
        add = partial(self.graph.add, data=data, reads=True)
        settings = {"names": tuple(sorted(self.model.features)), "flow": self.model.flow}
        code = {"code": tuple(map(fingerprint, own))}
        features = add("prepare_features", f"Preparing {of}", plain | settings | code)
        shared = plain | {"features": features, "own": own}
        blocks = [
            add("features", _of_block(f"Deriving {of}", block), shared | {"block": block})
            for block in (Block(n, count) for n in range(count))
        ]
        # Its result holds the whole index, so it takes that one's own key.
        arguments = {"index": self.index, "features": features, "blocks": blocks}
        index = add("screen_features", f"Screening {of}", arguments | {"seed": self.config.seed})
        return replace(index, refers_to=tuple(block.path for block in blocks))

    def _input_kle(self) -> Result:
        return self._add(
            "input_kle",
            f"Decomposing the inputs of {self.data.name}",
            1,
            settings=self.by_group(lambda settings: InputSettings.of(settings.input_basis)),
            seed=self.config.seed,
        )

    def _kl_dnn(self) -> tuple[Result, Parts]:
        inputs = self._input_kle()
        parts = {output: self._kl_dnn_output(output, inputs) for output in self.outputs}
        encoders = self._add(
            "modes",
            f"Writing the modes of the inputs of {self.data.name}",
            self.passes,
            latents=[own["latent"] for own in parts.values()],
            inputs=inputs,
        )
        return encoders, parts

    def _kl_dnn_output(self, output: str, inputs: Result) -> dict[str, Any]:
        seed, scattered = self.config.seed, partial(self._scattered, output)
        first = self.by_group(lambda settings: Decomposition.of(settings.output_basis[output]))
        kle = self._add(
            "temporal_kle",
            f"Expanding {output} in time",
            name=output,
            blocks=scattered("step_svd", f"Decomposing {output}", settings=first, seed=seed),
            bases=self.by_group(lambda settings: settings.output_basis[output]),
        )
        latent = self._add(
            "assemble_latent",
            f"Fixing the ranks for {output}",
            inputs=inputs,
            output=kle,
            bases=self.by_group(attrgetter("input_basis")),
            ample=self.model.is_auto,
        )
        latent_map = self._add(
            "train",
            f"Training {output} for {self.name}",
            latent=latent,
            settings=self.by_group(attrgetter("training")),
            repeats=self.model.repeats,
            name=output,
            effort=Effort.of(self.model, len(self.outputs)),
            seed=seed,
        )
        blocks = scattered("modes", f"Writing the modes of {output}", latents=[latent])
        parts = {"latent": latent, "map": latent_map, "blocks": blocks}
        if self.model.tries_corrector:
            parts["correction"] = self._fit(
                "correct",
                f"Correcting {output} for {self.name}",
                len(self.outputs) * bool(self.model.budget or is_large(self.data)),
                name=output,
                inputs=inputs,
                latent=latent,
                maps=latent_map,
                blocks=blocks,
                requests=self.by_group(partial(CorrectorRequest.of, self.model, len(self.outputs))),
            )
        return parts | self._calibration(output, parts)

    def _calibration(self, output: str, parts: dict[str, Any]) -> dict[str, Result]:
        if not self.model.intervals:
            return {}
        message = f"Calibrating {output} for {self.name}"
        siblings, own = len(self.outputs) * is_large(self.data), self.dataset.outputs[output]
        return {
            "errors": self._fit(
                "calibrate", message, siblings, name=output, output=own, parts=parts
            )
        }

    def _fit(
        self, rule: str, message: str, siblings: int, step: str | None = None, **arguments: Any
    ) -> Result:
        """A seeded job that reads an output together with the inputs."""
        arguments |= {"index": self.featured, "seed": self.config.seed}
        return self.graph.add(
            rule, message, arguments, self.data, reads=True, siblings=siblings, step=step
        )

    def _deeponet(self) -> tuple[Result, Parts]:
        encoders = self._add(
            "branch_inputs",
            f"Encoding the inputs of {self.data.name}",
            self.passes,
            inputs=self._input_kle() if self.model.needs_input_kle else None,
            settings=self.by_group(
                attrgetter("input_basis", "network.branch", "network.normalize")
            ),
        )
        # These jobs are long, and gain from threads whatever the data's size.
        deeponets = (own for own in self.config.models.values() if own.kind == "deeponet")
        siblings = sum(len(self.config.datasets[own.dataset].outputs) for own in deeponets)
        parts = {}
        for output in self.outputs:
            train = partial(
                self._fit,
                "train",
                siblings=siblings,
                step="train_deeponet",
                name=output,
                encoders=encoders,
                blocks=self._scattered(output, "moments", f"Averaging {output}"),
                requests=self.by_group(partial(Request.of, self.model)),
                repeats=self.model.repeats,
            )
            networks = tried = train(f"Training {output} for {self.name}")
            if self.model.needs_rehearsal:
                tried = train(f"Training {output} on fewer runs for {self.name}", rehearsal=True)
            parts[output] = {"networks": networks} | self._calibration(output, {"networks": tried})
        return encoders, parts

    def _add(self, rule: str, message: str, siblings: int = 0, **arguments: Any) -> Result:
        """A job that models may share. One with `siblings` reads the data; one with a `name`, only
        that output.
        """
        if "index" not in arguments:
            output = arguments.get("name")
            arguments["index"] = self.view(output) if output else self.featured
        data = self.data
        return self.graph.add(
            rule, message, arguments, data, reads=siblings > 0, siblings=siblings * is_large(data)
        )

    def _scattered(self, output: str, rule: str, message: str, **arguments: Any) -> list[Result]:
        """A job for each block of an output's steps."""
        return [
            self._add(
                rule,
                _of_block(message, block),
                self.passes,
                name=output,
                block=block,
                **arguments,
            )
            for block in (Block(n, self.data.blocks) for n in range(self.data.blocks))
        ]

    def by_group[T](self, pick: Callable[[Settings], T]) -> ByGroup[T]:
        usual = pick(self.model)
        found = {label: pick(settings) for label, settings in self.model.groups.items()}
        return ByGroup(usual, {label: own for label, own in found.items() if own != usual})


def _of_block(message: str, block: Block) -> str:
    return message + f", block {block.number + 1} of {block.count}" * (block.count > 1)


def _is_separable(dataset: Dataset) -> bool:
    """Whether the runs and each variable's axes are sure to be the same without the others.

    Files that lie side by side may take their runs' labels and order from any variable.
    """
    alike = all("*" not in pattern or pattern.endswith(".nc") for pattern in dataset.files)
    named = any(variable.dims for variable in dataset.variables.values())
    return len(dataset.files) <= 1 and alike and not (named or dataset.has_own_test_runs)
