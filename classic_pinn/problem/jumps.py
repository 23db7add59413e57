"""Jumps in an equation's coefficients, as between two materials: where they lie, and what must hold across them.

Points never see the infinite derivative at a jump. So each jump gets a term of its own, which says that the fluxes
are the same on both sides, and the network gets an input with a kink there.
"""

from collections.abc import Callable, Mapping
from dataclasses import dataclass

import numpy as np

from classic_pinn.geometry.region import Region
from classic_pinn.geometry.surfaces import MOST_SURFACES, ON_SURFACE, Surface, surfaces_through
from classic_pinn.problem.conditions import Equation, Points, Term
from classic_pinn.problem.formula import Formula, Slopes
from classic_pinn.problem.operators import VALUE, EitherSide, Rule
from classic_pinn.problem.problem import Problem
from classic_pinn.problem.state import Flux, State
from fpinn.core.arrays import Array, Tensor
from fpinn.core.backend import tf
from fpinn.core.errors import InputError

LINES, PIECES = 300, 24
"""Jumps are sought on so many random lines, each cut into so many pieces."""
HALVINGS = 50
"""After so many, a piece is as short as rounding allows."""
STILL_A_JUMP = 0.05
"""A piece is given up once its change is below this share of its first, or above its inverse, as at a pole."""
LEAST_JUMP = 1e-6
"""Relative to the values on either side. Rounding leaves smaller changes."""


@dataclass(frozen=True, eq=False)
class Interface(Term):
    """On a surface, whatever an equation differentiates along the normal is the same on both sides."""

    equation: Term
    surface: Surface
    must_depend_on_fields = False

    def draw(self, region: Region, count: int, rng: np.random.Generator) -> Points:
        points = self.surface.nearest(region.inside(max(count, 50), rng))
        points = points[region.contains(points)][: count if len(region.axes) > 1 else 1]
        slopes = self.surface.slope(points)
        return {"points": points, "surface normal": slopes / np.linalg.norm(slopes, axis=1, keepdims=True)}

    def share(self, region: Region) -> float:
        return 0.5

    def residual(self, s: State) -> list[Tensor]:
        sides, signs = s._at(EitherSide(self.surface))
        found = self.equation.residual(sides)
        fluxes = [*sides._fluxes, *_second_derivatives(sides)]
        derivatives, normal = [flux.derivative for flux in fluxes], s["surface normal"]
        jumps = []
        for residual in found if isinstance(found, list | tuple) else [found]:
            factors = tf.gradients(residual, derivatives, stop_gradients=derivatives) if fluxes else []
            parts = [
                tf.reduce_mean(factor, 0) * tf.reduce_sum(signs * flux.expression, 0) * normal[:, flux.column]
                for flux, factor in zip(fluxes, factors)
                if factor is not None
            ]
            jumps += [tf.add_n(parts)] if parts else []
        return jumps


def _second_derivatives(s: State) -> list[Flux]:
    """u_xy is the derivative of u_x along y."""
    return [
        Flux(value, s._ask(s._fields[request.field], (part[:1],)), part[1])
        for request, value in list(s._asked.items())
        for part in request.derivative
        if len(part) == 2 and request.operator == s._operator
    ]


def find_surfaces(problem: Problem, formulas: Mapping[str, Formula]) -> list[Surface]:
    """Those on which an equation jumps, and so the fields may have a kink."""
    equations = [formulas[name] for name in problem.named(Equation)]
    columns = range(len(problem.region.axes))
    # Higher derivatives would need more conditions across a kink, so their fields stay smooth.
    may_kink = max(request.order(columns) for formula in equations for request in formula.requests) <= 2
    places = np.vstack([_jumps(problem.region, _Signal(problem, formula).residual) for formula in equations])
    surfaces = surfaces_through(places, problem.region.bounds) if may_kink else []
    for formula in (formula for formula in equations if formula.differentiates_expressions and len(places)):
        strays = _jumps(problem.region, _Signal(problem, formula).coefficients)
        for surface in surfaces:
            strays = strays[np.abs(surface.level(strays)) > ON_SURFACE]
        if len(strays):
            raise InputError(
                f"'{formula.name}' differentiates across a jump. That works up to second order, for jumps on at most "
                f"{MOST_SURFACES} planes, circles or other quadrics. Otherwise make the flux a field of its own."
            )
    return surfaces


class _Signal:
    """An equation with made-up numbers for all that it asks of the fields, as a function of the point."""

    def __init__(self, problem: Problem, formula: Formula) -> None:
        self._region, self._formula = problem.region, formula
        self._numbers = np.random.default_rng(0).uniform(0.5, 1, len(formula.requests))

    def _slopes(self, points: Array) -> Slopes:
        batch = self._formula.with_stencils({"points": points}, self._region, Rule())
        zeros = self._formula.uniform_values(batch, 0.0)
        return self._formula.slopes(batch, [zero + number for zero, number in zip(zeros, self._numbers)])

    def residual(self, points: Array) -> Array:
        return self._slopes(points).residuals.sum(axis=0)

    def coefficients(self, points: Array) -> Array:
        """Those of the derivatives alone, added up."""
        parts = zip(self._formula.requests, self._numbers, self._slopes(points).in_requests)
        slopes = (number * slope.sum(axis=(0, 2)) for request, number, slope in parts if request.derivative != VALUE)
        return sum(slopes, np.zeros(len(points)))


def _jumps(region: Region, signal: Callable[[Array], Array]) -> Array:
    """Points where a function jumps. Each piece of a line is halved, and the half with the larger change is kept."""
    rng = np.random.default_rng(0)
    starts = region.inside(LINES, rng)
    ends = rng.permutation(starts)
    cuts = starts[:, None] + np.linspace(0, 1, PIECES + 1)[:, None] * (ends - starts)[:, None]
    low, high = (part.reshape(-1, len(region.axes)) for part in (cuts[:, :-1], cuts[:, 1:]))
    with np.errstate(all="ignore"):
        at_low, at_high = signal(low), signal(high)
        first = np.abs(at_high - at_low)
        for _ in range(HALVINGS):
            change = np.abs(at_high - at_low)
            keep = (change > STILL_A_JUMP * first) & (change < first / STILL_A_JUMP)
            keep &= change > LEAST_JUMP * np.abs(at_low)
            low, high, at_low, at_high, first = (part[keep] for part in (low, high, at_low, at_high, first))
            if not len(low):
                break
            middle = (low + high) / 2
            at_middle = signal(middle)
            lower = np.abs(at_middle - at_low) > np.abs(at_high - at_middle)
            low, high = np.where(lower[:, None], low, middle), np.where(lower[:, None], middle, high)
            at_low, at_high = np.where(lower, at_low, at_middle), np.where(lower, at_middle, at_high)
    return low[region.contains(low)]
