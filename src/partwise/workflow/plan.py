"""Every job of a config, worked out from the config and the files' sizes and times alone."""

import math
import os
from dataclasses import replace
from pathlib import Path
from typing import Any

from partwise.config.sweeps import sweeps_of
from partwise.data.files import files_read, may_have_steps
from partwise.generators.problems import PROBLEMS, batches, files_in
from partwise.own_code import fingerprint
from partwise.schema.dataset import Dataset
from partwise.schema.model import Config
from partwise.workflow import layout, libraries
from partwise.workflow.fingerprint import files_fingerprint
from partwise.workflow.graph import Graph
from partwise.workflow.job import Data
from partwise.workflow.model_jobs import ModelJobs
from partwise.workflow.paper_jobs import PaperJobs
from partwise.workflow.study_jobs import study_jobs

_BLOCK_BYTES = 16e9  # a shorter job would spend a tenth of its time starting
_MOST_BLOCKS = 64


class Plan(Graph):
    def __init__(self, config: Config, conda: bool = False, file: Path | None = None) -> None:
        super().__init__(conda)
        self.config = config
        self.source = os.path.relpath(file.resolve()) if file else ""
        """The config's file, by a path that stays the same when the folder is copied."""
        used = dict.fromkeys(model.dataset for model in config.models.values())
        self.data = {name: self._data(name, config.datasets[name]) for name in used}
        models = {
            name: ModelJobs(self, config, name, self.data[model.dataset])
            for name, model in sorted(config.models.items())
        }
        evaluations = {name: jobs.evaluation() for name, jobs in models.items()}
        arguments: dict[str, Any] = {"models": evaluations, "sweeps": sweeps_of(config.models)}
        arguments["studies"] = study_jobs(self, config, self.data)
        self.add("report", "Drawing the report", arguments, output=layout.REPORT)
        PaperJobs(self, config, models).page()

    def _data(self, name: str, dataset: Dataset) -> Data:
        found = files_read(dataset)
        size = sum(stat.st_size for _, stat in found)
        blocks = dataset.blocks or min(max(math.ceil(size / _BLOCK_BYTES), 1), _MOST_BLOCKS)
        blocks = blocks if may_have_steps(dataset) else 1
        identity = files_fingerprint(found)
        data = Data(name, dataset, dataset.files, identity, len(found), size, (), blocks)
        if not (generate := dataset.generate):
            return data
        simulators = " ".join(libraries.simulators(generate.problem).values())
        common = {
            "generate": replace(generate, samples=None, batch=None),
            "seed": self.config.seed,
            "code": simulators if generate.problem in PROBLEMS else fingerprint(generate.problem),
        }
        generated = tuple(
            self.add("generate", f"Generating {name}", common | {"samples": part}, data).path
            for part in batches(generate)
        )
        files = tuple(files_in(generate, folder) for folder in generated)
        return replace(data, files=files, generated=generated)
