import json
import resource
import signal
import subprocess
import sys
import time

import numpy as np
import pandas as pd
import pytest
from helpers import CASES, NO_KERAS, cli

import fpinn
from fpinn.core.runs.folder import RunFolder

SLAB = CASES / "slab.toml"
SPECTRAL = ("solve", SLAB, "--method", "spectral", "--out")
# Solves `steps`, and sends itself a signal at an exact iteration of a stage.
SIGNALLED = """
import os, sys, fpinn, fpinn.core.training.trainer
fpinn.core.training.trainer.CHECKPOINT_SECONDS = 0
case, out, *stops = sys.argv[1:]
def stop(now):
    if stops and (now.stage, str(now.iteration)) == tuple(stops[:2]):
        os.kill(os.getpid(), int(stops[2]))
training = fpinn.Training(depth=3, width=16, epochs=150, lbfgs=60)
print(fpinn.solve(case, out, tolerance=0.01, training=training, callbacks=[stop], resume=True).status)
"""


def snapshot(folder):
    return {path: path.read_bytes() for path in folder.rglob("*") if path.is_file()}


@pytest.fixture
def run(tmp_path):
    assert cli(*SPECTRAL, tmp_path / "run").exit_code == 0
    return tmp_path / "run"


def test_a_run_folder_is_complete_and_stands_alone(run):
    summary = json.loads((run / "summary.json").read_text())
    assert {"format_version", "status", "seconds", "seed", "versions", "error"} <= summary.keys()
    assert {"case.toml", "curve.csv", "fields.csv", "curve.png", "maps.png", "errors.png", "report.html"} <= summary[
        "files"
    ].keys()
    assert {path.name for path in run.iterdir()} == {*summary["files"], "summary.json"}
    assert "http" not in (run / "report.html").read_text().split("<img")[0]
    again = fpinn.solve(run / "case.toml", method="spectral")
    np.testing.assert_allclose(fpinn.load(run).field_table(), again.field_table(), rtol=1e-9)


def test_nothing_is_overwritten_unasked_and_users_files_never(run, tmp_path):
    (run / "notes.txt").write_text("mine")
    before = snapshot(run)
    assert "--overwrite" in cli(*SPECTRAL, run).stderr
    assert "another case" in cli(*SPECTRAL, run, "--resume", "--tolerance", "1e-4").stderr
    assert cli(*SPECTRAL, run, "--resume").exit_code == 0
    assert snapshot(run) == before
    assert cli(*SPECTRAL, run, "--overwrite").exit_code == 0
    assert (run / "notes.txt").read_text() == "mine"
    (tmp_path / "summary.json").write_text('{"mine": 1}')
    assert cli(*SPECTRAL, tmp_path, "--overwrite").exit_code == 2
    assert (tmp_path / "summary.json").read_text() == '{"mine": 1}'


@pytest.mark.parametrize(
    ("name", "change", "message"),
    [
        ("solution.npz", lambda old: old[:100], "damaged"),
        ("case.toml", lambda old: old.replace(b"20 mm", b"30 mm"), "edited"),
        ("summary.json", lambda old: old[:50], "damaged"),
        ("summary.json", lambda old: old.replace(b'"format_version": 1', b'"format_version": 2'), "newer"),
        ("summary.json", lambda old: old.replace(b'"curve.csv"', b'"../curve.csv"'), "damaged"),
    ],
)
def test_damaged_and_newer_folders_are_refused(run, name, change, message):
    (run / name).write_bytes(change((run / name).read_bytes()))
    done = cli("predict", run, CASES / "slab.csv")
    assert (done.exit_code, done.stdout) == (2, "")
    assert message in done.stderr


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("time_h,x_mm\n61,0", "outside"),
        ("time_h,x_mm\n1,10.1", "outside"),
        ("time_h\n1", "x_mm"),
        ("time_h,x_mm\n1,", "row 2"),
    ],
)
def test_bad_points_are_refused(run, tmp_path, text, message):
    (tmp_path / "points.csv").write_text(text)
    done = cli("predict", run, tmp_path / "points.csv")
    assert (done.exit_code, done.stdout) == (2, "")
    assert message in done.stderr


def test_two_commands_cannot_write_to_one_folder(tmp_path):
    with RunFolder(tmp_path / "run", "first") as first:
        (first.draft / "part").write_text("work")
        assert "Another command" in cli(*SPECTRAL, tmp_path / "run", "--overwrite").stderr
        assert (first.draft / "part").read_text() == "work"


def test_a_disk_that_takes_no_more_harms_nothing(run):
    def limit():
        resource.setrlimit(resource.RLIMIT_FSIZE, (30_000, 30_000))

    before = snapshot(run)
    command = [sys.executable, "-m", "fpinn", *SPECTRAL, run, "--overwrite"]
    done = subprocess.run(command, capture_output=True, text=True, preexec_fn=limit)
    assert done.returncode == 2
    assert "untouched" in done.stderr
    assert "Traceback" not in done.stderr
    assert snapshot(run) == before


@pytest.mark.slow
def test_killed_and_stopped_in_every_stage_it_ends_where_an_undisturbed_run_does(tmp_path):
    def attempt(out, *stop):
        command = [sys.executable, "-c", SIGNALLED, CASES / "steps.toml", tmp_path / out, *map(str, stop)]
        return subprocess.run(command, capture_output=True, text=True)

    assert attempt("calm").stdout == "converged\n"
    assert attempt("rough", "adam", 100, int(signal.SIGKILL)).returncode == -signal.SIGKILL
    assert attempt("rough", "lbfgs", 25, int(signal.SIGTERM)).stdout == "interrupted\n"
    assert fpinn.load(tmp_path / "rough").status == "interrupted"
    assert attempt("rough", "gauss-newton", 3, int(signal.SIGKILL)).returncode == -signal.SIGKILL
    assert attempt("rough").stdout == "converged\n"
    calm, rough = fpinn.load(tmp_path / "calm"), fpinn.load(tmp_path / "rough")
    pd.testing.assert_frame_equal(calm.history.drop(columns="seconds"), rough.history.drop(columns="seconds"))
    np.testing.assert_array_equal(calm.field_table(), rough.field_table())
    assert not (tmp_path / "rough" / ".fpinn-work").exists()


def test_a_damaged_checkpoint_is_named(tmp_path, slab):
    fpinn.solve(slab, tmp_path, training=NO_KERAS, callbacks=[lambda now: now.iteration == 2])
    (tmp_path / ".fpinn-work" / "checkpoints" / "0001.npz").write_bytes(b"junk")
    with pytest.raises(fpinn.InputError, match="checkpoint is damaged"):
        fpinn.solve(slab, tmp_path, training=NO_KERAS, resume=True)


def test_ctrl_c_in_a_classical_run_saves_what_there_is(tmp_path, slab):
    steps = [{"dry_bulb": f"{40 + k % 7} C", "equilibrium_moisture": "8 %", "duration": "1 h"} for k in range(5000)]
    (tmp_path / "long.toml").write_text(slab.replace({"schedule": steps}).to_toml())
    command = [
        sys.executable,
        "-m",
        "fpinn",
        "solve",
        tmp_path / "long.toml",
        "--method",
        "spectral",
        "--out",
        tmp_path / "run",
    ]
    with subprocess.Popen(command, stdout=subprocess.PIPE) as process:
        while process.poll() is None and not (tmp_path / "run" / ".fpinn-work" / "job").exists():
            time.sleep(0.05)
        process.send_signal(signal.SIGINT)
        assert b"interrupted" in process.communicate()[0]
    assert process.returncode == 3
    assert 0 < fpinn.load(tmp_path / "run").hours < 5000


def test_a_time_limit_saves_a_marked_result(tmp_path):
    done = cli("solve", SLAB, "--out", tmp_path, "--max-seconds", "0.01")
    assert done.exit_code == 3
    assert fpinn.load(tmp_path).status == "time_limit"
    assert "NOT confirmed" in (tmp_path / "report.html").read_text()


def test_users_text_stays_text(tmp_path, slab):
    names = ["=1+1", "<script>alert(1)</script> $x^$"]
    result = fpinn.sweep(slab, {"name": names}, tmp_path, method="spectral", workers=1)
    assert pd.read_csv(tmp_path / "sweep.csv")["name"][0] == "'=1+1"
    for page in (tmp_path, tmp_path / result.table["run"][1]):
        assert "<script>" not in (page / "report.html").read_text()
        assert "&lt;script&gt;" in (page / "report.html").read_text()
