import json
import os
import shutil
import subprocess
import sys
import time
from subprocess import PIPE

import pandas as pd
import pytest
from distributed import Client, LocalCluster
from helpers import CASES, cli

import fpinn
from fpinn.core.runs.control import Control
from fpinn.sweeping.pools import outcomes

VARY = {"material.density": "400 kg/m^3,700 kg/m^3", "orders.alpha": "0.7,0.8,1"}


def test_a_rerun_skips_what_finished_and_a_failure_loses_no_others(tmp_path, slab):
    # With so much memory the board needs more than the limit of 100 years.
    case = slab.replace({"schedule.duration": None, "schedule.until_moisture": "9 %"})
    (tmp_path / "case.toml").write_text(case.to_toml())
    command = "sweep", tmp_path / "case.toml", "--method", "spectral", "--out", tmp_path / "out", "--vary"
    assert cli(*command, "orders.alpha=0.1,1").exit_code == 3
    table = pd.read_csv(tmp_path / "out" / "sweep.csv")
    assert list(table["status"]) == ["failed", "converged"]
    assert "100 years" in table["message"][0]
    kept = tmp_path / "out" / table["run"][1] / "summary.json"
    written = kept.stat().st_mtime_ns
    assert cli(*command, "orders.alpha=0.9,1").exit_code == 0
    assert kept.stat().st_mtime_ns == written
    assert fpinn.load(kept.parent).case.orders.alpha == 1
    table = pd.read_csv(tmp_path / "out" / "sweep.csv")
    assert table[["orders.alpha", "status"]].values.tolist() == [[0.1, "failed"], [0.9, "converged"], [1, "converged"]]
    assert "100 years" in table["message"][0]


@pytest.fixture(scope="module")
def swept(tmp_path_factory):
    folder = tmp_path_factory.mktemp("swept")
    return fpinn.sweep(CASES / "slab.toml", {"orders.alpha": [0.8, 0.9]}, folder, method="spectral", workers=1)


@pytest.fixture
def again(swept, tmp_path, monkeypatch):
    """Sweeps a copy of that folder. Its runs are solved in this process and without figures, which is quicker."""

    def in_turn(function, jobs, workers, scheduler, control):
        return ((job, function(job)) for job in jobs if not control.stopped())

    monkeypatch.setattr("fpinn.api.sweep.outcomes", in_turn)
    monkeypatch.setattr("fpinn.results.figures.figures_of", lambda run: {})
    shutil.copytree(swept.folder, tmp_path, dirs_exist_ok=True)
    return lambda vary, **options: fpinn.sweep(CASES / "slab.toml", vary, tmp_path, method="spectral", **options)


@pytest.mark.parametrize("listed_in", ["summary", "table"])
def test_other_values_and_keys_keep_the_earlier_rows(swept, again, tmp_path, listed_in):
    if listed_in == "table":
        summary = json.loads((tmp_path / "summary.json").read_text())
        del summary["entries"], summary["checksum"]
        (tmp_path / "summary.json").write_text(json.dumps(summary))
    else:
        (tmp_path / "sweep.csv").write_text("edited")
    result = again({"board.thickness": ["15 mm"]})
    pd.testing.assert_frame_equal(result.table.drop(columns="board.thickness")[:2], swept.table)
    assert result.table["board.thickness"].fillna("").tolist() == ["", "", "15 mm"]
    for name in ("sweep.csv", "curves.csv"):
        assert list(pd.read_csv(tmp_path / name)["run"].unique()) == list(result.table["run"])
    assert [line.get_label() for line in result.plot().axes[0].lines] == ["alpha 0.8", "alpha 0.9", "thickness 15 mm"]


def test_the_rows_of_a_sweep_that_crashed_are_not_forgotten(again):
    with pytest.raises(ZeroDivisionError):
        again({"orders.alpha": [1, 0.7]}, callbacks=[lambda now: 1 / 0])
    result = again({"orders.alpha": [0.8]})
    found = dict(zip(result.table["orders.alpha"], result.table["status"]))
    assert found == {0.9: "converged", 1: "converged", 0.7: "not_run", 0.8: "converged"}


@pytest.mark.parametrize(
    ("name", "content"), [("solution.npz", "junk"), ("history.csv", ""), ("summary.json", "{"), ("summary.json", None)]
)
def test_a_damaged_run_is_solved_again(swept, again, tmp_path, name, content):
    run = tmp_path / swept.table["run"][0]
    (run / "notes.txt").write_text("mine")
    (run / name).unlink()
    if content is not None:
        (run / name).write_text(content)
    result = again({"orders.alpha": [0.8, 0.9]})
    assert result.status == fpinn.load(run).status == "converged"
    pd.testing.assert_frame_equal(result.curves, swept.curves)
    assert result.table["seconds"][1] == swept.table["seconds"][1]
    assert (run / "notes.txt").read_text() == "mine"


def test_a_stopped_overwrite_keeps_the_converged_table(swept, again, tmp_path):
    vary, options = {"orders.alpha": [0.7, 1]}, {"tolerance": 0.01}
    assert again(vary, overwrite=True, callbacks=[lambda now: True], **options).status == "callback"
    assert (tmp_path / "sweep.csv").read_bytes() == (swept.folder / "sweep.csv").read_bytes()
    assert list(pd.read_csv(tmp_path / "unconverged" / "sweep.csv")["status"]) == ["converged", "not_run"]
    assert again(vary, **options).status == "converged"
    assert list(pd.read_csv(tmp_path / "sweep.csv")["orders.alpha"]) == [0.7, 1]
    assert not (tmp_path / "unconverged").exists()


def test_losing_the_scheduler_gives_the_table_so_far(tmp_path):
    def start(*words):
        return subprocess.Popen([sys.executable, "-m", *map(str, words)], stdout=PIPE, stderr=PIPE, text=True)

    def wait_for(found):
        while not found():
            assert all(process.poll() is None for process in started)
            time.sleep(0.05)

    card, out = tmp_path / "scheduler.json", tmp_path / "out"
    local = "--host", "127.0.0.1", "--no-dashboard", "--dashboard-address", "127.0.0.1:0", "--scheduler-file", card
    started = [start("distributed.cli.dask_scheduler", "--port", 0, *local)]
    try:
        started.append(start("distributed.cli.dask_worker", "--no-nanny", "--nthreads", 1, *local))
        wait_for(lambda: card.exists() and card.read_text().endswith("}"))
        options = "--method", "spectral", "--out", out, "--scheduler", json.loads(card.read_text())["address"]
        started.append(
            start("fpinn", "sweep", CASES / "slab.toml", "--vary", "orders.alpha=.5,.6,.7,.8,.9,1", *options)
        )
        wait_for(lambda: any(out.glob("*/summary.json")))
        started[0].kill()
        printed, errors = started[-1].communicate(timeout=120)
    finally:
        for process in started:
            process.kill()
            process.communicate()
    assert started[-1].returncode == 3
    assert "Dask scheduler was lost" in printed
    assert "Traceback" not in errors
    assert set(pd.read_csv(out / "sweep.csv")["status"]) == {"converged", "not_run"}


@pytest.mark.parametrize(
    "vary", ["material.densty=1 kg/m^3", "orders.alpha=0.5,7", "orders.alpha", "schedule.9.dry_bulb=5 C"]
)
def test_every_case_is_checked_before_any_runs(tmp_path, vary):
    assert cli("sweep", CASES / "slab.toml", "--vary", vary, "--out", tmp_path / "out").exit_code == 2
    assert not (tmp_path / "out").exists()


def test_a_local_worker_that_dies_loses_only_its_own_job():
    found = dict(outcomes(lambda job: os._exit(1) if job == 1 else 10 * job, [0, 1, 2], 2, None, Control()))
    assert (found[0], found[2]) == (0, 20)
    assert isinstance(found[1], Exception)


def test_a_dask_cluster_matches_local_runs_and_survives_a_lost_worker(tmp_path, slab):
    local = fpinn.sweep(slab, VARY, tmp_path / "local", method="spectral")
    with LocalCluster(n_workers=0, host="127.0.0.1", scheduler_port=0, dashboard_address="127.0.0.1:0") as cluster:
        address = cluster.scheduler_address
        command = [
            sys.executable,
            "-m",
            "distributed.cli.dask_worker",
            address,
            "--host",
            "127.0.0.1",
            "--no-nanny",
            "--no-dashboard",
        ]
        workers = [
            subprocess.Popen([*command, "--nthreads", "1"], cwd=tmp_path, stderr=subprocess.DEVNULL) for _ in range(2)
        ]
        try:
            with Client(address) as client:
                client.wait_for_workers(2, timeout=120)
            remote = fpinn.sweep(
                slab,
                VARY,
                tmp_path / "dask",
                method="spectral",
                scheduler=address,
                callbacks=[lambda _: workers[0].kill()],
            )
            assert workers[0].poll() is not None
        finally:
            for worker in workers:
                worker.kill()
                worker.wait()
    assert remote.status == "converged"
    pd.testing.assert_frame_equal(local.table.drop(columns="seconds"), remote.table.drop(columns="seconds"))
    pd.testing.assert_frame_equal(local.curves, remote.curves)


def test_the_networks_are_the_default_and_agree_with_spectral(tmp_path, slab):
    vary, brief = {"orders.alpha": [0.8]}, {"tolerance": 0.05, "training": fpinn.Training(epochs=0)}
    (found,) = fpinn.sweep(slab, vary, tmp_path, **brief).table["final_moisture_pct"]
    assert list(tmp_path.rglob("networks-001.keras"))
    exact = fpinn.solve(slab.replace({"orders.alpha": 0.8}), method="spectral").headline["final_moisture_pct"]
    assert found == pytest.approx(exact, abs=0.5)
