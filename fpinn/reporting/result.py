"""The result that users hold: a run that can show and save itself."""

from dataclasses import fields
from pathlib import Path
from typing import TYPE_CHECKING, Any

from fpinn.core import page
from fpinn.core.errors import require_choice
from fpinn.core.folder import RunFolder
from fpinn.reporting import store, text
from fpinn.reporting.sections import case_title, drying_sections
from fpinn.solvers.run import Run

if TYPE_CHECKING:
    from fpinn.core.figures import Figure


class Result(Run):
    """What `solve` and `load` return, whichever the method. Drawing imports Matplotlib only when it is first needed."""

    @classmethod
    def of(cls, run: Run) -> "Result":
        return cls(**{member.name: getattr(run, member.name) for member in fields(run)})

    def plot(self, name: str = "curve") -> "Figure":
        """One of "curve", "profiles" and "maps"; and, straight from `solve`, "errors" and for networks "loss"."""
        from fpinn.reporting.figures import figures_of

        require_choice("figure", name, figures_of(self))
        return figures_of(self)[name](self)

    def networks(self) -> list[Any]:
        """The Keras model of each window of time. Empty for a classical method."""
        return list(store.networks(self.solution.fields))

    def save(self, out: str | Path, overwrite: bool = False) -> None:
        with RunFolder(out, self.summary(), overwrite) as folder:
            self.write(folder.draft)
            folder.publish(self.summary())

    def write(self, folder: Path) -> None:
        """Put the data, figures and report into an empty folder."""
        from fpinn.reporting.figures import figures_of

        store.write_data(self, folder)
        images = {name: draw(self)._repr_png_() for name, draw in figures_of(self).items()}
        for name, image in images.items():
            (folder / f"{name}.png").write_bytes(image)
        sections = drying_sections(self, images)
        html = page.render(case_title(self.case), text.verdict(self), self.status == "converged", sections)
        (folder / "report.html").write_text(html, encoding="utf-8")

    def __repr__(self) -> str:
        return f"{page.aligned(text.findings(self))}\n{text.verdict(self)}"

    def _repr_html_(self) -> str:
        section = page.Section("Drying curve", lines=text.findings(self), image=self.plot()._repr_png_())
        return page.render("", text.verdict(self), self.status == "converged", [section], whole=False)
