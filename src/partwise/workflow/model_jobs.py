"""The jobs of one model, from the index of its data to its errors."""

from __future__ import annotations

from collections.abc import Callable
from dataclasses import replace
from functools import partial
from operator import attrgetter
from typing import Any, TypeVar

from partwise.config.schema import Config, Settings
from partwise.deeponet.recipe import Request
from partwise.kle.expansions import InputSettings
from partwise.kle.scores import Decomposition
from partwise.workflow import layout
from partwise.workflow.graph import Data, Graph
from partwise.workflow.job import ByGroup, Result

T = TypeVar("T")
Parts = dict[str, dict[str, Any]]


class ModelJobs:
    def __init__(self, graph: Graph, config: Config, name: str, data: Data) -> None:
        self.graph, self.config, self.name, self.data = graph, config, name, data
        self.model, self.dataset = config.models[name], config.datasets[data.name]
        self.outputs = sorted(self.dataset.outputs)
        self.passes = len(data.blocks) * len(self.outputs)
        self.index = self._index()

    def evaluation(self) -> Result:
        """Plan every job, and return the last."""
        name, deeponet = self.name, self.model.kind == "deeponet"
        encoders, parts = self._deeponet() if deeponet else self._kl_dnn()
        tables = {"metrics": layout.metrics(name), "losses": layout.losses(name)}
        arguments = {
            "index": self.index,
            "outputs": self.dataset.outputs,
            "encoders": encoders,
            "parts": parts,
            "outdated": [*tables.values(), layout.stamp(layout.evaluation(name))],
        }
        surrogate = self.graph.add(
            "export", f"Saving {name}", arguments, name, output=layout.surrogate(name)
        )
        latents = {} if deeponet else {output: own["latent"] for output, own in parts.items()}
        return self.graph.add(
            "evaluate",
            f"Evaluating {name}",
            {"index": self.index, "surrogate": surrogate, "latents": latents, **tables},
            name,
            self.data,
            siblings=len(self.config.models) * self.data.large,
            output=layout.evaluation(name),
        )

    def _index(self) -> Result:
        data, dataset, model = self.data, self.dataset, self.model
        unbounded = {key: replace(out, bounds=(None, None)) for key, out in dataset.outputs.items()}
        arguments: dict[str, Any] = {
            "dataset": replace(dataset, files=data.files, outputs=unbounded, blocks=None),
            "seed": self.config.seed,
            "train_runs": model.train_runs,
            "weights": model.weights,
        }
        message = f"Checking {data.name}"
        index = self.graph.add("index", message, arguments, data.name, data, int(data.large))
        # A misspelt group should stop the first job, but must not change its key.
        arguments = self.graph.jobs[index.path].arguments
        arguments["groups"] = (*arguments.get("groups", ()), *model.groups)
        return index

    def _input_kle(self) -> Result:
        return self._add(
            "input_kle",
            f"Decomposing the inputs of {self.data.name}",
            1,
            settings=self._by_group(lambda settings: InputSettings.of(settings.input_basis)),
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
        first = self._by_group(lambda settings: Decomposition.of(settings.output_basis[output]))
        kle = self._add(
            "temporal_kle",
            f"Expanding {output} in time",
            name=output,
            blocks=scattered("step_svd", f"Decomposing {output}", settings=first, seed=seed),
            bases=self._by_group(lambda settings: settings.output_basis[output]),
        )
        latent = self._add(
            "assemble_latent",
            f"Fixing the ranks for {output}",
            inputs=inputs,
            output=kle,
            bases=self._by_group(attrgetter("input_basis")),
        )
        latent_map = self._add(
            "train",
            f"Training {output} for {self.name}",
            latent=latent,
            settings=self._by_group(attrgetter("training")),
            repeats=self.model.repeats,
            seed=seed,
        )
        blocks = scattered("modes", f"Writing the modes of {output}", latents=[latent])
        return {"latent": latent, "map": latent_map, "blocks": blocks}

    def _deeponet(self) -> tuple[Result, Parts]:
        encoders = self._add(
            "branch_inputs",
            f"Encoding the inputs of {self.data.name}",
            self.passes,
            inputs=self._input_kle() if self.model.needs_input_kle else None,
            settings=self._by_group(
                attrgetter("input_basis", "network.branch", "network.normalize")
            ),
        )
        # These jobs are long, and gain from threads whatever the data's size.
        deeponets = (own for own in self.config.models.values() if own.kind == "deeponet")
        siblings = sum(len(self.config.datasets[own.dataset].outputs) for own in deeponets)
        parts = {}
        for output in self.outputs:
            arguments = {
                "index": self.index,
                "name": output,
                "encoders": encoders,
                "blocks": self._scattered(output, "moments", f"Averaging {output}"),
                "requests": self._by_group(partial(Request.of, self.model)),
                "repeats": self.model.repeats,
                "seed": self.config.seed,
            }
            message, data = f"Training {output} for {self.name}", self.data
            networks = self.graph.add(
                "train", message, arguments, data.name, data, siblings, step="train_deeponet"
            )
            parts[output] = {"networks": networks}
        return encoders, parts

    def _add(self, rule: str, message: str, siblings: int = 0, **arguments: Any) -> Result:
        """A job that models may share. One with `siblings` reads the data."""
        data, arguments = self.data, {"index": self.index, **arguments}
        reads = data if siblings else None
        return self.graph.add(rule, message, arguments, data.name, reads, siblings * data.large)

    def _scattered(self, output: str, rule: str, message: str, **arguments: Any) -> list[Result]:
        """A job for each block of an output's steps."""
        return [
            self._add(
                rule,
                message + f", block {block.number + 1} of {block.count}" * (block.count > 1),
                self.passes,
                name=output,
                block=block,
                **arguments,
            )
            for block in self.data.blocks
        ]

    def _by_group(self, pick: Callable[[Settings], T]) -> ByGroup[T]:
        usual = pick(self.model)
        found = {label: pick(settings) for label, settings in self.model.groups.items()}
        return ByGroup(usual, {label: own for label, own in found.items() if own != usual})
