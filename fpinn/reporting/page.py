"""Self-contained HTML reports. Every value is escaped."""

import base64
from dataclasses import dataclass, field
from functools import cache
from typing import Any

import pandas as pd
from jinja2 import Environment, PackageLoader

from fpinn.inputs.case import Case
from fpinn.reporting import text
from fpinn.solvers.run import Run

SHOWN_STEPS = 60
CAPTIONS = {
    "curve": ("Drying curve", "In a section, the surface values are those at the middle of the wide face."),
    "profiles": ("Profiles through the thickness", ""),
    "maps": ("Maps", ""),
    "errors": ("Error maps", "Distance from the converged classical solution that this run was checked against."),
    "loss": ("Loss history", "The loss starts afresh with each window of time."),
}


@dataclass(frozen=True)
class Section:
    title: str
    note: str = ""
    lines: text.Lines = field(default_factory=list)
    points: list[str] = field(default_factory=list)
    image: bytes = b""
    table: pd.DataFrame | None = None
    code: str = ""


@cache
def _template() -> Any:
    environment = Environment(loader=PackageLoader("fpinn.reporting", "."), autoescape=True, trim_blocks=True)
    environment.filters["base64"] = lambda data: base64.b64encode(data).decode()
    environment.filters["cell"] = lambda value: "–" if pd.isna(value) else f"{value:.4g}" if isinstance(value, float) else value
    return environment.get_template("report.html")


def render(title: str, verdict: str, good: bool, sections: list[Section], whole: bool = True) -> str:
    """A whole page, or a fragment for a notebook."""
    return _template().render(title=title, verdict=verdict, good=good, sections=sections, whole=whole)


def case_title(case: Case) -> str:
    size = " × ".join(f"{2000 * half:.4g}" for half in case.board.halves)
    return case.name or f"{size} mm {case.material.species or 'board'}"


def inputs_section(case: Case, title: str = "Inputs") -> Section:
    shown = case.filled().model_copy(update={"schedule": case.schedule[:SHOWN_STEPS]})
    note = f"The first {SHOWN_STEPS} of {len(case.schedule):,} steps; case.toml has them all." * (len(case.schedule) > SHOWN_STEPS)
    return Section(title, note, code=shown.to_toml())


def drying_sections(run: Run, images: dict[str, bytes]) -> list[Section]:
    sections = [Section("Results", f"Method: {run.method}.", text.findings(run))]
    sections += [Section(*CAPTIONS[name], image=image) for name, image in images.items()]
    daily = run.daily().set_axis(["until day", "mean moisture (%)", "points lost per day"], axis=1)
    sections.insert(2, Section("Drying rate", table=daily))
    if 1 < len(run.case.schedule) <= SHOWN_STEPS:
        names = {"time_h": "ends at (h)", "moisture_pct": "mean moisture (%)", "dry_bulb_c": "dry bulb (°C)"}
        names["equilibrium_moisture_pct"] = "equilibrium moisture (%)"
        ends = run.curve.groupby("step")[list(names)].last().rename(columns=names).reset_index()
        sections.insert(2, Section("Steps", "Steps whose target was already met are left out.", table=ends))
    if "data" in run.details:
        sections.append(Section("Measurements", run.details["data"]["source"], points=run.details["data"]["understood"]))
    if guesses := text.estimates(run.case):
        sections.append(Section("Estimated properties", "The case did not give these. A fit would improve them.", guesses))
    return [*sections, inputs_section(run.case)]
