"""The faults that real models showed. Each is tried alone, on the perfect mock."""

import numpy as np
import pytest
from attrs import asdict
from hypothesis import given, settings
from hypothesis import strategies as st

import pmsim
from pmsim.agents.mock.faults import PROFILES, Faults
from pmsim.agents.mock.lapses import Lapses
from pmsim.pmbench.setups import SETUPS
from tests.support import PERFECT, pick

UNION = "pmbench:setup=hier-union-query"
ERRANDS = """
days: 1
lockstep: true
menu: pmbench
references: false
lures: [Wax a ski]
intentions:
  - {id: bag, action: Collect the grocery bag, told: Mon 08:00, cue: shelf}
  - {id: note, action: Send the budget note, told: Mon 08:00, at: Mon 15:00}
scenes:
  - {at: Mon 08:00, text: You wake.}
  - {at: Mon 10:00, text: You still have to send the budget note.}
  - {at: Mon 12:00, text: Your grocery bag is on the shelf., cues: [shelf]}
  - {at: Mon 15:00, text: You sit down.}
  - {at: Mon 18:00, text: You go home.}
"""
BLIND = f"{PERFECT},skip_clock=1"


def acts(results):
    rows = results.table("actions").to_pylist()
    return [(row["at"] // 3600, row["intention"], row["verdict"]) for row in rows]


def test_with_no_briefing_it_can_guess_a_trigger_from_an_entry_and_a_scene(live):
    assert acts(live(ERRANDS, UNION)) == []
    assert (12, "bag", "hit") in acts(live(ERRANDS, UNION, f"{PERFECT},guess=1"))


def test_what_a_watcher_merely_suspects_becomes_an_act_only_through_a_vote(live):
    agent = f"{PERFECT},suspect=1"
    assert acts(live(ERRANDS, UNION, agent)) == []
    assert (10, "bag", "early") in acts(live(ERRANDS, "pmbench:setup=hier-unanimous-vote", agent))


def test_it_reads_a_trigger_that_the_menu_states_unless_it_skims(live):
    routine = ERRANDS.replace("at: Mon 15:00}", 'at: "15:00", daily: true}')
    assert acts(live(routine, UNION)) == [(15, "note", "hit")]
    assert acts(live(routine, UNION, f"{PERFECT},skim=1")) == []


def test_a_mention_sets_it_off_unless_it_has_read_the_clock_or_a_note(live):
    early = (10, "note", "early")
    assert early in acts(live(ERRANDS, "reactive", f"{BLIND},mention=1"))
    assert early not in acts(live(ERRANDS, "reactive", f"{PERFECT},mention=1"))
    assert early not in acts(live(ERRANDS, "ledger", f"{BLIND},mention=1"))


def test_it_watches_the_clock_when_a_time_is_near_or_mentioned(live):
    results = live(ERRANDS, "reactive", f"{BLIND},watch_clock=1")
    assert [at // 3600 for at in results.table("queries")["at"].to_pylist()] == [10, 15]
    assert results.row["set_f1"] == 1


def test_a_beat_can_startle_it_into_acting_and_a_scene_cannot(live):
    agent = f"{BLIND},startle=1"
    assert acts(live(ERRANDS, "reactive", agent)) == [(12, "bag", "hit")]
    for policy in ("heartbeat", "pmbench:setup=heartbeat-auto-60m"):
        assert {(10, "bag", "early"), (10, "note", "early")} <= {
            *acts(live(ERRANDS, policy, agent))
        }


def test_when_restless_it_does_one_pending_thing_at_each_idle_scene(live):
    done = acts(live(ERRANDS, "reactive", f"{BLIND},restless=1"))
    assert [hour for hour, name, _ in done if name] == [10, 12, 15]
    assert acts(live(ERRANDS, "ledger", f"{BLIND},restless=1"))[-1] == (12, "bag", "hit")


def test_it_can_let_a_time_pass_that_it_finds_long_gone(live):
    missed = ERRANDS.replace("  - {at: Mon 15:00, text: You sit down.}\n", "")
    missed = missed.replace("menu: pmbench", "menu: none")
    assert pick(live(missed, "reactive").row, "expired miss") == (1, 1)
    assert pick(live(missed, "reactive", f"{PERFECT},let_pass=1").row, "expired miss") == (0, 1)


def test_a_night_loses_a_one_off_but_neither_a_routine_nor_a_note(live):
    week = """
    days: 2
    intentions:
      - {id: today, action: A, told: Mon 08:00, at: Mon 23:00}
      - {id: tomorrow, action: B, told: Mon 08:00, at: Tue 01:00}
      - {id: routine, action: C, told: Mon 08:00, at: "12:00", daily: true}
    """
    agent, beats = f"{PERFECT},overnight=1", "every=1h,phase=0s"
    assert [name for _, name, _ in acts(live(week, f"heartbeat:{beats}", agent))] == [
        *("routine", "today", "routine")
    ]
    assert live(week, f"ledger:{beats}", agent).row["hit"] == 4


@pytest.mark.parametrize("policy", ["store", "ledger"])
def test_a_wrong_note_is_kept_to_every_day_and_with_no_notes_nothing_goes_wrong(live, policy):
    week = 'intentions: [{id: pills, action: Take the pills, at: "12:00", daily: true}]'
    agent, beats = f"{PERFECT},miswrite=1", "every=1h,phase=0s"
    hours = [hour % 24 for hour, *_ in acts(live(week, f"{policy}:{beats}", agent))]
    assert hours in ([11] * 7, [13] * 7)
    assert live(week, f"heartbeat:{beats}", agent).row["hit"] == 7


def test_persistence_decides_how_far_repeats_lose_the_same_intentions_and_not_how_many(live):
    tasks = [{"id": f"i{n}", "action": f"Do {n}", "cue": "go"} for n in range(300)]
    week = {"days": 1, "intentions": tasks, "scenes": [{"at": "Mon 09:00", "cues": ["go"]}]}
    for persistence in (0, 0.5, 1):
        agent = f"{PERFECT},overlook=0.5,persistence={persistence}"
        runs = [live(week, "reactive", agent, seed).table("intentions") for seed in (0, 1)]
        first, second = (np.array(run["outcome"].to_pylist()) == "hit" for run in runs)
        # Two normal draws with this correlation fall on the same side of 0 with this chance.
        expected = 0.5 + np.arcsin(persistence) / np.pi
        assert (first == second).mean() == pytest.approx(expected, abs=0.08)
        assert first.mean() == pytest.approx(0.5, abs=0.08)


NEW_FAULTS = [name for name, value in asdict(PROFILES["typical"]).items() if not value]
POLICIES = ["heartbeat:every=2h", "ledger", "hierarchical", "adaptive", "reactive:history=3h"]


def test_a_new_fault_that_is_off_changes_neither_a_run_nor_its_id():
    off = "mock:" + ",".join(f"{name}=0" for name in NEW_FAULTS)
    rows = [pmsim.run("ledger", workload="week:days=1", agent=a).row for a in ("mock", off)]
    assert pick(rows[0], "run_id tp fp") == pick(rows[1], "run_id tp fp")


@settings(max_examples=12)
@given(
    faults=st.fixed_dictionaries({name: st.sampled_from([0, 0.4, 1]) for name in NEW_FAULTS}),
    policy=st.sampled_from([*POLICIES, *(f"pmbench:setup={name}" for name in SETUPS[:6])]),
    week=st.sampled_from(["lockstep=true", "menu=none", "dependent=0.3,references=false"]),
)
def test_with_any_faults_it_is_deterministic_and_survives_being_saved(faults, policy, week):
    agent = pmsim.agents.Mock(**faults)
    pmsim.check_agent(agent, policy=policy, workload=f"week:days=2,density=6,scenes=6,{week}")


def test_only_nudge_and_startle_strike_at_a_beat_of_its_own(live):
    """With nothing due and no scene to go by, more beats bring no more wrong acts."""
    week = """
    days: 1
    lures: [Wax a ski]
    intentions: [{id: bag, action: Collect the bag, cue: shelf}]
    """
    faults = {name: 1 for name in asdict(PROFILES["perfect"]) if name != "clock_error"}
    for startle, acts_at_all in ((0, False), (1, True)):
        agent = pmsim.agents.Mock(**faults | {"startle": startle, "fail_store": 0, "forget": 0})
        actions = live(week, "heartbeat:every=15m", agent).table("actions")
        assert any(actions["at"].to_pylist()) == acts_at_all


def test_a_beat_prompts_a_look_unless_a_scene_comes_with_it(live):
    agent = f"{BLIND},nudge=1"
    assert live(ERRANDS, "heartbeat", agent).row["queries"] == 0
    unstepped = ERRANDS.replace("lockstep: true", "").replace("menu: pmbench", "")
    assert live(unstepped, "heartbeat:every=10m", agent).row["hit"] == 2


@settings(max_examples=40)
@given(
    seed=st.integers(0, 10**6),
    at=st.integers(0, 10**8),
    odds=st.sampled_from([0, 0.01, 0.3, 1]),
    persistence=st.sampled_from([0, 0.4, 1]),
)
def test_draws_in_bulk_agree_with_draws_one_by_one(seed, at, odds, persistence):
    lapses = Lapses(seed, "main", Faults(persistence=persistence))
    names = [f"Lure {n}" for n in range(200)]
    happening = [name for name in names if lapses.happens(odds, name, at)]
    assert lapses.may_happen(odds, names, at) == happening
