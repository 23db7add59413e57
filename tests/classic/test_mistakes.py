"""Mistakes are named before training, and sound problems that resemble them are not refused."""

import math

import numpy as np
import pytest
from problems import LINE, SQUARE

import classic_pinn as cp
from classic_pinn.problem.mistakes import refuse_mistakes
from classic_pinn.problem.statement import Statement
from fpinn import InputError
from fpinn.core.backend import keras, tf

WALLS, START, TIME = cp.Dirichlet("u"), cp.Initial("u"), {"time": (0, 1)}
LEFT, RIGHT = cp.Dirichlet("u", on="left"), cp.Dirichlet("u", on="right")


def laplace(s):
    return s.laplacian("u")


def heat(s):
    return s.u_t - s.laplacian("u")


MISTAKES = [
    (r"initial condition is missing.*Initial\('u'", LINE, heat, [WALLS], TIME),
    (r"initial velocity is missing.*Initial\('u_t'", LINE, lambda s: s.u_tt - s.u_xx, [WALLS, START], TIME),
    ("initial condition is missing", None, lambda s: s.caputo("u", 0.5) + s.u, [], TIME),
    ("side 'top' has no condition", SQUARE, laplace, [cp.Dirichlet("u", on=["left", "right", "bottom"])], {}),
    ("side 'right' has no condition", LINE, heat, [LEFT, START], TIME),
    ("Part of the side 'left'", SQUARE, laplace, [cp.Dirichlet("u", where=lambda at: at.x + at.y > 0.5)], {}),
    ("side 'circle'", SQUARE - cp.Disc((0.5, 0.5), 0.1), laplace, [cp.Dirichlet("u", on=list(SQUARE.sides()))], {}),
    ("parameters={'k'", cp.Box(x=(0, 1), k=(1, 2)), heat, [LEFT, RIGHT, START], TIME),
    ("need 4 conditions in all, but have 2", LINE, lambda s: s.u_xxxx + 1, [WALLS], {}),
    ("contradict.*x = 0.*0 and 1", SQUARE, laplace, [WALLS, cp.Dirichlet("u", 1, on="left")], {}),
    ("contradict", LINE, heat, [WALLS, START, cp.Initial("u", 1)], TIME),
    ("Nothing decides the unknown 'k'", LINE, lambda s: s.u_xx - s.k, [WALLS], {"unknowns": {"k": 1}}),
    ("Nothing decides", None, lambda s: s.u_t + s.k * s.u, [START], {"unknowns": {"k": 1}, **TIME}),
    ("cp.where", LINE, lambda s: tf.where(s.x < 0.5, 1.0, 10.0) * s.u_xx, [WALLS], {}),
    ("`if`.*cp.where", LINE, lambda s: s.u_xx if s.x < 0.5 else s.u, [WALLS], {}),
    ("`math`.*cp.sin", LINE, lambda s: s.u_xx - math.sin(s.x), [WALLS], {}),
    ("NumPy.*from_numpy", LINE, lambda s: s.u_xx - np.exp(s.x), [WALLS], {}),
    ("in a list", LINE, laplace, WALLS, {}),
    ("steady problem has no 'u_t'.*time=", LINE, heat, [WALLS], {}),
    ("may be None", cp.Interval(0, 1, "t"), lambda s: s.u_t, [START], TIME),
    ("no boundary.*Initial", None, lambda s: s.u_t, [WALLS], TIME),
    ("from_table", LINE, heat, [WALLS, cp.Initial("u", [1, 2])], TIME),
    (
        "covers x from 0 to 0.5",
        LINE,
        laplace,
        [cp.Dirichlet("u", cp.from_table({"x": [0, 0.5], "g": [1, 2]}, "g"))],
        {},
    ),
    ("fails on arrays", LINE, lambda s: s.u_xx - cp.from_numpy(math.sin)(s.x), [WALLS], {}),
    ("across a jump", SQUARE, lambda s: s.div(cp.where(s.y > cp.sin(s.x), 1, 9) * s.grad("u")), [WALLS], {}),
    ("exact value", LINE, laplace, [cp.Dirichlet("u", lambda s: tf.sin(s.x), exact=True)], {}),
]


@pytest.mark.parametrize(("message", "domain", "equation", "conditions", "more"), MISTAKES)
def test_a_mistake_is_named_before_training(message, domain, equation, conditions, more):
    with pytest.raises(InputError, match=message):
        cp.solve(cp.Problem(domain, "u", equation, conditions, **more), callbacks=[lambda _: pytest.fail("trained")])


def test_too_few_equations_and_a_model_in_place_of_its_maker():
    with pytest.raises(InputError, match=r"2 fields \(u, v\) but only 1 equation"):
        cp.solve(cp.Problem(LINE, ["u", "v"], lambda s: s.u_xx - s.v, [WALLS]))
    with pytest.raises(InputError, match="not a model"):
        cp.Settings(network=keras.Sequential([keras.layers.Dense(1)]))


SOUND = {
    "outflow": (LINE, lambda s: s.u_t + s.u_x, [LEFT, START], TIME),
    "axis": (LINE, lambda s: s.u_xx + s.u_x / s.x + 1, [RIGHT], {}),
    "axis, multiplied out": (LINE, lambda s: s.d(s.x * s.u_x, "x") + s.x, [RIGHT], {}),
    "both at the start": (LINE, lambda s: s.u_xx + s.u, [LEFT, cp.Neumann("u", 1, on="left")], {}),
    "time in the box": (SQUARE, lambda s: s.u_y - s.u_xx, [cp.Dirichlet("u", on=["left", "right", "bottom"])], {}),
    "a parameter in the box": (SQUARE, lambda s: s.u_t - s.y * s.u_xx, [LEFT, RIGHT, START], TIME),
    "eigenvalue": (LINE, lambda s: s.u_xx + s.k * s.u, [WALLS, cp.Neumann("u", 1, on="left")], {"unknowns": {"k": 9}}),
    "readings for a start": (LINE, heat, [WALLS, cp.Data("u", {"x": [0.5], "t": [0], "u": [1]})], TIME),
    "the same value twice": (SQUARE, laplace, [WALLS, LEFT], {}),
    "periodic": (SQUARE, laplace, [cp.Periodic("x"), cp.Dirichlet("u", on=["top", "bottom"])], {}),
    "an interval in t": (cp.Interval(0, 1, "t"), lambda s: s.caputo("u", 0.5) + s.u, [START], {}),
}


@pytest.mark.parametrize("name", SOUND)
def test_sound_problems_pass(name):
    domain, equation, conditions, more = SOUND[name]
    assert refuse_mistakes(Statement.of(cp.Problem(domain, "u", equation, conditions, **more))) is None
