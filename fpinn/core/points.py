"""Points to predict at, from a table."""

import re
from collections.abc import Sequence
from pathlib import Path

import numpy as np
import pandas as pd

from fpinn.core.cells import Cells, naming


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
