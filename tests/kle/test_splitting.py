"""However a pass is split among threads, jobs or a cluster's workers, it gives the same."""

import threading
from contextlib import ExitStack

import numpy as np
import pytest
from distributed import Client
from eclipse_cases import write_case
from ensembles import ensemble
from threadpoolctl import threadpool_info

from partwise import parallel
from partwise.data.indexing import index_files
from partwise.deeponet.moments import output_moments
from partwise.kle import step_matrix
from partwise.kle.first_pass import decompose_output
from partwise.kle.modes import output_modes
from partwise.kle.scores import Decomposition, StepScores
from partwise.kle.temporal import output_kle
from partwise.schema.dataset import Dataset, Input, Output
from partwise.schema.model import OutputBasis

DATASET = Dataset(
    ("a.nc",), None, "run", "time", inputs={"k": Input()}, outputs={"u": Output()}, test=4
)


def passes(index, folder, blocks, solver):
    field, group = index.ensemble.outputs["u"], index.groups[""]
    first = [decompose_output(index, field, group, b, Decomposition(solver), 0) for b in blocks]
    kle = output_kle("u", StepScores.joined(first), OutputBasis(modes=3, time_modes=2))
    modes = [output_modes(field, group, kle, b, folder / str(b.start)) for b in blocks]
    moments = output_moments(index, field, group, range(field.grid.steps), folder / "moments")
    joined = [np.concatenate([getattr(own, name) for own in modes]) for name in ("mean", "modes")]
    return kle.coefficients, kle.eigenvalues, *joined, moments.mean, moments.modes


@pytest.mark.parametrize(
    ("split", "solver", "chunks"),
    [
        ("threads", "exact", None),
        ("threads", "randomized", None),
        ("workers", "exact", None),
        ("workers", "exact", (1, 3, 4, 7)),
        ("workers", "randomized", (5, 2, 6, 3)),
    ],
)
def test_decompositions_agree_to_rounding(
    tmp_path, monkeypatch, request, out_of_core, split, solver, chunks
):
    monkeypatch.chdir(tmp_path)  # the workers' own folder is another
    data = ensemble(steps=3, noise=0.1)
    data["u"][:, :, 0] = 1  # outside the box of cells that vary
    data["u"][:, :, 3, 2] = np.nan
    data.to_netcdf("a.nc", encoding={"u": {"zlib": True, "chunksizes": chunks} if chunks else {}})
    monkeypatch.setenv("OMP_NUM_THREADS", "1")
    index = index_files(DATASET, 0)
    expected = passes(index, tmp_path / "whole", [range(3)], solver)

    monkeypatch.setenv("OMP_NUM_THREADS", "3")
    with ExitStack() as stack:
        if split == "workers":
            client = Client(scheduler_file=request.getfixturevalue("scheduler"))
            stack.enter_context(parallel.distributed(stack.enter_context(client)))
            monkeypatch.setattr("partwise.data.field.Field.read", None)  # only workers may read
            monkeypatch.setattr("partwise.data.checks.find_zero_runs", lambda *_: [])
        found = passes(index, tmp_path / "split", [range(1), range(1, 3)], solver)
    for ours, theirs in zip(found, expected, strict=True):
        np.testing.assert_allclose(ours, theirs, rtol=1e-5, atol=1e-7)


def test_workers_read_simulator_cases_by_relative_paths(tmp_path, monkeypatch, scheduler):
    monkeypatch.chdir(tmp_path)
    data = ensemble(runs=8, steps=3, dtype="f4").expand_dims(z=1, axis=-1).transpose(..., "y", "x")
    for run in range(8):
        write_case(f"runs/{run}/CASE", {"PERMX": data.k[run].values}, {"SGAS": data.u[run].values})
    variables = {"inputs": {"PERMX": Input()}, "outputs": {"u": Output("SGAS")}}
    index = index_files(Dataset(("runs/{sample}/CASE",), test=1, **variables), 0)
    steps = [range(index.ensemble.outputs["u"].grid.steps)]
    expected = passes(index, tmp_path / "here", steps, "exact")
    with Client(scheduler_file=scheduler) as client, parallel.distributed(client):
        found = passes(index, tmp_path / "there", steps, "exact")
    for ours, theirs in zip(found, expected, strict=True):
        np.testing.assert_allclose(ours, theirs, rtol=1e-4, atol=1e-5)


@pytest.mark.parametrize("given", [1, 2])
def test_a_job_takes_no_more_threads_than_it_was_given(tmp_path, monkeypatch, out_of_core, given):
    seen, products = set(), step_matrix._products

    def watched(*arguments):
        blas = max(own["num_threads"] for own in threadpool_info() if "numpy" in own["filepath"])
        seen.add((threading.get_ident(), blas))
        return products(*arguments)

    monkeypatch.chdir(tmp_path)
    monkeypatch.setenv("OMP_NUM_THREADS", str(given))
    monkeypatch.setattr(step_matrix, "_products", watched)
    ensemble(steps=3).to_netcdf("a.nc")
    passes(index_files(DATASET, 0), tmp_path, [range(3)], "exact")
    assert 1 <= len({thread for thread, _ in seen}) <= given
    assert given == 1 or {blas for _, blas in seen} == {1}
