"""Classical answers to the PINNacle tasks that have no closed form. Each takes the points last."""

from math import pi

import numpy as np
from numpy.polynomial import chebyshev
from scipy.integrate import solve_ivp
from scipy.interpolate import RectBivariateSpline
from scipy.linalg import solve_sylvester
from scipy.special import k0


def around_discs(half, discs, k, source, outside, on_discs, x, y, sources=100):
    """k² u − Δu = source, in a square of this half width less the discs.

    Chebyshev collocation solves it on the whole square. Point sources outside the domain then mend the boundary values.
    """
    whole = _on_square(half, k, source, outside)
    turns = [np.exp(2j * pi * np.arange(count) / count) for count in (sources, 3 * sources)]
    along = [np.linspace(-1, 1, 2 * len(turn), endpoint=False) for turn in turns]
    frames = [np.concatenate([(side + 1j) * 1j**quarter for quarter in range(4)]) * half for side in along]
    poles = np.concatenate([1.08 * frames[0], *(a + 1j * b + 0.75 * r * turns[0] for a, b, r in discs)])
    rims = np.concatenate([a + 1j * b + r * turns[1] for a, b, r in discs])
    places = np.concatenate([frames[1], rims])

    def fields(z):
        distances = np.abs(z[:, None] - poles)
        return k0(k * distances) if k else np.log(distances)

    missing = np.r_[np.zeros(len(frames[1])), on_discs - whole(rims.real, rims.imag)]
    return whole(x, y) + fields(x + 1j * y) @ np.linalg.lstsq(fields(places), missing, rcond=1e-14)[0]


def _on_square(half, k, source, outside, degree=80):
    nodes = chebyshev.chebpts2(degree + 1)
    to_coefficients = np.linalg.inv(chebyshev.chebvander(nodes, degree))
    second = chebyshev.chebval(nodes, chebyshev.chebder(to_coefficients, 2)).T[1:-1, 1:-1] / half**2
    operator, inner = k**2 / 2 * np.eye(degree - 1) - second, half * nodes[1:-1]
    forcing = source(*np.meshgrid(inner, inner, indexing="ij")) - k**2 * outside
    coefficients = to_coefficients @ np.pad(solve_sylvester(operator, operator.T, forcing), 1) @ to_coefficients.T
    return lambda x, y: outside + chebyshev.chebval2d(x / half, y / half, coefficients)


def heated_square(diffusivity, source, start, end, x, y, t, cells=192, steps=10_000):
    """Zero on the unit square's sides. Sine series for the diffusion, in Strang's splitting with the midpoint rule."""
    axis, waves = np.linspace(0, 1, cells + 1), pi * np.arange(1, cells)
    grid, sines, step = (axis[1:-1, None], axis[1:-1]), np.sin(np.outer(axis[1:-1], waves)), end / steps
    half_step = sines * np.exp(-diffusivity * waves**2 * step / 2) @ sines.T * 2 / cells
    u, found = start(*grid), np.zeros(len(t))
    for index in range(steps + 1):
        shares = np.maximum(1 - np.abs(t / step - index), 0)
        if (near := shares > 0).any():
            found[near] += shares[near] * RectBivariateSpline(axis, axis, np.pad(u, 1)).ev(x[near], y[near])
        u = half_step @ u @ half_step
        u += step * source(u + step / 2 * source(u, *grid, index * step), *grid, (index + 0.5) * step)
        u = half_step @ u @ half_step
    return found


def kuramoto_sivashinsky(start, x, t, count=256):
    """Fourier series in space, and Radau's method in time."""
    waves = np.arange(count // 2 + 1)

    def derivative(factor):
        return np.fft.irfft(factor[:, None] * np.fft.rfft(np.eye(count), axis=0), axis=0)

    slope, linear = derivative(-100 / 32 * 1j * waves), derivative(100 / 16**2 * waves**2 - 100 / 16**4 * waves**4.0)
    found = solve_ivp(
        lambda t, u: linear @ u + slope @ u**2,
        (0, 1),
        start(2 * pi * np.arange(count) / count),
        "Radau",
        dense_output=True,
        jac=lambda t, u: linear + 2 * slope * u,
        rtol=1e-10,
        atol=1e-10,
    )
    modes = np.fft.rfft(found.sol(t), axis=0) * np.where(waves, 2, 1)[:, None] / count
    return np.sum(modes * np.exp(1j * np.outer(waves, x)), axis=0).real


def cavity(x, y, cells=64):
    """Good to about 1e-4 in the velocity, and 1e-3 in the pressure."""
    from skfem import MeshTri

    axis = (1 - np.cos(np.linspace(0, pi, cells + 1))) / 2
    return _steady_flow(MeshTri.init_tensor(axis, axis), lambda x, y: 4 * x * (1 - x) * (y == 1), None, x, y)


def step(x, y, cells=24):
    from skfem import MeshTri

    graded, longer = (np.linspace(0, 1, count + 1) ** 2.5 for count in (cells, 2 * cells))
    across = np.unique(np.r_[0, 1, 2, 1 + np.sin(pi / 2 * graded), 1 - np.sin(pi / 2 * graded)])
    mesh = MeshTri.init_tensor(np.unique(np.r_[2 - 2 * longer, 2 + 2 * longer]), across)
    mesh = mesh.remove_elements(mesh.elements_satisfying(lambda at: (at[0] < 2) & (at[1] > 1)))
    return _steady_flow(mesh, lambda x, y: 4 * y * (1 - y) * (x == 0), 4, x, y)


def _steady_flow(mesh, given_u, outlet, x, y, viscosity=0.01):
    """Taylor–Hood elements and Newton's method. Without an outlet, the pressure is zero at the origin."""
    import skfem
    from skfem.helpers import ddot, div, dot, grad, mul

    basis = skfem.Basis(mesh, skfem.ElementVector(skfem.ElementTriP2()) * skfem.ElementTriP1(), intorder=5)

    @skfem.BilinearForm
    def linearised(u, p, v, q, w):
        inertia = dot(mul(grad(u), w.flow) + mul(grad(w.flow), u), v)
        return viscosity * ddot(grad(u), grad(v)) + inertia - p * div(v) - q * div(u)

    @skfem.LinearForm
    def remainder(v, q, w):
        return dot(mul(grad(w.flow), w.flow), v)

    velocities, pressures = basis.split_indices()
    sides = basis.get_dofs(mesh.facets_satisfying(lambda at: at[0] != outlet, boundaries_only=True)).all()
    held, given = np.intersect1d(sides, velocities), basis.zeros()
    given[velocities[::2]] = given_u(*basis.doflocs[:, velocities[::2]])
    if outlet is None:
        held = np.r_[held, pressures[np.abs(basis.doflocs[:, pressures]).sum(axis=0).argmin()]]
    state = basis.zeros()
    for _ in range(9):
        flow = basis.interpolate(state)[0]
        system = linearised.assemble(basis, flow=flow), remainder.assemble(basis, flow=flow)
        state = skfem.solve(*skfem.condense(*system, x=given.copy(), D=held))
    (velocity, of_velocity), (pressure, of_pressure) = basis.split(state)
    parts = [*of_velocity.split(velocity), (pressure, of_pressure)]
    chunks = np.array_split(np.array([x, y]), len(x) // 100 + 1, axis=1)
    return [np.concatenate([part.probes(chunk) @ values for chunk in chunks]) for values, part in parts]
