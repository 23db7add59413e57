"""A diffusivity curve, in a case and as an unknown. All readings are synthetic."""

import numpy as np
import pandas as pd
import pytest
from helpers import CASES, cli, synthetic

import fpinn
from fpinn.core.backend import keras
from fpinn.core.runs.control import Control
from fpinn.core.training.trainer import Trainer
from fpinn.fitting import inverse
from fpinn.fitting.experiments import experiments_of
from fpinn.fitting.forward import ForwardModel
from fpinn.fitting.requests import named_unknowns
from fpinn.fitting.trained_boards import TrainedBoards

PROFILES = CASES / "profiles.toml", CASES / "profiles.csv"


def with_curve(case, points):
    return case.replace({"material.diffusivity": None, "material.diffusivity_curve": points})


def test_a_table_of_an_exponential_is_that_law_in_every_method(slab, tmp_path):
    law = slab.replace({"material.diffusivity_moisture_exponent": 2})
    (tmp_path / "a.csv").write_text(f"MC (%);D (m2/s)\n0;1,4E-09\n100;{1.4e-9 * np.e**2}\n".replace(".", ","))
    (tmp_path / "case.toml").write_text(
        slab.to_toml().replace('diffusivity = "1.4e-09 m^2/s"', 'diffusivity_curve = "a.csv"')
    )
    table = fpinn.load_case(tmp_path / "case.toml")
    assert table.material.diffusivity_curve
    expected = fpinn.solve(law, method="spectral").headline["final_moisture_pct"]
    assert fpinn.solve(table, method="spectral").headline["final_moisture_pct"] == pytest.approx(expected, rel=1e-5)
    objective, other = (fpinn.DryingProblem(case, fpinn.Training(depth=1, width=4)).objective for case in (table, law))
    for name, rows in objective.model.residuals().items():
        np.testing.assert_allclose(rows, other.residuals(other.start)[name], rtol=1e-6, atol=1e-9)


@pytest.mark.slow
@pytest.mark.parametrize(("method", "tolerance"), [("spectral", 1e-3), ("pinn", 1e-2)])
def test_a_bump_is_recovered_from_profiles_and_the_saved_case_solves_with_it(method, tolerance, tmp_path):
    options = "--unknown", "diffusivity_curve", "--method", method, "--tolerance", tolerance, "--out", tmp_path
    assert cli("fit", *PROFILES, *options).exit_code == 0
    table = pd.read_csv(tmp_path / "diffusivity.csv").set_index("moisture_pct")
    moistures = table.index / 100
    table["true"] = 2e-10 * np.exp(1.5 * moistures + 1.2 * np.exp(-(((moistures - 0.25) / 0.08) ** 2)))
    assert list(table.index) == list(range(7, 71))
    np.testing.assert_allclose(table.loc[12:62, "diffusivity"], table.loc[12:62, "true"], rtol=0.1)
    assert table["true"].between(table["low"], table["high"]).mean() > 0.85
    widths = table["high"] / table["low"]
    assert widths[7] > 1.5 * widths[30]

    solved = fpinn.solve(tmp_path / "case.toml", method="spectral", data=PROFILES[1])
    assert solved.status == "converged"
    assert solved.summary()["data"]["misfit"]["all"]["moisture_pct"] < 0.33
    assert abs(solved.headline["water_balance"]) < 1e-4
    again = tmp_path / "again.toml"
    again.write_text(
        PROFILES[0].read_text().replace('diffusivity = "5e-10 m^2/s"', 'diffusivity_curve = "diffusivity.csv"')
    )
    assert fpinn.solve(again, method="spectral").hours_to(20) == pytest.approx(solved.hours_to(20), rel=2e-3)
    if method == "pinn":
        network = keras.models.load_model(tmp_path / "diffusivity.keras")
        np.testing.assert_allclose(
            np.exp(network(moistures.to_numpy()[:, None]))[:, 0], table["diffusivity"], rtol=2e-3
        )


def test_experiments_at_two_temperatures_give_the_activation_energy():
    guess = fpinn.load_case(PROFILES[0])
    guesses = [guess.replace({"initial.temperature": air, "schedule.dry_bulb": air}) for air in ("45 C", "70 C")]
    law = {"material.diffusivity_moisture_exponent": 1.5, "material.diffusivity_activation_energy": "30 kJ/mol"}
    data = [synthetic(case.replace(law), np.geomspace(1, 150, 15), 0.001, seed) for seed, case in enumerate(guesses)]
    fit = fpinn.fit(guesses, data, ["diffusivity_curve"], tolerance=0.01)
    (energy,), table = fit.parameters.values(), fit.diffusivity
    assert 28e3 < energy["low"] < 30e3 < energy["high"] < 32e3
    assert (5e-10 * np.exp(0.015 * table["moisture_pct"])).between(table["low"], table["high"]).mean() > 0.85


def test_the_networks_slopes_are_the_true_ones_over_steps_and_with_memory():
    case = fpinn.load_case(CASES / "steps.toml").replace({"orders.alpha": 0.85})
    experiments = experiments_of(case, synthetic(case, [3, 20, 45, 70]))
    unknowns = named_unknowns(["alpha", "diffusivity", "initial_moisture"], experiments, {})
    model = ForwardModel(experiments, unknowns, 1e-4, Control())
    boards = TrainedBoards(model, unknowns.start, 3e-3, np.random.default_rng(0), Trainer(), None)
    np.testing.assert_allclose(boards.slopes, model.slopes(unknowns.start, central=True), rtol=0.01, atol=2e-4)


def test_many_windows_are_fitted_in_single_steps(monkeypatch):
    monkeypatch.setattr(inverse, "MOST_ROWS_TOGETHER", 0)
    truth = fpinn.load_case(CASES / "section.toml")
    data = synthetic(truth, np.linspace(2, 40, 12), 0.001)
    fit = fpinn.fit(
        truth.replace({"material.diffusivity": ["7e-10 m^2/s", "5e-10 m^2/s"]}),
        data,
        ["diffusivity"],
        method="pinn",
        tolerance=0.03,
    )
    assert fit.status == "converged"
    assert fit.parameters["diffusivity"]["value"] == pytest.approx(truth.material.diffusivity[0], rel=0.02)


@pytest.mark.parametrize(
    ("points", "message"),
    [([["10 %", "1e-10 m^2/s"]], "2 to"), ([["10 %", "1e-10 m^2/s"], ["10 %", "2e-10 m^2/s"]], "one moisture")],
)
def test_bad_curves(slab, points, message):
    with pytest.raises(fpinn.InputError, match=message):
        with_curve(slab, points)


def test_a_curve_excludes_the_other_forms_of_the_diffusivity(slab):
    points = [["10 %", "1e-10 m^2/s"], ["50 %", "2e-10 m^2/s"]]
    with pytest.raises(fpinn.InputError, match="takes the place"):
        slab.replace({"material.diffusivity_curve": points})
    with pytest.raises(fpinn.InputError, match="no meaning beside"):
        fpinn.fit(with_curve(slab, points), CASES / "weighings.csv", ["diffusivity"])
    with pytest.raises(fpinn.InputError, match="Give it alone"):
        fpinn.fit(slab, CASES / "weighings.csv", ["diffusivity", "diffusivity_curve"])
