"""What every method returns."""

from collections.abc import Sequence
from dataclasses import dataclass

from fpinn.core.arrays import Array
from fpinn.core.training import StageReport
from fpinn.solvers.fields import Fields


@dataclass(frozen=True)
class Solution:
    fields: Fields
    error: Array
    """Estimated relative error of temperature and moisture; NaN if the run ended before its check."""
    status: str
    reference: Fields | None = None
    """The solution that it was checked against."""
    history: Sequence[dict[str, float | str]] = ()
    stages: Sequence[StageReport] = ()
    distance: Array | None = None
    """After training on data: the relative distance of each field from the solution of the equations alone."""
