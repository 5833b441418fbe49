"""Table 2's networks, against the same ones written with torch.nn."""

import numpy as np
import pytest
import torch
import xarray as xr
from ensembles import ensemble
from torch import nn

import partwise
from partwise.generators.writing import write_samples
from partwise.schema.dataset import Generate
from partwise.training.layers import NUMPY
from partwise.training.operations import TORCH

PAPER = {"kind": "deeponet", "preset": "paper", "training": {"epochs": 1}}


def fitted(problem, folder, **settings):
    write_samples(Generate(problem), range(6), 0, folder / "runs.nc")
    data = xr.load_dataset(folder / "runs.nc")
    name = "conductivity" if problem == "heat" else "source"
    surrogate = partwise.fit(data, name, "u", **PAPER, **settings)
    return data, surrogate, surrogate.groups[""].outputs["u"]


def sizes(layers):
    return [layers[0].shape[1], *(weights.shape[2] for weights in layers[::2])]


@pytest.mark.parametrize(
    ("problem", "branch", "trunk", "rate", "points"),
    [
        ("antiderivative", [100, 40, 40, 40, 40], [1, 40, 40, 40, 40], 1e-3, (10, False)),
        ("diffusion-reaction", [100, 64, 64, 64, 128], [2, 64, 64, 64, 128], 1e-3, (10, True)),
        ("heat", [400, 150, 150, 150], [2, 150, 150, 150, 150, 150, 150], 1e-4, (16, False)),
    ],
)
def test_the_preset_is_table_2_by_the_datas_shape(tmp_path, problem, branch, trunk, rate, points):
    _, _, model = fitted(problem, tmp_path)
    (stem,), chosen = model.map.stems, model.map.settings
    assert sizes([*stem.layers, *model.map.head]) == branch
    assert sizes(model.basis.trunk.layers) == trunk
    assert (chosen["learning_rate"], chosen["points"], chosen["per_step"]) == (rate, *points)
    assert (model.map.activation, chosen["sampling"], stem.linear) == ("relu", "random", ())
    assert model.basis.plain == (0, 1)


def loaded(modules, layers, member):
    for module, weights, biases in zip(modules, layers[::2], layers[1::2], strict=True):
        module.weight.data = torch.tensor(weights[member].T).reshape(module.weight.shape)
        module.bias.data = torch.tensor(biases[member, 0])
    return modules


def test_the_convolutional_branch_and_the_resnet_trunk_are_torchs_own(tmp_path):
    data, surrogate, model = fitted("heat", tmp_path, repeats=2)
    (stem,), images = model.map.stems, torch.tensor(data.conductivity.values)
    y, x = np.meshgrid(*[np.linspace(0, 1, 32, dtype="f4")] * 2, indexing="ij")
    coefficients, fields = [], []
    for member in range(2):
        convolutions = [nn.Conv2d(a, b, 3) for a, b in ((1, 40), (40, 60), (60, 100))]
        b = images[:, None]
        for convolution in loaded(convolutions, stem.convolutions, member):
            b = nn.AvgPool2d(2, 2)(convolution(b).relu())
        dense = [nn.Linear(n, 150) for n in (400, 150, 150)]
        first, second, last = loaded(dense, [*stem.layers, *model.map.head], member)
        coefficients.append(last(second(first(b.permute(0, 2, 3, 1).flatten(1)).relu()).relu()))

        dense = [nn.Linear(n, 150) for n in (2, *[150] * 5)]
        first, *blocks, last = loaded(dense, model.basis.trunk.layers, member)
        t = first(torch.tensor(np.column_stack([y.ravel(), x.ravel()]))).relu()
        for inner, outer in (blocks[:2], blocks[2:]):
            t = t + outer(inner(t).relu()).relu()
        fields.append((coefficients[-1] @ last(t).T).detach().reshape(6, 32, 32))
    np.testing.assert_allclose(surrogate.predict(data).u, sum(fields) / 2, atol=1e-5)

    expected = torch.stack(coefficients).detach()
    in_training = model.map.holding([torch.tensor(array) for array in model.map.parameters])
    np.testing.assert_allclose(in_training.forward(TORCH, [images[None]]), expected, atol=1e-5)


def test_each_input_has_a_branch_and_scalars_share_one():
    data = ensemble().assign(depth=lambda d: d.rate**2, wells=lambda d: d.u[:, :, 0, 0])
    surrogate = partwise.fit(data, ["k", "rate", "depth", "wells"], "u", **PAPER)
    branch = surrogate.groups[""].outputs["u"].map
    assert [sizes(stem.layers) for stem in branch.stems] == [
        [inputs, 64, 64, 64, 128] for inputs in (42, 5, 2)
    ]
    features = [np.ones((1, 1, inputs), "f4") for inputs in (42, 5, 2)]
    alone = [
        type(branch)((stem,), (), "relu", {}).forward(NUMPY, [x])
        for stem, x in zip(branch.stems, features, strict=True)
    ]
    np.testing.assert_allclose(branch.forward(NUMPY, features), np.prod(alone, axis=0), rtol=1e-5)


def test_an_input_too_large_for_a_dense_layer_is_read_through_its_kle():
    data = ensemble(8, 2, (3, 1500))
    branch = partwise.fit(data, "k", "u", **PAPER).groups[""].outputs["u"].map
    assert (branch.settings["branch"], branch.stems[0].layers[0].shape[1]) == ("KLE", 7)
    with pytest.raises(partwise.PartwiseError, match="two axes of 22 cells"):
        partwise.fit(data, "k", "u", **PAPER, network={"branch": "convolutional"})
