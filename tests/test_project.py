"""The packaging, and everything that users are told to run."""

import os
import re
import subprocess
import sys

import nbformat
import pytest
from helpers import CASES, ROOT, python
from nbclient import NotebookClient

import classic_pinn
import fpinn


def test_help_bad_input_and_classical_methods_never_import_tensorflow(tmp_path):
    code = """if True:
        import sys, fpinn.cli, classic_pinn.cli
        case, data, out = sys.argv[1:]
        def run(app, *words):
            try:
                app(list(words))
            except SystemExit as end:
                return end.code
        assert run(fpinn.cli.app, "--help") == run(classic_pinn.cli.app, "--help") == 0
        assert "numpy" not in sys.modules
        assert run(fpinn.cli.app, "solve", data, "--out", out) == 2
        assert run(classic_pinn.cli.app, "run", "x", "--out", out) == 2
        assert run(fpinn.cli.app, "solve", case, "--out", out, "--method", "fdm") == 0
        assert run(fpinn.cli.app, "fit", case, data, "--out", out, "--unknown", "alpha", "--overwrite") == 0
        print("tensorflow" in sys.modules)
    """
    assert python("-c", code, CASES / "slab.toml", CASES / "weighings.csv", tmp_path / "run").endswith("False\n")


def test_a_built_wheel_works_outside_the_checkout(tmp_path):
    python("-m", "hatchling", "build", "-t", "wheel", "-d", tmp_path, cwd=ROOT)
    python("-m", "pip", "install", "--no-deps", "--no-index", "--target", tmp_path / "site", *tmp_path.glob("*.whl"))
    options = {"cwd": tmp_path, "env": os.environ | {"PYTHONPATH": str(tmp_path / "site")}}
    assert str(tmp_path) in python("-c", "import fpinn, classic_pinn; print(classic_pinn.__file__)", **options)
    (tmp_path / "case.toml").write_text(python(tmp_path / "site/bin/fpinn", "example", "pine", **options))
    assert "Within" in python(
        tmp_path / "site/bin/fpinn", "solve", "case.toml", "--method", "spectral", "--out", "run", **options
    )


@pytest.mark.slow
@pytest.mark.parametrize("path", sorted((ROOT / "notebooks").glob("*.ipynb")), ids=lambda path: path.stem)
def test_notebooks_run(path, monkeypatch, tmp_path):
    monkeypatch.setenv("FPINN_QUICK", "1")
    notebook = nbformat.read(path, 4)
    assert any(cell.get("outputs") for cell in notebook.cells)
    NotebookClient(
        notebook, timeout=400, resources={"metadata": {"path": tmp_path}}, extra_arguments=["--Kernel.ip=127.0.0.1"]
    ).execute()


@pytest.mark.slow
@pytest.mark.parametrize(
    "command",
    [
        "train_fpinn.py data/studies/slab.toml --epochs 0 --out {}/run",
        "train_classic.py poisson --tolerance 0.01 --out {}/run",
        "compare_optimizers.py heat --epochs 4 --seeds 0 --rates 1e-3 --optimizers nadam --out {}",
        "studies --quick --work {} differences hot density heating temperature humidity anisotropy thickness",
        "studies --quick --work {} weighting optimizers splits noise",
        "benchmarks/random_cases.py --count 2 --out {}",
        "benchmarks/fit_coverage.py --repeats 1 --out {}",
        "benchmarks/forecasts.py --count 2 --out {}",
        "benchmarks/curves.py random --count 1 --out {}",
        "benchmarks/accuracy.py drying --quick --out {}",
        "benchmarks/everyday.py bratu --out {}",
        "benchmarks/bench.py --quick --out {}",
        "benchmarks/compare_deepxde.py steps --names poisson --child",
    ],
    ids=lambda command: "-".join(command.split()[:5:4]),
)
def test_scripts_run_on_a_small_budget(command, tmp_path):
    printed = python(*f"scripts/{command}".format(tmp_path).split(), cwd=ROOT)
    assert re.search(r"\d", printed)
    assert "{}" not in command or any(tmp_path.iterdir())


PAGES = [ROOT / "README.md", *sorted((ROOT / "docs").glob("*.md"))]


@pytest.mark.parametrize(
    "page",
    [page for page in PAGES if re.search("```(python|toml|console)", page.read_text())],
    ids=lambda page: page.stem,
)
def test_examples_in_the_docs_run(page, tmp_path, monkeypatch):
    """Files are blocks that start with `# name.toml` or `# name.csv`; commands are `console` blocks."""
    monkeypatch.chdir(tmp_path)
    monkeypatch.setenv("PATH", f"{os.path.dirname(sys.executable)}{os.pathsep}{os.environ['PATH']}")  # noqa: PTH120
    names = {}
    for language, text in re.findall(r"```(\w+)\n(.*?)```", page.read_text(), re.S):
        if named := re.match(r"# (\S+\.(?:toml|csv))\n", text):
            (tmp_path / named[1]).write_text(text[named.end() :])
            assert language != "toml" or fpinn.load_case(named[1])
        elif language == "python":
            exec(text, names)
        elif language == "console":
            subprocess.run(["bash", "-e", "-c", text], check=True, capture_output=True)


def test_links_lead_somewhere_and_the_reference_is_complete():
    for page in PAGES:
        for target in re.findall(r"\]\((?!https?:)([^)#]+)", page.read_text()):
            assert (page.parent / target).exists(), (page, target)
    reference = (ROOT / "docs" / "api.md").read_text()
    for package in (fpinn, classic_pinn):
        for name in package.__all__:
            assert getattr(package, name)
            assert re.search(rf"`{name}\b", reference), name
