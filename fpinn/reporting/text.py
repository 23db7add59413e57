"""A run's findings in words, for the terminal and the report alike."""

import math

from fpinn.core.page import Lines
from fpinn.inputs.case import Case
from fpinn.solvers.run import Run
from fpinn.wood.species import SPECIES, Species


def hours(value: float) -> str:
    return f"{value:.4g} h" + (f" ({value / 24:.3g} days)" if value >= 48 else "")


def verdict(run: Run) -> str:
    if run.status == "converged":
        return f"Within the tolerance of {run.tolerance:g}."
    return f"NOT confirmed within the tolerance of {run.tolerance:g} ({run.status}). {run.remedy}"


def error_text(error: dict[str, float]) -> str:
    if math.isnan(error["moisture"]):
        return "unknown: the run ended before its check"
    return f"moisture {error['moisture']:.1e}, temperature {error['temperature']:.1e}"


def findings(run: Run) -> Lines:
    found = run.headline
    reached, heat = found["time_to_target_h"], found["heat_mj_per_kg_water"]
    balance = "" if run.case.orders.conservative else " (gamma is not beta − 1, so the model does not conserve water)"
    lines = [
        (
            f"Time to {found['target_moisture_pct']:.3g} % moisture",
            "not reached" if math.isnan(reached) else hours(reached),
        ),
        ("Final mean moisture", f"{found['final_moisture_pct']:.2f} % after {hours(found['duration_h'])}"),
        (
            "Largest core-to-surface difference",
            f"{found['largest_difference_pct']:.1f} points at {hours(found['largest_difference_at_h'])}",
        ),
        ("Mean drying rate", f"{found['mean_rate_pct_per_day']:.3g} points per day"),
        ("Highest core temperature", f"{found['highest_core_temperature_c']:.1f} °C"),
        (
            "Heat into the board",
            "no water was removed" if math.isnan(heat) else f"{heat:.2f} MJ per kg of water removed",
        ),
        ("Water balance", f"{found['water_balance']:+.1e} of the water moved{balance}"),
        (
            "Estimated error",
            error_text(run.error) + (", before the data were added" if run.solution.distance is not None else ""),
        ),
    ]
    data = run.details.get("data", {})
    for name, misfit in data.get("misfit", {}).items():
        parts = [(misfit["moisture_pct"], "points"), (misfit["temperature_k"], "K")]
        text = ", ".join(f"{value:.3g} {unit}" for value, unit in parts if value is not None and not math.isnan(value))
        lines.append((f"RMS misfit, {name} ({misfit['readings']} readings)", text))
    if "distance_from_physics" in data:
        lines.append(("Distance from the physics alone", error_text(data["distance_from_physics"])))
    return lines


def estimates(case: Case) -> Lines:
    """The values that the case left to the wood relations, and what each rests on."""
    material, species = case.material, SPECIES.get(case.material.species or "", Species(0))
    sources = {
        "density": "the species' mean; weigh a sample to improve it",
        "diffusivity": f"{species.evidence}. It can be off by a factor of two or more: fit it first",
        "conductivity": "the Wood Handbook's relation, ±20 %",
        "heat_capacity": "the Wood Handbook's relation",
        "thermogradient": "an assumed typical value",
        "phase_change_ratio": "an assumed typical value",
    }
    lines = [(key, source) for key, source in sources.items() if getattr(material, key) is None]
    if case.surface.heat_transfer is None:
        lines.append(("heat_transfer", "a correlation for air flowing along a board; stacks differ"))
    return lines
