"""The fractional operators: their quadratures against closed forms, and problems with exact solutions."""

from dataclasses import replace
from math import gamma

import numpy as np
import pytest
from equations import fractional
from problems import DIRECT, LINE, SQUARE, TINY
from scipy.integrate import quad
from scipy.optimize import curve_fit

import classic_pinn as cp
from classic_pinn.geometry.region import Region
from classic_pinn.network.derivatives import by_tapes
from classic_pinn.network.encoding import Logarithm, PowerSlope
from classic_pinn.problem.fractional import Caputo, FractionalLaplacian
from classic_pinn.problem.operators import Onset, Rule
from fpinn import InputError
from fpinn.core.backend import tf


@pytest.mark.parametrize("order, shift", [(0.3, 0), (0.9, 0.02), (1.1, 0), (1.5, -0.02), (1.95, 0)])
def test_the_caputo_derivative_of_powers(order, shift):
    region, x, whole = Region(cp.Interval(0, 3)), np.linspace(0.01, 3, 7), int(np.ceil(order))
    rule = Rule({0: Onset(order, is_known=not shift, has_ramp=True)}, fineness=2)
    places, weights = Caputo(order, 0, shift=shift).stencil(region, x[:, None], rule)
    for power in (order, 2, order + 1):
        derivative = gamma(power + 1) / gamma(power + 1 - whole) * places[..., 0] ** (power - whole)
        exact = gamma(power + 1) / gamma(power + 1 - order - shift) * x ** (power - order - shift)
        np.testing.assert_allclose(np.sum(weights * derivative, axis=1), exact, rtol=1e-4 if shift else 1e-6)


def test_a_sudden_start_is_found_and_its_rule_follows_a_fast_rise():
    conditions = [cp.Dirichlet("u", 1, on="right"), cp.Neumann("u", 0, on="left"), cp.Initial("u", 0)]
    problem = cp.Problem(LINE, "u", lambda s: s.caputo("u", 0.6) - s.u_xx, conditions, time=(0, 10))
    training = cp.Training(problem, TINY)
    assert [spot.sides for spot in training.plan.spots] == [((0, 1.0, -1.0),)]
    rule, knee = Rule(training.network.frame.encoding.onsets, 2), 1e-3
    places, weights = Caputo(0.6, 1).stencil(problem.region, np.array([[0.5, 10]]), rule)
    found = np.sum(weights * 0.6 * places[..., 1] ** -0.4 / (knee**0.6 + places[..., 1] ** 0.6))
    exact = quad(lambda t: 0.6 / (knee**0.6 + t**0.6), 0, 10, weight="alg", wvar=(-0.4, -0.6))[0] / gamma(0.4)
    assert found == pytest.approx(exact, rel=1e-4)


@pytest.mark.parametrize(
    "feature, highest",
    [
        (Logarithm(0, 1.0, -1.0, 0.02), 3),
        (Logarithm(0, 0.0, 1.0, 1e-3, 0.6), 1),
        (PowerSlope(0, 0.0, 2.0, 1.4, 1.0), 2),
    ],
)
def test_the_inputs_for_singular_starts_have_the_derivatives_of_their_keras_form(feature, highest):
    points = np.linspace(0.05, 0.95, 7)[:, None]
    for part in ((0,) * order for order in range(highest + 1)):
        exact = by_tapes(lambda x: feature.tensor([x])[:, 0], tf.constant(points), (part,))
        np.testing.assert_allclose(feature.partial(points, part), exact, rtol=1e-10)


@pytest.mark.parametrize("order", [0.2, 1, 1.7, 2])
@pytest.mark.parametrize("dimensions", [1, 2, 3])
def test_the_fractional_laplacian_on_a_ball_is_exact_for_powers_of_its_bubble(order, dimensions):
    centre = np.arange(1.0, dimensions + 1)
    region = Region(cp.Disc(centre, 2) if dimensions > 1 else cp.Interval(-1, 3))
    points = region.inside(30, np.random.default_rng(0))
    places, weights = FractionalLaplacian(order).stencil(region, points, Rule())
    power = 2 + order / 2
    values = (1 - np.sum((places - centre) ** 2, axis=-1) / 4) ** power
    exact = fractional.of_bubble(power, order, dimensions, np.sum((points - centre) ** 2, axis=-1) / 4) / 2**order
    np.testing.assert_allclose(np.sum(weights * values, axis=1), exact, atol=1e-9)


def test_the_fractional_laplacian_on_a_box_converges_to_its_integral():
    def u(x, y):
        return np.maximum(x * (1 - x), 0) ** 3 * np.maximum(y * (1 - y), 0) ** 3 * np.exp(x)

    def along(angle):
        def difference(r):
            dx, dy = r * np.cos(angle), r * np.sin(angle)
            return (2 * u(0.3, 0.6) - u(0.3 + dx, 0.6 + dy) - u(0.3 - dx, 0.6 - dy)) / r**2

        return quad(difference, 0, 2, epsabs=1e-9)[0] + u(0.3, 0.6)

    exact, errors = quad(along, 0, np.pi, epsabs=1e-9)[0] / (2 * np.pi), []
    for fineness in (1, 16):
        places, weights = FractionalLaplacian(1).stencil(Region(SQUARE), np.array([[0.3, 0.6]]), Rule({}, fineness))
        errors.append(abs(np.sum(weights * u(*places.T).T) / exact - 1))
    assert errors[1] < min(1e-5, errors[0] / 30)


def oscillation():
    conditions = [cp.Initial("u", 1), cp.Initial("u_t", 0)]
    problem = cp.Problem(None, "u", lambda s: s.caputo("u", 1.5) + s.u, conditions, time=(0, 5))
    return fractional.Known(problem, lambda t: fractional.mittag_leffler(1.5, -(t**1.5)))


@pytest.mark.parametrize(
    "make",
    [oscillation, fractional.fractional_in_space, fractional.PROBLEMS["fractional_poisson_line_0.5"]],
    ids=["in time", "in space", "laplacian"],
)
def test_solutions_meet_the_tolerance_and_are_saved_whole(make, tmp_path):
    known = make()
    solution = cp.solve(known.problem, DIRECT, tmp_path, figures=lambda solution: {})
    assert solution.status == "converged"
    (true,) = known.errors(cp.load(tmp_path)).values()
    assert true < DIRECT.tolerance
    assert 1 / 3 < solution.error["u"] / true < 3


def relaxation(t, order, rate):
    return fractional.mittag_leffler(order, -rate * t**order)


def fitted_relaxation(true_order, settings=DIRECT):
    t = np.linspace(0.02, 2, 60)
    readings = fractional.noisy(relaxation(t, true_order, 1.2), 0)
    conditions = [cp.Initial("u", 1), cp.Data("u", {"t": t, "u": readings})]
    problem = cp.Problem(
        None, "u", lambda s: s.caputo("u", s.a) + s.k * s.u, conditions, time=(0, 2), unknowns={"a": 1, "k": 1}
    )
    return cp.solve(problem, settings), t, readings


def test_an_order_and_a_rate_get_the_intervals_of_ordinary_least_squares():
    solution, t, readings = fitted_relaxation(0.7)
    best, covariance = curve_fit(relaxation, t, readings, [0.7, 1])
    assert solution.status == "converged"
    for name, value, reach in zip("ak", best, 2 * np.sqrt(covariance.diagonal())):
        assert solution.intervals[name] == pytest.approx((value - reach, value + reach), abs=0.05 * reach)


@pytest.mark.slow
def test_an_order_that_leaves_its_side_of_one_is_a_conflict():
    solution = fitted_relaxation(1.3, replace(DIRECT, tolerance=0.01))[0]
    assert solution.status == "data_conflict"
    assert "allows only 0 to 1" in solution.remedy


@pytest.mark.parametrize(
    "domain, equation, conditions, message",
    [
        (LINE, lambda s: s.caputo("u", 2.5, "x"), [], "up to 2"),
        (LINE, lambda s: s.caputo("u", s.x, "x"), [], "an unknown by itself"),
        (LINE, lambda s: s.caputo("u", 1.5, "x") - 1, [cp.Dirichlet("u", on="left")], "need 2 conditions"),
        (cp.Disc((0, 0), 1), lambda s: s.caputo("u", 0.5, "x"), [], "needs a Box"),
        (SQUARE - cp.Disc((0, 0), 0.5), lambda s: s.fractional_laplacian("u", 1), [], "a Box or Disc"),
        (LINE, lambda s: s.fractional_laplacian("u", 1), [cp.Dirichlet("u", 1)], "zero on the boundary"),
        (LINE, lambda s: s.fractional_laplacian("u", 1), [cp.Neumann("u", 0)], "zero on the boundary"),
    ],
)
def test_what_an_operator_cannot_do_is_refused(domain, equation, conditions, message):
    with pytest.raises(InputError, match=message):
        cp.solve(cp.Problem(domain, "u", equation, conditions), callbacks=[lambda now: pytest.fail("trained")])
