"""The choices behind one attempt at a problem. Mending a stalled training makes a new plan."""

from dataclasses import dataclass, field, replace
from functools import partial

import numpy as np

from classic_pinn.network.spots import Axis, Spot, SuddenStart
from classic_pinn.problem.conditions import Data, Periodic
from classic_pinn.problem.jumps import Interface
from classic_pinn.problem.problem import Problem
from classic_pinn.problem.statement import Statement
from classic_pinn.training.balance import Pole, find_axes
from classic_pinn.training.corners import find_corners
from classic_pinn.training.settings import Settings, Sizes
from classic_pinn.training.spectrum import LINES, Waves, waves_in
from classic_pinn.training.starts import find_quenches, find_sudden_starts
from fpinn.core.errors import require_choice


@dataclass(frozen=True)
class Plan:
    sizes: Sizes
    scales: dict[str, float] = field(default_factory=dict)
    """As in `Settings`."""
    waves: Waves = ()
    spots: tuple[Spot, ...] = ()
    smooth_start: bool = False
    """Whether the first weights give nearly straight fields. They are slower, but lead to other local minima."""

    @property
    def sudden_start(self) -> SuddenStart | None:
        return next((spot for spot in self.spots if isinstance(spot, SuddenStart)), None)

    @classmethod
    def first(cls, statement: Statement, settings: Settings) -> "Plan":
        problem, region, waves = statement.problem, statement.problem.region, Waves()
        for name in settings.scales:
            require_choice("scales", name, [*problem.fields, *region.coordinates])
        plain = cls(settings.sizes(len(region.axes)), dict(settings.scales))
        if not (settings.scaled and settings.mend):
            return plain
        periodic = built_in_periods(problem, settings).values()
        for name, term in problem.terms.items():
            if not isinstance(term, Data | Interface):
                drawn = problem.draw(name, LINES, np.random.default_rng(0))
                waves = waves_in(
                    partial(statement.formulas[name].at_zero, region=region), drawn, region, periodic, waves
                )
        poles = [pole] if (pole := Pole(statement)).exists else []
        # The slope in an unknown order has a logarithm at the onset, which evenly spread points would not see.
        onsets = [Axis(k, region.axes[k].low) for k, onset in statement.onsets.items() if not onset.is_known]
        starts = *find_quenches(statement), *find_sudden_starts(statement)
        return replace(
            plain, waves=waves, spots=(*find_corners(statement), *starts, *find_axes(statement), *onsets, *poles)
        )


def built_in_periods(problem: Problem, settings: Settings) -> dict[str, str]:
    """The periodic conditions that the network meets exactly, which so need no loss, and their coordinates."""
    terms = problem.terms if settings.scaled else {}
    return {name: term.coordinate for name, term in terms.items() if isinstance(term, Periodic) and not term.fields}
