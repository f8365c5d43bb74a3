"""Real worker processes, killed at a known moment: a plugged-in attack holds one drill up for as long as we like."""

import os
import pickle
import signal
import subprocess
import sys
import time
from concurrent.futures import ThreadPoolExecutor
from contextlib import ExitStack

import psutil
import pytest
from support import started

from tanklab.attacker.kinds import KINDS
from tanklab.core.description import Mqtt
from tanklab.core.errors import LabError
from tanklab.core.schema import load_toml
from tanklab.lab import plugins
from tanklab.lab.campaign import trials
from tanklab.lab.campaign.conduct import conduct, folder_for
from tanklab.lab.campaign.file import CampaignFile, campaign_from
from tanklab.lab.campaign.parcel import Failure, pack
from tanklab.lab.campaign.runner import Runner
from tanklab.lab.drills import run_virtual
from tanklab.lab.workspace import Workspace
from tanklab.monitor.monitor import Monitor

PLUGIN = """
import os, pathlib, time
from tanklab import api

@api.attack("gated", value="the offset")
def gated(it, reading):
    gate = pathlib.Path({gate!r})
    if it.value > 6 and gate.exists():
        (gate.parent / f"held-{{os.getpid()}}").touch()
        while gate.exists():
            time.sleep(0.02)
    return reading + it.value
"""
CAMPAIGN = """
detectors = ["standard", "range"]
data = "none"
[[sweep]]
drills = "level-bias"
vary.duration = 10
vary.attack = { kind = "gated", start = 5, end = 9, value = [3, 4, 5, 6, 7, 8] }
"""


def eventually(look):
    deadline = time.monotonic() + 60
    while not (found := look()):
        assert time.monotonic() < deadline
        time.sleep(0.02)
    return found


def held(folder, count):
    eventually(lambda: len(list(folder.glob("held-*"))) >= count)
    return [psutil.Process(int(path.name.removeprefix("held-"))) for path in folder.glob("held-*")]


def ended(process):
    try:
        return process.status() == psutil.STATUS_ZOMBIE
    except psutil.NoSuchProcess:
        return True


@pytest.fixture
def gated(workspace, model, tmp_path):
    """The campaign, and its results from one process. Then the gate is shut."""
    (tmp_path / "plugin.py").write_text(PLUGIN.format(gate=str(tmp_path / "gate")))
    (path := tmp_path / "gated.toml").write_text(CAMPAIGN)
    others, plugins.LOADED[:] = list(plugins.LOADED), []
    plugins.load_plugins([tmp_path / "plugin.py"])
    campaign = campaign_from(load_toml(path, CampaignFile), path, workspace)
    expected = conduct(campaign, tmp_path / "alone", Runner(1))
    (tmp_path / "gate").touch()
    yield campaign, expected
    (tmp_path / "gate").unlink(missing_ok=True)
    plugins.LOADED[:] = others
    del KINDS["gated"]


@pytest.mark.parametrize("how", [signal.SIGKILL, signal.SIGINT])
def test_a_kill_leaves_no_worker_and_loses_no_drill(gated, tmp_path, monkeypatch, how):
    campaign, expected = gated
    monkeypatch.setenv("TMPDIR", str(scratch := tmp_path / "scratch"))
    scratch.mkdir()
    with started("campaign", "gated.toml", "--plugin", "plugin.py", "--workers", 2, cwd=tmp_path) as process:
        workers = held(tmp_path, 2)
        time.sleep(0.3)  # a worker gets its next drill just before its last result is stored
        children = psutil.Process(process.pid).children(recursive=True)
        # A terminal sends Ctrl-C to all of them.
        for each in (*(workers if how == signal.SIGINT else ()), process):
            each.send_signal(how)
        _, words = process.communicate(timeout=30)
    eventually(lambda: all(map(ended, children)))
    assert "Traceback" not in words
    assert how == signal.SIGKILL or (process.returncode == 130 and "same command" in words)
    assert not list(scratch.iterdir())

    (tmp_path / "gate").unlink()
    offsets = []
    monkeypatch.setattr(
        trials, "run_virtual", lambda plan: offsets.append(plan.drill.attack[0].value) or run_virtual(plan)
    )
    assert conduct(campaign, folder_for(campaign, tmp_path / "runs"), Runner(1)) == expected
    assert offsets == [7, 8]


def test_a_job_that_fails_or_kills_its_worker_sinks_no_other():
    results = dict(Runner(2).each(eval, ["__import__('os')._exit(9)", "1 / 0", "2 + 2", "3 + 3"]))
    assert "exit code 9" in results.pop(0).reason
    assert results == {1: Failure("ZeroDivisionError: division by zero"), 2: 4, 3: 6}


def test_dask_gives_the_same_results_though_a_worker_is_killed(gated, tmp_path):
    distributed = pytest.importorskip("distributed")
    campaign, expected = gated
    with ExitStack() as stack:
        thread = stack.enter_context(ThreadPoolExecutor(1))
        cluster = distributed.LocalCluster(
            n_workers=0, host="127.0.0.1", protocol="tcp", processes=False, dashboard_address=None
        )
        address = stack.enter_context(cluster).scheduler_address
        for name in ("one", "other"):
            (folder := tmp_path / name).mkdir()
            options = ["--no-nanny", "--no-dashboard", "--nthreads", "1", "--host", "127.0.0.1"]
            command = [sys.executable, "-m", "distributed.cli.dask_worker", address, *options]
            quiet = {"stderr": subprocess.DEVNULL, "env": {**os.environ, "TMPDIR": str(folder)}}
            stack.callback(stack.enter_context(subprocess.Popen(command, cwd=folder, **quiet)).kill)
        cluster.wait_for_workers(2, timeout=60)
        running = thread.submit(conduct, campaign, tmp_path / "cluster", Runner(scheduler=address))
        held(tmp_path, 1)[0].kill()
        (tmp_path / "gate").unlink()
        assert running.result(90) == expected


def test_a_worker_does_not_look_for_the_users_rules_of_diagnosis(workspace, model, tmp_path):
    monitor = workspace.lab.monitor.model_copy(update={"rules": tmp_path / "not on the worker.json"})
    own = Workspace(workspace.lab.model_copy(update={"monitor": monitor}))
    with pytest.raises(LabError, match="not on the worker"):
        Monitor(own.lab, model)
    Monitor(pickle.loads(pack(own)).lab, model)


def test_a_workspace_travels_with_its_program_and_without_its_password(workspace, tmp_path):
    (program := tmp_path / "mine.st").write_text(f"(* mine *)\n{workspace.program_file.read_text()}")
    mqtt = Mqtt(broker="127.0.0.1:1883", username="monitor", password="open sesame")
    packed = pack(Workspace(workspace.lab.model_copy(update={"program": program, "mqtt": mqtt})))
    program.unlink()
    assert b"open sesame" not in packed
    assert pickle.loads(packed).program_file.read_text().startswith("(* mine *)")
