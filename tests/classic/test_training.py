import runpy
from dataclasses import replace
from math import pi

import numpy as np
import pytest
from helpers import ROOT
from problems import DIRECT, TINY

import classic_pinn as cp
from fpinn import InputError


@pytest.mark.slow
@pytest.mark.parametrize("name", ["burgers", "kovasznay", "fractional_diffusion", "conductivity"])
def test_examples_match_independent_solutions_with_default_settings(name):
    example = runpy.run_path(ROOT / "scripts" / "examples" / f"{name}.py")
    solution = cp.solve(example["problem"])
    assert solution.status == "converged"
    assert list(solution.stages["name"]) == ["adam", "lbfgs", "gauss-newton"]
    assert example["error"](solution) < 1e-3


def test_three_dimensions_with_neumann_and_robin_sides():
    def exact(s):
        return s.x * s.y + s.z**2 - s.x**2

    conditions = [
        cp.Dirichlet("u", exact, on=["left", "right", "bottom", "top"]),
        cp.Neumann("u", 0, on="back"),
        cp.Robin("u", 1, 0.5, lambda s: exact(s) + 1, on="front"),
    ]
    solution = cp.solve(
        cp.Problem(cp.Box(x=(0, 1), y=(0, 1), z=(0, 1)), "u", lambda s: s.laplacian("u"), conditions),
        replace(DIRECT, tolerance=1e-3),
    )
    assert np.abs(solution.evaluate(lambda s: s.u - exact(s), x=0.3, y=0.6, z=np.linspace(0, 1, 5))).max() < 1e-3


def test_a_third_derivative_falls_back_to_tapes():
    conditions = [cp.Dirichlet("u", lambda s: cp.sin(s.x)), cp.Neumann("u", -1, on="left")]
    solution = cp.solve(
        cp.Problem(cp.Interval(0, 2), "u", lambda s: s.u_xxx + s.u_x, conditions),
        replace(DIRECT, depth=2, width=10, interior=40),
    )
    assert solution.predict(x=1.0)["u"][0] == pytest.approx(np.sin(1), abs=1e-4)


def test_a_soft_periodic_condition_and_noisy_data():
    x = np.linspace(0, 2 * pi, 60)
    data = {"x": x, "u": np.sin(x) / 4 + 0.003 * np.random.default_rng(0).standard_normal(60)}
    conditions = [cp.Periodic("x", ["u"]), cp.Data("u", data)]
    problem = cp.Problem(
        cp.Interval(0, 2 * pi), "u", lambda s: s.k * s.u - s.u_xx - cp.sin(s.x), conditions, unknowns={"k": 1}
    )
    solution = cp.solve(problem, replace(DIRECT, interior=100))
    assert solution.status == "converged"
    assert solution.unknowns["k"] == pytest.approx(3, abs=0.03)


def test_a_job_too_large_for_memory_is_refused():
    with pytest.raises(InputError, match="GB"):
        cp.solve(cp.benchmark("poisson").problem, cp.Settings(depth=8, width=256, interior=200_000))


def test_too_few_points_are_flagged_and_refinement_cures_them():
    problem = cp.benchmark("poisson").problem
    few = replace(DIRECT, interior=16, boundary=16, gauss_newton=40, refine=False, tolerance=1e-3)
    solution = cp.solve(problem, few)
    assert solution.status != "converged"
    assert solution.residuals["gap"]["poisson"]
    assert "Far larger on fresh points" in repr(solution)
    refined = cp.solve(problem, replace(few, refine=True, gauss_newton=300))
    assert len(refined.points["poisson"]) > 16
    assert refined.residuals["fresh"].max() < solution.residuals["fresh"].max() / 10


def test_mini_batches_with_adaptive_weights_descend():
    settings = cp.Settings(
        depth=2,
        width=16,
        optimizer="sgd",
        learning_rate=0.003,
        epochs=400,
        batch_size=64,
        adaptive=True,
        lbfgs=0,
        gauss_newton=0,
    )
    solution = cp.solve(cp.benchmark("poisson").problem, settings)
    assert solution.stages[["name", "iterations", "reason"]].values.tolist() == [["sgd", 400, "iteration_limit"]]
    assert solution.history["loss"].iloc[-1] < solution.history["loss"].iloc[0]


def test_resuming_ends_where_an_undisturbed_run_does(tmp_path):
    problem, settings, seen = cp.benchmark("heat").problem, replace(DIRECT, width=8, interior=50, gauss_newton=40), []
    assert (
        cp.solve(problem, settings, tmp_path, callbacks=[lambda now: seen.append(now) or len(seen) == 25]).status
        == "callback"
    )
    with pytest.raises(InputError, match="another case"):
        cp.solve(cp.benchmark("poisson").problem, settings, tmp_path, resume=True)
    resumed, calm = cp.solve(problem, settings, tmp_path, resume=True), cp.solve(problem, settings)
    assert resumed.history["loss"].tolist() == calm.history["loss"].tolist()
    assert cp.load(tmp_path).predict(x=2, t=1).equals(calm.predict(x=2, t=1))


def test_the_rounds_of_gauss_newton_are_one_stage_with_one_count():
    solution = cp.solve(cp.benchmark("poisson").problem, replace(TINY, epochs=0, lbfgs=0, gauss_newton=25))
    assert solution.stages[["name", "iterations", "reason"]].values.tolist() == [
        ["gauss-newton", 25, "iteration_limit"]
    ]
    assert solution.history["iteration"].tolist() == list(range(1, 26))
