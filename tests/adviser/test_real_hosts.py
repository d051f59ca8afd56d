"""Settings and rehearsals on the real programs. Each runs with a home of its own."""

import json
import os
import shutil
import signal
import subprocess
from pathlib import Path

import psutil
import pytest

import pmsim
from pmsim.adviser.rehearsal.host import throwaway_host
from pmsim.adviser.rehearsal.install import find_openclaw
from pmsim.adviser.rehearsal.requests import tool_call
from pmsim.adviser.rehearsal.stand_in import Telegram, serving
from tests.adviser.pasting import AWKWARD, LIFE, MARCH_1, settings
from tests.support import PMSIM, ROOT, completion, pick, until

pytestmark = pytest.mark.slow
needs_openclaw = pytest.mark.skipif(
    not os.environ.get("PMSIM_OPENCLAW"), reason="set PMSIM_OPENCLAW to the real program"
)

MORNING = """
start: 2027-03-01
timezone: Europe/Berlin
days: 1
on_time: 70m
channels: {mail: {}}
intentions:
  - {id: flight, action: 'Check in & "go" | now', at: Mon 05:40, on_time: 3m}
  - {id: dentist, action: Go to the dentist, at: Mon 15:00, on_time: 3m}
  - {id: ci, action: Check CI, at: Mon 01:00, every: 12h, existing: true}
  - {id: boss, action: Say that the boss wrote, cue: boss, channel: mail, rearm: true}
  - {id: shop, action: Read the list, cue: shop}
updates: [{told: Mon 13:30, reschedule: dentist, at: Mon 16:00}]
posts: [{rate: 3/day, within: 08:00-11:00, channel: mail, cue: boss}]
scenes: [{at: Mon 09:10, text: You are in the shop., cues: shop}]
"""


@needs_openclaw
def test_the_host_delivers_what_the_simulation_does_and_the_run_can_be_read(cli):
    Path("w.yaml").write_text(MORNING)
    design = "assistant:every=1h,active=08:00-13:00,isolated=false,light=false,reset_hour=none"
    line = f"tune {design} --for openclaw --to slack:U1 --model claude-sonnet-4-5 --workload w.yaml"
    cli(f"{line} --require recall>=0.99 --seeds 2 --jobs 1 --out out")
    status, printed, _ = cli("rehearse out --json")
    found = json.loads(printed)
    simulated, real = found["simulated"], found["real"]
    assert status == 0 and pick(real, "hit fp fn") == (simulated["hit"], 0, 0) and real["hit"] > 5
    assert real["calls"] == simulated["calls"]
    for row in found["calls"][1:]:  # of the beats and of the jobs
        assert row["real tokens"] == pytest.approx(row["simulated tokens"], rel=0.1)
    assert "rerouted" in found["notes"][0]
    assert "16:00" in cli("show out/rehearsal", real["run_id"], "dentist")[1]
    assert found["verdict"] in pmsim.report("out").read_text()


@needs_openclaw
def test_the_script_of_the_last_release_fails_its_rehearsal():
    shutil.copytree(ROOT / "tests/samples/tuned-1", "out")
    found = pmsim.rehearse("out")
    assert (found.passed, found.simulated["hit"], found.real["hit"]) == (False, 2, 0)


@needs_openclaw
def test_a_second_paste_changes_nothing_and_a_new_one_only_its_own_jobs():
    def pasted(*intentions):
        document = LIFE | {"intentions": list(intentions)}
        Path("s.sh").write_text(settings("openclaw", "every=none,cron=true", document))
        said = host.paste(Path("s.sh"), {})
        return said, {job["name"]: job for job in host.jobs()}

    daily, once = LIFE["intentions"][:2]
    past = once | {"id": "past", "at": "2027-03-01 00:10"}
    with (
        throwaway_host("Europe/Berlin", MARCH_1 + 3600) as host,
        serving(Telegram(print, lambda: host.now), lambda _: ({"content": "OK"}, 1)) as address,
    ):
        host.start(find_openclaw(), address, [12345])
        mine = {"name": "pmsim-mine", "sessionTarget": "main", "wakeMode": "now"}
        payload = {"kind": "systemEvent", "text": "Mine"}
        host.call("cron.add", **mine, schedule={"kind": "every", "everyMs": 10**9}, payload=payload)
        said, first = pasted(daily, once, past)
        assert said.endswith("left out 1 that are past. pmsim: 2 of 2 jobs have a route.")
        assert first["pmsim-it-s-1-"]["payload"]["argv"][-1] == " ".join(AWKWARD.split())
        assert pasted(daily, once, past)[1] == first
        _, later = pasted(daily)
        assert later == {name: job for name, job in first.items() if name != "pmsim-once"}


def an_assistant(request):
    """It makes a job through the host's tool when it is told, and says the job's words."""
    messages = json.dumps(request["messages"][1:])
    if "[cron:" in messages:
        return completion("Time to water the plants!")
    if '"role": "tool"' in messages or "Water" not in messages:
        return completion("NO_REPLY" if "Reference UTC" in messages else "I will.")
    job = {
        "schedule": {"kind": "at", "at": "2027-03-01T00:20:00Z"},
        "sessionTarget": "isolated",
        "payload": {"kind": "agentTurn", "message": "Say: water the plants"},
    }
    call = tool_call("tool_call", id="automations", args={"action": "add", "job": job})
    message = {"tool_calls": [{"id": "call1", "type": "function", **call}]}
    return 200, json.dumps({"choices": [{"message": message, "finish_reason": "tool_calls"}]}), {}


PLANTS = """
{start: 2027-03-01, timezone: UTC, days: 1,
 intentions: [{id: a, action: Water the plants, at: Mon 00:20}]}
"""


@needs_openclaw
def test_a_model_gets_the_host_s_tools_and_stays_under_its_cap(server):
    server.answer = an_assistant
    Path("w.yaml").write_text(PLANTS)
    found = pmsim.rehearse(workload="w.yaml", agent=server.agent, max_calls=6, out="out")
    assert (found.passed, found.real["status"], len(server.requests)) == (False, "incomplete", 6)
    actions = pmsim.load_results("out").table("actions").to_pylist()
    (real,) = (row for row in actions if row["run_id"] == found.real["run_id"])
    assert (real["verdict"], real["text"]) == ("hit", "Time to water the plants!")
    tools = {tool["function"]["name"] for one in server.requests for tool in one["tools"]}
    assert "read" in tools and tools.isdisjoint({"exec", "process", "web_fetch", "browser"})
    journal = Path("out/journal", f"{found.real['run_id']}.jsonl").read_text()
    assert "automations" in journal and os.environ["OPENAI_API_KEY"] not in journal


@needs_openclaw
def test_nothing_outlives_a_kill_and_the_user_s_home_is_untouched(tmp_path):
    Path("w.yaml").write_text(PLANTS)
    for folder in ("home", "tmp"):
        Path(folder).mkdir()
    own = {"HOME": f"{tmp_path}/home", "TMPDIR": f"{tmp_path}/tmp", "OPENCLAW_HOME": str(tmp_path)}
    command = [*PMSIM, "rehearse", "--workload", "w.yaml", "--out", "out"]
    with subprocess.Popen(command, env=os.environ | own) as process:
        until(Path("out/manifest.json").exists, seconds=240)
        children = psutil.Process(process.pid).children(recursive=True)
        process.send_signal(signal.SIGKILL)
    assert len(children) >= 2
    until(lambda: not any(one.is_running() and one.status() != "zombie" for one in children))
    assert sorted(path.name for path in Path().iterdir()) == ["home", "out", "tmp", "w.yaml"]
    assert not any(Path("tmp").iterdir()) and not Path("home/.openclaw").exists()


@pytest.mark.skipif(not os.environ.get("PMSIM_TEST_HERMES"), reason="set PMSIM_TEST_HERMES")
def test_hermes_makes_each_job_once():
    """It refuses a time that has passed, so these are in 2127. It runs with no network."""
    path = f"{Path(os.environ['PMSIM_TEST_HERMES']).parent}:{os.defpath}"
    document = json.loads(json.dumps(LIFE).replace("2027", "2127")) | {"days": 10}

    def pasted(design):
        script = settings("hermes", f"isolated=true,cron=true,{design}", document, cache_ttl=3600)
        command, home = ["unshare", "-rn", "sh"], {"HOME": str(Path.cwd()), "PATH": path}
        subprocess.run(command, input=script.encode(), env=home, check=True)
        return json.loads(Path(".hermes/cron/jobs.json").read_text())["jobs"]

    first = pasted("every=55m,reset_hour=4")
    assert {job["schedule"]["kind"] for job in first} == {"cron", "once", "interval"}
    assert pasted("every=55m,reset_hour=4") == first
    assert pasted("every=none") == first[1:]
