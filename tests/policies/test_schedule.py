from pathlib import Path

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

import pmsim
from pmsim.clock.calendar import PLAIN
from pmsim.clock.times import parse_hours
from tests.support import PERFECT, pick

CUE = """
days: 1
channels: {mail: {}}
intentions: [{id: a, action: Reply, cue: wrote, channel: mail}]
posts: [{at: Mon 11:00, channel: mail, cue: wrote}]
"""
DOWN = "days: 1\nhost: {down: [[Mon 05:00, Mon 13:00]]}\n"


def beats(results, ran=True):
    rows = results.table("wakes").to_pylist()
    return [row["at"] / 3600 for row in rows if row["beat"] is not None and row["ran"] == ran]


def caught(workload, every):
    Path("w.yaml").write_text(workload)
    options = {"workload": "w.yaml", "agent": PERFECT, "seeds": 600, "jobs": 1}
    return pmsim.sweep("heartbeat", vary={"every": [f"{every}m"]}, **options).runs


@pytest.mark.parametrize(("window", "every"), [(20, 60), (45, 120), (50, 50), (90, 70)])
def test_a_heartbeat_catches_a_hidden_cue_at_the_rate_w_over_t(window, every):
    rate = min(1, window / every)
    hits = caught(f"{CUE}on_time: {window}m", every)["hit"].to_numpy()
    assert hits.mean() == pytest.approx(rate, abs=3.5 * (rate * (1 - rate) / 600) ** 0.5)


@pytest.mark.parametrize("every", [47, 180])
def test_the_mean_delay_is_half_the_period_when_nothing_expires(every):
    delays = caught(f"{CUE}late: 12h", every)["latency_mean"].to_numpy() / 60
    assert delays.mean() == pytest.approx(every / 2, abs=3.5 * every / (12 * 600) ** 0.5)


def test_beats_keep_to_active_hours_across_midnight(live):
    results = live("days: 1", "heartbeat:every=3h,active=22:00-05:00,phase=1h")
    assert beats(results) == [2, 23]


def test_scenes_never_move_beats_and_jitter_only_delays_them(live):
    policy = "heartbeat:every=1h,phase=0s,jitter=10m"
    quiet = beats(live("days: 1", policy))
    assert quiet == beats(live("days: 1\nscenes: [{rate: 50/day, text: Hi}]", policy))
    delays = np.array(quiet) - np.arange(24)
    assert 0 <= delays.min() < delays.max() < 1 / 6


@pytest.mark.parametrize(
    ("options", "ran", "skipped"),
    [
        ("catch_up=false", [0, 4, 16, 20], [8, 12]),
        ("catch_up=true", [0, 4, 13, 16, 20], [12]),
        ("anchor=boot", [0, 4, 17, 21], [8, 12]),
        ("anchor=boot,catch_up=true", [0, 4, 13, 17, 21], [12]),
        ("anchor=boot,active=00:00-20:00", [0, 4, 17], [8, 12]),
    ],
)
def test_beats_after_an_outage(live, options, ran, skipped):
    results = live(DOWN, f"heartbeat:every=4h,phase=0s,{options}")
    assert (beats(results), beats(results, ran=False)) == (ran, skipped)
    assert {row["reason"] for row in results.table("wakes").to_pylist() if not row["ran"]} == {
        "down"
    }


def test_a_restart_between_two_beats_moves_the_next_under_anchor_boot(live):
    workload = "days: 1\nhost: {down: [[Mon 01:00, Mon 02:00]]}"
    assert beats(live(workload, "heartbeat:every=8h,phase=0s,anchor=boot")) == [0, 10, 18]


def test_scenes_and_alarms_wait_for_a_host_that_is_down(live):
    workload = DOWN + "intentions: [{id: a, action: A, at: Mon 12:50}]\nscenes: [{at: Mon 06:00}]"
    results = live(workload, "adaptive")
    assert results.table("wakes")["at"].to_pylist() == [0, 13 * 3600]
    assert results.row["latency_mean"] == 600


@pytest.mark.parametrize("options", ["on_busy=drop", "on_busy=defer", "catch_up=true", "jitter=5m"])
def test_every_scheduled_beat_is_recorded_once_run_or_skipped(options):
    workload = "week:days=2,busy=9,busy_for=70m,down=3"
    results = pmsim.sweep(
        f"heartbeat:phase=0s,{options}", vary={}, workload=workload, seeds=12, detail="full"
    )
    assert {row["beats"] + row["beats_skipped"] for row in results.runs.to_pylist()} == {96}
    skipped = [row["reason"] for row in results.table("wakes").to_pylist() if not row["ran"]]
    assert {"busy", "down"} <= set(skipped) <= {"busy", "down", "overrun"}


def test_beats_are_skipped_while_nothing_is_pending(live):
    workload = "days: 1\nintentions: [{id: a, action: A, told: Mon 08:30, at: Mon 11:00}]"
    for policy in ("store", "heartbeat:isolated=true"):
        joined = f"{policy}{',' if ':' in policy else ':'}every=1h,phase=0s,skip_idle=true"
        results = live(workload, joined)
        assert (beats(results), *pick(results.row, "beats_skipped hit")) == ([9, 10, 11], 21, 1)


def test_optional_beats_run_only_while_the_agent_wants_them(live):
    assert beats(live(CUE, "heartbeat:every=4h,phase=0s,optional=true"))[:3] == [4, 8, 12]
    assert live("days: 1", "heartbeat:optional=true").row["beats"] == 0


@pytest.mark.parametrize("policy", ["heartbeat", "adaptive"])
@pytest.mark.parametrize(
    ("more", "agent", "reason"),
    [
        ("host: {busy: [[Mon 20:50, Mon 23:00]]}", PERFECT, "busy"),
        ("host: {down: [[Mon 20:50, Mon 23:00]]}", PERFECT, "down"),
        ("lockstep: true\nscenes: [{at: Mon 20:00}, {at: Mon 23:00}]", PERFECT, "lockstep"),
        ("scenes: [{at: Mon 20:50}]", f"{PERFECT},think=80m", "overrun"),
    ],
)
def test_a_beat_that_is_held_into_quiet_hours_is_skipped(live, policy, more, agent, reason):
    workload = f"""
days: 1
channels: {{mail: {{}}}}
intentions: [{{id: a, action: Reply, cue: wrote, channel: mail}}]
{more}"""
    results = live(workload, f"{policy}:every=1h,active=21:00-22:00,phase=0s,catch_up=true", agent)
    rows = [row for row in results.table("wakes").to_pylist() if row["beat"] is not None]
    assert [pick(row, "at ran reason") for row in rows] == [(21 * 3600, False, reason)]


@settings(max_examples=25)
@given(
    policy=st.sampled_from(["heartbeat:every=45m", "store:every=45m", "adaptive:every=10m"]),
    active=st.sampled_from(["08:00-14:00", "15:00-10:00"]),
    options=st.sampled_from(["catch_up=true", "anchor=boot,catch_up=true", "jitter=5m"]),
    lockstep=st.booleans(),
    seed=st.integers(0, 99),
)
def test_no_beat_runs_outside_the_active_hours(policy, active, options, lockstep, seed):
    results = pmsim.run(
        f"{policy},active={active},{options}",
        workload=f"week:days=2,busy=6,busy_for=3h,down=3,lockstep={lockstep}",
        agent="mock:think=10m",
        seed=seed,
    )
    for row in results.table("wakes").to_pylist():
        if row["beat"] is not None:
            assert PLAIN.within(parse_hours(active), row["at"]) if row["ran"] else row["reason"]
