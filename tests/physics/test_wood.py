import numpy as np
import pytest

import fpinn
from fpinn.physics import air, properties
from fpinn.physics.species import SPECIES
from fpinn.physics.wood import Wood


def spectral(case, **options):
    result = fpinn.solve(case, method="spectral", **options)
    assert result.status == "converged"
    return result


def test_check_values():
    humidity = np.array([0.3, 0.5, 0.8])
    np.testing.assert_allclose(100 * air.equilibrium_moisture(21.1, humidity), [6.2, 9.2, 16.0], atol=0.06)
    np.testing.assert_allclose(100 * air.equilibrium_moisture(54.4, humidity), [5.2, 7.9, 14.0], atol=0.06)
    assert properties.heat_capacity(340 - 273.15, 0.12) / 1.12 == pytest.approx(1914.6, abs=0.1)
    assert air.heat_transfer(2, 50) == pytest.approx(26, abs=1)
    basic = 0.45 / (1 + 0.265 * 0.45)  # Its oven-dry gravity is 0.45.
    wood = Wood(
        fpinn.example("pine")
        .replace({"material": {"density": f"{1000 * basic} kg/m^3", "diffusivity_law": "siau"}})
        .coefficients()
    )
    assert wood.diffusivity(60.0, 0.10, axis=1) == pytest.approx(4.0e-10, rel=0.015)
    assert wood.conductivity(20.0, 0.0) == pytest.approx(0.45 * 0.1941 + 0.01864)
    assert air.saturation_pressure(100.0) == pytest.approx(101_418, rel=2e-3)


def test_the_isotherm_inverts_over_its_whole_range():
    temperature, humidity = np.meshgrid(np.linspace(*air.ISOTHERM_RANGE, 30), np.linspace(0, 1, 30))
    found = air.equilibrium_humidity(temperature, air.equilibrium_moisture(temperature, humidity))
    np.testing.assert_allclose(found, humidity, atol=1e-6)


@pytest.mark.parametrize("species", SPECIES)
def test_every_species_dries_from_green_in_air_at_120_degrees(species):
    changes = {"material.species": species.title(), "initial.moisture": "90 %", "schedule.dry_bulb": "120 C"}
    result = spectral(fpinn.example("pine").replace(changes | {"schedule.wet_bulb": "70 C"}))
    assert result.headline["final_moisture_pct"] == pytest.approx(12)
    assert 2.3 < result.headline["heat_mj_per_kg_water"] < 3.2


@pytest.mark.parametrize(("dry_bulb", "wet_bulb"), [(40, 25), (70, 56), (120, 80)])
def test_a_wet_thin_board_settles_at_the_wet_bulb_after_condensing(dry_bulb, wet_bulb):
    step = {"dry_bulb": f"{dry_bulb} C", "wet_bulb": f"{wet_bulb} C", "until_moisture": "100 %"}
    changes = {"board.thickness": "3 mm", "initial": {"temperature": "2 C", "moisture": "150 %"}, "schedule": [step]}
    curve = spectral(fpinn.example("pine").replace(changes | {"material.diffusivity": "1e-7 m^2/s"})).curve
    assert curve["surface_temperature_c"].iloc[-1] == pytest.approx(wet_bulb, abs=0.3)
    assert curve["moisture_pct"].max() > 150.05


@pytest.mark.parametrize("name", fpinn.examples())
def test_examples_converge_and_close_their_water_balance(name):
    assert abs(spectral(fpinn.example(name)).headline["water_balance"]) < 1e-3


def test_steps_end_on_their_targets_and_met_ones_are_skipped():
    ends = (
        spectral(fpinn.example("eucalyptus").replace({"initial.moisture": "38 %"}))
        .curve.groupby("step")["moisture_pct"]
        .last()
    )
    assert list(ends.index) == [1, *range(4, 13)]
    np.testing.assert_allclose(ends[1:], [35, 30, 27, 24, 21, 18, 15, 12, 9], atol=1e-6)


def test_splitting_a_step_changes_nothing_so_memory_is_carried(slab):
    step = slab.replace({"orders.alpha": 0.5}).plain()["schedule"][0]
    whole = slab.replace({"orders.alpha": 0.5})
    pieces = whole.replace({"schedule": [step | {"duration": "3 h"}] * 20})
    np.testing.assert_allclose(*(spectral(case, tolerance=1e-5).field_table() for case in (whole, pieces)), atol=1e-3)


def test_a_ramp_is_the_limit_of_small_steps(slab):
    def step(share, **ends):
        return {"dry_bulb": f"{40 + 40 * share} C", "equilibrium_moisture": f"{16 - 10 * share} %", **ends}

    ramp = [step(0, duration="5 h"), step(1, duration="20 h", ramp="20 h")]
    stairs = [ramp[0], *(step((k + 0.5) / 100, duration="0.2 h") for k in range(100))]
    one, other = (
        spectral(slab.replace({"schedule": steps})).headline["final_moisture_pct"] for steps in (ramp, stairs)
    )
    assert one == pytest.approx(other, abs=0.01)


def test_rewetting_and_whichever_comes_first(slab):
    steps = [
        {"dry_bulb": "70 C", "equilibrium_moisture": "4 %", "until_moisture": "10 %", "duration": "900 h"},
        {"dry_bulb": "70 C", "equilibrium_moisture": "18 %", "until_moisture": "13 %"},
        {"dry_bulb": "70 C", "equilibrium_moisture": "4 %", "until_moisture": "5 %", "duration": "1 h"},
    ]
    ends = spectral(slab.replace({"schedule": steps})).curve.groupby("step")[["time_h", "moisture_pct"]].last()
    np.testing.assert_allclose(ends["moisture_pct"][:2], [10, 13], atol=1e-6)
    assert ends["time_h"].diff().iloc[-1] == pytest.approx(1)


def test_time_steps_grow_in_proportion_to_a_climate(slab):
    def panels(rows):
        steps = [
            {"dry_bulb": f"{20 + 8 * np.sin(k / 3.8)} C", "relative_humidity": "60 %", "duration": "1 h", "ramp": "1 h"}
            for k in range(rows)
        ]
        return len(spectral(slab.replace({"schedule": steps})).solution.fields.values)

    assert panels(500) < 12 * panels(50)


def test_green_wood_with_a_memory_converges_in_a_logged_climate(tmp_path):
    rows = "".join(f"{hour},{15 + 6 * np.sin(hour / 3.82):.1f},65\n" for hour in range(120))
    (tmp_path / "log.csv").write_text(f"elapsed (h),dry bulb (C),RH (%)\n{rows}")
    head = fpinn.example_text("pine").split("[[schedule]]")[0]
    (tmp_path / "case.toml").write_text(f'schedule = "log.csv"\n[orders]\nalpha = 0.9\n{head}')
    assert max(spectral(tmp_path / "case.toml").error.values()) < 1e-3


def test_a_short_first_step_is_resolved_and_hardly_changes_a_long_run():
    hold = {"dry_bulb": "50 degC", "wet_bulb": "42 degC", "duration": "100 h"}
    first = {"dry_bulb": "40 degC", "wet_bulb": "38 degC", "duration": "1 min"}
    pine = fpinn.example("pine")
    ends = [spectral(pine.replace({"schedule": steps})).curve["moisture_pct"] for steps in ([first, hold], [hold])]
    assert ends[0].iloc[-1] == pytest.approx(ends[1].iloc[-1], rel=1e-3)
