"""What the report of a drying run holds."""

from fpinn.core.page import Section
from fpinn.inputs.case import Case
from fpinn.reporting import text
from fpinn.solvers.run import Run

SHOWN_STEPS = 60
CAPTIONS = {
    "curve": ("Drying curve", "The surface values are those at the middle of the wide face."),
    "profiles": ("Profiles through the thickness", ""),
    "maps": ("Maps", ""),
    "errors": ("Error maps", "Distance from the converged classical solution that this run was checked against."),
    "loss": ("Loss history", "The loss starts afresh with each window of time."),
}


def case_title(case: Case) -> str:
    size = " × ".join(f"{2000 * half:.4g}" for half in case.board.halves)
    return case.name or f"{size} mm {case.material.species or 'board'}"


def inputs_section(case: Case, title: str = "Inputs") -> Section:
    shown = case.filled().model_copy(update={"schedule": case.schedule[:SHOWN_STEPS]})
    note = f"The first {SHOWN_STEPS} of {len(case.schedule):,} steps; case.toml has them all." * (
        len(case.schedule) > SHOWN_STEPS
    )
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
        sections.append(
            Section("Measurements", run.details["data"]["source"], points=run.details["data"]["understood"])
        )
    if guesses := text.estimates(run.case):
        sections.append(
            Section("Estimated properties", "The case did not give these. A fit would improve them.", guesses)
        )
    return [*sections, inputs_section(run.case)]
