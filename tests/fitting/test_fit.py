import json
from dataclasses import replace

import numpy as np
import pytest
from helpers import CASES, cli, synthetic

import fpinn
from fpinn.core.training.gauss_newton import GaussNewton
from fpinn.fitting import forward, inverse
from fpinn.fitting.curves import fit_curve
from fpinn.solvers.march import March

WEIGHINGS = CASES / "weighings.csv"
HOURS = np.r_[0.5, 1, 2:61:2]


def assert_covers(fit, **truth):
    assert fit.status == "converged"
    for name, value in truth.items():
        found = fit.parameters[name]
        assert found["low"] <= value <= found["high"]
        assert found["high"] - found["low"] < 0.5 * value


@pytest.mark.parametrize(("method", "start"), [("spectral", "2e-10"), ("spectral", "2e-8"), ("pinn", "2e-8")])
def test_both_methods_agree_with_independent_least_squares(slab, method, start):
    fit = fpinn.fit(
        slab.replace({"material.diffusivity": f"{start} m^2/s"}), WEIGHINGS, ["alpha", "diffusivity"], method=method
    )
    alpha, diffusivity = fit.parameters.values()
    assert (fit.status, fit.preferred, fit.warnings) == ("converged", "fractional", [])
    assert alpha["value"] == pytest.approx(0.802, abs=0.001)
    assert diffusivity["value"] == pytest.approx(1.97e-9, abs=0.02e-9)
    assert (alpha["high"] - alpha["low"]) / 4 == pytest.approx(0.002, rel=0.25)
    assert (diffusivity["high"] - diffusivity["low"]) / 4 == pytest.approx(0.04e-9, rel=0.25)


def test_the_command_saves_a_case_that_is_ready_to_solve(tmp_path):
    done = cli(
        "fit",
        CASES / "slab.toml",
        WEIGHINGS,
        "--unknown",
        "alpha",
        "--unknown",
        "material.diffusivity",
        "--out",
        tmp_path,
    )
    assert done.exit_code == 0
    assert "33 readings" in done.stdout
    summary = json.loads((tmp_path / "summary.json").read_text())
    assert summary["parameters"]["material.diffusivity"]["unit"] == "m^2/s"
    assert [row["model"] for row in summary["comparison"]] == [
        "fractional",
        "ordinary",
        "Newton",
        "Page",
        "Henderson–Pabis",
        "Midilli",
    ]
    solved = fpinn.solve(tmp_path / "case.toml", method="spectral", data=WEIGHINGS)
    assert solved.case.orders.alpha == summary["parameters"]["alpha"]["value"]
    assert solved.summary()["data"]["misfit"]["all"]["moisture_pct"] < 0.1
    assert cli("predict", tmp_path, CASES / "slab.csv").exit_code == 0
    again = fpinn.fit(
        CASES / "slab.toml", WEIGHINGS, ["alpha", "material.diffusivity"], tmp_path, resume=True, max_seconds=0.01
    )
    assert again.status == "converged"
    assert json.loads((tmp_path / "summary.json").read_text()) == summary


@pytest.mark.slow
@pytest.mark.parametrize("method", ["spectral", "pinn"])
def test_experiments_share_a_material_and_mix_kinds_of_reading(slab, method):
    cases = [slab, slab.replace({"board.thickness": "10 mm"})]
    data = [synthetic(cases[0], HOURS, 0.001), synthetic(cases[1], np.geomspace(0.02, 5, 25), 0.05, x=0.0, field=0)]
    wrong = {"orders.beta": 2, "surface.heat_transfer": "10 W/(m^2*K)", "schedule.equilibrium_moisture": "12 %"}
    fit = fpinn.fit(
        [case.replace(wrong) for case in cases], data, ["beta", "heat_transfer", "equilibrium_moisture"], method=method
    )
    assert_covers(fit, beta=1.8, heat_transfer=25, equilibrium_moisture=0.08)
    assert fit.case.orders.conservative


@pytest.mark.slow
@pytest.mark.parametrize("method", ["spectral", "pinn"])
def test_over_steps_that_end_on_a_moisture(method):
    truth = fpinn.load_case(CASES / "steps.toml").replace(
        {"schedule.1.duration": None, "schedule.1.until_moisture": "38 %"}
    )
    data = synthetic(truth, np.linspace(1, 75, 30), 0.0005)
    fit = fpinn.fit(
        truth.replace({"material.diffusivity_activation_energy": "10 kJ/mol"}),
        data,
        ["diffusivity_activation_energy"],
        method=method,
    )
    assert_covers(fit, diffusivity_activation_energy=30_000)


def test_one_direction_of_a_section(slab):
    truth = slab.replace({"board.width": "30 mm", "material.diffusivity": ["1.4e-9 m^2/s", "0.6e-9 m^2/s"]})
    fit = fpinn.fit(slab.replace({"board.width": "30 mm"}), synthetic(truth, HOURS, 0.001), ["diffusivity_width"])
    assert_covers(fit, diffusivity_width=0.6e-9)
    assert fit.case.material.diffusivity[0] == 1.4e-9


def test_a_species_keeps_the_shape_of_its_diffusivity():
    truth = fpinn.example("pine")
    fit = fpinn.fit(
        truth.replace({"material.species": "red oak", "material.density": "430 kg/m^3"}),
        synthetic(truth, HOURS[:15], 0.002),
        ["diffusivity"],
    )
    assert_covers(fit, diffusivity=truth.filled().material.diffusivity[0])
    fitted, true = fit.case.coefficients(), truth.coefficients()
    for name in ("beta", "moisture_exponent", "activation_energy"):
        assert getattr(fitted, name) == getattr(true, name)


def test_ordinary_data_prefer_the_ordinary_model(slab):
    truth = slab.replace({"orders": {}})
    fit = fpinn.fit(truth, synthetic(truth, HOURS, 0.001, seed=2), ["alpha", "diffusivity"])
    assert fit.preferred == "ordinary"
    assert fit.parameters["alpha"]["high"] == 1


def test_unknowns_that_cannot_be_separated_get_no_tight_interval(slab):
    truth = slab.replace({"board.width": "20 mm", "orders": {}})
    fit = fpinn.fit(
        truth, synthetic(truth, HOURS, 0.003), ["diffusivity_thickness", "diffusivity_width"], tolerance=0.01
    )
    assert any("separate" in warning for warning in fit.warnings)
    assert all(found["high"] > 10 * found["low"] for found in fit.parameters.values())


def test_an_estimate_on_a_bound_says_so_and_reaches_past_it(slab):
    fit = fpinn.fit(slab, WEIGHINGS, ["alpha", "diffusivity"], bounds={"alpha": (0.82, 1)})
    assert any("bound" in warning for warning in fit.warnings)
    assert fit.parameters["alpha"]["value"] == pytest.approx(0.82, abs=1e-4)
    assert fit.parameters["alpha"]["low"] < 0.802


def test_residuals_in_waves_widen_the_interval(slab):
    data = synthetic(slab, HOURS, 0.0003)
    fit = fpinn.fit(slab, replace(data, values=data.values + 0.005 * np.sin(HOURS / 15)), ["alpha", "diffusivity"])
    assert any("not noise" in warning for warning in fit.warnings)
    assert fit.parameters["alpha"]["low"] < 0.9 < fit.parameters["alpha"]["high"]


def test_curves_recover_their_own_constants():
    minutes = np.arange(0, 200, 10.0)
    found = fit_curve("Midilli", minutes, 0.98 * np.exp(-0.02 * minutes**0.9) - 3e-4 * minutes).parameters
    assert found == pytest.approx({"a": 0.98, "k": 0.02, "n": 0.9, "b": -3e-4}, rel=1e-5)
    assert fit_curve("Newton", minutes, np.exp(-0.016 * minutes)).parameters == pytest.approx({"k": 0.016})


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ("--unknown alpah", "alpha"),
        ("--unknown diffusivity_width", "width"),
        ("--unknown alpha --bounds alpha=1,0.5", "lower bound"),
        ("--unknown alpha --method fdm", "method"),
    ],
)
def test_bad_requests(tmp_path, options, message):
    done = cli("fit", CASES / "slab.toml", WEIGHINGS, "--out", tmp_path / "run", *options.split())
    assert done.exit_code == 2
    assert message in done.stderr
    assert not (tmp_path / "run").exists()


def failing_where(monkeypatch, fails):
    """Make the equations unsolvable for some values of alpha."""
    run = March.run

    def spoiled(march):
        fields = run(march)
        march.policy.stopped = "diverged" if fails(march.board.case.orders.alpha) else march.policy.stopped
        return fields

    monkeypatch.setattr(forward, "March", type("Spoiled", (March,), {"run": spoiled}))


def test_a_slope_is_taken_on_the_side_that_can_be_solved(slab, monkeypatch):
    right = fpinn.fit(slab, WEIGHINGS, ["alpha"]).parameters["alpha"]["value"]
    failing_where(monkeypatch, lambda alpha: alpha > 0.9 + 1e-6)
    fit = fpinn.fit(slab, WEIGHINGS, ["alpha"])
    assert fit.status == "converged"
    assert fit.parameters["alpha"]["value"] == pytest.approx(right, abs=1e-4)


@pytest.mark.parametrize(
    ("fails", "status"), [(lambda alpha: abs(alpha - 0.9) > 1e-9, "no_slope"), (lambda alpha: alpha < 0.895, "stalled")]
)
def test_a_fit_that_failed_solves_hold_back_is_not_converged(slab, monkeypatch, fails, status):
    failing_where(monkeypatch, fails)
    fit = fpinn.fit(slab.replace({"material.diffusivity": "2e-9 m^2/s"}), WEIGHINGS, ["alpha"])
    assert fit.status == status
    assert fit.remedy in repr(fit)


def test_a_fit_on_a_plateau_is_not_converged(slab):
    at_rest_at_once = slab.replace(
        {"board.thickness": "0.1 mm", "orders.alpha": 1, "surface.heat_transfer": "1e4 W/(m^2*K)"}
    )
    assert fpinn.fit(at_rest_at_once, WEIGHINGS, ["conductivity"]).status == "stalled"


def test_an_inverse_network_that_cannot_move_is_not_converged(slab, monkeypatch):
    monkeypatch.setattr(inverse, "GaussNewton", lambda iterations, **options: GaussNewton(0, **options))
    assert fpinn.fit(slab, WEIGHINGS, ["alpha", "diffusivity"], method="pinn", tolerance=0.02).status == "stalled"
