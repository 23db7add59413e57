"""Figures 2 to 10: how a board dries, fractional against integer."""

from functools import partial

import numpy as np
import pandas as pd
from context import Context

import fpinn
from fpinn.core.display.figures import colour_map, finish, panels

INTEGER = {"alpha": 1, "beta": 2}
ORDERS = {"α = 0.9, β = 1.9": {"alpha": 0.9, "beta": 1.9}, "integer": INTEGER}
APART = {"α = 0.8": INTEGER | {"alpha": 0.8}, "integer": INTEGER, "β = 1.8": INTEGER | {"beta": 1.8}}
LABELS = {"moisture_pct": "mean moisture (%)", "core_temperature_c": "core temperature (°C)"}


def against_differences(context: Context):
    case = context.case("slab")
    networks = fpinn.solve(case, context.folder / "pinn", resume=True, **context.solver)
    differences = fpinn.solve(case, context.folder / "fdm", method="fdm", resume=True)
    time, x = np.geomspace(0.06, 60, 80), np.linspace(0, 10, 41)
    found = [run.predict(time[:, None], x) for run in (networks, differences)]
    canvas, axes = panels(2, 3, size=(3.8, 2.8))
    for row, (name, label) in zip(
        axes.reshape(2, 3), {"moisture_pct": "moisture (%)", "temperature_c": "temperature (°C)"}.items()
    ):
        one, other = (table[name].to_numpy().reshape(len(time), -1) for table in found)
        for panel, (title, values) in zip(
            row, {"networks": one, "finite differences": other, "absolute difference": abs(one - other)}.items()
        ):
            colour_map(panel, time, x, values, label, cmap="magma_r" if panel is row[2] else "viridis")
            panel.set(xscale="log", xlabel="time (h)", ylabel="distance from the centre (mm)", title=title)
    return canvas, pd.DataFrame({"method": run.method, **run.error} for run in (networks, differences))


def family(context: Context, key: str, values: list, case="board", fixed=None, shown="moisture_pct", orders=ORDERS):
    """One curve for each value and each set of orders."""
    base, orders = context.case(case).replace(fixed or {}), dict(context.some(list(orders.items())))
    vary = {key: context.some(values), "orders": list(orders.values())}
    method = "spectral" if context.quick else "pinn"
    sweep = fpinn.sweep(base, vary, context.folder, workers=context.workers, method=method)
    names = {str(values): name for name, values in orders.items()}
    canvas, (axes,) = panels(size=(6.5, 3.8))
    rows = []
    for ((value, order), curve), (_, run) in zip(
        sweep.curves.groupby([key, "orders"], sort=False), sweep.table.iterrows()
    ):
        index, style = list(map(str, values)).index(value), list(names).index(order)
        text = value.replace("deg", "°").replace("^3", "³").replace("^2", "²").replace("'", "").strip("[]")
        axes.plot(
            curve["time_h"], curve[shown], f"C{index}" + ("-", "--", ":")[style], lw=1.2, label=None if style else text
        )
        readings = {
            f"at {hours:g} h": np.interp(hours, curve["time_h"], curve[shown])
            for hours in curve["time_h"].max() * np.array([1 / 60, 1 / 6, 1])
        }
        error = max(run["moisture_error"], run["temperature_error"])
        rows.append({key: text, "orders": names[order], **readings, "status": run["status"], "error": error})
    for name, style in zip(orders, ("k-", "k--", "k:")):
        axes.plot([], [], style, lw=1.2, label=name)
    finish(axes, "time (h)", LABELS[shown])
    return canvas, pd.DataFrame(rows)


def each(unit: str, *numbers: float) -> list[str]:
    return [f"{number} {unit}" for number in numbers]


HEATING = {"material.density": "460 kg/m^3", "schedule.duration": "2 h"}
ANISOTROPY = [["1.4e-9 m^2/s", f"{along} m^2/s"] for along in ("0.7e-9", "1.4e-9", "2.8e-9")]
STUDIES = {
    "differences": against_differences,
    # At atmospheric pressure, air at 120 °C holds at most 51 % relative humidity.
    "hot": partial(family, key="schedule.dry_bulb", values=["120 degC"], fixed={"schedule.relative_humidity": "30 %"}),
    "density": partial(family, key="material.density", values=each("kg/m^3", 500, 520, 650, 670, 700)),
    "heating": partial(
        family,
        key="schedule.dry_bulb",
        values=each("degC", 70, 80, 90),
        fixed=HEATING,
        shown="core_temperature_c",
        orders=APART,
    ),
    "temperature": partial(family, key="schedule.dry_bulb", values=each("degC", 60, 80, 100)),
    "humidity": partial(family, key="schedule.relative_humidity", values=each("%", 50, 60, 70)),
    "anisotropy": partial(family, key="material.diffusivity", values=ANISOTROPY, case="section"),
    "thickness": partial(family, key="board.thickness", values=each("mm", 5, 15, 20, 25)),
}
