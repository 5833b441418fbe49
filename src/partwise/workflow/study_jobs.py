"""The jobs of a config's studies."""

from collections.abc import Mapping
from dataclasses import replace

from partwise.config.studies import earlier_study
from partwise.data.files import files_read
from partwise.own_code import fingerprint
from partwise.schema.dataset import Dataset
from partwise.schema.model import Config
from partwise.workflow import layout
from partwise.workflow.fingerprint import files_fingerprint
from partwise.workflow.graph import Graph
from partwise.workflow.job import Data, Result


def study_jobs(graph: Graph, config: Config, data: Mapping[str, Data]) -> dict[str, Result]:
    """The models' jobs must be in the graph already."""

    def add(name: str) -> Result:
        study = config.studies[name]
        model, earlier = config.models[study.model], earlier_study(study, config)
        files = (*(() if earlier else study.prior), *filter(None, [study.observations]))
        named = (own.partition("=") for own in files)  # as in NAME=FILE.npy
        inputs = config.datasets[model.dataset].inputs
        files = tuple(
            rest if key in inputs and rest else key + mark + rest for key, mark, rest in named
        )
        found = files_read(read := Dataset(files=files))
        size = max(sum(stat.st_size for _, stat in found), data[model.dataset].size)
        arguments = {
            "surrogate": graph.jobs[layout.surrogate(study.model)].result,
            "study": replace(study, model=""),
            "earlier": add(earlier) if earlier else None,
            "features": model.own_features,
            "code": tuple(map(fingerprint, study.quantities)),
            "seed": config.seed,
        }
        return graph.add(
            "study",
            f"Running {name}",
            arguments,
            Data(name, read, files, files_fingerprint(found), len(found), size, (), 1),
            reads=True,
            siblings=len(config.studies),
            output=layout.study(name),
            model=name,
            extras={"members": layout.members(name)} if study.kind == "match" else {},
        )

    return {name: add(name) for name in sorted(config.studies)}
