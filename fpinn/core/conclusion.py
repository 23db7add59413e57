"""The last words of a command that saved a run."""

from pathlib import Path

import typer

from fpinn.core import terminal


def conclude(text: str, out: Path, status: str) -> None:
    """Print the result and where it is, and exit. A run that did not converge may lie beside one that did."""
    from fpinn.core.folder import place_for_unconverged
    from fpinn.core.summary import summary_if_any

    place = place_for_unconverged(out)
    if status != "converged" and place != out and summary_if_any(place):
        terminal.show(f"{text}\nSaved in {place}; the earlier converged run stays in {out}")
        raise typer.Exit(3)
    terminal.conclude(text, out, status)
