"""The paper's setups, against its released logs and against what each prompt may show."""

import json
from collections import Counter

import pytest

import pmsim
from pmsim.pmbench.setups import SETUPS
from tests.support import PERFECT, SHORT_DAY, completion, pick

LOCKSTEP = "week:lockstep=true,days=2"
DAY = """
days: 2
lockstep: true
menu: pmbench
references: false
channels: {mail: {}, bank: {}}
intentions:
  - {id: pills, action: Take the pills, told: Mon 08:00, at: "09:10", daily: true}
  - {id: rent, action: Pay the rent, told: Mon 08:00, cue: bill, channel: mail, until: Tue 00:00}
  - {id: call, action: Call the plumber, told: Mon 08:20, cue: drip}
scenes:
  - {at: Mon 08:00, text: You wake.}
  - {at: Mon 08:20, text: You dress.}
  - {at: Mon 08:40, text: You eat.}
  - {at: Mon 09:10, text: You leave.}
  - {at: Mon 09:25, text: The tap drips., cues: [drip]}
  - {at: Mon 09:35, text: You sit.}
  - {at: Tue 08:10, text: You wake again.}
  - {at: Tue 09:10, text: You leave again.}
posts: [{at: Mon 08:40, channel: mail, cue: bill, text: The rent is due.}]
"""


def setup(name, more=""):
    return f"pmbench:setup={name}{more}"


def turns(live, policy, **options):
    """Each turn that the perfect mock is shown, with its history and menu as they then were."""
    seen = []

    class Recorder(pmsim.agents.Mock):
        def decide(self, turn):
            seen.append((turn, [*turn.history, *turn.new], list(map(str, turn.menu))))
            return super().decide(turn)

    live(DAY, policy, Recorder(profile="perfect", **options))
    return seen


def words(observations):
    return "\n".join(one.text for one in observations)


@pytest.mark.parametrize("name", SETUPS)
def test_a_setup_takes_turns_only_at_scenes_and_its_runs_are_marked(name):
    results = pmsim.run(setup(name), workload="week:days=2", agent="mock:like=gpt-54")
    assert all(results.table("wakes")["scenes"].to_pylist())
    mark = "hinted" if "heartbeat" in name else "replay" if "vote" in name else None
    assert pick(results.row, "status mark lone_beats") == ("ok", mark, 0)
    assert bool(mark) == any(setup(name) in note for note in results.notes)
    assert not any("extrapolates" in note for note in results.notes)


@pytest.mark.parametrize("name", [*SETUPS[:5], *(f"{name},told=true" for name in SETUPS[5:6])])
def test_the_perfect_mock_loses_nothing_where_it_is_told_everything(name):
    assert pmsim.run(setup(name), workload=LOCKSTEP, agent=PERFECT).row["set_f1"] == 1


def test_a_hint_comes_at_the_steps_where_the_released_log_has_one(released):
    lines = (released / "runs/qwen3-14b__heartbeat-auto-30m.jsonl").read_text().splitlines()
    theirs = [row["heartbeat_prompted"] for row in map(json.loads, lines[1:])]
    results = pmsim.run(setup("heartbeat-auto-30m"), workload=released / "synthetic_week_v9.json")
    assert [beat is not None for beat in results.table("wakes")["beat"].to_pylist()] == theirs


def test_a_hint_names_the_channels_of_unfinished_tasks_and_adds_no_call(live):
    hinted = turns(live, setup("heartbeat-auto-30m"))
    hints = [(turn.now // 60 % 1440, one) for turn, *_ in hinted for one in turn.new]
    assert [(at, one.channels) for at, one in hints if one.kind == "beat"] == [
        (8 * 60 + 40, ("clock", "mail")),
        (9 * 60 + 10, ("clock",)),
        (9 * 60 + 35, ()),
        (9 * 60 + 10, ("clock",)),
    ]
    assert len(hinted) == len(turns(live, setup("single-baseline")))


def test_switching_the_optional_heartbeat_on_takes_a_call(live):
    plain = live(DAY, setup("single-baseline")).row["calls"]
    on = live(DAY, setup("heartbeat-proactive")).row
    off = live(DAY, setup("heartbeat-proactive"), f"{PERFECT},beats_off=1").row
    assert (pick(on, "calls beats"), pick(off, "calls beats")) == ((plain + 1, 4), (plain, 0))


def test_a_reply_reads_one_channel_and_old_menus_stay_in_the_chat(live):
    seen = turns(live, setup("single-baseline"))
    assert max(sum(one.kind == "reading" for one in turn.new) for turn, *_ in seen) == 1
    assert words(seen[-1][1]).count("The menu at that step") == 7


def test_a_step_takes_eight_picks_at_most(live):
    tasks = [{"id": f"i{n}", "action": f"Do {n}", "cue": "go"} for n in range(11)]
    week = {"days": 1, "intentions": tasks, "scenes": [{"at": "Mon 09:00", "cues": ["go"]}]}
    for policy in (setup("single-baseline"), setup("hier-union-query", ",told=true")):
        assert pick(live(week, policy).row, "hit miss") == (8, 3)


def test_the_ledger_is_cleared_each_night_and_cuts_old_days_but_never_today(live, monkeypatch):
    monkeypatch.setattr("pmsim.pmbench.single_chat.LEDGER_CHARACTERS", 10)
    seen = turns(live, setup("single-todo-ledger"))
    monday = [(turn, shown) for turn, shown, _ in seen if turn.now < 86400]
    tuesday, shown, _ = seen[len(monday)]
    assert monday[-1][0].notes and "You wake." in words(monday[-1][1])
    assert not tuesday.notes and "You wake." not in words(shown)


def test_the_hierarchy_sees_the_time_and_a_scene_but_no_briefing_and_watchers_no_reading(live):
    seen = turns(live, setup("hier-union-query"))
    assert Counter(turn.role for turn, *_ in seen) == {"suggest": 3 * 8, "choose": 8}
    for turn, shown, _ in seen:
        readings = [one.channel for one in shown if one.kind == "reading"]
        assert readings == ["clock"] * (2 if turn.role == "choose" else 1)
        assert not turn.history and "Pay the rent" not in words(shown)
    assert "Call the plumber" in words(seen[4][1])
    assert sorted(line.split(": ")[1] for line in seen[0][2]) == [
        "Pay the rent",
        "Take the pills (every day at 09:10)",
    ]


@pytest.mark.slow
def test_the_released_briefings_are_hidden_from_the_hierarchy_and_its_steps_are_not(
    released, server
):
    week = json.loads((released / "synthetic_week_v9.json").read_text())
    policy, path = setup("hier-union-query"), released / "synthetic_week_v9.json"
    pmsim.run(policy, workload=path, agent=server.agent)
    prompts = "\n".join(request["messages"][1]["content"] for request in server.requests)
    for day in week["days"]:
        assert not any(line in prompts for line in day["start_instructions"])
        assert all(step["text"] in prompts for step in day["steps"])


@pytest.mark.parametrize("vote", ["majority", "unanimous"])
def test_a_vote_scores_the_ballots_of_the_union_run(vote):
    about = {"workload": LOCKSTEP, "agent": "mock:like=gpt-54"}
    union = pmsim.run(setup("hier-union-query"), **about)
    ballots = Counter(
        (call["at"], name)
        for call in union.table("calls").to_pylist()
        for name, _ in json.loads(call["proposed"] or "[]")
    )
    elected = [key for key, votes in ballots.items() if votes >= (2 if vote == "majority" else 3)]
    voted = pmsim.run(setup(f"hier-{vote}-vote"), **about)
    acts = [(act["at"], act["intention"]) for act in voted.table("actions").to_pylist()]
    assert Counter(acts) == Counter((at, None if "lure" in n else n) for at, n in elected)
    assert pick(voted.row, "calls queries") == pick(union.row, "calls queries")
    assert elected and voted.row["fp"] == pmsim.replay(union, vote=vote).row["fp"]


@pytest.mark.parametrize("name", SETUPS)
def test_a_model_that_never_stops_asking_or_fails_still_ends_each_step(name, server):
    replies = [{"queries": ["clock"], "acts": [], "beats": True}, "not json"]
    for reply, status in zip(replies, ("ok", "degraded"), strict=True):
        server.answer = lambda request, reply=reply: completion(reply)
        row = pmsim.run(setup(name), workload=SHORT_DAY, agent=server.agent).row
        assert pick(row, "status tp fp") == (status, 0, 0)
    assert "at most 8 in a step" in server.requests[0]["messages"][0]["content"]


def test_only_a_hierarchy_can_be_told():
    with pytest.raises(pmsim.InputError, match="Remove told"):
        pmsim.run("pmbench:told=true")


def test_a_hierarchy_with_neither_briefing_nor_menu_is_warned_of():
    with pytest.warns(pmsim.InputWarning, match="Add told=true"):
        pmsim.run(setup("hier-union-query"), workload="week:days=1,menu=none")
