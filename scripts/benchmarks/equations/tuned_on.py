"""The problems on which the defaults were tuned. All readings are synthetic."""

from math import pi

import numpy as np
import scipy.sparse as sparse
from scipy.interpolate import RegularGridInterpolator
from scipy.optimize import brentq
from scipy.sparse.linalg import spsolve
from scipy.special import erfcx, fresnel

import classic_pinn as cp
from equations.answers import Known, by_fourier, integrated

LINE, SQUARE = cp.Interval(0, 1), cp.Box(x=(0, 1), y=(0, 1))


def on_an_interval(fields, rates, start, end):
    """Time as the coordinate of an interval, with the start as its left side."""
    conditions = [cp.Dirichlet(field, value, on="left") for field, value in zip(fields, start)]

    def equations(s):
        return [s.d(field, "t") - rate for field, rate in zip(fields, rates(s.t, *(s[name] for name in fields)))]

    return Known(
        cp.Problem(cp.Interval(0, end, "t"), list(fields), equations, conditions), integrated(rates, start, end)
    )


def sir():
    """An epidemic that starts from 10 people in a million."""
    return on_an_interval(
        "SI", lambda t, well, ill: [-3e-7 * well * ill, (3e-7 * well - 0.1) * ill], [1e6 - 10, 10], 160
    )


def robertson():
    def rates(t, a, b, c):
        return [-0.04 * a + 1e4 * b * c, 0.04 * a - 1e4 * b * c - 3e7 * b**2, 3e7 * b**2]

    return on_an_interval("abc", rates, [1, 0, 0], 40)


def logistic():
    return on_an_interval("u", lambda t, u: [u * (1 - u)], [1e-4], 20)


def van_der_pol():
    conditions = [cp.Initial("u", 2), cp.Initial("u_t", 0)]
    problem = cp.Problem(None, "u", lambda s: s.u_tt - 5 * (1 - s.u**2) * s.u_t + s.u, conditions, time=(0, 20))
    return Known(problem, lambda t: integrated(lambda t, u, v: [v, 5 * (1 - u**2) * v - u], [2, 0], 20)(t)[0])


def lorenz():
    return on_an_interval("xyz", lambda t, x, y, z: [10 * (y - x), x * (28 - z) - y, x * y - 8 / 3 * z], [1, 1, 1], 5)


def fractional_relaxation():
    problem = cp.Problem(None, "u", lambda s: s.caputo("u", 0.5) + s.u, [cp.Initial("u", 1)], time=(0, 5))
    return Known(problem, lambda t: erfcx(np.sqrt(t)))


def fractional_sine():
    """Five cycles, which a fixed Caputo quadrature misses. The forcing is the half derivative of sin ωt."""
    omega = 10 * pi

    def forcing(t):
        sine, cosine = fresnel(np.sqrt(2 * omega * t / pi))
        return np.sqrt(2 * omega) * (np.cos(omega * t) * cosine + np.sin(omega * t) * sine)

    def equation(s):
        return s.caputo("u", 0.5) - cp.from_numpy(forcing)(s.t)

    return Known(cp.Problem(None, "u", equation, [cp.Initial("u", 0)], time=(0, 1)), lambda t: np.sin(omega * t))


def volterra():
    def equation(s):
        return s.u_x + s.u - s.integral(lambda r: cp.exp(r.x - s.x) * r.u, "x", up_to_point=True)

    problem = cp.Problem(cp.Interval(0, 5), "u", equation, [cp.Dirichlet("u", 1, on="left")])
    return Known(problem, lambda x: np.exp(-x) * np.cosh(x))


def euler_beam():
    clamp = [cp.Dirichlet("u", 0, on="left"), cp.Neumann("u", 0, on="left")]
    problem = cp.Problem(
        LINE, "u", lambda s: s.u_xxxx + 1, [*clamp, cp.Boundary(lambda s: [s.u_xx, s.u_xxx], on="right")]
    )
    return Known(problem, lambda x: -(x**4) / 24 + x**3 / 6 - x**2 / 4)


def _two_layers(x):
    c = 0.1625 / 0.55
    return [np.where(x < 0.5, c * x - x**2 / 2, (c * (x - 1) - (x**2 - 1) / 2) / 10), c - x]


def discontinuous():
    """Two materials, with the flux as a field."""

    def equations(s):
        return [s.q - cp.where(s.x > 0.5, 10, 1) * s.u_x, s.q_x + 1]

    return Known(cp.Problem(LINE, ["u", "q"], equations, [cp.Dirichlet("u", 0)]), _two_layers)


def inclusion():
    """A disc that conducts ten times better than the plate around it, in an even gradient."""

    def answer(x, y, where=np.where):
        squared = x**2 + y**2
        return where(squared < 0.25, 2 / 11 * x, x * (1 - 9 / 11 * 0.25 / squared))

    def equation(s):
        return s.div(cp.where(s.x**2 + s.y**2 < 0.25, 10, 1) * s.grad("u"))

    conditions = [cp.Dirichlet("u", lambda s: answer(s.x, s.y, cp.where))]
    return Known(cp.Problem(cp.Box(x=(-1, 1), y=(-1, 1)), "u", equation, conditions), answer)


def boundary_layer():
    conditions = [cp.Dirichlet("u", 0, on="left"), cp.Dirichlet("u", 1, on="right")]
    return Known(cp.Problem(LINE, "u", lambda s: 0.002 * s.u_xx - s.u_x, conditions), lambda x: np.exp((x - 1) / 0.002))


def helmholtz_line():
    """Eight waves, which neither a forcing nor a condition shows."""
    conditions = [cp.Dirichlet("u", 0, on="left"), cp.Dirichlet("u", 1, on="right")]
    return Known(
        cp.Problem(LINE, "u", lambda s: s.u_xx + 49**2 * s.u, conditions), lambda x: np.sin(49 * x) / np.sin(49)
    )


def thin_fin():
    """100 × 1 mm of aluminium. The answer is the first term of its series, which is good to 1e-5."""
    length, half, k, h = 0.1, 0.0005, 200.0, 50.0
    conditions = [
        cp.Dirichlet("T", 100, on="left"),
        cp.Neumann("T", 0, on="right"),
        cp.Robin("T", h, k, h * 20, on=["top", "bottom"]),
    ]
    m = brentq(lambda m: m * np.tan(m * half) - h / k, 1, 1000)
    problem = cp.Problem(cp.Box(x=(0, length), y=(0, 2 * half)), "T", lambda s: s.laplacian("T"), conditions)
    height = 4 * np.sin(m * half) / (2 * m * half + np.sin(2 * m * half))
    return Known(
        problem,
        lambda x, y: 20 + 80 * height * np.cos(m * (y - half)) * np.cosh(m * (length - x)) / np.cosh(m * length),
    )


def lshape():
    """Against finite differences with h = 1/200 and 1/400, extrapolated with the corner's order of 4/3."""

    def differences(cells):
        axis = np.linspace(-1, 1, cells + 1)
        x, y = np.meshgrid(axis[1:-1], axis[1:-1], indexing="ij")
        keep, u = ((x < -1e-9) | (y < -1e-9)).ravel(), np.zeros(x.size)
        line = sparse.diags([-1.0, 2.0, -1.0], [-1, 0, 1], shape=(cells - 1,) * 2) * (cells / 2) ** 2
        u[keep] = spsolve(sparse.kronsum(line, line).tocsr()[keep][:, keep].tocsc(), np.ones(keep.sum()))
        return RegularGridInterpolator((axis, axis), np.pad(u.reshape(x.shape), 1))

    def answer(x, y):
        coarse, fine = (differences(cells)((x, y)) for cells in (400, 800))
        return fine + (fine - coarse) / (2 ** (4 / 3) - 1)

    shape = cp.Polygon([[0, 0], [1, 0], [1, -1], [-1, -1], [-1, 1], [0, 1]])
    return Known(cp.Problem(shape, "u", lambda s: s.laplacian("u") + 1, [cp.Dirichlet("u", 0)]), answer)


def hot_side():
    """A plate with one side at 1 and three at 0, so that the values jump at two corners."""

    def answer(x, y):
        n = np.arange(1, 4000, 2)[:, None] * pi
        return np.sum(4 / n * np.sin(n * x) * (np.exp(n * (y - 1)) - np.exp(-n * (y + 1))) / (1 - np.exp(-2 * n)), 0)

    conditions = [cp.Dirichlet("u", 1, on="top"), cp.Dirichlet("u", 0, on=["left", "right", "bottom"])]
    return Known(cp.Problem(SQUARE, "u", lambda s: s.laplacian("u"), conditions), answer)


def convection():
    conditions = [cp.Periodic("x"), cp.Initial("u", lambda s: cp.sin(s.x))]
    problem = cp.Problem(cp.Interval(0, 2 * pi), "u", lambda s: s.u_t + 30 * s.u_x, conditions, time=(0, 1))
    return Known(problem, lambda x, t: np.sin(x - 30 * t))


def heat2d_ms():
    a, b = 1 / (500 * pi) ** 2, 1 / pi**2
    conditions = [cp.Dirichlet("u", 0), cp.Initial("u", lambda s: cp.sin(20 * pi * s.x) * cp.sin(pi * s.y))]
    problem = cp.Problem(SQUARE, "u", lambda s: s.u_t - a * s.u_xx - b * s.u_yy, conditions, time=(0, 5))
    return Known(problem, lambda x, y, t: np.sin(20 * pi * x) * np.sin(pi * y) * np.exp(-(a * 400 * pi**2 + 1) * t))


def parametric():
    conditions = [cp.Dirichlet("u", 0), cp.Initial("u", lambda s: cp.sin(pi * s.x))]
    problem = cp.Problem(
        LINE, "u", lambda s: s.u_t - s.k * s.laplacian("u"), conditions, time=(0, 1), parameters={"k": (0.1, 1)}
    )
    return Known(problem, lambda x, k, t: np.sin(pi * x) * np.exp(-k * pi**2 * t))


def wave():
    conditions = [cp.Dirichlet("u", 0), cp.Initial("u", lambda s: cp.sin(pi * s.x)), cp.Initial("u_t", 0)]
    problem = cp.Problem(LINE, "u", lambda s: s.u_tt - s.u_xx, conditions, time=(0, 4))
    return Known(problem, lambda x, t: np.sin(pi * x) * np.cos(pi * t))


def quench():
    """A hot slab whose faces are cold from the first instant."""

    def answer(x, t):
        return sum(4 / (n * pi) * np.sin(n * pi * x) * np.exp(-((n * pi) ** 2) * t) for n in range(1, 2000, 2))

    conditions = [cp.Dirichlet("u", 0), cp.Initial("u", 1)]
    return Known(cp.Problem(LINE, "u", lambda s: s.u_t - s.u_xx, conditions, time=(0, 0.2)), answer)


def burgers():
    nu = 0.01 / pi

    def answer(x, t):
        nodes, weights = np.polynomial.hermite.hermgauss(150)
        feet = x[:, None] - np.sqrt(4 * nu * t)[:, None] * nodes
        kernel = weights * np.exp(-np.cos(pi * feet) / (2 * pi * nu))
        return -np.sum(kernel * np.sin(pi * feet), axis=1) / kernel.sum(axis=1)

    conditions = [cp.Dirichlet("u", 0), cp.Initial("u", lambda s: -cp.sin(pi * s.x))]
    problem = cp.Problem(cp.Interval(-1, 1), "u", lambda s: s.u_t + s.u * s.u_x - nu * s.u_xx, conditions, time=(0, 1))
    return Known(problem, answer)


def allen_cahn():
    """Fronts of width 0.01 form, and the wrong phase is a solution too."""
    conditions = [cp.Periodic("x"), cp.Initial("u", lambda s: s.x**2 * cp.cos(pi * s.x))]
    problem = cp.Problem(
        cp.Interval(-1, 1), "u", lambda s: s.u_t - 1e-4 * s.u_xx - 5 * (s.u - s.u**3), conditions, time=(0, 1)
    )
    answer = by_fourier(lambda u, d: 1e-4 * d(u, 2) + 5 * (u - u**3), lambda x: x**2 * np.cos(pi * x), 2, 1, -1, 1024)
    return Known(problem, answer)


def reaction():
    """Logistic growth from a narrow bump, whose tails are as small as 3e-4."""

    def bump(x):
        return cp.exp(-8 * (x / pi - 1) ** 2)

    conditions = [cp.Initial("u", lambda s: bump(s.x))]
    problem = cp.Problem(cp.Interval(0, 2 * pi), "u", lambda s: s.u_t - 10 * s.u * (1 - s.u), conditions, time=(0, 1))
    return Known(problem, lambda x, t: 1 / (1 + (1 / bump(x) - 1) * np.exp(-10 * t)))


def switched_oscillator():
    """Pushed from t = 3 on."""
    conditions = [cp.Initial("u", 1), cp.Initial("u_t", 0)]
    problem = cp.Problem(None, "u", lambda s: s.u_tt + 9 * s.u - cp.where(s.t > 3, 9, 0), conditions, time=(0, 30))
    return Known(problem, lambda t: np.cos(3 * t) + (t > 3) * (1 - np.cos(3 * (t - 3))))


def sphere():
    """Radial conduction, with no condition at the centre, cooled by convection from an even start."""
    roots = np.array([brentq(lambda m: 1 - m / np.tan(m) - 5, k * pi + 1e-9, (k + 1) * pi - 1e-9) for k in range(400)])

    def answer(r, t):
        m = roots[:, None]
        heights = 4 * (np.sin(m) - m * np.cos(m)) / (2 * m - np.sin(2 * m))
        return 20 + 80 * np.sum(heights * np.sinc(m * r / pi) * np.exp(-(m**2) * t), axis=0)

    conditions = [cp.Robin("T", 5, 1, 100, on="right"), cp.Initial("T", 100)]
    problem = cp.Problem(
        cp.Interval(0, 1, "r"), "T", lambda s: s.T_t - s.T_rr - 2 / s.r * s.T_r, conditions, time=(0, 0.5)
    )
    return Known(problem, answer)


def blasius():
    conditions = [cp.Boundary(lambda s: [s.f, s.f_x], on="left"), cp.Neumann("f", 1, on="right")]
    problem = cp.Problem(cp.Interval(0, 12), "f", lambda s: s.f_xxx + s.f * s.f_xx / 2, conditions)
    return Known(
        problem, lambda x: integrated(lambda x, f, g, h: [g, h, -f * h / 2], [0, 0, 0.3320573362152], 12)(x)[0]
    )


def fitted_epidemic():
    """Both rates of an epidemic, from exact readings of the infected."""
    truth = integrated(lambda t, well, ill: [-0.3 * well * ill, (0.3 * well - 0.1) * ill], [0.999, 0.001], 100)
    t = np.arange(0, 101, 5)
    conditions = [cp.Initial("S", 0.999), cp.Initial("I", 0.001), cp.Data("I", {"t": t, "I": truth(t)[1]})]

    def equations(s):
        return [s.S_t + s.b * s.S * s.I, s.I_t - s.b * s.S * s.I + s.g * s.I]

    return Known(cp.Problem(None, ["S", "I"], equations, conditions, time=(0, 100), unknowns={"b": 1, "g": 1}), truth)


def helmholtz():
    def answer(x, y):
        return cp.sin(pi * x) * cp.sin(4 * pi * y)

    def equation(s):
        return s.laplacian("u") + s.u - (1 - 17 * pi**2) * answer(s.x, s.y)

    return Known(cp.Problem(cp.Box(x=(-1, 1), y=(-1, 1)), "u", equation, [cp.Dirichlet("u", 0)]), answer)


def kovasznay():
    rate = 20 - np.sqrt(400 + 4 * pi**2)

    def answer(x, y):
        decay = cp.exp(rate * x)
        return [1 - decay * cp.cos(2 * pi * y), rate / (2 * pi) * decay * cp.sin(2 * pi * y), (1 - decay**2) / 2]

    def equations(s):
        return [
            s.u_x + s.v_y,
            s.u * s.u_x + s.v * s.u_y + s.p_x - s.laplacian("u") / 40,
            s.u * s.v_x + s.v * s.v_y + s.p_y - s.laplacian("v") / 40,
        ]

    conditions = [
        cp.Dirichlet("u", lambda s: answer(s.x, s.y)[0]),
        cp.Dirichlet("v", lambda s: answer(s.x, s.y)[1]),
        cp.Dirichlet("p", lambda s: answer(s.x, s.y)[2], on="right"),
    ]
    return Known(cp.Problem(cp.Box(x=(-0.5, 1), y=(-0.5, 1.5)), list("uvp"), equations, conditions), answer)


def five_coordinates():
    def answer(*x):
        return sum(cp.sin(pi / 2 * each) for each in x)

    def given(s):
        return answer(*(s[name] for name in "abcde"))

    box = cp.Box(**dict.fromkeys("abcde", (0, 1)))
    return Known(
        cp.Problem(box, "u", lambda s: s.laplacian("u") + pi**2 / 4 * given(s), [cp.Dirichlet("u", given)]), answer
    )


def wrong_sign_unknown():
    """The first guess is 1, and the readings come from −2."""
    x = np.linspace(0.1, 0.9, 9)
    conditions = [cp.Dirichlet("u", 0), cp.Data("u", {"x": x, "u": x * (1 - x)})]
    return Known(cp.Problem(LINE, "u", lambda s: s.u_xx - s.k, conditions, unknowns={"k": 1}), lambda x: x * (1 - x))


def unknown_source():
    """A source that depends on x alone, from the temperatures at the end."""

    def answer(x, t):
        return [(1 - np.exp(-t)) * np.sin(x), np.sin(x)]

    x = np.linspace(0, pi, 41)
    conditions = [cp.Dirichlet("u", 0), cp.Initial("u", 0), cp.Data("u", {"x": x, "t": 1, "u": answer(x, 1)[0]})]
    problem = cp.Problem(
        cp.Interval(0, pi), ["u", "f"], lambda s: s.u_t - s.u_xx - s.f, conditions, time=(0, 1), depends_on={"f": "x"}
    )
    return Known(problem, answer)


PROBLEMS = [
    *(sir, robertson, logistic, van_der_pol, lorenz, fractional_relaxation, fractional_sine, volterra, euler_beam),
    *(discontinuous, boundary_layer, helmholtz_line, wrong_sign_unknown, inclusion, thin_fin, lshape, convection),
    *(heat2d_ms, parametric, wave, quench, burgers, kovasznay, five_coordinates, unknown_source, hot_side),
    *(allen_cahn, reaction, switched_oscillator, sphere, blasius, fitted_epidemic, helmholtz),
]
