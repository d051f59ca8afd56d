"""The speed figures in docs/evidence.md: python experiments/benchmark.py [--quick] [PART...]

Costs are in baselines, so that they carry over between machines. A baseline is bare SimPy running
1,000 timeouts in 13 processes.
"""

import gc
import json
import shutil
import subprocess
import sys
import tempfile
import threading
import time
from datetime import datetime, timedelta
from functools import partial
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from operator import attrgetter
from pathlib import Path
from statistics import median

import simpy
import yaml
from attrs import frozen

import pmsim

QUICK = "--quick" in sys.argv
SECONDS = attrgetter("seconds")
VARY = {"every": ["15m", "30m", "1h", "2h"]}
LATENCY = 0.01 if QUICK else 0.1  # seconds that the slow model takes for a call
REMINDERS = Path(__file__).parent.parent / "workloads/my-reminders.yaml"
POLICIES = [
    "reactive",
    "heartbeat",
    "ledger",
    "hierarchical",
    "store",
    "store:every=30m",
    "adaptive",
    "oracle",
    "idle",
    "spam",
]


def repeats(count):
    return range(1 if QUICK else count)


def timed(work, clock=time.perf_counter):
    started = clock()
    work()
    return clock() - started


def cpu_time(work):
    return timed(work, time.process_time)


def bare_simpy():
    env = simpy.Environment()

    def tick(count):
        for _ in range(count):
            yield env.timeout(1)

    for process in range(13):
        env.process(tick(len(range(process, 1000, 13))))
    env.run()


def sweep(seeds, workload="week", jobs=1):
    seeds = 1 if QUICK else seeds
    work = lambda: pmsim.sweep("heartbeat", vary=VARY, workload=workload, seeds=seeds, jobs=jobs)  # noqa: E731
    return timed(work) / (4 * seeds)


def run_cost():
    """Generation, simulation and scoring, on one core.

    The two timings alternate and are about equally long, so that a busy machine slows both alike.
    """
    sweep(2)
    rounds = []
    for first in range(2, 3 if QUICK else 402, 10):
        seeds = range(first, first + (1 if QUICK else 10))
        runs = cpu_time(partial(pmsim.sweep, "heartbeat", vary=VARY, seeds=seeds, jobs=1))
        baselines = cpu_time(lambda: [bare_simpy() for _ in repeats(400)])
        rounds.append((baselines / len(repeats(400)), runs / (4 * len(seeds))))
    baseline, run = (median(column) for column in zip(*rounds, strict=True))
    print(f"baseline {baseline * 1e3:.2f} ms; one run {run * 1e3:.2f} ms", end="")
    print(f" = {median(run / baseline for baseline, run in rounds):.1f} baselines")


def workers():
    print(f"two workers: {sweep(750) / sweep(750, jobs=2):.2f} times one, start-up included")


def scaling():
    sweep(2)
    for name, workload in (("days", "week:days=70"), ("intentions", "week:density=118.6")):
        ratio = median(sweep(5, workload) / sweep(30) for _ in repeats(3))
        print(f"ten times the {name}: {ratio:.1f} times the cost")


@frozen
class Work:
    """What the mean run took."""

    seconds: float  # of CPU time
    events: float  # wakes, calls and queries
    actions: float
    wakes: float


def work_of(policy, workload, seeds):
    gc.collect()
    started = time.process_time()
    runs = pmsim.sweep(policy, vary={}, workload=workload, seeds=seeds, jobs=1).runs
    seconds = time.process_time() - started

    def mean(*columns):
        return sum(sum(runs[column].to_pylist()) for column in columns) / len(seeds)

    events = mean("wakes", "calls", "queries")
    return Work(seconds / len(seeds), events, mean("tp", "fp"), mean("wakes"))


def renamed(entry, copy):
    """An entry of a workload file, with its ids, cues and action made those of one copy."""
    names = ("id", "action", "cue", "reschedule", "override", "cancel")
    changes = {key: f"{entry[key]}-{copy}" for key in names if key in entry}
    if "cues" in entry:
        changes["cues"] = [f"{cue}-{copy}" for cue in entry["cues"]]
    return entry | changes


def write_reminders(folder, copies):
    """my-reminders.yaml, with that many copies of each intention, update, post and cue."""
    workload = yaml.safe_load(REMINDERS.read_text())
    chats = [scene for scene in workload["scenes"] if "cues" not in scene]
    workload["scenes"] = [scene for scene in workload["scenes"] if "cues" in scene]
    for key in ("intentions", "updates", "posts", "scenes"):
        workload[key] = [renamed(entry, copy) for copy in range(copies) for entry in workload[key]]
    workload["scenes"] += chats
    path = Path(folder, f"reminders-{copies}.yaml")
    path.write_text(yaml.safe_dump(workload))
    return str(path)


def growth_of(policy, small, large):
    """Events, actions, CPU time, and CPU time per event without and with actions, as ratios.

    The small workload gets five times the seeds, so that both timings are long enough to trust.
    Each is the quickest of three, because other work on the machine can only slow one down.
    """
    rounds = [
        (work_of(policy, small, seeds=repeats(10)), work_of(policy, large, seeds=repeats(2)))
        for _ in repeats(3)
    ]
    before, after = (min(works, key=SECONDS) for works in zip(*rounds, strict=True))
    cpu, events = after.seconds / before.seconds, after.events / before.events
    actions = after.actions / before.actions if before.actions else 1
    both = (after.events + after.actions) / (before.events + before.actions)
    return events, actions, cpu, cpu / events, cpu / both


def growth():
    """How many times each figure grows, with the typical mock. Generation and scoring count."""
    times, policies = (2, ["reactive", "spam"]) if QUICK else (10, POLICIES)
    sweep(2)
    print("| More | Policy | Events | Actions | CPU | CPU per event | CPU per event or action |")
    print("|---|---|--:|--:|--:|--:|--:|")

    def report(more, policy, small, large):
        figures = " | ".join(f"{figure:.2f}" for figure in growth_of(policy, small, large))
        print(f"| {more} | `{policy}` | {figures} |", flush=True)

    for policy in policies:
        # In 350 days, spam would take eight million actions.
        days = 1 if QUICK else 7 if policy == "spam" else 35
        report("days", policy, f"week:days={days}", f"week:days={days * times}")
    with tempfile.TemporaryDirectory() as folder:
        few, many = write_reminders(folder, copies=1), write_reminders(folder, copies=times)
        for policy in policies:
            report("reminders", policy, few, many)


def fitted():
    """Each is the quickest of three timings, on seeds that no cache has seen."""
    days, names = (1, ["capable"]) if QUICK else (7, ["gpt-54", "qwen3-8b", "capable"])

    def seconds(agent, days, count):
        run = partial(pmsim.sweep, "heartbeat", vary={}, agent=agent, workload=f"week:days={days}")
        seeds = [range(n * count, (n + 1) * count) for n in repeats(3)]
        return min(cpu_time(partial(run, seeds=own, jobs=1)) for own in seeds) / count

    few, many = (1, 1) if QUICK else (2, 20)
    for name in names:
        agent = f"mock:like={name}"
        ratio = seconds(agent, 10 * days, few) / seconds(agent, days, many)
        print(f"{name}: ten times the days take {ratio:.1f} times the CPU")


def write_pending(folder, count, posts=0):
    """Intentions that wait all week: a third each for a time, a scene's cue and a post."""
    triggers = [{"at": "Sun 23:00"}, {"cue": "rain"}, {"cue": "reply", "channel": "mail"}]
    intentions = [{"id": f"i{n}", "action": f"Task {n}", **triggers[n % 3]} for n in range(count)]
    workload = {"days": 7, "channels": {"mail": {}}, "intentions": intentions}
    workload["scenes"] = [{"at": "Sun 23:00", "cues": "rain"}]
    workload["posts"] = [{"at": "Sun 23:00", "channel": "mail", "cue": "reply"}]
    for at in (f"d{1 + n % 6} {n // 6 // 60:02}:{n // 6 % 60:02}" for n in range(posts)):
        workload["scenes"].append({"at": at, "text": "Sam chats.", "cues": "chat"})
        workload["posts"].append({"at": at, "channel": "mail", "cue": "offer"})
    path = Path(folder, f"pending-{count}-{posts}.yaml")
    path.write_text(yaml.safe_dump(workload))
    return str(path)


def wake_cost(policy, workload):
    """Microseconds: what a run with more beats takes beyond one with fewer, for each wake more."""
    often, seldom = (
        min((work_of(f"{policy}every={every}", workload, [0]) for _ in repeats(3)), key=SECONDS)
        for every in (("1h", "2h") if QUICK else ("2m", "1h"))
    )
    return 1e6 * (often.seconds - seldom.seconds) / (often.wakes - seldom.wakes)


def news_cost(policy, folder, count):
    """Microseconds: what each scene with a post adds to a run, though it makes nothing due."""
    posts = 6 if QUICK else 3000
    quiet, busy = (
        min(work_of(f"{policy}every=1h", workload, [0]).seconds for _ in repeats(3))
        for workload in (write_pending(folder, count), write_pending(folder, count, posts))
    )
    return 1e6 * (busy - quiet) / posts


def pending():
    policies = ["heartbeat:", "heartbeat:isolated=true,", "store:", "assistant:isolated=true,"]
    with tempfile.TemporaryDirectory() as folder:
        counts = (3, 6) if QUICK else (50, 500)
        workloads = [write_pending(folder, count) for count in counts]
        for policy in policies:
            few, many = (wake_cost(policy, workload) for workload in workloads)
            print(f"{policy[:-1]}: a wake takes {few:.0f} us, and with more pending {many:.0f} us")
            few, many = (news_cost(policy, folder, count) for count in counts)
            print(f"  one with a scene and a post takes {few:.0f} us, and {many:.0f} us")


def driver():
    """The CPU time to play and store a run, through a young Driver and an old one in turn."""
    few, many, timings = (1, 2, 1) if QUICK else (30, 300, 20)
    with tempfile.TemporaryDirectory() as folder:
        players = [pmsim.Driver("week:days=1", out=Path(folder, name)) for name in ("few", "many")]

        def play(player, seed):
            player.reset(seed)
            player.score()

        for player, runs in zip(players, (few, many), strict=True):
            for seed in range(runs):
                play(player, seed)
        rounds = [
            [
                cpu_time(partial(play, player, first + n))
                for player, first in zip(players, (few, many), strict=True)
            ]
            for n in range(timings)
        ]
    early, late = (median(column) for column in zip(*rounds, strict=True))
    print(
        f"a stored run after {few} others: {early * 1e3:.1f} ms; after {many}: {late * 1e3:.1f} ms"
    )
    print(f"a late run costs {late / early:.2f} times an early one")


def start_up():
    command = [sys.executable, "-m", "pmsim", "--help"]
    seconds = median(
        timed(lambda: subprocess.run(command, capture_output=True)) for _ in repeats(5)
    )
    print(f"pmsim --help: {seconds:.2f} s")


def memory():
    """The peak of the largest process, for a stored sweep on every core."""
    script = (
        "import resource, sys; from pmsim.cli import call; call(sys.argv[1:]);"
        "print(max(resource.getrusage(who).ru_maxrss for who in (0, -1)))"
    )
    for runs in (8,) if QUICK else (10_000, 100_000):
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


def busy_calendar(years):
    """Each year has 1,500 single events with an alarm. There are also 40 series with no end."""
    events = []
    for number in range(1500 * years + 40):
        is_series = number < 40
        start = datetime(2027, 1, 1, 8 + number % 10) + timedelta(number * 365 // 1500)
        rules = (
            "WEEKLY",
            "WEEKLY;BYDAY=MO,WE,FR",
            "MONTHLY;BYDAY=2TU",
            "WEEKLY;INTERVAL=2",
            "DAILY",
        )
        events += [
            f"BEGIN:VEVENT\nUID:{number}\nSUMMARY:Meeting {number}",
            f"DTSTART;TZID=Europe/Berlin:{start:%Y%m%dT%H%M%S}",
            f"DTEND;TZID=Europe/Berlin:{start + timedelta(hours=1):%Y%m%dT%H%M%S}",
            f"DESCRIPTION:{'The agenda. ' * 15}",
            *([f"RRULE:FREQ={rules[number % len(rules)]}"] if is_series else []),
            "BEGIN:VALARM\nACTION:DISPLAY\nTRIGGER:-PT15M\nEND:VALARM\nEND:VEVENT",
        ]
    return "\n".join(["BEGIN:VCALENDAR", *events, "END:VCALENDAR"])


def importing():
    years = 1 if QUICK else 10
    with tempfile.TemporaryDirectory() as folder:
        path = Path(folder, "busy.ics")
        path.write_text(busy_calendar(years))
        for days in (31,) if QUICK else (31, 3653):
            flags = f"--start 2027-01-01 --days {days} --timezone Europe/Berlin --out"
            command = [sys.executable, "-m", "pmsim", "import", path, *flags.split()]
            started = time.perf_counter()
            said = subprocess.check_output([*command, Path(folder, f"{days}.yaml")], text=True)
            seconds = time.perf_counter() - started
            counts = said.rpartition(".yaml: ")[2].rstrip()
            print(f"{days} days of {years} years: {seconds:.1f} s. {counts}")


class SlowModel(BaseHTTPRequestHandler):
    protocol_version = "HTTP/1.1"
    wbufsize = -1

    def do_POST(self):
        self.rfile.read(int(self.headers["Content-Length"]))
        time.sleep(LATENCY)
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
    print(f"16 runs at {LATENCY * 1e3:.0f} ms a call: {many / one:.2f} times the time of one")
    server.shutdown()


PARTS = [
    run_cost,
    workers,
    scaling,
    growth,
    fitted,
    pending,
    driver,
    start_up,
    concurrency,
    memory,
    importing,
]

if __name__ == "__main__":
    chosen = set(sys.argv[1:]) - {"--quick"}
    for part in PARTS:
        if not chosen or part.__name__ in chosen:
            part()
