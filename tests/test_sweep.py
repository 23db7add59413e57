import os
import subprocess
import sys

import pandas as pd
import pytest
from distributed import Client, LocalCluster
from helpers import CASES, cli

import fpinn
from fpinn.core.control import Control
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
