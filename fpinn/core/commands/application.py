"""The frame of a command: its start, its errors and its exit code. Slow imports wait until they are needed."""

import atexit
import gc
from collections.abc import Callable, Iterable
from functools import wraps
from pathlib import Path
from typing import Any

import typer

from fpinn.core.commands.groups import with_option_groups
from fpinn.core.commands.streams import outlive_closed_streams
from fpinn.core.display.terminal import show
from fpinn.core.errors import InputError
from fpinn.core.status import Status

BAD_INPUT, NOT_CONVERGED = 2, 3
"""Exit codes."""
OBJECTS_PER_COLLECTION = 20_000
"""Python's default is 700. Importing the libraries makes millions that live on, so searching for cycles is wasted."""


class _Application(typer.Typer):
    def __call__(self, *arguments: Any, **options: Any) -> Any:
        # Here and not in each command, because help and usage errors are printed before any command starts.
        outlive_closed_streams()
        gc.set_threshold(OBJECTS_PER_COLLECTION)
        atexit.register(gc.freeze)  # The last search, as the process ends, would take up to a second.
        return super().__call__(*arguments, **options)


def application(description: str, commands: Iterable[Callable[..., None]]) -> typer.Typer:
    """A program with a subcommand for each function."""
    app = _Application(help=description, no_args_is_help=True, add_completion=False, pretty_exceptions_enable=False)
    for command in commands:
        app.command()(_with_plain_errors(with_option_groups(command)))
    return app


def _with_plain_errors(command: Callable[..., None]) -> Callable[..., None]:
    """One message and an exit code, in place of a traceback."""

    @wraps(command)
    def guarded(**options: Any) -> None:
        try:
            command(**options)
        except InputError as error:
            show(f"Error: {error}", error=True)
            raise typer.Exit(BAD_INPUT) from None
        except OSError as error:
            cause = f"{error.strerror or error}" + (f" ({error.filename})" if error.filename else "")
            show(f"Error: {cause}. Earlier results are untouched; mend this and run again.", error=True)
            raise typer.Exit(BAD_INPUT) from None

    return guarded


def conclude(text: str, out: Path, status: Status) -> None:
    """Print the result and where it is, and exit. A run that did not converge may lie beside one that did."""
    from fpinn.core.runs.folder import place_for_unconverged
    from fpinn.core.runs.summary import summary_if_any

    place = place_for_unconverged(out)
    is_aside = status != Status.CONVERGED and place != out and summary_if_any(place)
    where = f"{place}; the earlier converged run stays in {out}" if is_aside else out
    show(f"{text}\nSaved in {where}")
    raise typer.Exit(0 if status == Status.CONVERGED else NOT_CONVERGED)
