"""Every job of a config, worked out from the config and the files' sizes and times alone."""

from __future__ import annotations

import hashlib
import json
import math
from collections.abc import Callable, Iterator
from dataclasses import dataclass, replace
from operator import attrgetter
from pathlib import Path
from typing import Any, TypeVar

from partwise.config.schema import Config, Dataset, Model, Settings
from partwise.data.files import find_files
from partwise.generators import own
from partwise.generators.problems import PROBLEMS, batches
from partwise.kle.expansions import InputSettings
from partwise.kle.scores import Decomposition
from partwise.storage import encode
from partwise.workflow import layout
from partwise.workflow.fingerprint import code_fingerprint
from partwise.workflow.job import Block, ByGroup, Job, Result

T = TypeVar("T")

_BLOCK_BYTES = 16e9  # a shorter job would spend a tenth of its time starting
_MOST_BLOCKS = 64
_THREADED_BYTES = 1e9


@dataclass(frozen=True)
class _Data:
    """A data set's files."""

    name: str
    files: tuple[str, ...]
    identity: Any
    generated: tuple[str, ...]
    blocks: tuple[Block, ...]
    large: bool


class Plan:
    """The jobs by their outputs. Models that need the same job share it."""

    def __init__(self, config: Config) -> None:
        self.config = config
        self.jobs: dict[str, Job] = {}
        used = dict.fromkeys(model.dataset for model in config.models.values())
        data = {name: self._data(name, config.datasets[name]) for name in used}
        evaluations = {
            name: self._model(name, model, data[model.dataset])
            for name, model in sorted(config.models.items())
        }
        self._add("report", "Drawing the report", {"models": evaluations}, output=layout.REPORT)

    def is_current(self, output: str) -> bool:
        """Whether the result at a fixed path is the one that this plan would make."""
        stamp = Path(layout.stamp(output))
        return stamp.exists() and stamp.read_text() == self.jobs[output].key

    def _data(self, name: str, dataset: Dataset) -> _Data:
        generated: tuple[str, ...] = ()
        if generate := dataset.generate:
            common = {
                "generate": replace(generate, samples=None, batch=None),
                "seed": self.config.seed,
                "code": "" if generate.problem in PROBLEMS else own.fingerprint(generate.problem),
            }
            generated = tuple(
                self._add("generate", f"Generating {name}", common | {"samples": part}, name).path
                for part in batches(generate)
            )
        found = [(file.path, Path(file.path).stat()) for file in find_files(dataset.files)]
        size = sum(stat.st_size for _, stat in found)
        count = dataset.blocks or min(max(math.ceil(size / _BLOCK_BYTES), 1), _MOST_BLOCKS)
        count = count if dataset.time_dim else 1
        identity = _hash([(path, stat.st_size, stat.st_mtime_ns) for path, stat in found])
        blocks = tuple(Block(number, count) for number in range(count))
        large = size > _THREADED_BYTES
        return _Data(name, generated or dataset.files, identity, generated, blocks, large)

    def _model(self, name: str, model: Model, data: _Data) -> Result:
        dataset, seed = self.config.datasets[data.name], self.config.seed
        passes = len(data.blocks) * len(dataset.outputs)

        def add(rule: str, message: str, siblings: int = 0, **arguments: Any) -> Result:
            return self._add(
                rule, message, arguments, data.name, data if siblings else None, siblings
            )

        def by_group(pick: Callable[[Settings], T]) -> ByGroup[T]:
            found = {label: pick(settings) for label, settings in model.groups.items()}
            return ByGroup(pick(model), {k: v for k, v in found.items() if v != pick(model)})

        unbounded = {key: replace(out, bounds=(None, None)) for key, out in dataset.outputs.items()}
        index = add(
            "index",
            f"Checking {data.name}",
            1,
            dataset=replace(dataset, files=data.files, outputs=unbounded, blocks=None),
            seed=seed,
            train_runs=model.train_runs,
            weights=model.weights,
        )
        # A misspelt group should stop the first job, but must not change its key.
        arguments = self.jobs[index.path].arguments
        arguments["groups"] = (*arguments.get("groups", ()), *model.groups)
        inputs = add(
            "input_kle",
            f"Decomposing the inputs of {data.name}",
            1,
            index=index,
            settings=by_group(lambda settings: InputSettings.of(settings.input_basis)),
            seed=seed,
        )

        def output_parts(output: str) -> dict[str, Any]:
            def scattered(rule: str, message: str, **arguments: Any) -> list[Result]:
                return [
                    add(
                        rule,
                        message + _share(block),
                        passes,
                        index=index,
                        name=output,
                        block=block,
                        **arguments,
                    )
                    for block in data.blocks
                ]

            first = by_group(lambda settings: Decomposition.of(settings.output_basis[output]))
            kle = add(
                "temporal_kle",
                f"Expanding {output} in time",
                index=index,
                name=output,
                blocks=scattered("step_svd", f"Decomposing {output}", settings=first, seed=seed),
                bases=by_group(lambda settings: settings.output_basis[output]),
            )
            latent = add(
                "assemble_latent",
                f"Fixing the ranks for {output}",
                index=index,
                inputs=inputs,
                output=kle,
                bases=by_group(attrgetter("input_basis")),
            )
            training = by_group(attrgetter("training"))
            return {
                "latent": latent,
                "map": add(
                    "train",
                    f"Training {output} for {name}",
                    index=index,
                    latent=latent,
                    settings=training,
                    seed=seed,
                ),
                "blocks": scattered("modes", f"Writing the modes of {output}", latents=[latent]),
            }

        parts = {output: output_parts(output) for output in sorted(dataset.outputs)}
        latents = {output: parts[output]["latent"] for output in parts}
        encoder = add(
            "modes",
            f"Writing the modes of the inputs of {data.name}",
            passes,
            index=index,
            latents=list(latents.values()),
            inputs=inputs,
        )
        surrogate = self._add(
            "export",
            f"Saving {name}",
            {
                "index": index,
                "outputs": dataset.outputs,
                "encoders": encoder,
                "parts": parts,
                "outdated": [layout.metrics(name), layout.stamp(layout.evaluation(name))],
            },
            name,
            output=layout.surrogate(name),
        )
        return self._add(
            "evaluate",
            f"Evaluating {name}",
            {
                "index": index,
                "surrogate": surrogate,
                "latents": latents,
                "metrics": layout.metrics(name),
            },
            name,
            data,
            siblings=len(self.config.models),
            output=layout.evaluation(name),
        )

    def _add(
        self,
        rule: str,
        message: str,
        arguments: dict[str, Any],
        owner: str = "report",
        reads: _Data | None = None,
        siblings: int = 0,
        output: str | None = None,
    ) -> Result:
        """Plan a job. `owner` is its data set or, if it has a fixed `output`, its model."""
        key = _hash([rule, code_fingerprint(rule), arguments, reads.identity if reads else None])
        job = Job(
            rule=rule,
            key=key,
            output=output or layout.shared(rule, owner, key),
            log=layout.log(rule, owner if output else f"{owner}.{key}"),
            message=message,
            arguments=arguments,
            inputs=(*dict.fromkeys(_parents(arguments)), *(reads.generated if reads else ())),
            siblings=siblings if reads and reads.large else 0,
            published=bool(output),
        )
        return self.jobs.setdefault(job.output, job).result


def _share(block: Block) -> str:
    return f", block {block.number + 1} of {block.count}" if block.count > 1 else ""


def _hash(value: Any) -> str:
    return hashlib.sha256(json.dumps(encode(value), sort_keys=True).encode()).hexdigest()[:16]


def _parents(value: Any) -> Iterator[str]:
    if isinstance(value, Result):
        yield value.path
    elif isinstance(value, dict | list):
        for item in value.values() if isinstance(value, dict) else value:
            yield from _parents(item)
