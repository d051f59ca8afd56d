"""The speed figures in docs/performance.md: python experiments/benchmark.py [--quick] [PART...]

Costs are in baselines, so that they carry over between machines. A baseline is bare SimPy running
1,000 timeouts in 13 processes.
"""

import json
import shutil
import subprocess
import sys
import tempfile
import threading
import time
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from pathlib import Path
from statistics import median

import simpy

import pmsim

QUICK = "--quick" in sys.argv
VARY = {"every": ["15m", "30m", "1h", "2h"]}


def timed(work):
    started = time.perf_counter()
    work()
    return time.perf_counter() - started


def bare_simpy():
    env = simpy.Environment()

    def tick(count):
        for _ in range(count):
            yield env.timeout(1)

    for process in range(13):
        env.process(tick(len(range(process, 1000, 13))))
    env.run()


def sweep(seeds, workload="week", jobs=1):
    seeds = 2 if QUICK else seeds
    work = lambda: pmsim.sweep("heartbeat", vary=VARY, workload=workload, seeds=seeds, jobs=jobs)  # noqa: E731
    return timed(work) / (4 * seeds)


def run_cost():
    """Generation, simulation and scoring, on one core. The two timings alternate."""
    sweep(2)
    rounds = [(median(timed(bare_simpy) for _ in range(100)), sweep(50)) for _ in range(5)]
    baseline, run = (median(column) for column in zip(*rounds, strict=True))
    print(f"baseline {baseline * 1e3:.2f} ms; one run {run * 1e3:.2f} ms", end="")
    print(f" = {median(run / baseline for baseline, run in rounds):.1f} baselines")


def workers():
    print(f"two workers: {sweep(750) / sweep(750, jobs=2):.2f} times one, start-up included")


def scaling():
    sweep(2)
    for name, workload in (("days", "week:days=70"), ("intentions", "week:density=118.6")):
        ratio = median(sweep(5, workload) / sweep(30) for _ in range(3))
        print(f"ten times the {name}: {ratio:.1f} times the cost")


def start_up():
    command = [sys.executable, "-m", "pmsim", "--help"]
    seconds = median(timed(lambda: subprocess.run(command, capture_output=True)) for _ in range(5))
    print(f"pmsim --help: {seconds:.2f} s")


def memory():
    """The peak of the largest process, for a stored sweep on every core."""
    script = (
        "import resource, sys; from pmsim.cli import call; call(sys.argv[1:]);"
        "print(max(resource.getrusage(who).ru_maxrss for who in (0, -1)))"
    )
    for runs in (8, 16) if QUICK else (10_000, 100_000):
        folder = Path(tempfile.mkdtemp())
        flags = f"sweep heartbeat --vary every={','.join(VARY['every'])} --seeds {runs // 4} --out"
        started = time.perf_counter()
        done = subprocess.run(
            [sys.executable, "-c", script, *flags.split(), folder], capture_output=True, check=True
        )
        seconds = time.perf_counter() - started
        peak = int(done.stdout.split()[-1]) / (1 << (20 if sys.platform == "darwin" else 10))
        disk = sum(file.stat().st_size for file in folder.glob("runs/*")) / 1e6
        print(f"{runs:,} runs: {peak:.0f} MB, {seconds:.0f} s, {disk:.1f} MB on disk")
        shutil.rmtree(folder)


class SlowModel(BaseHTTPRequestHandler):
    protocol_version = "HTTP/1.1"
    wbufsize = -1

    def do_POST(self):
        self.rfile.read(int(self.headers["Content-Length"]))
        time.sleep(0.1)
        body = json.dumps({"choices": [{"message": {"content": '{"acts": []}'}}]}).encode()
        self.send_response(200)
        self.send_header("Content-Length", str(len(body)))
        self.end_headers()
        self.wfile.write(body)

    def log_message(self, *_):
        pass


def concurrency():
    ThreadingHTTPServer.request_queue_size = 64
    server = ThreadingHTTPServer(("127.0.0.1", 0), SlowModel)
    threading.Thread(target=server.serve_forever, daemon=True).start()
    agent = f"llm:model=slow,base_url=http://127.0.0.1:{server.server_port}/v1"
    options = {"vary": {}, "workload": f"week:days={1 if QUICK else 2}", "agent": agent, "jobs": 16}
    _, one, many = (
        timed(lambda n=n: pmsim.sweep("reactive", seeds=n, **options)) for n in (1, 1, 16)
    )
    print(f"16 runs at 100 ms a call: {many / one:.2f} times the time of one")
    server.shutdown()


PARTS = [run_cost, workers, scaling, start_up, concurrency, memory]

if __name__ == "__main__":
    chosen = set(sys.argv[1:]) - {"--quick"}
    for part in PARTS:
        if not chosen or part.__name__ in chosen:
            part()
