"""Running a sweep, and its table and plot."""

from collections.abc import Mapping, Sequence
from dataclasses import asdict, dataclass
from functools import cached_property
from pathlib import Path
from typing import Any

import pandas as pd

from fpinn.api import CaseLike, as_case, load
from fpinn.core import page
from fpinn.core.control import Callback, Control, Progress
from fpinn.core.csv_out import write_table
from fpinn.core.errors import InputError, require_range
from fpinn.core.figures import Figure, finish, literal, panels
from fpinn.core.folder import RunFolder, read_summary
from fpinn.reporting.sections import case_title
from fpinn.reporting.store import DATA_FILES
from fpinn.solvers.pinn.settings import Training
from fpinn.sweeping.jobs import Job, plan, work
from fpinn.sweeping.pools import outcomes


@dataclass(frozen=True, repr=False)
class SweepResult:
    table: pd.DataFrame
    """A row for each run: the varied keys, seed, status, errors, headline figures and folder."""
    keys: list[str]
    folder: Path
    status: str
    """"converged" only if every run did."""

    @cached_property
    def curves(self) -> pd.DataFrame:
        """The drying curves of all finished runs, in one tidy table."""
        done = self.table[self.table["seconds"].notna()]
        curves = {name: load(self.folder / name).curve for name in done["run"]}
        stacked = pd.concat(curves, names=["run"]).reset_index(level=0) if curves else pd.DataFrame(columns=["run"])
        return done[[*self.keys, "seed", "run"]].merge(stacked, on="run")

    def plot(self) -> Figure:
        canvas, (left, right) = panels(1, 2)
        runs = self.curves.groupby("run", sort=False)
        for _, curve in runs:
            names = [*self.keys, *["seed"] * (self.table["seed"].nunique() > 1)]
            label = literal(", ".join(f"{key.split('.')[-1]} {curve[key].iloc[0]}" for key in names))
            left.plot(curve["time_h"], curve["moisture_pct"], lw=1.2, label=label if len(runs) <= 12 else None)
            right.semilogx(curve["time_h"].iloc[1:], curve["core_temperature_c"].iloc[1:], lw=1.2)
        finish(left, "time (h)", "mean moisture (%)")
        finish(right, "time (h)", "core temperature (°C)")
        return canvas

    def _verdict(self) -> str:
        good = (self.table["status"] == "converged").sum()
        advice = " Run the same command again to go on with any that did not finish." * bool(good < len(self.table))
        return f"{good} of {len(self.table)} runs are within the tolerance.{advice}"

    def _brief(self) -> pd.DataFrame:
        names = [*self.keys, "seed", "status", "final_moisture_pct", "time_to_target_h", "moisture_error", "message"]
        return self.table.reindex(columns=names).dropna(axis=1, how="all")

    def _sections(self) -> list[page.Section]:
        return [page.Section("Curves", image=self.plot()._repr_png_()), page.Section("Runs", table=self._brief())]

    def __repr__(self) -> str:
        table = self._brief().to_string(index=False, max_rows=60, na_rep="-", float_format="{:.4g}".format)
        return f"{table}\n{self._verdict()}"

    def _repr_html_(self) -> str:
        return page.render("", self._verdict(), self.status == "converged", self._sections(), whole=False)


def sweep(
    case: CaseLike,
    vary: Mapping[str, str | Sequence[Any]],
    out: str | Path,
    *,
    method: str = "pinn",
    tolerance: float = 1e-3,
    seeds: Sequence[int] = (0,),
    training: Training | None = None,
    workers: int | None = None,
    scheduler: str | None = None,
    callbacks: Sequence[Callback] = (),
    overwrite: bool = False,
) -> SweepResult:
    """Solve a case for every combination of values, each into its own run folder inside `out`.

    A later call on the same folder skips the runs that finished, and may add values or seeds.

    Args:
        vary: case keys and their values, like {"board.thickness": ["15 mm", "25 mm"], "orders.alpha": [0.8, 1]}.
        workers: local processes, each with one thread; by default one for each core.
        scheduler: the address of a Dask scheduler to use instead.
        overwrite: solve everything again, or take over the folder of a sweep of another case.
    """
    control, case, training = Control(callbacks=callbacks), as_case(case), training or Training()
    require_range("workers", 1 if workers is None else workers, 1, 1024)
    jobs = plan(case, vary, method, tolerance, seeds, training)
    identity = ["sweep", case.plain(), method, tolerance, asdict(training)]
    with control.running(out, identity, overwrite, resume=not overwrite) as folder:
        assert folder
        folder.keep_claim()
        rows = {job.name: row for job in jobs if not overwrite and (row := _finished(folder.path / job.name))}
        for job, outcome in outcomes(work, [job for job in jobs if job.name not in rows], workers, scheduler, control):
            rows[job.name] = _store(folder.path / job.name, job, outcome, overwrite)
            control.report(Progress("runs finished:", len(rows), control.seconds, fraction=len(rows) / len(jobs)))
        missing = {"status": "not_run", "seconds": None}
        table = pd.DataFrame(
            {key: str(value) if isinstance(value, list | dict) else value for key, value in job.values.items()}
            | {"seed": job.seed, **rows.get(job.name, missing), "run": job.name}
            for job in jobs
        )
        status = "converged" if (table["status"] == "converged").all() else control.stopped() or "incomplete"
        result = SweepResult(table, list(vary), folder.path, status)
        sections = result._sections()
        write_table(table, folder.draft / "sweep.csv")
        write_table(result.curves, folder.draft / "curves.csv")
        (folder.draft / "overlay.png").write_bytes(sections[0].image)
        html = page.render(f"Sweep: {case_title(case)}", result._verdict(), status == "converged", sections)
        (folder.draft / "report.html").write_text(html, encoding="utf-8")
        folder.publish(
            {"kind": "sweep", "status": status, "seconds": control.seconds, "seeds": list(seeds), "runs": len(jobs)}
        )
    return result


def _row(summary: dict[str, Any]) -> dict[str, Any]:
    errors = {f"{name}_error": value for name, value in summary["error"].items()}
    return {"status": summary["status"], **errors, **summary["results"], "seconds": summary["seconds"]}


def _finished(path: Path) -> dict[str, Any] | None:
    try:
        return _row(read_summary(path, DATA_FILES))
    except InputError:
        return None


def _store(path: Path, job: Job, outcome: Any, overwrite: bool) -> dict[str, Any]:
    """A run's row. A failure, of the run or of its folder, becomes a row too and stops nothing else."""
    try:
        if isinstance(outcome, BaseException):
            raise InputError(str(outcome) or type(outcome).__name__)
        summary, files = outcome
        with RunFolder(path, job.description, overwrite, resume=not overwrite) as folder:
            if folder.finished:
                read_summary(path, DATA_FILES)
            for name, content in files.items():
                (folder.draft / Path(name).name).write_bytes(content)
            folder.publish(summary)
        return _row(summary)
    except InputError as error:
        return {"status": "failed", "message": str(error).splitlines()[0], "seconds": None}
