"""A problem made ready to train: its network, its scaled terms and its points."""

from collections.abc import Callable, Mapping
from typing import Any

import numpy as np

from classic_pinn.network.encoding import Encoding
from classic_pinn.network.envelope import envelope_of, exact_conditions
from classic_pinn.network.model import Frame, Network, with_edges
from classic_pinn.problem.conditions import Data, Initial, OnSides, Place, Points, Term, Values
from classic_pinn.problem.formula import EMPHASIS, Formula
from classic_pinn.problem.problem import Problem
from classic_pinn.problem.statement import Statement
from classic_pinn.solution import Solution
from classic_pinn.training.jacobian import TermJacobian
from classic_pinn.training.objective import Collocation
from classic_pinn.training.plan import Plan, built_in_periods
from classic_pinn.training.residuals import TermResiduals
from classic_pinn.training.scaling import Scaling
from classic_pinn.training.settings import Settings
from classic_pinn.training.unknowns import Unknowns
from fpinn.core.arrays import Array
from fpinn.core.errors import InputError
from fpinn.core.training.gauss_newton import MEMORY_LIMIT
from fpinn.core.training.memory import usable_memory
from fpinn.core.training.networks import assign, flatten
from fpinn.core.training.records import Figures, Monitor

LEAST_POINTS = 16
"""For a condition on a small side, whose share of the points would hardly hold it."""
STEEPNESS, STEEPNESS_ON_A_LINE = 1.5, 4.0
"""Of the first layer's nodes at the start. With more coordinates, fewer of them lie along each."""
FIRST_OUTPUT = 0.05
"""Of the last layer's usual weights. The fields then start near their offsets, even with far too large scales."""
CROWDED_SHARE = 0.35
"""Of an equation's points. More would leave gaps in the rest of the domain."""

Errors = Callable[[Solution], dict[str, float]]
Batches = dict[str, Points]
"""By the names of the terms."""


class Training:
    """A problem with its network and points. `objective().model` is a Keras model to compile and fit."""

    def __init__(
        self, problem: Problem | Statement, settings: Settings | None = None, seed: int = 0, plan: Plan | None = None
    ) -> None:
        self.statement = statement = problem if isinstance(problem, Statement) else Statement.of(problem)
        self.settings = settings = settings or Settings()
        self.plan = plan or Plan.first(statement, settings)
        self.problem, self.seed, self.rng = statement.problem, seed, np.random.default_rng(seed)
        self.unknowns = Unknowns(self.problem.unknowns)
        self.fineness = 1
        """Of the quadratures at the training points."""
        self._jacobians: dict[str, TermJacobian] = {}
        scaling = self.first_scaling()
        shape = settings.network or (self.plan.sizes.depth, self.plan.sizes.width, settings.activation)
        self.network = Network(self.problem, self._frame(scaling), shape, envelope_of(self.problem))
        if not settings.network:
            self.randomise()
        self.variables = [*self.network.weights, self.unknowns.stored]
        self.start = flatten(self.variables)
        self.move_to(self.problem, scaling)

    @property
    def can_mend(self) -> bool:
        """Whether its scales, its network and its span may be changed."""
        settings = self.settings
        return settings.mend and settings.refine and settings.scaled and not settings.network and self.network.can_push

    def randomise(self) -> None:
        """New first weights."""
        if not self.settings.scaled or self.plan.smooth_start:
            self.network.randomise(self.rng)
        else:
            steepness = STEEPNESS_ON_A_LINE if len(self.problem.region.axes) == 1 else STEEPNESS
            self.network.randomise(self.rng, steepness, FIRST_OUTPUT)

    def lengths(self, with_waves: bool = False) -> Array:
        """Over which the fields vary, along each coordinate."""
        lengths = np.array([self.plan.scales.get(axis.name, axis.length / 2) for axis in self.problem.region.axes])
        for column, wavenumber in self.plan.waves if with_waves else ():
            lengths[column] = min(lengths[column], 1 / wavenumber)
        return lengths

    def first_scaling(self) -> Scaling:
        """A guess, from the problem alone."""
        scaling = Scaling.guess(self.problem, self.statement.formulas, self.lengths(True), self.plan.scales)
        return scaling if self.settings.scaled else scaling.unscaled()

    def _frame(self, scaling: Scaling) -> Frame:
        settings, problem = self.settings, self.problem
        onsets = self.statement.onsets if settings.scaled else {}
        if sudden := self.plan.sudden_start:
            onsets[sudden.clock] = onsets[sudden.clock]._replace(knee=sudden.knee)
        encoding = Encoding(
            problem.region,
            self.lengths(),
            settings.scaled,
            settings.input_range,
            set(built_in_periods(problem, settings).values()),
            onsets,
            self.statement.surfaces,
            [feature for spot in self.plan.spots for feature in spot.features()],
            self.plan.waves,
        )
        lifted = np.isin(problem.fields, [term.field for term in exact_conditions(problem).values()])
        return Frame(encoding, np.where(lifted, 0, scaling.offsets), scaling.scales)

    def move_to(self, problem: Problem, scaling: Scaling | None = None) -> None:
        """Take on a part of the problem, with new points. The network keeps its weights and its traced graphs."""
        self.problem = problem
        scaling = scaling or self.first_scaling()
        self.stated_scales = scaling.stated
        self.network.reframe(self._frame(scaling))
        built_in = {*built_in_periods(problem, self.settings), *exact_conditions(problem)}
        self.terms = {name: self.jacobian(name).term for name in problem.terms if name not in built_in}
        for name, term in self.terms.items():
            term.sizes = scaling.sizes.get(name, term.sizes)
        self.data_terms = problem.named(Data)
        self.loss_weights = {
            name: term.weight * (1 if term.place is Place.INTERIOR else self.settings.condition_weight)
            for name, term in problem.terms.items()
        }
        points = self.points(self.plan.sizes.point_counts())
        self._require_memory(points)
        self.batches = {name: self.terms[name].batch(drawn, self.fineness) for name, drawn in points.items()}

    def take_over(self, old: "Training") -> None:
        """Go on where a smaller network on the same problem is."""
        self.network.adopt(old.network)
        self.network.reframe(Frame(self.network.frame.encoding, old.network.frame.offsets, old.network.frame.scales))
        self.unknowns.stored.assign(old.unknowns.stored)
        self.fineness, self.loss_weights = old.fineness, old.loss_weights
        for name, term in self.terms.items():
            term.sizes, self.batches[name] = old.terms[name].sizes, term.batch(old.batches[name], self.fineness)

    def jacobian(self, name: str, term: Term | None = None) -> TermJacobian:
        """Of one of the problem's terms, or of another. A name stands for one formula throughout."""
        if name not in self._jacobians:
            formulas = self.statement.formulas
            problem = self.problem.changed(without=[name], more=[term]) if term else self.problem
            formula = formulas[name] if name in formulas else Formula(problem, name)
            self._jacobians[name] = TermJacobian(TermResiduals(formula, self.network, self.unknowns))
        return self._jacobians[name]

    def reader(self, points: Array) -> tuple[TermJacobian, Points]:
        """A term whose residuals are the fields themselves, and its batch at these points."""
        term = Values.at([[field] for field in self.problem.fields], points, "the fields")
        jacobian = self.jacobian(term.label, term)
        return jacobian, jacobian.term.batch(term.table)

    def fields(self, points: Array) -> Array:
        """(fields, points)."""
        jacobian, batch = self.reader(points)
        return jacobian.term.values(batch)

    def _require_memory(self, points: Batches) -> None:
        """A gradient step keeps about four numbers for each point, derivative and node."""
        nodes, rows = sum(weight.shape[0] for weight in self.network.weights if len(weight.shape) == 1), 0
        for name, term in self.terms.items():
            one = term.batch({key: value[:1] for key, value in points[name].items()})
            rows += len(points[name]["points"]) * term.rows_per_point(one)
        if (needed := 32 * nodes * rows) > (limit := min(MEMORY_LIMIT, usable_memory())):
            raise InputError(
                f"These points and this network need about {needed / 2**30:.1f} GB for one gradient step, and the "
                f"limit is {limit / 2**30:.2g} GB. Use fewer points, with batch_size if need be, or a smaller network."
            )

    def refine_quadratures(self) -> None:
        self.fineness *= 2
        self.batches = {name: self.terms[name].batch(batch, self.fineness) for name, batch in self.batches.items()}

    def draw(self, counts: Mapping[Place, int]) -> Batches:
        return {name: self.terms[name].batch(drawn, self.fineness) for name, drawn in self.points(counts).items()}

    def points(self, counts: Mapping[Place, int]) -> Batches:
        """New points. Each term gets its share of the count for its place."""
        points = {}
        for name in self.terms:
            term = self.problem.terms[name]
            count = max(
                min(LEAST_POINTS, counts[term.place]), round(counts[term.place] * term.share(self.problem.region))
            )
            points[name] = self.points_of(name, count, self.rng)
        return points

    def points_of(self, name: str, count: int, rng: np.random.Generator) -> Points:
        """Some of an equation's points crowd around the spots, which also weigh its residuals."""
        drawn, spots = self.problem.draw(name, count, rng), self.plan.spots
        term = self.problem.terms[name]
        if (sudden := self.plan.sudden_start) and isinstance(term, Initial):
            drawn["points"][::2] = sudden.crowd_in_space(drawn["points"][::2], rng)
        elif sudden and isinstance(term, OnSides):
            drawn["points"][::2] = sudden.crowd_in_time(drawn["points"][::2], rng)
            drawn[EMPHASIS] = sudden.emphasis(drawn["points"])
        if not spots or term.place is not Place.INTERIOR:
            return drawn
        points = rng.permutation(drawn["points"])
        for spot, part in zip(spots, np.array_split(points[: round(CROWDED_SHARE * len(points))], len(spots))):
            moved = spot.crowd(part, rng)
            part[:] = np.where(self.problem.region.contains(moved)[:, None], moved, part)
        points = rng.permutation(points)
        return {"points": points, EMPHASIS: np.min([spot.emphasis(points) for spot in spots], axis=0)}

    def objective(self, batches: Batches | None = None, batch_size: int | None = None) -> Collocation:
        """On these points, or else the training points."""
        adaptive, l2 = self.settings.adaptive, self.settings.l2
        batches = batches or self.batches
        return Collocation(self.terms, self._jacobians, batches, self.loss_weights, adaptive, l2, batch_size, self.seed)

    def squares(self, name: str, batch: Points) -> Array:
        """A term's mean squared residual at each point, for the present weights."""
        with np.errstate(over="ignore"):
            return np.mean(self.terms[name].values(batch) ** 2, axis=0)

    def rms(self, batches: Batches) -> dict[str, float]:
        return {name: float(np.sqrt(self.squares(name, batch).mean())) for name, batch in batches.items()}

    def worst(self, rms: dict[str, float]) -> float:
        """Data may be noisy, so they do not count."""
        return float(np.nan_to_num(np.max([rms[name] for name in rms if name not in self.data_terms]), nan=np.inf))

    def model(self, network: Network | None = None) -> Any:
        """The Keras model of the fields, from the network or a copy of it."""
        problem, values = self.problem, self.unknowns.by_name()
        orders = {
            field: values[order] if isinstance(order, str) else order for field, order in problem.edge_orders.items()
        }
        return with_edges((network or self.network).model, problem, orders)

    @property
    def solution(self) -> Solution:
        """The network as it is now, without a record."""
        return Solution(self.model(), self.problem.region, self.problem.fields)

    def entry(self, errors: Errors | None = None) -> tuple[Collocation, Array, Monitor]:
        """What `Trainer.train` and `compare_optimizers` take. The first of the errors goes into the history."""

        def measure(weights: Array) -> Figures:
            assign(self.variables, weights)
            found = {"error": next(iter(errors(self.solution).values()))} if errors else {}
            return found | {f"{name} value": value for name, value in self.unknowns.by_name().items()}

        return self.objective(), self.start, Monitor(measure)
