"""`partwise.fit`: the workflow's steps in one process, on an xarray data set."""

import tempfile
from collections.abc import Iterable, Mapping
from dataclasses import fields, replace
from functools import partial
from pathlib import Path
from typing import Any, cast

import xarray as xr

from partwise.assembly import assembled
from partwise.calibration.calibrate import calibrate
from partwise.config.reading import parse_config
from partwise.config.resolved import resolved
from partwise.corrector.request import UNCORRECTED, CorrectorRequest, is_promising
from partwise.corrector.train import train_corrector
from partwise.data import guessing
from partwise.data.decoders import close_files
from partwise.data.deriving import derive
from partwise.data.ensemble import Index
from partwise.data.files import find_files
from partwise.data.formats.naming import Naming
from partwise.data.formats.opening import first_sources
from partwise.data.indexing import index_dataset, index_files
from partwise.data.lazy import Paths, as_patterns, is_paths
from partwise.data.sources import Source
from partwise.data.variations import note_unlisted
from partwise.deeponet.encoding import branch_encoder
from partwise.deeponet.moments import output_moments
from partwise.deeponet.recipe import Request
from partwise.errors import PartwiseError
from partwise.evaluation.evaluate import evaluate
from partwise.features.screening import screened
from partwise.kle.expansions import InputSettings
from partwise.kle.first_pass import decompose_output
from partwise.kle.inputs import input_kles
from partwise.kle.modes import input_modes, output_modes
from partwise.kle.scores import Decomposition
from partwise.kle.temporal import output_kle
from partwise.latent.assemble import assemble_latent
from partwise.latent.dataset import Latent, encoder_ranks
from partwise.latent.train import train_map
from partwise.schema.dataset import Dataset
from partwise.schema.model import Model
from partwise.schema.section import key_of
from partwise.surrogate.model import GroupModel, OutputModel, Surrogate
from partwise.surrogate.provenance import Provenance
from partwise.surrogate.ranges import training_runs
from partwise.workflow import libraries

Variables = str | Iterable[str] | Mapping[str, Mapping[str, Any]]


def fit(
    dataset: xr.Dataset | Paths,
    inputs: Variables,
    outputs: Variables,
    *,
    seed: int = 0,
    **settings: Any,
) -> Surrogate:
    """Train a surrogate of `outputs` as a function of `inputs`.

    `dataset` may be lazy and larger than memory, or else files or patterns as in the config.
    `inputs` and `outputs` are names, or mappings from names to their settings in the config. Any
    other key of a data set or a model there is a keyword here, such as
    `group_by="barrier"` or `input_basis={"modes": 18}`.

    Where axes have names, `sample_dim` and `time_dim` are guessed from those. All runs train
    the model unless `test` is given; the surrogate's `metrics` then hold its errors.
    """
    if "sweep" in settings:
        raise PartwiseError("fit trains one model, so it takes no sweep.\nCall it in a loop.")
    source = None if is_paths(dataset) else Source.held(cast(xr.Dataset, dataset), "the data set")
    keys = {key_of(field.name) for field in fields(Dataset)} - {"files", "generate", "blocks"}
    given = {key: settings.pop(key) for key in keys & settings.keys()}
    raw = {"inputs": _listed(inputs), "outputs": _listed(outputs), **given}
    raw["files"] = "" if source else as_patterns(dataset)
    config = parse_config(
        {"seed": seed, "datasets": {"fit": raw}, "models": {"fit": settings}}, "fit"
    )
    described, model = config.datasets["fit"], config.models["fit"]

    if "test" not in given and not described.has_own_test_runs:
        described = replace(described, test=0)
    if source:
        if described.test_files:
            raise PartwiseError(
                "fit: test_files needs the training runs' files.\nGive their paths."
            )
        described = _with_guessed_dims(described, source, "time_dim" not in given, all_runs=True)
        tested = [source] if described.has_own_test_runs else None
        index = index_dataset([source], described, seed, model.train_runs, model.weights, tested)
        note_unlisted([source], described)
    else:
        files = find_files(described.files)
        for first in first_sources(files, Naming.of(described)):
            if all(first.key(own.from_ or name) for name, own in described.outputs.items()):
                runs = all(file.alone for file in files if file.series == first.series)
                if not (first.aliases or first.caseless):  # its axes have their own names
                    described = _with_guessed_dims(described, first, "time_dim" not in given, runs)
                break
        index = index_files(described, seed, model.train_runs, model.weights)
    index.check_groups(model.groups)

    # The modes stay mapped, and so readable, after their files' names are gone.
    with tempfile.TemporaryDirectory(prefix="partwise-", ignore_cleanup_errors=True) as folder:
        training = training_runs(index)
        index = (
            _with_features(index, model, seed, Path(folder, "features"))
            if model.features
            else index
        )
        latents: dict[str, dict[str, Latent]] = {}
        fit_group = _fit_deeponet if model.kind == "deeponet" else _fit_kl_dnn
        groups = {}
        for number, label in enumerate(index.groups):
            groups[label], own = fit_group(index, label, model, seed, Path(folder, str(number)))
            for name, latent in own.items():
                latents.setdefault(name, {})[label] = latent
    config = replace(
        config, datasets={"fit": replace(described, files=() if source else described.files)}
    )
    versions = {"partwise": libraries.version("partwise")}
    for step in ("index", "input_kle", "train"):
        versions |= libraries.installed(step)
    provenance = Provenance(resolved(config, "fit"), versions)
    surrogate = Surrogate.of(index, groups, training, provenance)
    if described.test:
        surrogate = replace(surrogate, metrics=evaluate(index, surrogate, latents).metrics)
    close_files()
    return surrogate


def _with_guessed_dims(
    dataset: Dataset, source: Source, guess_time: bool, all_runs: bool
) -> Dataset:
    variables = [source.variable(own.from_ or name) for name, own in dataset.outputs.items()]
    if all_runs and not dataset.sample_dim:
        dataset = replace(dataset, sample_dim=guessing.sample_dim(variables))
    time_dim = guessing.time_dim(variables, dataset.sample_dims[-1])
    return replace(dataset, time_dim=time_dim) if guess_time else dataset


def _listed(variables: Variables) -> Any:
    return variables if isinstance(variables, str | Mapping) else list(variables)


def _with_features(index: Index, model: Model, seed: int, folder: Path) -> Index:
    from partwise.features.preparing import prepared  # not at the top: it imports the solvers

    features = prepared(index, sorted(model.features), model.flow)
    fields = derive(features, index.ensemble, range(len(index.ensemble.labels)), folder)
    return screened(index, features, [fields], seed)


def _fit_deeponet(
    index: Index, label: str, model: Model, seed: int, folder: Path
) -> tuple[GroupModel, dict[str, Latent]]:
    from partwise.deeponet.train import train_deeponet  # not at the top: it imports torch

    group, settings = index.groups[label], model.of_group(label)
    basis, network = settings.input_basis, settings.network
    kles = input_kles(index, group, InputSettings.of(basis), seed) if model.needs_input_kle else ()
    encoder = branch_encoder(
        index, label, kles, basis, network.branch, network.normalize, folder / "inputs"
    )
    outputs, request = {}, Request.of(model, settings)
    for number, (name, field) in enumerate(index.ensemble.outputs.items()):
        moments = [
            output_moments(index, field, group, range(field.grid.steps), folder / str(number))
        ]
        train = partial(
            train_deeponet, index, name, group, encoder, moments, request, model.repeats, seed
        )
        limits = index.dataset.outputs[name].bounds, field.grid.dtype
        outputs[name] = tried = OutputModel(*train(), *limits)
        if model.needs_rehearsal:
            tried = OutputModel(*train(rehearsal=True), *limits)
        if model.intervals:
            errors = calibrate(index, name, group, tried, seed)
            outputs[name] = replace(outputs[name], error_model=errors)
    return GroupModel(encoder, outputs), {}


def _fit_kl_dnn(
    index: Index, label: str, model: Model, seed: int, folder: Path
) -> tuple[GroupModel, dict[str, Latent]]:
    group, settings, where = index.groups[label], model.of_group(label), index.where(label)
    kles = input_kles(index, group, InputSettings.of(settings.input_basis), seed)
    latents, outputs = {}, {}
    request = CorrectorRequest.of(model, len(index.ensemble.outputs), settings)
    for number, (name, field) in enumerate(index.ensemble.outputs.items()):
        basis, steps = settings.output_basis[name], range(field.grid.steps)
        scores = decompose_output(index, field, group, steps, Decomposition.of(basis), seed)
        kle = output_kle(name + where, scores, basis)
        latents[name] = latent = assemble_latent(
            where, group, kles, settings.input_basis, kle, model.is_auto
        )
        effort = request.effort.of_map(len(index.groups), is_promising(index, name, group))
        latent_map = train_map(latent, settings.training, seed, model.repeats, effort=effort)
        blocks = [output_modes(field, group, latent.output, steps, folder / str(number))]
        correction = UNCORRECTED
        if model.tries_corrector:
            parts = kles, latent, latent_map, blocks
            correction = train_corrector(index, name, group, *parts, request, seed)
        output = index.dataset.outputs[name]
        outputs[name] = assembled(latent, latent_map, blocks, output, field.grid, correction)
        if model.intervals:
            errors = calibrate(index, name, group, outputs[name], seed, correction)
            outputs[name] = replace(outputs[name], error_model=errors)
    ranks = encoder_ranks(index.ensemble, kles, latents.values())
    return GroupModel(
        input_modes(index.ensemble, group, kles, ranks, folder / "inputs"), outputs
    ), latents
