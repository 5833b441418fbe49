import numpy as np
import xarray as xr
from scipy.integrate import solve_ivp

from partwise.generators import gaussian_process
from partwise.generators.diffusion_reaction import solve
from partwise.generators.problems import write_samples


def orders(errors):
    return np.log2(np.divide(errors[:-1], errors[1:]))


def test_diffusion_converges_to_the_closed_form_at_second_order():
    errors, rate = [], 0.1 * np.pi**2
    for points in (11, 21, 41):
        t, source = np.linspace(0, 1, points)[:, None], np.sin(np.linspace(0, np.pi, points))
        exact = source * (1 - np.exp(-rate * t)) / rate
        errors.append(np.abs(solve(source[None], points, 0.1, 0)[0] - exact).max())
    np.testing.assert_allclose(orders(errors), 2, atol=0.1)


def test_reaction_and_diffusion_together_converge_at_second_order_in_time():
    source = 2 * np.sin(np.linspace(0, np.pi, 21))

    def slope(_, u):
        return 0.05 * np.diff(np.pad(u, 1), 2) * 20**2 + 0.5 * u**2 + source[1:-1]

    exact = solve_ivp(slope, (0, 1), np.zeros(19), rtol=1e-10, atol=1e-12).y[:, -1]
    errors = [
        np.abs(solve(source[None], n + 1, 0.05, 0.5)[0, -1, 1:-1] - exact).max()
        for n in (20, 40, 80)
    ]
    np.testing.assert_allclose(orders(errors), 2, atol=0.1)


def test_sources_have_the_stated_covariance():
    x = np.linspace(0, 1, 30)
    samples = gaussian_process.draw(x, 0.2, [np.random.default_rng(0)] * 20_000)
    np.testing.assert_allclose(
        np.cov(samples.T), np.exp(-((x[:, None] - x) ** 2) / 0.08), atol=0.04
    )


def test_a_sample_depends_on_the_seed_and_its_number_alone(tmp_path):
    def samples(numbers, seed):
        write_samples("diffusion-reaction", numbers, seed, tmp_path / "runs.nc")
        return xr.load_dataset(tmp_path / "runs.nc").sel(sample=3)

    xr.testing.assert_allclose(samples(range(5), 0), samples(range(3, 4), 0))
    assert not np.allclose(samples(range(5), 0).source, samples(range(5), 1).source)
