"""What equations can ask for, and what is refused."""

from dataclasses import replace
from operator import itemgetter

import numpy as np
import pytest
from problems import SQUARE, TINY
from scipy.special import gamma

import classic_pinn as cp
from classic_pinn.network.spots import Corner, Layer, Quench
from classic_pinn.problem.formula import EMPHASIS
from classic_pinn.training.plan import Plan
from fpinn import InputError
from fpinn.core.backend import keras
from fpinn.core.training.networks import assign


def laplace(s):
    return s.u_xx + s.u_yy


@pytest.mark.parametrize("activation", ["tanh", "sigmoid", "gelu"])
def test_derivatives_and_jacobians_are_right_with_and_without_the_fast_path(activation):
    def everything(s):
        return [s.k * s.u * s.v_xy + s.u_tt + s.laplacian("v") * cp.exp(0.2 * s.u_x), s.v_t - s.u_yt]

    conditions = [cp.Periodic("x"), cp.Robin("u", 1, 2, 3, on="top"), cp.Mean("v")]
    problem = cp.Problem(SQUARE, ["u", "v"], everything, conditions, time=(0, 2), unknowns={"k": 2})
    training = cp.Training(problem, replace(TINY, activation=activation))
    term, batch = training.terms["everything"], training.batches["everything"]
    assert training.network.can_push == (activation != "gelu")
    solution = training.solution
    solution.record["unknowns"] = training.unknowns.by_name()
    by_tapes = solution.evaluate(lambda s: everything(s)[0], **dict(zip("xyt", batch["points"].T)))
    np.testing.assert_allclose(term.values(batch)[0] * term.sizes[0], by_tapes, rtol=1e-9, atol=1e-12)
    objective, start = training.objective(), training.start

    def residual(weights):
        return np.concatenate([part.ravel() for part in objective.residuals(weights).values()])

    direction = np.random.default_rng(0).standard_normal(len(start))
    slope = (residual(start + 1e-6 * direction) - residual(start - 1e-6 * direction)) / 2e-6
    assert objective.linearise(start).solver(1e12)(slope) @ direction * 1e12 == pytest.approx(slope @ slope, rel=1e-6)


def test_the_caputo_derivative_of_a_known_function():
    def linear(inputs, outputs):
        return keras.Sequential([keras.Input((inputs,), dtype="float64"), keras.layers.Dense(outputs, dtype="float64")])

    problem = cp.Problem(
        cp.Interval(0, 1), "u", lambda s: s.caputo("u", 0.3), [cp.Initial("u", lambda s: 2 * s.x - 1)], time=(1, 3)
    )
    training = cp.Training(problem, replace(TINY, network=linear))
    assign(training.variables, np.array([0, 1.0, 0]))  # u is now a multiple of (t − 1)^0.3, less a constant.
    rise = np.ptp(training.solution.predict(x=0, t=[1, 3])["u"])
    term = training.terms["equation"]
    np.testing.assert_allclose(
        term.values(training.batches["equation"]) * term.sizes, rise / 2**0.3 * gamma(1.3), rtol=1e-4
    )


@pytest.mark.parametrize(
    ("equation", "condition", "message"),
    [
        (laplace, cp.Dirichlet("u", where=lambda at: at.x > 2, name="far"), "'far': selects no points"),
        (laplace, cp.Dirichlet("u", on="lft"), "left"),
        (laplace, cp.Dirichlet("w"), "'dirichlet w'"),
        (laplace, cp.Initial("u"), "steady"),
        (laplace, cp.Data("u", {"x": [2], "y": [0], "u": [1]}), "outside"),
        (lambda s: s.u_xx[:, None] - s.x, cp.Dirichlet("u"), "'equation'.*shape"),
        (lambda s: s.u_xx - np.sin(s.x), cp.Dirichlet("u"), "'equation'.*NumPy"),
        (lambda s: s.u_zz, cp.Dirichlet("u"), "u_zz"),
        (lambda s: s.u_xx + cp.log(-1 - s.x), cp.Dirichlet("u"), "not finite"),
    ],
)
def test_faults_are_refused_by_name_before_training(equation, condition, message):
    with pytest.raises(InputError, match=message):
        cp.solve(cp.Problem(SQUARE, "u", equation, [condition]), callbacks=[lambda _: pytest.fail("trained")])


def as_trained(problem, settings=TINY, plan=None):
    """The first equation's residual at the training points: as training finds it, and by tapes on the Keras model."""
    training = cp.Training(problem, settings, plan=plan)
    assign(training.variables, np.random.default_rng(0).normal(0, 0.5, len(training.start)))
    name = next(iter(problem.terms))
    term, batch = training.terms[name], training.batches[name]
    at = dict(zip(problem.region.coordinates, batch["points"].T))
    pushed = term.values(batch)[0] * term.sizes[0] / batch.get(EMPHASIS, 1)
    return training, at, pushed, training.solution.evaluate(problem.terms[name].function, **at)


def test_derivatives_of_expressions_are_those_written_out():
    wavy = cp.from_numpy(lambda x, u: np.sin(x) * u**2)

    def as_it_reads(s):
        return s.div((s.k + s.u**2) * s.grad("u")) + s.d(wavy(s.x, s.u), "x") + s.laplacian(s.x * s.u_y)

    def written_out(s):
        diffusion = (s.k + s.u**2) * (s.u_xx + s.u_yy) + 2 * s.u * (s.u_x**2 + s.u_y**2)
        return diffusion + s.u * (cp.cos(s.x) * s.u + 2 * cp.sin(s.x) * s.u_x) + 2 * s.u_xy + s.x * (s.u_xxy + s.u_yyy)

    problem = cp.Problem(SQUARE, "u", as_it_reads, [cp.Dirichlet("u")], parameters={"k": (1, 2)})
    training, at, pushed, by_tapes = as_trained(problem)
    np.testing.assert_allclose(pushed, by_tapes, rtol=1e-9)
    np.testing.assert_allclose(pushed, training.solution.evaluate(written_out, **at), rtol=1e-7)


def test_every_kind_of_input_has_the_derivatives_of_its_keras_form():
    def equation(s):
        return s.u_t - cp.where(s.x**2 + 2 * s.y**2 < 0.5, 2, 1) * (s.u_xx + s.u_yy) + s.u_xy + s.u_xt

    problem = cp.Problem(SQUARE, "u", equation, [cp.Dirichlet("u")], time=(0, 1))
    spots = Layer(0, 1.0, 0.1), Quench(1, 0.0, 1.0, 2, 0.0, 0.7), Corner(0j, -1 - 1j, 0.6, 1), Corner(1j, 2j, 0, 1)
    spots += (Quench(0, 1.0, -0.5, 2, 0.0, 0.3, integrals=1), Quench(0, 1.0, -0.5, 2, 0.0, 0.3, integrals=2))
    training, _, pushed, by_tapes = as_trained(problem, plan=Plan(TINY.sizes(3), waves=((0, 9.0),), spots=spots))
    assert len(training.statement.surfaces) == 1
    np.testing.assert_allclose(pushed, by_tapes, rtol=1e-8)


def test_exact_conditions_hold_for_any_weights():
    def edge(s):
        return cp.sin(s.x + 0.1) * cp.exp(-s.t) + s.y / 3

    conditions = [
        cp.Dirichlet("u", edge, on="left", exact=True),
        cp.Dirichlet("u", edge, on=["top", "bottom"], exact=True),
        cp.Initial("u", lambda s: edge(s) + s.x * s.y * (1 - s.y), exact=True),
        cp.Dirichlet("v", edge, on="circle", exact=True),
    ]
    holed = SQUARE - cp.Disc((0.5, 0.5), 0.2)
    problem = cp.Problem(holed, ["u", "v"], lambda s: s.u_t - s.laplacian("u") + s.v_xy, conditions, time=(0, 1))
    training, _, pushed, by_tapes = as_trained(problem)
    assert list(training.terms) == ["equation"]
    np.testing.assert_allclose(pushed, by_tapes, rtol=1e-9)
    for name, term in list(problem.terms.items())[1:]:
        at = dict(zip("xyt", problem.draw(name, 20, training.rng)["points"].T))
        assert np.abs(training.solution.evaluate(term.residual, **at)).max() < 1e-14


def test_ten_coordinates_under_any_names_and_a_field_of_only_two():
    box = cp.Box(**dict.fromkeys("abcdefghij", (0, 1)))
    problem = cp.Problem(
        box, ["u", "v"], lambda s: s.laplacian("u") + s.d * s.v_d, [cp.Dirichlet("u")], depends_on={"v": ["d", "j"]}
    )
    training, at, pushed, by_tapes = as_trained(problem)
    np.testing.assert_allclose(pushed, by_tapes, rtol=1e-9)
    slopes = {name: training.solution.evaluate(itemgetter(f"v_{name}"), **at).any() for name in "adj"}
    assert slopes == {"a": False, "d": True, "j": True}


@pytest.mark.parametrize("rows", ["line", "grid", "scattered"])
def test_a_table_gives_back_the_function_that_it_was_made_from(rows):
    rng, even = np.random.default_rng(0), np.linspace(0, 1, 21)
    x, y = (
        rng.random((2, 2000))
        if rows == "scattered"
        else rng.permutation(np.reshape(np.meshgrid(even, even), (2, -1)), 1)
    )
    table = {"x": x, "k": np.exp(x)} if rows == "line" else {"y": y, "k": np.exp(x) * (1 + y), "x": x}
    coefficient = cp.from_table(table, "k")
    problem = cp.Problem(SQUARE, "u", lambda s: s.u - s.d(coefficient(s), "x"), [cp.Dirichlet("u")])
    training, at, pushed, _ = as_trained(problem)
    exact = np.exp(at["x"]) * (1 + at["y"] * (rows != "line"))
    np.testing.assert_allclose(training.solution.predict(**at)["u"] - pushed, exact, rtol=1e-2)


@pytest.mark.parametrize(
    ("field", "condition", "unknowns", "message"),
    [
        ("n", cp.Boundary(lambda s: s.n_x), {}, "'n_x' has two meanings"),
        ("u", cp.Boundary(lambda s: s.u_x - 1), {"u_x": 1}, "'u_x' has two meanings"),
        ("u", cp.Neumann("u"), {"n_x": 1}, "'n_x' cannot be a name"),
        ("u", cp.Dirichlet("u", weight=-1), {}, "weight of 'dirichlet u'"),
        ("u", cp.Data("u", {"x": 0.5, "y": np.linspace(0, 1, 10**6), "u": np.zeros(10**6)}), {}, "GB"),
    ],
)
def test_what_would_be_misread_or_too_large_is_refused(field, condition, unknowns, message):
    with pytest.raises(InputError, match=message):
        problem = cp.Problem(SQUARE, field, lambda s: s.laplacian(field), [condition], unknowns=unknowns)
        cp.Training(problem, cp.Settings(width=40))


def test_a_field_called_n_has_its_normal_derivative_and_no_condition_is_dropped():
    conditions = [cp.Neumann("n", name=name) for name in ("wall", "wall", "wall 2", "loss")]
    training = cp.Training(cp.Problem(SQUARE, "n", lambda s: s.n_xx + s.n_y, conditions), TINY)
    assert list(training.terms) == ["equation", "wall", "wall 2", "wall 2 2", "loss 2"]
