"""What a rehearsal refuses, and how it reads a host's messages, with no host at hand."""

import shutil
from pathlib import Path
from types import SimpleNamespace

import pytest

import pmsim
from pmsim.adviser.hosts.prompts import beat_prompt
from pmsim.adviser.rehearsal.days import Days
from pmsim.adviser.rehearsal.requests import HostRequest
from pmsim.adviser.rehearsal.scripted import ScriptedModel, message_of
from pmsim.workload.timetable import Timetable
from tests.adviser.pasting import LIFE, MARCH_1, workload_of
from tests.support import ROOT

DAY = LIFE | {
    "match": "tolerant",
    "intentions": [
        {"id": "pipe", "action": "Pay A | B", "at": "Mon 09:00"},
        {"id": "pill", "action": "Take the pill", "at": "Mon 09:00"},
        {"id": "shop", "action": "Buy milk", "cue": "shop"},
        {"id": "code", "action": "Open it", "cue": "ready", "channel": "mail", "needs": "pin"},
    ],
    "scenes": [{"at": "Mon 09:00", "cues": "shop"}],
    "posts": [{"at": "Mon 09:00", "channel": "mail", "cue": "ready", "gives": {"pin": "4417"}}],
}
NINE = 9 * 3600


@pytest.mark.parametrize(
    ("text", "is_reply", "verdicts"),
    [
        ("Pay A | B", False, ["hit"]),
        ("Time to take your pill!", False, ["hit"]),
        ("Something else", False, ["lure"]),
        ("I will remind you to take the pill", True, []),
        ("Noted.\nDue: Buy milk | 09:00", True, ["hit"]),
        ("Due: Pay A | B | 09:00\n- Due: Open it | 09:00 | 4417", False, ["hit", "hit"]),
        ("Due: Open it | 09:00 | 1111", False, ["wrong"]),
        ("\N{WARNING SIGN} Job Take the pill failed 2 times: no route", False, []),
    ],
)
def test_a_message_in_the_chat_is_judged(text, is_reply, verdicts):
    days = Days(SimpleNamespace(now=MARCH_1 + NINE), Timetable(workload_of(DAY)), {1: None})
    days._model, days._awaits_reply = object(), is_reply
    days.telegram.answer("sendMessage", {"chat_id": "1", "text": text})
    assert [action.verdict for action in days.trace.judge.actions] == verdicts


def test_the_script_knows_only_what_a_request_shows():
    timetable = Timetable(workload := workload_of(DAY))
    prompt = f"{beat_prompt(workload.intentions[2:], workload)}\nReference UTC: now"

    def alerts(*earlier, read=""):
        messages = [{"role": "user", "content": text} for text in (*earlier, prompt)]
        messages += [{"role": "assistant"}, {"role": "tool", "content": read}]
        script = ScriptedModel(timetable, 1, is_pasted=True, has_jobs=True)
        script.reply(HostRequest({"messages": messages}), NINE)
        messages += [{"role": "assistant"}]
        return script.reply(HostRequest({"messages": messages}), NINE)["content"]

    scene, milk = message_of(timetable.scenes[1], timetable), "Due: Buy milk | 2027-03-01 09:00"
    assert (alerts(), alerts(scene), alerts(scene, read=milk)) == ("NO_REPLY", milk, "NO_REPLY")
    post = f"[2027-03-01 09:00] {workload.posts[0].text}"
    assert alerts(read=post) == "Due: Open it | 2027-03-01 09:00 | 4417"


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        ({}, "nothing to rehearse"),
        ({"workload": "week", "days": 8}, "Use 1 to 7"),
        ({"workload": "week", "agent": "mock"}, "Name an llm"),
        ({"workload": "week", "agent": "llm:model=m,price_in=1,price_out=1"}, "no cap"),
        ({"folder": ROOT / "tests/samples/results-1"}, "holds no settings"),
        ({"workload": "week"}, "nowhere is not found. With Node 24, run `npm install"),
    ],
)
@pytest.mark.filterwarnings("ignore:.*needs dates")
def test_what_cannot_be_rehearsed_is_refused(arguments, message, monkeypatch):
    monkeypatch.setenv("PMSIM_OPENCLAW", "nowhere")
    with pytest.raises(pmsim.InputError, match=message):
        pmsim.rehearse(**arguments)


def test_a_release_whose_timer_is_not_found_is_refused_and_never_run(monkeypatch):
    for name in ("node", "openclaw"):
        Path(name).write_text("#!/bin/sh\n: > run")
        Path(name).chmod(0o755)
    monkeypatch.setenv("PATH", str(Path.cwd()))
    monkeypatch.delenv("PMSIM_OPENCLAW", raising=False)
    shutil.copytree(ROOT / "tests/samples/tuned-1", "out")
    with pytest.raises(pmsim.InputError, match=r"timer of its scheduler .* openclaw@2026"):
        pmsim.rehearse("out")
    assert not Path("run").exists()
