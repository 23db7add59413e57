import pint
import pytest
from helpers import CASES, cli

import fpinn
from fpinn.case import units
from fpinn.case.units import USUAL_FACTORS
from fpinn.readers.case_file import parse_case

SLAB = (CASES / "slab.toml").read_text()


@pytest.mark.parametrize(
    ("text", "kind", "value"),
    [
        *(
            (text, units.TEMPERATURE, 70)
            for text in ("70 degC", "70 °C", "70C", "158 F", "158°f", "343.15 K", "70 deg C")
        ),
        *((text, units.LENGTH, 0.0381) for text in ("1.5 in", "1 1/2 in", '1.5"', "38.1MM", "3/2 inches")),
        ("45 day", units.TIME, 45 * 86400),
        ("9 F", units.TEMPERATURE_DIFFERENCE, 5),
        ("5 degC", units.TEMPERATURE_DIFFERENCE, 5),
        ("460 kg/m3", units.DENSITY, 460),
        ("0.2 W/(m·°C)", units.CONDUCTIVITY, 0.2),
        ("25 W m-2 K-1", units.HEAT_TRANSFER, 25),
        ("0.003 /K", units.PER_KELVIN, 0.003),
        ("500 fpm", units.SPEED, 2.54),
        ("500 g/kg", units.MOISTURE, 0.5),
    ],
)
def test_units(text, kind, value):
    assert units.parse(text, kind) == pytest.approx(value, rel=1e-12)


@pytest.mark.parametrize(
    ("old", "new", "message"),
    [
        ('"20 mm"', "20", 'board.thickness: 20 must be a number with its unit, in quotes, like "20 mm"'),
        ('"20 mm"', '"20"', "board.thickness"),
        ('"20 mm"', '"20 kg"', "board.thickness"),
        ('"20 mm"', '"-20 mm"', "outside the range"),
        ('"20 mm"', '"1,5 in"', "comma"),
        ('"20 mm"', '"9**9**9 mm"', "board.thickness"),
        ('"20 mm"', '"9 mm**9**9**9"', "board.thickness"),
        ('"20 mm"', '"1e999 mm"', "finite"),
        ('"20 mm"', '"20 ((mm"', "board.thickness"),
        ('"20 mm"', "20 mm", "not valid TOML"),
        ('"50 %"', "0.5", "initial.moisture"),
        ("thickness", "thicknes", "Did you mean 'thickness'"),
        ("[orders]", "[order]", "Did you mean 'orders'"),
        ("alpha = 0.9", "alpha = 1.2", "orders.alpha"),
        ("alpha = 0.9", "alpha = nan", "orders.alpha"),
        ("beta = 1.8", "beta = 1", "orders.beta"),
        ('emission = "3e-7 m/s"', "", "surface: give air_speed"),
        ('density = "460 kg/m^3"', 'species = "scotts pine"', "scots pine"),
        ('duration = "60 h"', "", "schedule[1]: give duration"),
        ('duration = "60 h"', 'until_moisture = "7 %"', "never reached"),
        ('duration = "60 h"', 'until_moisture = "60 %"', "nothing would run"),
        ('duration = "60 h"', 'duration = "1 h"\nramp = "2 h"', "ramp"),
        ('equilibrium_moisture = "8 %"', 'wet_bulb = "75 C"', "above dry_bulb"),
        ('equilibrium_moisture = "8 %"', 'wet_bulb = "5 C"', "perfectly dry"),
        ('equilibrium_moisture = "8 %"', 'relative_humidity = "120 %"', "relative_humidity"),
        ('"70 degC"\nequilibrium_moisture = "8 %"', '"120 C"\nrelative_humidity = "80 %"', "impossible"),
        ("[[schedule]]", "[schedule]", "[[schedule]]"),
    ],
)
def test_bad_input_exits_with_2_names_the_cause_and_writes_nothing(tmp_path, old, new, message):
    (tmp_path / "case.toml").write_text(SLAB.replace(old, new, 1))
    done = cli("solve", tmp_path / "case.toml", "--out", tmp_path / "run")
    assert done.exit_code == 2
    assert message in done.stderr
    assert "case.toml" in done.stderr
    assert not (tmp_path / "run").exists()


@pytest.mark.parametrize(
    "options",
    [
        "--method fem",
        "--tolerance 0",
        "--tolerance nan",
        "--seed -1",
        "--max-seconds 0",
        "--width 100000",
        "--method fdm --recipe paper",
    ],
)
def test_bad_options(tmp_path, options):
    done = cli("solve", CASES / "slab.toml", "--out", tmp_path / "run", *options.split())
    assert done.exit_code == 2
    assert not (tmp_path / "run").exists()


def test_limits(tmp_path, slab):
    with (tmp_path / "huge.toml").open("wb") as file:
        file.truncate(2**33)
    with pytest.raises(fpinn.InputError, match="50 MB"):
        fpinn.load_case(tmp_path / "huge.toml")
    with pytest.raises(fpinn.InputError, match="200 MB"):
        fpinn.read_measurements(tmp_path / "huge.toml", slab)
    with pytest.raises(fpinn.InputError, match="spectral"):
        fpinn.solve(slab.replace({"schedule": slab.plain()["schedule"] * 101}))
    with pytest.raises(fpinn.InputError, match="20,000 steps"):
        fpinn.Case.read(slab.replace({"board.width": "50 mm"}).plain() | {"schedule": slab.schedule * 20_001})
    with pytest.raises(fpinn.InputError, match="100 years"):
        changes = {"orders.alpha": 0.2, "schedule.duration": None, "schedule.until_moisture": "8.1 %"}
        fpinn.solve(slab.replace(changes), method="spectral")


@pytest.mark.parametrize("name", fpinn.examples())
def test_a_filled_case_reads_back_the_same(name):
    filled = fpinn.example(name).filled()
    assert parse_case(filled.to_toml()).plain() == filled.plain()
    assert name in cli("example").stdout
    assert parse_case(cli("example", name).stdout).plain() == fpinn.example(name).plain()


def test_the_usual_units_are_as_pint_has_them():
    registry = pint.UnitRegistry()
    for kind, factors in USUAL_FACTORS.items():
        for unit, factor in factors.items():
            assert registry.Quantity(1.0, unit).to(kind.unit).magnitude == pytest.approx(factor, rel=1e-14)
