import numpy as np
from hypothesis import given
from hypothesis import strategies as st

from partwise.data.tiles import everything, size_of, tiles

shapes = st.lists(st.integers(1, 6), max_size=4).map(tuple)


@given(shapes, st.integers(1, 80))
def test_tiles_are_small_and_run_through_the_grid_in_order(shape, cells):
    numbers = np.arange(np.prod(shape, dtype=int)).reshape(shape)
    windows = tiles(everything(shape), cells)
    assert max(map(size_of, windows)) <= cells
    assert (
        np.concatenate([np.ravel(numbers[w]) for w in windows]).tolist() == numbers.ravel().tolist()
    )


@given(shapes, st.integers(1, 80), st.integers(1, 4))
def test_tiles_never_cut_a_chunk(shape, cells, chunk):
    covered = np.zeros(shape, int)
    for window in tiles(everything(shape), cells, (chunk,) * len(shape)):
        covered[window] += 1
        assert all(part.start % chunk == 0 for part in window)
    assert (covered == 1).all()
