"""The estimated error, and the verdicts that rest on it. All readings are synthetic."""

from dataclasses import replace
from math import pi

import numpy as np
import pytest
from equations import tuned_on
from helpers import ROOT
from problems import DIRECT, LINE
from scipy.optimize import curve_fit

import classic_pinn as cp


@pytest.mark.parametrize(
    "name", ["fractional_sine", "volterra", "euler_beam", "discontinuous", "boundary_layer", "wrong_sign_unknown"]
)
def test_converged_means_that_the_true_error_is_within_the_tolerance(name):
    known = getattr(tuned_on, name)()
    solution = cp.solve(known.problem, DIRECT)
    assert solution.status == "converged"
    for field, true in known.errors(solution).items():
        assert true < DIRECT.tolerance
        assert 1 / 3 < solution.error[field] / true < 3


@pytest.mark.parametrize("seed", [0, 1])
def test_a_training_that_is_cut_short_knows_its_error_too(seed):
    known = tuned_on.wave()
    solution = cp.solve(known.problem, replace(DIRECT, gauss_newton=20, interior=200), seed=seed)
    assert solution.status == "iteration_limit"
    assert 1 / 3 < solution.error["u"] / known.errors(solution)["u"] < 3


def test_a_small_residual_is_not_taken_for_a_small_error():
    """The curve starts at 1e-4, so u = 0 has a tiny residual on the scale of the carrying capacity."""
    known = tuned_on.logistic()
    solution = cp.solve(known.problem, replace(DIRECT, mend=False, scales={"u": 1.0}, gauss_newton=30))
    assert known.errors(solution)["u"] > 0.1
    assert solution.status != "converged"
    assert solution.scales["u"] == 1


def decay(t, readings, **noise):
    conditions = [cp.Initial("u", 1), cp.Data("u", {"t": t, "u": readings}, **noise)]
    return cp.Problem(None, "u", lambda s: s.u_t + s.k * s.u, conditions, time=(0, 1), unknowns={"k": 1})


def test_an_unknown_gets_the_interval_of_ordinary_least_squares(tmp_path):
    t = np.linspace(0.05, 1, 40)
    readings = np.exp(-3 * t) + 0.01 * np.random.default_rng(3).standard_normal(40)
    (best,), ((variance,),) = curve_fit(lambda t, k: np.exp(-k * t), t, readings)
    solution = cp.solve(decay(t, readings), DIRECT, tmp_path, figures=lambda solution: {})
    assert solution.status == "converged"
    reach = 2.023 * np.sqrt(variance)  # Student's t with 39 degrees of freedom.
    assert solution.intervals["k"] == pytest.approx((best - reach, best + reach), abs=0.05 * reach)
    assert cp.load(tmp_path).intervals == solution.intervals


def test_readings_that_the_equation_cannot_meet_are_a_conflict():
    t = np.linspace(0, 1, 40)
    solution = cp.solve(decay(t, np.cos(20 * t)), DIRECT)
    assert solution.status == "data_conflict"
    assert "cannot meet 'data u'" in repr(solution)


@pytest.mark.parametrize(
    "equation, condition, advice",
    [
        (lambda s: s.u_xx - cp.cos(pi * s.x), cp.Neumann("u", 0), "any constant can be added"),
        (lambda s: s.u_xx + pi**2 * s.u - cp.sin(2 * pi * s.x), cp.Dirichlet("u", 0), "hardly decide u"),
    ],
    ids=["floating", "resonant"],
)
def test_a_problem_with_many_solutions_is_not_converged(equation, condition, advice):
    solution = cp.solve(cp.Problem(LINE, "u", equation, [condition]), DIRECT)
    assert solution.status == "undetermined"
    assert advice in solution.remedy


def test_a_run_saved_without_an_estimate_claims_none():
    solution = cp.load(ROOT / "tests" / "stored" / "format-1-classic")
    assert set(solution.error.values()) == {np.inf}
    assert "saved without an estimate" in repr(solution)


def test_a_start_that_misses_only_the_rate_at_the_sides_keeps_a_sharp_estimate():
    heat = cp.benchmark("heat")
    solution = cp.solve(heat.problem, replace(DIRECT, tolerance=2e-5), seed=1)
    assert solution.status == "converged"
    assert 1 / 2 < solution.error["T"] / heat.errors(solution)["T"] < 2
