"""Domains and their boundaries."""

from math import pi

import numpy as np
import pytest
from problems import SQUARE

import classic_pinn as cp
from classic_pinn.geometry.domains import domain_from
from classic_pinn.geometry.region import Region

ELL = cp.Polygon([(0, 0), (0, 2), (1, 2), (1, 1), (2, 1), (2, 0)])


@pytest.mark.parametrize(
    ("domain", "size"),
    [
        (ELL, 3),
        (SQUARE - cp.Disc((0.5, 0.5), 0.25), 1 - pi / 16),
        (SQUARE - cp.Box(x=(0.5, 1), y=(0.5, 1)), 0.75),
        (cp.Disc((0, 0), 1, "rim") - cp.Polygon([(0, 0), (2, 0), (0, 2)]), 0.75 * pi),
        (cp.Disc((1, 0, 0), 1), 4 * pi / 3),
        (cp.Disc((0,) * 5, 1, coordinates="abcde"), 8 * pi**2 / 15),
        (SQUARE | cp.Box(x=(1, 2), y=(0, 1)), 2),
        (SQUARE | cp.Box(x=(0.5, 1.5), y=(0, 1)), 1.5),
        (SQUARE | cp.Disc((1, 1), 0.5), 1 + 3 * pi / 16),
        (SQUARE - cp.Disc((0.3, 0.3), 0.1) - cp.Disc((0.7, 0.7), 0.2), 1 - pi / 20),
        (SQUARE - (cp.Disc((0.3, 0.3), 0.1) | cp.Disc((0.7, 0.7), 0.2)), 1 - pi / 20),
    ],
)
def test_normals_point_outwards_and_satisfy_the_divergence_theorem(domain, size):
    rng, flux, dimensions = np.random.default_rng(0), 0.0, len(domain.coordinates)
    for side, length in domain.sides().items():
        points, normals = domain.on_side(side, rng.random((100_000, dimensions - 1)))
        flux += length * np.nan_to_num(np.sum(points * normals, axis=1)).mean()
    assert flux / dimensions == pytest.approx(size, rel=0.01)
    points, normals = Region(domain).on_boundary(300, rng, None)
    assert domain.contains(points).all()
    assert not domain.contains(points + 1e-4 * normals).any()
    assert domain_from(domain.plain()).sides() == domain.sides()


def test_one_name_selects_several_holes():
    plate = SQUARE - cp.Disc((0.2, 0.2), 0.1, "pipe") - cp.Disc((0.8, 0.8), 0.1, "pipe") - cp.Disc((0.2, 0.8), 0.1)
    points, _ = Region(plate).on_boundary(100, np.random.default_rng(0), "pipe")
    distances = [np.linalg.norm(points - centre, axis=1) for centre in (0.2, 0.8)]
    assert [np.isclose(distance, 0.1).sum() for distance in distances] == [50, 50]
