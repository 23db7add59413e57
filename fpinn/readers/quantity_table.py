"""The table reader behind schedules and measurements: what headers mean, and the units that they name."""

import re
from functools import lru_cache

import numpy as np

from fpinn.case import units
from fpinn.core.arrays import Array
from fpinn.core.errors import InputError
from fpinn.core.tables.cells import Cells

_DEGREES = r"(?:deg(?:rees?)? ?|o)?(?:c|f|celsius|fahrenheit)|k"
UNIT_WORDS = {
    units.TIME: r"ms|s|secs?|seconds?|mins?|minutes?|h|hrs?|hours?|d|days?|weeks?",
    units.LENGTH: r"mm|cm|m|inch|inches|in(?! (?:mm|cm|m|in|inch|inches)\b)",
    units.MASS: r"mg|g|kg|grams?|lbs?|oz",
    units.TEMPERATURE: _DEGREES,
    units.TEMPERATURE_DIFFERENCE: _DEGREES,
    units.MOISTURE: r"%|pct|percent|k?g(?: water| h2o)? ?[/ ] ?k?g|fraction|decimal",
    units.HUMIDITY: r"%|pct|percent|fraction|decimal",
    units.SPEED: r"m[/ ]s|ft[/ ]min|fpm|ft[/ ]s",
    units.DIFFUSIVITY: r"(?:[cm]?m|in|ft) ?2? ?/(?:s|min|h|day)",
}


@lru_cache(maxsize=1024)
def words(header: str) -> str:
    """A header in lower case, as words between single spaces."""
    text = re.sub(r"(?<=[a-z]{2})(?=[A-Z])", " ", header[:200]).lower().replace("℃", " c").replace("℉", " f")
    text = re.sub(r"(?<=\d),(?=\d)", ".", re.sub(r"\b([dw])\.b\b", r"\1b", text))
    text = re.sub(r"(?<=\d)(?=[a-z])(?<!h2)|(?<!\d)\.|\.(?!\d)|[^a-z0-9./%]|(?=%)|(?<=%)", " ", text)
    return " ".join(re.sub(r"(?<=[a-z]{3})/|(?<=\b[tw])/", " ", text).split())


def has(header: str, pattern: str) -> bool:
    return bool(re.search(rf"(?<![a-z0-9])(?:{pattern})(?![a-z])", words(header)))


def unit_in(header: str, kind: units.Kind) -> str | None:
    """The last unit of this kind that a header names."""
    found = re.findall(rf"(?<![a-z0-9/])({UNIT_WORDS[kind]})(?![a-z0-9/])", words(header))
    if not found:
        return None
    unit = re.sub(r"^o(?=[cf]$)| water| h2o", "", found[-1])
    unit = re.sub(r"[ /]+", "/", unit) if kind in (units.MOISTURE, units.SPEED) else unit
    unit = re.sub(r" ?2? ?/", "^2/", unit) if kind == units.DIFFUSIVITY else unit
    return {"k": "K", "pct": "%", "percent": "%", "decimal": "fraction"}.get(unit, unit)


class QuantityTable(Cells):
    """Cells whose columns hold quantities with units."""

    def continues_header(self, row: list[str]) -> bool:
        """Whether a row holds the columns' units."""
        filled = [cell for cell in row if cell.strip()]
        known = sum(any(unit_in(cell, kind) for kind in UNIT_WORDS) for cell in filled)
        return 2 * known >= len(filled) > 0 and all(len(cell) < 25 and not re.search(r"\d", cell) for cell in filled)

    def settle(self, column: int, problem: str, *names: str) -> InputError:
        """An ambiguity that another header would end."""
        header = self.headers[column]
        if self.options:
            choices = " or ".join(f"--column '{header}={name}'" for name in names)
            return InputError(f"column '{header}' {problem}. Settle it with {choices}.")
        return InputError(f"column '{header}' {problem}. Rename it to {' or '.join(map(repr, names))}.")

    def require(self, column: int, values: Array, low: float, high: float, problem: str) -> None:
        self.refuse(column, (values < low) | (values > high), problem)

    def unit(self, column: int, kind: units.Kind) -> str | None:
        """The column's unit, from its header or else from its cells."""
        in_cells = (unit_in(text, kind) for text in self.cells[column].iloc[:200] if re.match(r"\s*[-+.\d]", text))
        return unit_in(self.headers[column], kind) or next(filter(None, in_cells), None)

    def quantities(self, column: int, kind: units.Kind, default: str | None = None) -> Array:
        """A column in the package's units. A unit in a cell outranks the header's, which outranks `default`."""
        values, after = self.numbers(column)
        unit = self.unit(column, kind) or default
        if unit is None:
            raise self.settle(column, "has no unit", f"{self.headers[column]} ({kind.example.split()[1]})")
        cell_units = {text: unit_in(text, kind) for text in set(after)}
        if len(set(cell_units.values()) - {None}) > 1 and not unit_in(self.headers[column], kind):
            self.refuse(
                column, (after == "") & (np.abs(values) > 0), "has no unit, and the column has several. Add one."
            )
        for text, cell_unit in cell_units.items():
            rows = after == text
            if not cell_unit and re.fullmatch(r"[^\W\d]+", text):
                self.refuse(column, rows, "has a unit that does not fit this column.")
            factor, offset = (
                (1.0, 0.0) if (cell_unit or unit) == "fraction" else units.conversion(cell_unit or unit, kind)
            )
            values[rows] = values[rows] * factor + offset
        return values
