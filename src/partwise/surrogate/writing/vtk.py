"""A prediction as VTK files, for ParaView: one series in time for each run."""

import itertools
from collections.abc import Iterable
from contextlib import ExitStack
from pathlib import Path
from xml.etree import ElementTree
from xml.sax.saxutils import escape

import h5py
import numpy as np
from pyevtk.hl import unstructuredGridToVTK

from partwise.errors import PartwiseError
from partwise.parallel import progress
from partwise.storage import whole
from partwise.surrogate.prediction import Prediction
from partwise.surrogate.writing.frames import Frames, not_ours, paths_of_runs
from partwise.surrogate.writing.meshes import Mesh, mesh_of
from partwise.surrogate.writing.run_grids import RunGrid

_SOURCE = "partwise prediction"
Series = Iterable[dict[str, np.ndarray]]


def write_vtk(prediction: Prediction, output: Path) -> list[Path]:
    """Write a file for each run, and return their paths.

    A .vtkhdf file holds the cells once. A .pvd file lists a folder with a .vtu file for each time.
    """
    if (suffix := output.suffix.lower()) not in (".vtkhdf", ".pvd"):
        raise PartwiseError(
            f"{output} cannot hold a series in time.\nEnd its name in .vtkhdf or, for .vtu files "
            "that a ParaView before 5.12 reads, in .pvd."
        )
    frames, paths = Frames(prediction), paths_of_runs(prediction, output)
    for path in paths:
        (_check_collection if suffix == ".pvd" else _check_hdf)(path)
    with ExitStack() as drafts:
        for run, path in enumerate(progress(paths, "writing VTK files")):
            grid, later = RunGrid.of(frames, run), frames.of(run)
            first = next(later)
            mesh = mesh_of(frames, grid, grid.active_cells(first))
            series = (_of_cells(mesh, frame) for frame in itertools.chain([first], later))
            draft = drafts.enter_context(whole(path))
            if suffix == ".pvd":
                folder = drafts.enter_context(whole(_folder(path)))
                names = _write_steps(folder, mesh, series)
                _write_collection(draft, _folder(path).name, names, frames.times.values)
            else:
                _write_hdf(draft, mesh, series, frames.times.values, prediction.attrs)
    return paths


def _of_cells(mesh: Mesh, frame: dict[str, np.ndarray]) -> dict[str, np.ndarray]:
    return mesh.labels | {name: values[mesh.active] for name, values in frame.items()}


def _check_hdf(path: Path) -> None:
    if path.is_file() and h5py.is_hdf5(path):
        with h5py.File(path) as file:
            if file.attrs.get("source") == _SOURCE:
                return
    if path.exists():
        raise not_ours(path)


def _write_hdf(
    path: Path, mesh: Mesh, series: Series, times: np.ndarray, attrs: dict[str, str]
) -> None:
    """An unstructured grid of VTKHDF 2.0, in which every step points at the same cells."""
    count, steps = len(mesh.cells), len(times)
    unmoved = np.zeros(steps, np.int64)
    with h5py.File(path, "w") as file:
        file.attrs.update(attrs, source=_SOURCE)
        root = file.create_group("VTKHDF")
        root.attrs.update(Version=(2, 0), Type=np.bytes_("UnstructuredGrid"))
        root.update(
            NumberOfPoints=[len(mesh.points)],
            NumberOfCells=[count],
            NumberOfConnectivityIds=[mesh.cells.size],
            Points=mesh.points,
            Connectivity=mesh.cells.ravel(),
            Offsets=mesh.offsets,
            Types=mesh.types,
        )
        timing = root.create_group("Steps")
        timing.attrs["NSteps"] = steps
        timing.update(Values=times, NumberOfParts=unmoved + 1)
        timing.update(PartOffsets=unmoved, PointOffsets=unmoved)
        timing.update(CellOffsets=unmoved[:, None], ConnectivityIdOffsets=unmoved[:, None])
        for step, frame in enumerate(series):
            for name, values in frame.items():
                copies = 1 if values is mesh.labels.get(name) else steps
                name = name.replace("/", "_").replace(".", "_")  # the format allows neither
                if not step:
                    root.create_dataset(f"CellData/{name}", (copies * count,), values.dtype)
                    timing[f"CellDataOffsets/{name}"] = np.arange(steps) % copies * count
                if step < copies:
                    root[f"CellData/{name}"][step * count : (step + 1) * count] = values


def _folder(collection: Path) -> Path:
    return collection.with_name(f"{collection.stem}_steps")


def _check_collection(path: Path) -> None:
    listed = set()
    if path.exists():
        try:
            root = ElementTree.parse(path).getroot()
        except ElementTree.ParseError, OSError:
            raise not_ours(path) from None
        if root.get("source") != _SOURCE:
            raise not_ours(path)
        listed = {path.parent / entry.get("file", "") for entry in root.iter("DataSet")}
    folder = _folder(path)
    if others := ({folder} if folder.is_file() else set(folder.glob("*"))) - listed:
        raise not_ours(min(others))


def _write_steps(folder: Path, mesh: Mesh, series: Series) -> list[str]:
    folder.mkdir()
    x, y, z = np.ascontiguousarray(mesh.points.T)
    cells = (mesh.cells.ravel(), mesh.offsets[1:], mesh.types)
    names = []
    for step, frame in enumerate(series):
        data = {escape(name, {'"': "&quot;"}): values for name, values in frame.items()}
        written = unstructuredGridToVTK(str(folder / f"{step:04d}"), x, y, z, *cells, data)
        names.append(Path(written).name)
    return names


def _write_collection(path: Path, folder: str, names: list[str], times: np.ndarray) -> None:
    root = ElementTree.Element("VTKFile", type="Collection", version="0.1", source=_SOURCE)
    collection = ElementTree.SubElement(root, "Collection")
    for name, time in zip(names, times.tolist(), strict=True):
        ElementTree.SubElement(collection, "DataSet", timestep=repr(time), file=f"{folder}/{name}")
    ElementTree.indent(root)
    ElementTree.ElementTree(root).write(path, "utf-8", xml_declaration=True)
