"""Quantities written as text. Inside the package everything is SI, except that temperatures are in °C."""

import math
import re
from dataclasses import dataclass
from functools import cache, lru_cache
from typing import Any

from fpinn.core.errors import InputError

MAX_TEXT = 100


@dataclass(frozen=True)
class Kind:
    unit: str
    example: str


LENGTH = Kind("m", "20 mm")
TIME = Kind("s", "60 h")
MASS = Kind("kg", "1481 g")
TEMPERATURE = Kind("degC", "70 degC")
TEMPERATURE_DIFFERENCE = Kind("K", "5 K")
MOISTURE = Kind("kg/kg", "50 %")
HUMIDITY = Kind("%", "60 %")
SHARE = Kind("%", "10 %")
SPEED = Kind("m/s", "2 m/s")
DENSITY = Kind("kg/m^3", "460 kg/m^3")
HEAT_CAPACITY = Kind("J/(kg*K)", "2500 J/(kg*K)")
CONDUCTIVITY = Kind("W/(m*K)", "0.2 W/(m*K)")
DIFFUSIVITY = Kind("m^2/s", "1.4e-9 m^2/s")
MOLAR_ENERGY = Kind("J/mol", "30 kJ/mol")
PER_KELVIN = Kind("1/K", "0.003 1/K")
SPECIFIC_ENERGY = Kind("J/kg", "2400 kJ/kg")
HEAT_TRANSFER = Kind("W/(m^2*K)", "25 W/(m^2*K)")

USUAL_FACTORS = {
    LENGTH: {"mm": 1e-3, "cm": 1e-2, "in": 0.0254},
    TEMPERATURE: {"degC": 1.0},
    TIME: {"min": 60.0, "hour": 3600.0, "day": 86400.0, "days": 86400.0},
    SPECIFIC_ENERGY: {"kJ/kg": 1e3},
    MOLAR_ENERGY: {"kJ/mol": 1e3},
}
"""Most cases need no others, and so never load Pint, which takes longer than solving them."""

_QUANTITY = re.compile(
    r"(?:(?:(\d+)[ -])?(\d+)/([1-9]\d*)(?!\d)|([-+]?(?:\d+\.?\d*|\.\d+)(?:[eE][-+]?\d+)?))\s*(.*)", re.S
)
# Names with one-digit powers. Pint would evaluate any arithmetic that it was given, such as 9**9**9.
_UNIT = re.compile(r"(?:(?:[^\W\d]++|%|\))(?:\^-?\d(?![\d.]))?|1(?=\s*/)|[\s(/]|\*(?!\*))+")
_SPELLINGS = [
    (r"(?i)(?:[°º˚]\s*|\bdeg(?:rees?)?[\s._]*|\b)(?:c|celsius)\b|℃", "degC"),
    (r"(?i)(?:[°º˚]\s*|\bdeg(?:rees?)?[\s._]*|\b)(?:f|fahrenheit)\b|℉", "degF"),
    (r"\*\*", "^"),
    (r"(?<=[a-zA-Z])(-?\d)", r"^\1"),
    (r"[·⋅]", "*"),
    (r'["″]', "inch"),
    (r"(?i)\bfpm\b", "ft/min"),
    (r"(?i)\b(?:pct|per ?cent)\b", "%"),
    (r"(?i)\b(?:h|hrs?|hours?)\b", "hour"),
    (r"(?i)\b(?:years?|weeks?|days?|mins?|minutes?|secs?|seconds?)\b", lambda m: m[0].lower()),
    (r"(?i)\b(?:mm|cm|in|inch|inches|ft|kg|lbs?|oz)\b", lambda m: m[0].lower()),
]
_SUPERSCRIPTS = str.maketrans("⁻¹²³−", "-123-")


@cache
def _registry() -> Any:
    import pint

    return pint.UnitRegistry()


@lru_cache(maxsize=512)
def conversion(unit: str, kind: Kind) -> tuple[float, float]:
    """(factor, offset) that take a value in `unit` to the package's unit of that kind."""
    if unit == "%" and kind in (MOISTURE, HUMIDITY, SHARE):
        return 0.01, 0.0
    if unit == kind.unit:
        return 1.0, 0.0
    text = unit[: MAX_TEXT + 1].translate(_SUPERSCRIPTS)
    for pattern, replacement in _SPELLINGS:
        text = re.sub(pattern, replacement, text)  # type: ignore[call-overload]
    text = "1" + text if text.startswith("/") else text
    wrong = InputError(f"'{unit[:MAX_TEXT]}' is not a unit that fits here. Write it like \"{kind.example}\".")
    if len(unit) > MAX_TEXT or not _UNIT.fullmatch(text) or (kind.unit == "%" and text != "%"):
        raise wrong
    if kind == MOISTURE and text != "%" and "/" not in text:
        raise wrong
    if factor := USUAL_FACTORS.get(kind, {}).get(text):
        return factor, 0.0
    try:
        registry = _registry()
        parsed = registry.parse_units(text)
        target = {TEMPERATURE_DIFFERENCE: "K", HUMIDITY: "", SHARE: ""}.get(kind, kind.unit)
        zero, span = (registry.Quantity(value, parsed).to(target).magnitude for value in (0.0, 1e6))
    except Exception as error:  # Pint's parser raises many unrelated types.
        raise wrong from error
    return float(f"{(span - zero) / 1e6:.15g}"), 0.0 if kind == TEMPERATURE_DIFFERENCE else zero


def parse(text: object, kind: Kind) -> float:
    """The value of text such as "20 mm" or "1 1/2 in"."""
    shown = str(text)[:MAX_TEXT]
    found = _QUANTITY.fullmatch(shown.strip().replace("−", "-")) if isinstance(text, str) else None
    if len(str(text)) > MAX_TEXT or not found or not found[5]:
        raise InputError(f'{shown} must be a number with its unit, in quotes, like "{kind.example}".')
    if found[5].startswith(","):
        raise InputError(f'"{shown}" has a comma. Use a decimal point and no thousands mark, like "{kind.example}".')
    number = float(found[4]) if found[4] else int(found[1] or 0) + int(found[2]) / int(found[3])
    factor, offset = conversion(found[5], kind)
    if not math.isfinite(number * factor):
        raise InputError(f'"{shown}" is not a finite number.')
    return number * factor + offset


def is_written_in(text: object, unit: str, kind: Kind) -> bool:
    """Whether text is a quantity in this unit, however that is spelled."""
    found = _QUANTITY.fullmatch(text.strip()[:MAX_TEXT]) if isinstance(text, str) else None
    try:
        return (
            found is not None
            and found[5] != kind.example.split()[1]
            and conversion(found[5], kind) == conversion(unit, kind)
        )
    except InputError:
        return False


def write(value: float, kind: Kind) -> str:
    """Text that parses back to the same value, in the unit of the kind's example where that loses nothing."""
    unit = kind.example.split()[1]
    factor = {"mm": 1e-3, "h": 3600.0, "%": 0.01, "kJ/mol": 1e3, "kJ/kg": 1e3, "g": 1e-3}.get(unit, 1.0)
    short = float(f"{value / factor:.12g}")
    if short * factor == value or kind.unit == "%":
        return f"{short:.12g} {unit}"
    return f"{float(value)!r} {kind.unit}"
