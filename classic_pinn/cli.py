"""The `classic-pinn` command."""

from pathlib import Path
from typing import Annotated

import typer

import classic_pinn
from classic_pinn.benchmarks import NAMES
from fpinn.core.commands.application import application, conclude
from fpinn.core.commands.options import Recipe, RunOptions, SavedFolder
from fpinn.core.commands.predict import print_predictions
from fpinn.core.display.terminal import progress_bar


def run(
    name: Annotated[str, typer.Argument(help=", ".join(NAMES))],
    options: RunOptions,
    recipe: Recipe = "fast",
    tolerance: Annotated[float | None, typer.Option(help="The relative error to reach. Default: the recipe's.")] = None,
) -> None:
    """Train a benchmark, and write its network, errors and figures."""
    with progress_bar() as bar:
        solution = classic_pinn.benchmark(name).run(recipe, tolerance=tolerance, **options.keywords(bar))
    conclude(repr(solution), options.out, solution.status)


def predict(
    folder: SavedFolder, points: Annotated[Path, typer.Argument(help="A table with a column for each coordinate.")]
) -> None:
    """Print the fields at points, as CSV."""
    from fpinn.core.runs.publishing import whole_run
    from fpinn.core.runs.summary import read_summary

    read_summary(whole_run(folder))  # Refuses a wrong folder before TensorFlow starts.
    print_predictions(classic_pinn.load(folder), points)


app = application("Four flow and heat benchmarks, solved by physics-informed networks.", [run, predict])
