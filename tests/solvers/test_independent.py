"""fpinn against a solver that shares no code with it, and that solver against known answers."""

import re
from dataclasses import replace

import numpy as np
import pandas as pd
import pytest
from helpers import ROOT, python
from independent.marching import TIME_SCALE, march_fractional
from independent.refinement import refine
from independent.volumes import Board, Step, Volumes
from independent_reference import BOARDS, as_case, true_errors
from scipy.special import erfcx

import fpinn


def test_the_reference_imports_nothing_from_the_packages():
    for path in (ROOT / "scripts" / "benchmarks" / "independent").glob("*.py"):
        assert not re.search(r"^\s*(from|import) (fpinn|classic_pinn)", path.read_text(encoding="utf-8"), re.M), path


def test_the_l1_scheme_gives_the_exact_fractional_relaxation():
    board = Board(0.02, 460, 20, 0.5, air_speed=1, schedule=(Step(20, 0.5, 4 * TIME_SCALE),), alpha=0.5)
    volumes = Volumes(board, cells=10)
    volumes.rates = lambda state, *air: -state / TIME_SCALE
    times, states = march_fractional(volumes, steps_per_sample=32)
    # The Mittag-Leffler function of order 1/2.
    assert states[:, 1] == pytest.approx(0.5 * erfcx(np.sqrt(times / TIME_SCALE)), rel=1e-3)


@pytest.mark.slow
@pytest.mark.parametrize(("name", "finest_cells"), [("vapour-kiln", 80), ("vapour-fractional", 160)])
def test_spectral_agrees_with_the_reference_and_a_slightly_wrong_case_does_not(name, finest_cells):
    board = BOARDS[name]
    reference, accuracy = refine(board, finest_cells)

    def worst_error(solved):
        result = fpinn.solve(as_case(solved), method="spectral", tolerance=1e-5)
        return max(true_errors(board, result, reference).values())

    assert max(accuracy.values()) < 5e-5
    assert worst_error(board) < 5e-5
    assert worst_error(replace(board, air_speed=0.99 * board.air_speed)) > 5e-4


def test_the_script_writes_its_table(tmp_path):
    options = ["--cases", "linear-fractional", "--methods", "spectral", "--cells", "80", "--out", tmp_path]
    python("scripts/benchmarks/independent_reference.py", *options, cwd=ROOT)
    table = pd.read_csv(tmp_path / "independent-reference.csv")
    assert list(table["method"]) == ["reference", "spectral", "spectral"]
    assert table[["moisture", "temperature", "heat_per_water"]].max(axis=None) < 1e-3
