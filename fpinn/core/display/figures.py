"""Figures that need no screen or global state, and the loss history that both packages draw."""

import io
import logging
import math
import re
import textwrap
from collections.abc import Callable, Iterator, Mapping, Sequence
from contextlib import contextmanager
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd
from matplotlib import figure
from matplotlib.ticker import LogFormatter
from matplotlib.transforms import offset_copy

from fpinn.core.display.picture import COMPRESSION, Picture

DPI = 100
SEAM_MARGIN = 4
"""Pixels, which is the padding that the layout leaves on each side of a panel."""
LEGEND_POINTS = 9
"""The smallest type that can still be read when a panel is shrunk to a phone's width."""
LEGEND_DROP_POINTS = 32
"""From the axes down to the legend, past the ticks and the axis label."""
LEGEND_LETTERS_PER_INCH, KEY_LETTERS = 13, 5
"""How many letters fit under the axes for each inch of their panel, and how many an entry's key and spacing take."""

log = logging.getLogger(__name__)


class Figure(figure.Figure):
    """Shows itself in Jupyter without pyplot."""

    def _repr_png_(self) -> bytes:
        return _png(self)


def _png(canvas: figure.Figure) -> Picture:
    image = io.BytesIO()
    # With a layout engine, `savefig` would draw the figure twice, the first time only to lay it out.
    if engine := canvas.get_layout_engine():
        engine.execute(canvas)
    canvas.set_layout_engine(None)
    canvas.savefig(image, format="png", dpi=DPI, pil_kwargs={"compress_level": COMPRESSION})
    canvas.set_layout_engine(engine)
    return Picture(image.getvalue(), _seam(canvas))


def _seam(canvas: figure.Figure) -> float | None:
    """Where a drawn figure of two columns can be cut, as a share of its width: just before the second's labels."""
    cells = {axes: cell for axes in canvas.axes if (cell := axes.get_subplotspec())}
    if {cell.get_geometry()[1] for cell in cells.values()} != {2}:
        return None
    second = [axes for axes, cell in cells.items() if cell.colspan.start == 1]
    edges = [box.x0 for axes in second if (box := axes.yaxis.get_tightbbox())]
    return (min(edges) - SEAM_MARGIN) / canvas.bbox.width if edges else None


@contextmanager
def dispensable(what: str) -> Iterator[None]:
    """Turn a failure to draw into a warning, because no figure is worth a solution."""
    try:
        yield
    except Exception as error:
        log.warning("Could not draw %s, so the run is saved without: %r", what, error)


def save_figures(folder: Path, drawings: Mapping[str, Callable[[], figure.Figure]]) -> dict[str, bytes]:
    """Write each figure that can be drawn as a PNG file of its name, and return those images."""
    images: dict[str, bytes] = {}
    for name, draw in drawings.items():
        with dispensable(f"the figure {name!r}"):
            images[name] = _png(draw())
    for name, image in images.items():
        stem = re.sub(r"[^\w.=,+()-]", "-", name)
        (folder / f"{stem}.png").write_bytes(image)
    return images


def panels(rows: int = 1, columns: int = 1, size: tuple[float, float] = (5, 3.5), **options: Any) -> tuple[Figure, Any]:
    """A figure and its flat array of axes, each of `size` inches."""
    canvas = Figure(figsize=(size[0] * columns, size[1] * rows), layout="constrained")
    return canvas, canvas.subplots(rows, columns, squeeze=False, **options).ravel()


def literal(text: str) -> str:
    """Users' text as Matplotlib should show it, not as mathematics."""
    return text.replace("$", r"\$")


def finish(axes: Any, x: str, y: str, title: str = "") -> None:
    """Label the axes, and put any legend below them. The figure grows to hold it."""
    axes.set(xlabel=x, ylabel=y)
    axes.set_title(title, fontsize=10)
    axes.grid(alpha=0.25)
    label_logs_plainly(axes)
    if axes.get_legend_handles_labels()[0]:
        canvas = axes.figure
        height_of_plots = canvas.get_figheight() - _height_of_legends(canvas)
        _add_legend(axes)
        canvas.set_figheight(height_of_plots + _height_of_legends(canvas))


def label_logs_plainly(axes: Any) -> None:
    """As 0.01 and 1e-06. Typesetting powers of ten takes longer than all the rest of a figure."""
    for axis in (axes.xaxis, axes.yaxis):
        if axis.get_scale() == "log":
            axis.set_major_formatter("{x:g}")
            axis.set_minor_formatter(LogFormatter())


def _add_legend(axes: Any) -> None:
    """In as few rows as the panel's width allows."""
    handles, labels = axes.get_legend_handles_labels()
    room = int(LEGEND_LETTERS_PER_INCH * axes.figure.get_figwidth() / axes.get_gridspec().ncols)
    rows = math.ceil(len(labels) / max(1, room // (KEY_LETTERS + max(map(len, labels)))))
    axes.legend(
        handles,
        [textwrap.fill(label, room - KEY_LETTERS) for label in labels],
        ncols=math.ceil(len(labels) / rows),
        loc="upper center",
        bbox_to_anchor=(0.5, 0),
        bbox_transform=offset_copy(axes.transAxes, axes.figure, y=-LEGEND_DROP_POINTS, units="points"),
        fontsize=LEGEND_POINTS,
        frameon=False,
        handlelength=1.5,
        handletextpad=0.5,
        columnspacing=1,
    )


def _height_of_legends(canvas: figure.Figure) -> float:
    """In inches: that of the tallest in each row of panels."""
    tallest: dict[int, float] = {}
    for axes in canvas.axes:
        if (legend := axes.get_legend()) and (cell := axes.get_subplotspec()):
            row = cell.rowspan.start
            tallest[row] = max(tallest.get(row, 0), legend.get_window_extent().height / canvas.dpi)
    return sum(tallest.values())


def colour_map(axes: Any, x: Any, y: Any, values: Any, label: str, **options: Any) -> None:
    """Filled contours of values (x, y) with their colour bar."""
    shown = axes.contourf(x, y, np.ma.masked_invalid(values).T, **{"levels": 16, **options})
    axes.figure.colorbar(shown, ax=axes, label=label, format="%.4g")


def loss_figure(history: pd.DataFrame, terms: Sequence[str]) -> Figure:
    """Named losses and the error, report by report, with the stages shaded."""
    checked = history["error"].notna().any()
    canvas, axes = panels(1, 2 if checked else 1)
    x = np.arange(1, len(history) + 1)
    for name in (name for name in terms if name in history and (history[name] > 0).any()):
        axes[0].semilogy(x, history[name].where(history[name] > 0), lw=1, label=literal(name.replace("_", " ")))
    axes[0].semilogy(x, history["loss"], "k", lw=1.5, label="total")
    axes[-1].semilogy(x, history["error"], "k", lw=1.5)
    for number, (stage, rows) in enumerate(history.reset_index().groupby("stage", sort=False)):
        spans = [
            (part[0] + 0.5, len(part)) for part in np.split(rows.index, 1 + np.flatnonzero(np.diff(rows.index) > 1))
        ]
        shade = {"color": f"C{9 - number}", "alpha": 0.12, "lw": 0, "label": str(stage).split(", ")[-1]}
        axes[-1].broken_barh(spans, (0, 1), transform=axes[-1].get_xaxis_transform(), **shade)
    for panel, name in zip(axes, ("loss", "relative error")):
        finish(panel, "progress report", name)
    return canvas
