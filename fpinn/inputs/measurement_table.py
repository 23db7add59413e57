"""Measurements from tables as laboratories save them. The forms that are read are in docs/tables.md."""

import re
from collections.abc import Mapping
from dataclasses import dataclass, field
from pathlib import Path

import numpy as np

from fpinn.core.arrays import Array
from fpinn.core.cells import naming
from fpinn.core.errors import InputError, require_choice
from fpinn.inputs import clocks, units
from fpinn.inputs.case import Case
from fpinn.inputs.measurements import Measurements
from fpinn.inputs.tables import Table, has, unit_in, words

_ROLES = {
    "other": r"ignore|remarks?|notes?|comments?|air|oven(?! ?dry)|kiln|ambient|room|chamber|bulb|set ?point|target|emc"
    r"|equilibrium|initial|rate|loss|change|std|sd|stdev|deviation|error|uncertainty|predicted|model|fitted|ln|log"
    r"|thickness|width|tare|rh|humidity",
    "dry mass": r"dry (?:mass|weight)",
    "ratio": r"ratio|mr",
    "moisture": r"moisture|m ?c|water content|[umx](?= (?:%|pct|k?g/k?g|db|wb))",
    "weight": r"weight|mass|wt|w",
    "temperature": r"temp|temperature|thermocouple|t(?=(?: \w+)* (?:deg ?)?[cfk]\b)",
    "time": r"time|timestamp|datetime|date|elapsed|clock|duration|hours?|hrs?|days?|minutes|seconds|t",
    "depth": r"depth",
    "x": r"x",
    "y": r"y",
    "position": r"position|distance|location",
}
_READINGS = ("moisture", "ratio", "weight", "temperature")


@dataclass(frozen=True)
class Reading:
    """Settles what a measurement file leaves open.

    Args:
        dry_mass: the oven-dry mass that weights are compared with, like "1481 g".
        columns: new names for headers, like {"Probe 3": "core temperature (°C)"}. The name "ignore" drops a column.
        basis: "dry" or "wet", for moisture contents.
        date_order: "dmy" or "mdy".
        start: the date and time at which drying began, if not at the first row.
        decimal: "." or ",".
        sheet: the worksheet's name.
    """

    dry_mass: str | None = None
    columns: Mapping[str, str] = field(default_factory=dict)
    basis: str | None = None
    date_order: str | None = None
    start: str | None = None
    decimal: str | None = None
    sheet: str | None = None


def _role(header: str) -> str:
    return next((role for role, pattern in _ROLES.items() if has(header, pattern)), "other")


def _recognise(row: list[str]) -> int:
    roles = {_role(cell) for cell in row} - {"other"}
    return len(roles) if "time" in roles and roles & set(_READINGS) else 0


def read_measurements(path: str | Path, case: Case, reading: Reading | None = None) -> Measurements:
    """Read one experiment on the board of `case`. The result's `understood` says how."""
    reading = reading or Reading()
    require_choice("basis", reading.basis or "dry", ("dry", "wet"))
    wanted = (
        "a time and a moisture content, moisture ratio, weight or temperature. "
        "Rename the columns in the file, or like --column 'Probe 3=core temperature (degC)'"
    )
    with naming(path):
        table = Table(Path(path), _recognise, wanted, reading.columns, reading.decimal, reading.sheet)
        data = _Reader(table, case, reading).read(str(path))
    if all(step.until_moisture is None for step in case.schedule):
        data.require_within(sum(step.duration or 0 for step in case.schedule))
    return data.condensed()


class _Reader:
    def __init__(self, table: Table, case: Case, reading: Reading) -> None:
        self.table, self.case, self.reading = table, case, reading
        self.roles = [_role(header) for header in table.headers]
        self.understood: list[str] = []
        self.used: set[int] = set()

    def columns(self, role: str) -> list[int]:
        return [index for index, own in enumerate(self.roles) if own == role]

    def note(self, column: int, meaning: str) -> None:
        self.used.add(column)
        self.understood.append(f"'{self.table.headers[column]}': {meaning}")

    def settle(self, column: int, problem: str, *names: str) -> InputError:
        header = self.table.headers[column]
        options = " or ".join(f"--column '{header}={name}'" for name in names)
        return InputError(f"column '{header}' {problem}. Settle it with {options}.")

    def read(self, source: str) -> Measurements:
        table = self.table
        times, time_unit = self.times()
        places, parts, ratio = self.row_positions(), [], None
        for column in self.chosen():
            role = self.roles[column]
            own, where = self.header_position(column)
            values, meaning = self.temperatures(column) if role == "temperature" else self.moistures(column, times)
            positions = (
                places
                if own is None and role != "weight"
                else np.tile(own or [np.nan] * places.shape[1], (len(times), 1))
            )
            where = "at each row's position" if own is None and not np.isnan(positions).all() else where
            good = ~np.isnan(values + times)
            untimed = np.count_nonzero(~np.isnan(values) & ~good)
            self.note(
                column,
                f"{meaning}, {where}; {good.sum():,} readings"
                + f", {untimed} left out for lack of a time" * bool(untimed),
            )
            parts.append((times[good], np.full(good.sum(), int(role != "temperature")), positions[good], values[good]))
            if role == "ratio":
                ratio = "dry" if has(table.headers[column], r"[mxu] ?(?:over|/) ?[mxu] ?[0o]") else "equilibrium"
        if unused := [f"'{header}'" for index, header in enumerate(table.headers) if header and index not in self.used]:
            self.understood.append(f"not used: {', '.join(unused)}")
        if not sum(len(part[0]) for part in parts):
            raise InputError("has no row with both a time and a reading.")
        times, fields, positions, values = map(np.concatenate, zip(*parts))
        data = Measurements(times, fields, positions, values, source, ratio, time_unit, tuple(self.understood))
        if not data.times.max() > 0:
            raise InputError("has no reading after time zero.")
        return data.pick(np.concatenate(data.series()))

    def times(self) -> tuple[Array, tuple[str, float]]:
        table, columns, start = self.table, self.columns("time"), self.reading.start
        dates = [column for column in columns if clocks.has_dates(table, column)]
        clocked = [column for column in columns if column not in dates and clocks.has_clocks(table, column)]
        elapsed = [column for column in columns if column not in dates + clocked]
        with_unit = [column for column in elapsed if table.unit(column, units.TIME)]
        unit = ("h", 3600.0)
        if (with_unit and not (dates and has(table.headers[with_unit[0]], "^day$"))) or not dates + clocked:
            column, *others = with_unit or elapsed
            times, name = table.quantities(column, units.TIME), table.unit(column, units.TIME) or ""
            for other in others if with_unit else ():
                second = table.quantities(other, units.TIME)
                if np.nanmax(np.abs(second - times)) > 0.02 * np.nanmax(times):
                    raise self.settle(other, f"and '{table.headers[column]}' give different times", "ignore")
            unit = name, units.conversion(name, units.TIME)[0]
            self.note(column, f"time since the start, in {name}")
        elif dates:
            column = dates[0]
            times, meaning = clocks.moments(table, column, (clocked or dates)[0], self.reading.date_order, start)
            self.note(column, f"clock times, {meaning}")
            self.used.update(clocked[:1])
        else:
            column = clocked[0]
            times = clocks.clock_seconds(table.text(column))
            if (np.diff(times[~np.isnan(times)]) < -3600).any():
                raise InputError(
                    f"column '{table.headers[column]}' passes midnight or goes back. Add a column of dates."
                )
            if start is not None:
                times = times - clocks.clock_seconds(table.text(column).iloc[:1].map(lambda _: start))
            elif not (
                has(table.headers[column], "elapsed|duration") or np.nanmin(times) == 0 or np.nanmax(times) > 86400
            ):
                raise InputError(
                    f"column '{table.headers[column]}' may hold times of day or elapsed times. Settle it with --start "
                    f"and the time of day at which drying began, or with --column '{table.headers[column]}=elapsed'."
                )
            self.note(
                column, "hours and minutes" + (f" of the day, counted from {start}" if start else " since the start")
            )
        for row in table.cells.index[times < 0][:1]:
            raise table.fail(column, row, "is before the start.")
        return times, unit

    def chosen(self) -> list[int]:
        """The columns to read. A file often gives one moisture in several forms, and only the best is taken."""
        table = self.table
        numeric = {c: table.numbers(c)[0] for role in _READINGS for c in self.columns(role)}
        numeric = {
            column: values[~np.isnan(values)] for column, values in numeric.items() if not np.isnan(values).all()
        }

        def rank(column: int) -> int:
            if self.roles[column] == "moisture":
                return (1 if table.unit(column, units.MOISTURE) else 5) + has(table.headers[column], "wb|wet")
            return (
                3
                if self.roles[column] == "ratio"
                else 0
                if self.reading.dry_mass
                else 4
                if self.columns("dry mass")
                else 7
            )

        groups: dict[tuple[bool, str], list[int]] = {}
        for column, values in numeric.items():
            temperature = self.roles[column] == "temperature"
            # A temperature that never changes is the setting of the air, not a reading of the board.
            if not (temperature and len(values) > 2 and np.ptp(values) == 0):
                groups.setdefault((temperature, self.header_position(column)[1]), []).append(column)
        chosen = []
        for (temperature, _), members in groups.items():
            members = members if temperature else [c for c in members if rank(c) == min(map(rank, members))]
            stems = {re.sub(r"\d+|\b[abde]\b| ", "", words(table.headers[column])) for column in members}
            if len(stems) > 1 or (len(members) > 1 and self.roles[members[0]] in ("weight", "temperature")):
                raise self.settle(
                    members[1], f"and '{table.headers[members[0]]}' seem to measure the same thing", "ignore"
                )
            chosen += members
        if len({self.roles[column] == "ratio" for column in chosen if self.roles[column] != "temperature"}) > 1:
            raise self.settle(self.columns("ratio")[0], "is a ratio among moisture contents", "ignore")
        return chosen

    def temperatures(self, column: int) -> tuple[Array, str]:
        values = self.table.quantities(column, units.TEMPERATURE)
        self.require(column, values, -60, 400, "is not a possible temperature of the board.")
        return values, f"temperature in {self.table.unit(column, units.TEMPERATURE)}"

    def moistures(self, column: int, times: Array) -> tuple[Array, str]:
        table, header, initial = self.table, self.table.headers[column], self.case.initial.moisture
        if self.roles[column] == "ratio":
            values = table.quantities(column, units.HUMIDITY, "fraction")
            self.require(
                column, values, -0.5, 3, "is not a possible moisture ratio. If it is in %, say so in the header."
            )
            return values, "moisture ratio"
        if self.roles[column] == "weight":
            dry = self.dry_mass(column)
            values = table.quantities(column, units.MASS) / dry - 1
            self.require(column, values, -0.05, 20, "does not fit the dry mass. Check both units.")
            return values, f"weights, with a dry mass of {1000 * np.mean(dry):.6g} g"
        unit = table.unit(column, units.MOISTURE)
        top = np.nanmax(table.numbers(column)[0])
        most = max(initial, *(step.equilibrium for step in self.case.schedule))
        if unit is None:
            fits = [name for name, value in (("%", top / 100), ("kg/kg", top)) if 0.1 * most < value < 3 * most]
            if len(fits) != 1:
                raise self.settle(column, "has no unit", f"{header} (%)", f"{header} (kg/kg)")
            unit = fits[0]
        elif unit == "%" and top / 100 < 0.02 * most and top < 2 * most:
            raise self.settle(column, "is in % but seems to hold fractions", "moisture (kg/kg)")
        values = table.quantities(column, units.MOISTURE, unit)
        stated = "wet" if has(header, "wb|wet") else "dry" if has(header, "db|dry|od") else self.reading.basis
        if stated is None and (known := ~np.isnan(values + times)).any():
            first = np.flatnonzero(known)[np.argmin(times[known])]
            as_wet = abs(values[first] - initial / (1 + initial)) < abs(values[first] - initial) / 3
            if (as_wet and times[first] < 0.02 * np.nanmax(times)) or has(table.title, "wb|wet basis"):
                raise InputError(
                    f"column '{header}' looks like moisture on a wet basis. Settle it with --basis wet or --basis dry."
                )
        self.require(
            column,
            values,
            -0.05,
            0.96 if stated == "wet" else max(4 * most, 1),
            "is not a possible moisture for this case.",
        )
        return values / (1 - values) if stated == "wet" else values, f"moisture in {unit}, {stated or 'dry'} basis"

    def dry_mass(self, weights: int) -> Array | float:
        if self.reading.dry_mass is not None:
            with naming("--dry-mass"):
                mass = units.parse(self.reading.dry_mass, units.MASS)
                if mass <= 0:
                    raise InputError("must be above zero.")
            return mass
        for column in self.columns("dry mass"):
            masses = self.table.quantities(column, units.MASS)
            if len(known := np.unique(masses[masses > 0])):
                self.used.add(column)
                return known[0] if len(known) == 1 else masses
        raise InputError(
            f"column '{self.table.headers[weights]}' holds weights. Give the oven-dry mass, like --dry-mass '1481 g'."
        )

    def require(self, column: int, values: Array, low: float, high: float, problem: str) -> None:
        for row in self.table.cells.index[(values < low) | (values > high)][:1]:
            raise self.table.fail(column, row, problem)

    def header_position(self, column: int) -> tuple[list[float] | None, str]:
        """The place that a header names, if any. In a section it lies halfway across the width."""
        header, halves = self.table.headers[column], self.case.board.halves
        found = re.search(r"(\d+(?:\.\d+)?) (mm|cm|in|inch)\b", words(header))
        if found:
            share = units.parse(f"{found[1]} {found[2]}", units.LENGTH) / halves[0]
            if has(header, "depth|deep|surface|below"):
                share = abs(1 - share)
            elif not has(header, "x|cent(?:re|er)"):
                names = (f"{header} deep", f"{header} from centre")
                raise self.settle(column, "may give a depth or a distance from the centre", *names)
            if share > 1 + 1e-9:
                raise InputError(f"column '{header}' names a place outside the board.")
        elif has(header, "core|cent(?:re|er)|middle|surface"):
            share = float(has(header, "surface"))
        else:
            return [np.nan] * len(halves) if has(header, "mean|average|avg") else None, "the board's mean"
        return [min(share, 1.0), 0.0][: len(halves)], f"{1000 * share * halves[0]:.4g} mm from the centre"

    def row_positions(self) -> Array:
        table, halves = self.table, self.case.board.halves
        positions = np.full((len(table.cells), len(halves)), np.nan)
        for column in self.columns("position"):
            header = table.headers[column]
            if not has(header, "surface|cent(?:re|er)"):
                unit = unit_in(header, units.LENGTH) or "mm"
                raise self.settle(
                    column, "may be measured from the surface or the centre", f"depth ({unit})", f"x ({unit})"
                )
            self.roles[column] = "depth" if has(header, "surface") else "x"
        for role, axis in (("depth", 0), ("x", 0), ("y", 1)):
            for column in self.columns(role)[:1] if axis < len(halves) else ():
                named = table.text(column).str.lower().map({"core": 0.0, "centre": 0.0, "center": 0.0, "surface": 1.0})
                share = table.quantities(column, units.LENGTH) / halves[axis]
                share = np.where(named.notna(), named, np.abs(1 - share if role == "depth" else share))
                self.require(column, share, 0, 1 + 1e-9, "is outside the board.")
                positions[:, axis] = np.minimum(share, 1)
                self.note(column, "distance from the " + ("surface" if role == "depth" else "centre"))
        placed = ~np.isnan(positions).all(axis=1)
        positions[placed] = np.nan_to_num(positions[placed])
        return positions
