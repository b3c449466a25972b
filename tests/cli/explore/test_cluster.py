"""Against a real scheduler and workers. Every address is given, so all of it stays on loopback."""

import json
import os
import shutil
import signal
import socket
import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import distributed
import psutil
import pytest

from clweave.cli.commandline import parse
from clweave.cli.errors import UsageError
from clweave.cli.explore import cluster
from tests.cli.explore.searching import SOURCE, TWO_POINTS, rows, wait_for

LOOPBACK = ["--host", "127.0.0.1", "--no-dashboard", "--dashboard-address", "127.0.0.1:0"]


class Cluster:
    """Each process has a folder of its own for its work, its cache and its temporary files."""

    def __init__(self, root):
        self.root, self.processes = root, {}

    def start(self, name, program, *arguments):
        folder = self.root / name
        (folder / "tmp").mkdir(parents=True)
        own = {"CLWEAVE_CACHE": str(folder / "cache"), "TMPDIR": str(folder / "tmp")}
        with open(folder / "log", "w") as log:
            self.processes[name] = subprocess.Popen(
                [sys.executable, "-m", f"distributed.cli.{program}", *LOOPBACK, *arguments],
                cwd=folder,
                env=os.environ | own,
                stdout=log,
                stderr=log,
            )

    def start_scheduler(self):
        self.start("scheduler", "dask_scheduler", "--port", "0", "--scheduler-file", "at.json")
        file = self.root / "scheduler/at.json"
        wait_for(lambda: file.exists() and file.read_text().rstrip().endswith("}"))
        self.address = json.loads(file.read_text())["address"]

    def start_worker(self, name):
        # A copy of Verilator's compiled runtime saves each worker from building it.
        for runtime in Path(os.environ["CLWEAVE_CACHE"]).glob("*/runtime"):
            copy = self.root / name / "cache" / runtime.parent.name / "runtime"
            shutil.copytree(runtime, copy, ignore=shutil.ignore_patterns("*.*.partial"))
        self.start(name, "dask_worker", self.address, "--no-nanny", "--nthreads=1", "--name", name)

    def listeners(self):
        processes = (psutil.Process(each.pid) for each in self.processes.values())
        connections = (each for process in processes for each in process.net_connections())
        return {each.laddr.ip for each in connections if each.status == psutil.CONN_LISTEN}


@pytest.fixture
def dask(tmp_path_factory):
    started = Cluster(tmp_path_factory.mktemp("cluster"))
    try:
        started.start_scheduler()
        yield started
    finally:
        for process in started.processes.values():
            process.kill()
            process.wait()


@pytest.mark.conformance
def test_a_worker_estimates_what_this_process_would(explore, dask):
    dask.start_worker("a")
    large = SOURCE.replace("int i =", "local int big[99999]; big[*in] = 1; out += big[9]; int i =")
    line = f"{TWO_POINTS} --no-check --board=icebreaker"
    explore(f"{line} -j1 -o local", large)
    assert "no point fits" in explore(f"{line} --scheduler {dask.address} -o remote", large).err
    assert rows("remote") == rows("local") != []


@pytest.mark.conformance
def test_the_search_survives_the_loss_of_a_worker(explore, dask):
    local = explore(f"{TWO_POINTS} -j1 -o local")
    dask.start_worker("a")
    dask.start_worker("b")
    with distributed.Client(dask.address, set_as_default=False) as client:
        client.wait_for_workers(2, timeout=180)
        names = {at: each["name"] for at, each in client.scheduler_info()["workers"].items()}
        assert dask.listeners() == {"127.0.0.1"}

        def measuring():
            return [at for at, keys in client.processing().items() if "measure" in str(keys)]

        with ThreadPoolExecutor(1) as threads:
            search = threads.submit(explore, f"{TWO_POINTS} --scheduler {dask.address} -o remote")
            dask.processes[names.pop(wait_for(measuring, search.done)[0])].kill()
            result = search.result()
    assert result.status == local.status == 0, result.err
    assert rows("remote") == rows("local")
    (survivor,) = names.values()
    assert len(list((dask.root / survivor).glob("cache/*/model/*/model"))) == 2


@pytest.mark.conformance
def test_a_scheduler_without_workers_or_answers_is_given_up(explore, dask, monkeypatch):
    monkeypatch.setattr(cluster, "NO_WORKER_SECONDS", 0)
    result = explore(f"--scheduler {dask.address}")
    assert result.status == 1 and "has had no worker" in result.err

    monkeypatch.setattr(cluster, "NO_WORKER_SECONDS", 600)
    monkeypatch.setattr(cluster, "ANSWER_SECONDS", 2)
    scheduler, submit = dask.processes["scheduler"], distributed.Client.submit
    for fate in signal.SIGSTOP, signal.SIGKILL:
        scheduler.send_signal(signal.SIGCONT)

        def submit_in_vain(*arguments, fate=fate, **keywords):
            scheduler.send_signal(fate)
            return submit(*arguments, **keywords)

        monkeypatch.setattr(distributed.Client, "submit", submit_in_vain)
        result = explore(f"--scheduler {dask.address}")
        assert result.status == 1 and "has stopped answering" in result.err


@pytest.fixture
def closed():
    """An address that is ours, at which nothing listens."""
    with socket.socket() as held:
        held.bind(("127.0.0.1", 0))
        yield f"tcp://127.0.0.1:{held.getsockname()[1]}"


def test_a_closed_port_is_reported(explore, closed, monkeypatch):
    monkeypatch.setattr(cluster, "ANSWER_SECONDS", 0.3)
    result = explore(f"--scheduler {closed}")
    assert result.status == 1 and f"cannot reach a Dask scheduler at {closed}" in result.err
    assert result.err.count("\n") == 1


@pytest.mark.parametrize("address", ["", "8786", "host", "http://host:1", "tcp://:1", "host:0"])
def test_a_malformed_address_is_not_parsed(address):
    with pytest.raises(UsageError, match="expected tcp://HOST:PORT"):
        parse(["explore", "k.cl", "--global=1", f"--scheduler={address}"])


def test_it_needs_dask_and_takes_no_jobs(explore, closed, monkeypatch):
    assert "cannot go with --scheduler" in explore(f"--scheduler {closed} -j2").err
    monkeypatch.setitem(sys.modules, "distributed", None)
    assert "pip install distributed" in explore(f"--scheduler {closed}").err
