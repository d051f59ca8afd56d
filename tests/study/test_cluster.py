"""A real Dask cluster of two worker processes, with every address on loopback."""

import os
import signal
import subprocess
import sys
import threading
from pathlib import Path

import distributed
import pytest

import pmsim
from tests.support import PMSIM, SHORT_DAY, free_port, nothing, stored, until, write_policy

# Without this, Dask looks up a route to a public address to learn its own.
PIN = "import sys, distributed.utils as utils; utils._get_ip = lambda *_, **__: '127.0.0.1';"
PINNED = PIN + "from dask.cli import run_cli; sys.argv[0] = 'dask'; run_cli()"
PINNED_PMSIM = PIN + "from pmsim.cli import main; main()"


@pytest.fixture
def cluster(tmp_path, monkeypatch):
    """The scheduler's address, and the workers. They run in a folder with none of our files."""
    monkeypatch.setattr("distributed.utils._get_ip", lambda *_, **__: "127.0.0.1")
    (elsewhere := tmp_path / "elsewhere").mkdir()
    address = f"tcp://127.0.0.1:{(port := free_port())}"
    local = "--host 127.0.0.1 --no-dashboard --dashboard-address 127.0.0.1:0"
    lines = [f"scheduler --port {port}", *[f"worker {address} --nthreads 1 --no-nanny"] * 2]
    processes = [
        subprocess.Popen([sys.executable, "-c", PINNED, *f"{line} {local}".split()], cwd=elsewhere)
        for line in lines
    ]
    try:
        with distributed.Client(address, timeout=90, set_as_default=False) as client:
            client.wait_for_workers(2, timeout=90)
        yield address, processes[1:]
    finally:
        for process in processes:
            process.kill()
            process.wait()


@pytest.mark.slow
def test_a_cluster_that_loses_a_worker_gives_the_rows_of_one_machine(cluster):
    address, workers = cluster
    Path("w.yaml").write_text(pmsim.generate("week:days=2"))
    policies = "reactive", write_policy("p.py")
    options = {"workload": "w.yaml", "seeds": 150, "detail": "full"}

    def kill_one():
        until(lambda: len(list(Path("dask").glob("runs/*"))) > 3)
        os.kill(workers[0].pid, signal.SIGKILL)

    (killer := threading.Thread(target=kill_one)).start()
    assert pmsim.compare(*policies, scheduler=address, out="dask", **options).complete
    assert workers[0].poll() == -signal.SIGKILL
    killer.join()
    pmsim.compare(*policies, out="local", **options)
    assert stored("dask") == stored("local")


@pytest.mark.slow
def test_a_cap_is_shared_out_even_if_a_worker_dies_and_a_rerun_pays_only_for_the_rest(
    cluster, server
):
    address, workers = cluster
    options = {"workload": SHORT_DAY, "agent": server.agent, "seeds": 10, "out": "out", "vary": {}}

    def answer(request):
        if len(server.requests) == 8:
            workers[0].kill()
        return nothing(request)

    server.answer = answer
    assert not pmsim.sweep("reactive", scheduler=address, max_calls=20, **options).complete
    assert 8 < len(server.requests) <= 20
    assert pmsim.sweep("reactive", scheduler=address, max_calls=100, **options).complete
    assert (
        30 <= len(server.requests) <= 33
    )  # the dead worker's run may not have sent its calls home


def test_a_scheduler_that_is_not_there_gets_a_message(monkeypatch):
    monkeypatch.setattr("distributed.utils._get_ip", lambda *_, **__: "127.0.0.1")
    with pytest.raises(pmsim.InputError, match="Check the address"):
        pmsim.run("reactive", scheduler="nonsense://127.0.0.1:1")


@pytest.mark.slow
def test_sigterm_calls_the_workers_back_and_keeps_their_answers(cluster, server):
    release = threading.Event()
    server.answer = lambda request: (release.wait(90), nothing(request))[1]
    line = f"sweep reactive --workload {SHORT_DAY} --agent {server.agent} --seeds 4 --out out"
    command = [*PMSIM, *line.split(), "--max-calls", "12"]
    on_cluster = [
        sys.executable,
        "-c",
        PINNED_PMSIM,
        *command[len(PMSIM) :],
        "--scheduler",
        cluster[0],
    ]
    with subprocess.Popen(on_cluster, stderr=subprocess.PIPE, text=True) as child:
        until(lambda: len(server.requests) == 2)
        child.terminate()
        assert any("Waiting to keep" in line for line in child.stderr)
        release.set()
        assert child.wait(60) == 1
    assert len(server.requests) == 2
    subprocess.run(command, check=True)
    assert len(server.requests) == 12
