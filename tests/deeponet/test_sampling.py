import math

import numpy as np
import pytest
import torch
from hypothesis import given
from hypothesis import strategies as st
from scipy.stats import chisquare

from partwise.deeponet.blocks import lattice
from partwise.deeponet.sampling import distinct


@pytest.fixture(autouse=True)
def seeded():
    torch.manual_seed(0)


@given(st.lists(st.integers(0, 60), min_size=1, max_size=4), st.integers(1, 60))
def test_points_are_drawn_without_replacement(sizes, count):
    drawn = distinct(torch.tensor(sizes), count, (3, 50)).sort().values
    assert drawn.shape == (3, 50, len(sizes), count)
    assert (drawn.diff() > 0).all()
    assert (drawn[..., 0] >= 0).all()
    assert (drawn[..., -1] < torch.tensor(sizes).clamp(min=count)).all()


@pytest.mark.parametrize(("size", "count"), [(5, 1), (6, 2), (7, 3), (9, 7), (12, 11)])
def test_every_set_of_points_is_equally_likely(size, count):
    drawn = distinct(torch.tensor([size]), count, (40_000,))
    _, frequencies = (2**drawn).sum(dim=-1).unique(return_counts=True)
    assert len(frequencies) == math.comb(size, count)
    assert chisquare(frequencies).pvalue > 1e-3


def test_the_draws_are_those_of_floyds_algorithm_written_as_a_loop():
    size, count = 70, 65  # nearly all, for long chains of collisions
    found = distinct(torch.tensor([size]), count, (300,))[:, 0]
    torch.manual_seed(0)
    for row, draws in zip(found, torch.rand(300, count, dtype=torch.float64), strict=True):
        taken = []
        for limit, draw in enumerate(draws.tolist(), size - count):
            number = int(draw * (limit + 1))
            taken.append(limit if number in taken else number)
        assert row.tolist() == taken


def test_a_grid_past_float32s_integers_is_covered():
    drawn = distinct(torch.tensor([1 << 40]), 100, (100,))
    assert chisquare((drawn % 16).flatten().bincount()).pvalue > 1e-3


def test_evenly_spaced_points_reach_both_ends_of_a_line():
    assert lattice(100, 10, line=True).tolist() == list(range(0, 100, 11))


@pytest.mark.parametrize(("rows", "points"), [(32, 64), (31, 32), (32, 32), (16, 128)])
def test_evenly_spaced_points_reach_every_part_of_a_plane(rows, points):
    y, x = np.unravel_index(lattice(rows * 32, points, line=False), (rows, 32))
    assert np.histogram2d(y, x, 4, [(0, rows), (0, 32)])[0].min() >= points / 32


@given(st.integers(1, 300), st.floats(0, 1), st.booleans())
def test_evenly_spaced_points_are_distinct(size, share, line):
    points = lattice(size, count := round(share * size), line)
    assert len(set(points) & set(range(size))) == len(points) == count
