"""The calibrated law against reported kiln runs, and when a case gets it."""

import re

import numpy as np
import pandas as pd
import pytest
from helpers import ROOT, cli, python

import fpinn
from fpinn.physics import calibration

KILN = ROOT / "data" / "kiln"
RUNS = pd.read_csv(KILN / "runs.csv").query("role == 'run'")
LEFT_OUT = pd.read_csv(ROOT / "data" / "results" / "kiln-left-out.csv").query("law == 'fractional β'").set_index("run")


def spectral(case):
    result = fpinn.solve(case, method="spectral", tolerance=5e-3)
    assert result.status == "converged"
    return result


@pytest.mark.parametrize("run", list(RUNS.itertuples()), ids=lambda run: run.case)
def test_the_defaults_give_the_reported_hours_and_the_published_ones(run):
    hours = spectral(KILN / f"{run.case}.toml").headline["time_to_target_h"]
    assert run.low_h / 1.3 < hours < 1.3 * run.high_h
    assert hours == pytest.approx(LEFT_OUT["fitted_h"][run.case], rel=0.02)


def test_the_stated_range_holds_the_runs_that_were_left_out():
    assert (LEFT_OUT["log_error"].abs() <= np.log(fpinn.example("pine").likely_factor)).mean() >= 0.8


def test_red_oak_follows_the_published_relation():
    oak = fpinn.load_case(KILN / "red-oak-curve.toml")
    thin, thick = spectral(oak), spectral(oak.replace({"board.thickness": "57.2 mm"}))
    np.testing.assert_allclose(
        [thin.hours_to(mean) / 24 for mean in (50, 30, 15, 7)], [5.2, 11.4, 15.9, 18.3], rtol=0.2
    )
    assert 2.3 < thick.hours / thin.hours < 3.2


def test_values_that_a_case_gives_win():
    pine = fpinn.example("pine")
    assert pine.orders.beta == pine.replace({"orders.alpha": 0.9}).orders.beta == calibration.BETA
    assert pine.replace({"material": {"density": "500 kg/m^3"}}).orders.beta == calibration.BETA
    given = {"orders.beta": 2, "material.diffusivity_moisture_exponent": 3, "material.phase_change_ratio": 0.3}
    found = pine.replace(given).coefficients()
    assert (found.beta, found.gamma, found.moisture_exponent, found.phase_change_ratio) == (2, 1, 3, 0.3)
    found = pine.replace({"material.diffusivity": "1e-9 m^2/s"}).coefficients()
    assert (found.beta, found.moisture_exponent, found.activation_energy, found.diffusivity[0]) == (2, 0, 0, 1e-9)


def test_siaus_law_is_still_to_be_had():
    old = fpinn.example("pine").replace({"material.diffusivity_law": "siau"})
    assert (old.orders.beta, old.filled().material.phase_change_ratio) == (2, 0.2)
    assert spectral(old).hours == pytest.approx(38.23, rel=2e-3)  # With the condensate running off.


def test_another_length_scale_changes_no_default_answer():
    pine = fpinn.example("pine").replace({"material.conductivity": "50 W/(m*K)"})
    assert spectral(pine.replace({"orders.length_scale": "1 in"})).hours == pytest.approx(
        spectral(pine).hours, rel=2e-3
    )


def test_only_an_estimated_diffusivity_has_a_range_and_it_widens_with_less_evidence(slab):
    pine = fpinn.example("pine")
    figures = spectral(pine).headline
    assert figures["time_to_target_low_h"] < figures["time_to_target_h"] < figures["time_to_target_high_h"]
    assert "time_to_target_low_h" not in spectral(slab).headline
    vaguer = ({"material": {"density": "430 kg/m^3"}}, {"material.diffusivity_law": "siau"})
    assert all(pine.replace(change).likely_factor > pine.likely_factor for change in vaguer)


def test_a_saved_run_keeps_its_law_when_the_default_changes(tmp_path, monkeypatch):
    solved = fpinn.solve(fpinn.example("pine"), tmp_path, method="spectral")
    assert fpinn.load(tmp_path).case == solved.case
    monkeypatch.setattr(calibration, "BETA", 1.9)
    assert fpinn.load(tmp_path).case.coefficients() == solved.case.coefficients()


def test_species_are_listed_and_suggested():
    listed = cli("species").stdout
    assert re.search(r"western redcedar +softwood +310 +58/249 +no run", listed)
    assert re.search(r"red alder .* 1 run \(Kozlik\)", listed)
    with pytest.raises(fpinn.InputError, match="'norway spruce' or 'sitka spruce'"):
        fpinn.example("pine").replace({"material.species": "Spruce"})


@pytest.mark.slow
def test_the_calibration_script_runs(tmp_path):
    options = ["--only", "hemlock|scots-pine-50$|globulus", "--workers", 1, "--out", tmp_path]
    python("scripts/calibration", "fit", *options, cwd=ROOT)
    assert pd.read_csv(tmp_path / "kiln-laws.csv").set_index("law")["fitted within 1.25"]["fractional β"] == 3
    python("scripts/calibration", "validate", *options, cwd=ROOT)
    assert pd.read_csv(tmp_path / "kiln-validation.csv")["in_range"].all()
