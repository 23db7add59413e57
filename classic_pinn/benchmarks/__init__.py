"""The four problems of Sun, Sun and Qin (Energies 2021, 14, 7760), each a short use of the library."""

from importlib import import_module
from typing import TYPE_CHECKING

from fpinn.core.errors import require_choice

if TYPE_CHECKING:
    from classic_pinn.benchmarks.base import Benchmark

NAMES = ("cylinder", "taylor-green", "poisson", "heat")


def benchmark(name: str) -> "Benchmark":
    require_choice("benchmark", name, NAMES)
    return import_module(f"{__name__}.{name.replace('-', '_')}").BENCHMARK
