"""Every job of a config, worked out from the config and the files' sizes and times alone."""

from __future__ import annotations

import math
from dataclasses import replace
from pathlib import Path

from partwise.config.data_schema import Dataset
from partwise.config.schema import Config
from partwise.data.files import files_read, may_have_steps
from partwise.generators.own_code import fingerprint
from partwise.generators.problems import PROBLEMS, batches, files_in
from partwise.workflow import layout
from partwise.workflow.graph import Data, Graph, hashed
from partwise.workflow.job import Block
from partwise.workflow.model_jobs import ModelJobs

_BLOCK_BYTES = 16e9  # a shorter job would spend a tenth of its time starting
_MOST_BLOCKS = 64
_THREADED_BYTES = 1e9


class Plan(Graph):
    def __init__(self, config: Config) -> None:
        super().__init__()
        self.config = config
        used = dict.fromkeys(model.dataset for model in config.models.values())
        data = {name: self._data(name, config.datasets[name]) for name in used}
        evaluations = {
            name: ModelJobs(self, config, name, data[model.dataset]).evaluation()
            for name, model in sorted(config.models.items())
        }
        self.add("report", "Drawing the report", {"models": evaluations}, output=layout.REPORT)

    def is_current(self, output: str) -> bool:
        """Whether the result at a fixed path is the one that this plan would make."""
        stamp = Path(layout.stamp(output))
        return stamp.exists() and stamp.read_text() == self.jobs[output].key

    def _data(self, name: str, dataset: Dataset) -> Data:
        files = dataset.files
        generated: tuple[str, ...] = ()
        if generate := dataset.generate:
            common = {
                "generate": replace(generate, samples=None, batch=None),
                "seed": self.config.seed,
                "code": "" if generate.problem in PROBLEMS else fingerprint(generate.problem),
            }
            generated = tuple(
                self.add("generate", f"Generating {name}", common | {"samples": part}, name).path
                for part in batches(generate)
            )
            files = tuple(files_in(generate, folder) for folder in generated)
        found = files_read(dataset)
        size = sum(stat.st_size for _, stat in found)
        count = dataset.blocks or min(max(math.ceil(size / _BLOCK_BYTES), 1), _MOST_BLOCKS)
        count = count if may_have_steps(dataset) else 1
        identity = hashed([(path, stat.st_size, stat.st_mtime_ns) for path, stat in found])
        blocks = tuple(Block(number, count) for number in range(count))
        large = size > _THREADED_BYTES
        return Data(name, files, identity, generated, blocks, large)
