"""Points to predict at, from a table; and tables of results as CSV."""

import re
from collections.abc import Sequence
from pathlib import Path
from typing import TextIO

import numpy as np
import pandas as pd

from fpinn.core.cells import Cells, naming

ROWS_AT_ONCE = 100_000


def read_points(path: Path, names: Sequence[str]) -> pd.DataFrame:
    """The named columns of a table, as numbers. Other columns are ignored."""

    def key(text: str) -> str:
        return re.sub(r"[\W_]", "", text.lower())

    def recognise(row: list[str]) -> int:
        return int({key(name) for name in names} <= {key(cell) for cell in row})

    with naming(path):
        table = Cells(path, recognise, ", ".join(names))
        keys, points = [key(header) for header in table.headers], {}
        for name in names:
            column = table.headers.index(name) if name in table.headers else keys.index(key(name))
            points[name], after = table.numbers(column)
            for row in table.cells.index[np.isnan(points[name]) | (after != "")][:1]:
                raise table.fail(column, row, "is not a plain number.")
        return pd.DataFrame(points)


def print_numbers(frame: pd.DataFrame, stream: TextIO) -> None:
    """CSV at full precision, several times faster than `to_csv`."""
    stream.write(",".join(frame.columns) + "\n")
    line = ",".join(["%r"] * frame.shape[1]) + "\n"
    for first in range(0, len(frame), ROWS_AT_ONCE):
        part = frame.iloc[first : first + ROWS_AT_ONCE].to_numpy(float)
        stream.write(line * len(part) % tuple(part.ravel().tolist()))


def write_table(frame: pd.DataFrame, path: Path) -> None:
    """CSV in which text stays text: a spreadsheet would run a cell that starts like a formula."""

    def inert(cell: object) -> object:
        return f"'{cell}" if isinstance(cell, str) and cell.lstrip(" ")[:1] in tuple("=+-@\t\r") else cell

    texts = {name: frame[name].map(inert) for name in frame.select_dtypes(exclude="number")}
    frame.assign(**texts).rename(columns=inert).to_csv(path, index=False, float_format="%.10g")
