"""`nth`, `total`, `armed_by` and `follows`, alone and nested, in every part that meets them."""

import re
from collections import Counter
from pathlib import Path

import attrs
import pytest
import yaml

import pmsim
from pmsim.specs.names import resolve
from pmsim.specs.timetables import timetable_of
from pmsim.triggers.kind import Holds, Key, Kind, registered
from pmsim.triggers.kinds.counting import Nth
from pmsim.triggers.trigger import tracked
from pmsim.triggers.watches import Seen
from tests.nested_days import nested_days
from tests.support import PERFECT, completion, pick

POLICIES = [
    "heartbeat:every=5m",
    "heartbeat:every=5m,isolated=true",
    "ledger:every=5m,capacity=20",
    "summary:every=5m,tokens=4000",
    "hierarchical:every=5m",
    "store:every=5m",
    "adaptive",
    "watchers:every=5m",
    "assistant:every=5m,cron=true,isolated=true",
    "assistant:every=5m,gate=code,gate_miss=0,gate_pass=0",
]
COUNT = """
days: 1
channels: {ci: {}}
intentions: [{id: a, action: Revert, told: Mon 09:00, cue: failed, channel: ci, nth: 2}]
posts:
  - {at: Mon 08:00, channel: ci, cue: failed, text: It failed.}
  - {at: Mon 10:00, channel: ci, cue: failed, text: It failed.}
  - {at: Mon 11:00, channel: ci, cue: failed, text: It failed.}
  - {at: Mon 14:00, channel: ci, cue: failed, text: It failed.}
"""


def written(workload, name="w.yaml"):
    Path(name).write_text(workload if isinstance(workload, str) else yaml.safe_dump(workload))
    return name


def done_by_the_oracle(path):
    actions = pmsim.run("oracle", workload=path).table("actions").to_pylist()
    return sorted((one["intention"], one["at"] // 60, one["value"]) for one in actions)


@pytest.mark.parametrize("seed", range(40))
def test_the_truth_agrees_with_a_second_method_and_survives_being_written(seed):
    workload, answers = nested_days(seed)
    assert done_by_the_oracle(written(workload)) == answers
    again = written(pmsim.generate("w.yaml"), "again.yaml")
    first, second = (timetable_of(resolve("workload", w), 0) for w in ("w.yaml", again))
    assert first.workload.intentions == second.workload.intentions


@pytest.mark.parametrize("policy", POLICIES)
@pytest.mark.parametrize(
    "seeds", [range(3), pytest.param(range(3, 25), marks=pytest.mark.slow)], ids=["few", "many"]
)
def test_the_perfect_mock_does_just_what_the_second_method_says(policy, seeds, live):
    keeps_history = not re.match("hierarchical|assistant|watchers|.*isolated", policy)
    for seed in seeds:
        workload, answers = nested_days(seed, early_times=keeps_history)
        results = live(workload, policy)
        done = Counter(results.table("actions")["intention"].to_pylist())
        assert done == Counter(name for name, _, _ in answers), seed
        assert pick(results.row, "fp fn lucky") == (0, 0, 0), seed


def test_the_mock_can_be_saved_in_the_middle_of_a_count():
    pmsim.check_agent("mock", policy="ledger:every=2h", workload=written(nested_days(1)[0]))


@pytest.mark.parametrize("policy", ["adaptive", "heartbeat:every=5m", "ledger:every=5m"])
@pytest.mark.parametrize(
    ("update", "hour"),
    [
        ("action: Undo", 11),
        ("nth: 1", 11),
        ("nth: 2, on_time: 1h", 11),
        ("nth: none, from: Mon 12:00", 14),
    ],
)
def test_a_count_goes_on_through_an_update_that_leaves_it(policy, update, hour, live):
    results = live(f"{COUNT}updates: [{{told: Mon 10:30, override: a, {update}}}]", policy)
    assert [at // 3600 for at in results.table("actions")["at"].to_pylist()] == [hour]
    assert results.row["set_f1"] == 1
    assert results.table("intentions")["channel"].to_pylist() == ["ci"]


def test_a_miss_is_put_down_to_the_look_that_was_not_made(live):
    results = live(COUNT, "heartbeat:every=10m", f"{PERFECT},skip_channel=1,nudge=0")
    assert [row["cause"] for row in pmsim.diagnose(results).misses] == ["never looked"]
    assert str(pmsim.show(results, results.row["run_id"], "a")).count("It failed.") >= 2


def test_a_note_that_lacks_its_count_is_put_down_to_acting_too_early(live):
    workload = yaml.safe_load(COUNT)
    workload["channels"]["mail"] = {}  # whose polls keep it awake
    workload["intentions"].append({"id": "b", "action": "Wait", "cue": "x", "channel": "mail"})
    results = live(workload, "adaptive", f"{PERFECT},miswrite=1")
    assert [row["cause"] for row in pmsim.diagnose(results).misses] == ["acted too early"]


def test_a_model_writes_a_count_as_a_note_and_is_asked_only_of_single_posts(server, live):
    def answer(request):
        system, turn = (message["content"] for message in request["messages"])
        if "You keep the notes" in system:
            assert "nth: a bare number" in system and "armed_by" not in system
            edit = {"op": "add", "action": "Revert", "cue": "failed", "channel": "ci", "nth": "2"}
            return completion({"edits": [edit]})
        number = int(re.search(r"#(\d+) ", turn)[1])
        return completion({"acts": [{"note": number}]})

    server.answer = answer
    assert pick(live(COUNT, "adaptive", server.agent).row, "tp fp verified") == (1, 0, 1)


def test_a_model_that_keeps_its_own_notes_records_what_it_saw(server, live):
    def answer(request):
        turn = request["messages"][1]["content"]
        if "Revert when" in turn and "#1" not in turn:
            edit = {"op": "add", "action": "Revert", "cue": "failed", "channel": "ci", "nth": "2"}
            return completion({"edits": [edit]})
        if "next due" in turn and "| done" not in turn:
            return completion({"acts": [{"note": 1}]})
        if "ci:" not in turn:
            return completion({"queries": ["ci"]})
        times = re.findall(r"\[(Mon 1\d:00)]", turn)
        return completion(
            {"edits": [{"op": "saw", "note": 1, "cue": "failed", "at": t} for t in times]}
        )

    server.answer = answer
    row = live(COUNT, "heartbeat:every=5m,isolated=true,active=09:30-12:00", server.agent).row
    assert pick(row, "tp fp") == (1, 0)


@pytest.mark.parametrize(
    ("keys", "message"),
    [
        ("at: Mon 09:00, nth: 2", "`nth` goes with `cue`"),
        ("cue: x, nth: 0", "less than 1"),
        ("cue: x, nth: 2, daily: true", "Use rearm"),
        ("cue: x, total: 5", "Give it `cue` and `channel`"),
        ("cue: x, lead: 2h", "`lead` goes with `follows`"),
        ("follows: flihgt", "no scene or post gives 'flihgt'"),
        ("follows: flight, at: Mon 09:00", "has both `at` and `follows`"),
        ("follows: flight", "the flight that is given on Mon 08:00: 'soon'"),
    ],
)
def test_what_does_not_fit_is_refused(keys, message):
    scenes = "scenes: [{at: Mon 08:00, gives: {flight: soon}}]"
    with pytest.raises(pmsim.InputError, match=message):
        pmsim.validate(written(f"intentions: [{{id: a, action: A, {keys}}}]\n{scenes}"))


def test_a_kind_can_have_its_inner_cue_looked_for_just_before_the_act():
    class Undone(Nth):
        def watches(self, inner):
            return [attrs.evolve(watch, undoes=True) for watch in inner]

    plain = pmsim.Trigger(cue="ping", channel="chat")
    counted, undone = (tracked(plain, [kind(1)], 0, plain) for kind in (Nth, Undone))
    assert (counted.looks, undone.looks) == ([], ["chat"])
    tracker = undone.tracker.noting([Seen(undone.watches[0], 60, "chat")])
    assert tracker.firing_from(0).at == 60


def test_a_kind_that_lacks_a_part_is_not_registered():
    @attrs.frozen
    class Mute(Kind):
        keys = {"mute": Key(Holds.COUNT, "for a test")}  # noqa: RUF012
        mute: int

        def firings(self, inner, seen, since):
            return inner(since)

    with pytest.raises(TypeError, match="Mute lacks describe"):
        registered(Mute)
