import numpy as np
from scipy.integrate import solve_ivp

from partwise.generators import antiderivative, heat
from partwise.generators.diffusion_reaction import solve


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


def test_the_antiderivative_converges_to_the_closed_form_at_second_order():
    grids = [np.linspace(0, 1, points) for points in (21, 41, 81)]
    errors = [
        np.abs(antiderivative.solve(np.cos(5 * t)[None])[0] - np.sin(5 * t) / 5).max()
        for t in grids
    ]
    np.testing.assert_allclose(orders(errors), 2, atol=0.02)


def test_heat_converges_to_a_two_dimensional_closed_form_at_second_order():
    """If f and g are harmonic, then u = g / f solves the equation with the conductivity f^2."""
    errors = []
    for points in (16, 32, 64):
        x = (np.arange(points) + 0.5) / points
        wave = 0.5 * np.cos(np.pi * x[:, None])
        f = 2 + wave * np.cosh(np.pi * (x - 0.5))
        g = 2 * (1 - x) + wave * np.cosh(np.pi / 2) * np.sinh(np.pi * (1 - x)) / np.sinh(np.pi)
        errors.append(np.sqrt(np.mean((heat.solve(f**2) - g / f) ** 2)))
    np.testing.assert_allclose(orders(errors), 2, atol=0.1)
