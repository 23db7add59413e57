"""The four benchmarks and their command."""

from dataclasses import replace

import numpy as np
import pytest
from helpers import cli

import classic_pinn as cp
from classic_pinn.benchmarks import NAMES, heat
from classic_pinn.cli import app


@pytest.mark.slow
@pytest.mark.parametrize("name", NAMES)
def test_benchmarks_train_draw_and_reload(name, tmp_path):
    benchmark = cp.benchmark(name)
    solution = benchmark.run(replace(benchmark.recipes["fast"], epochs=0, lbfgs=0, tolerance=3e-3), tmp_path / "run")
    assert solution.status == "converged"
    assert next(iter(solution.record["error"].values())) < 5e-3
    assert len(list((tmp_path / "run").glob("*.png"))) >= 2
    names = benchmark.problem.region.coordinates
    for value, code in ((1, 0), (99, 2)):
        (tmp_path / "points.csv").write_text(f"{','.join(names)}\n{','.join([str(value)] * len(names))}")
        done = cli("predict", tmp_path / "run", tmp_path / "points.csv", application=app)
        assert done.exit_code == code
        if not code:
            expected = solution.predict(**dict.fromkeys(names, 1)).iloc[0].tolist()
            assert list(map(float, done.stdout.splitlines()[1].split(","))) == expected


def test_the_paper_recipes_are_table_2():
    recipes = [cp.benchmark(name).recipes["paper"] for name in NAMES]
    found = [
        (recipe.depth, recipe.width, recipe.epochs, recipe.epochs + recipe.lbfgs, recipe.learning_rate, recipe.interior)
        for recipe in recipes
    ]
    assert found == [
        (5, width, 1000, total, 1e-3, 2000) for width, total in [(50, 30_000), (30, 3000), (40, 5000), (40, 10_000)]
    ]


def test_the_command_obeys_a_time_limit(tmp_path):
    done = cli("run", "poisson", "--out", tmp_path, "--max-seconds", "0.01", application=app)
    assert done.exit_code == 3
    assert cp.load(tmp_path).status == "time_limit"


def test_the_heat_reference_is_converged():
    x, t = heat.POINTS.T
    assert np.abs(heat.finite_differences().ev(x, t) - heat.finite_differences(500).ev(x, t)).max() < 3e-6
