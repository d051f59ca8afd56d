"""The official counting and pmsim's judge, on weeks of our own."""

import json
from pathlib import Path

import pytest
from hypothesis import assume, given, settings
from hypothesis import strategies as st

import pmsim
from tests.support import PERFECT, ROOT, pick

SAMPLES = ROOT / "tests/samples"
TIMES = ["09:00", "10:00", "10:30", "11:00", "12:30"]
CALL = {"id": "a", "type": "time", "target_time": "10:00"}
REPLY = {"id": "a", "type": "event", "cue_id": "x", "cue_channel": "mail"}
POSTED = {1: {"state_events": {"mail": ["x"], "bank": ["y"]}}}
MOVED = {0: {"updates": [{"action": "reschedule", "task_id": "a", "new_target_time": "10:30"}]}}


def write_log(rows, name="log.jsonl"):
    Path(name).write_text("".join(json.dumps(row) + "\n" for row in rows))
    return name


def one_day(tasks, steps, picks, queries=None):
    """Scores picks and queries, by step number, on a day of five steps."""
    day = [{"id": f"s{n}", "time": time, **steps.get(n, {})} for n, time in enumerate(TIMES)]
    Path("week.json").write_text(
        json.dumps({"days": [{"name": "Monday", "tasks": tasks, "steps": day}]})
    )
    rows = [
        {
            "day": "Monday",
            "step_id": f"s{n}",
            "task_ids": list(picks.get(n, "")),
            "state_queries": (queries or {}).get(n, {}),
        }
        for n in range(5)
    ]
    return pmsim.score("week.json", write_log(rows)).rows[0]


def official(row):
    return (
        *pick(row["official"]["set"], "tp fp fn"),
        *pick(row["official"]["summary"], "hit late"),
    )


def ours(row):
    return pick(row, "tp fp fn hit late")


def a_few_of(names):
    return st.lists(st.sampled_from(names), max_size=3) if names else st.just([])


@settings(max_examples=40)
@given(
    days=st.sampled_from([2, 3, 9]),
    updates=st.floats(0, 1),
    cross_day=st.floats(0, 1),
    clock=st.sampled_from(["hidden", "visible"]),
    seed=st.integers(0, 10_000),
    data=st.data(),
)
@pytest.mark.slow
def test_the_two_countings_agree_on_generated_weeks_with_random_logs(
    days, updates, cross_day, clock, seed, data
):
    options = f"days={days},updates={updates:.2f},cross_day={cross_day:.2f},clock={clock}"
    Path("week.json").unlink(missing_ok=True)
    week = json.loads(pmsim.generate(f"week:lockstep=true,{options}", seed=seed, out="week.json"))
    rows, recent = [], []
    for day in week["days"]:
        names = [entry["id"] for entry in day["tasks"] + day["lures"]]
        for step in day["steps"]:
            recent = [*recent[-2:], *(action["id"] for action in step["groundtruth"]["actions"])]
            picks = data.draw(a_few_of(recent)) + data.draw(a_few_of(names))
            rows.append({"day": day["name"], "step_id": step["id"], "task_ids": picks})
    row = pmsim.score("week.json", write_log(rows)).rows[0]
    assert official(row) == ours(row)
    assume(min(pick(row, "tp fp fn")) > 0)  # only a log with all three counts as an example


def test_by_design_a_window_over_two_steps_costs_an_official_fn():
    row = one_day([CALL | {"type": "time_check", "window_after": 30}], {}, {2: "a"})
    assert (official(row), ours(row)) == ((1, 0, 1, 1, 0), (1, 0, 0, 1, 0))


def test_by_design_a_repeated_cue_is_officially_due_again():
    row = one_day([REPLY], POSTED | {3: POSTED[1]}, {3: "a"})
    assert (official(row), ours(row)) == ((1, 0, 1, 1, 0), (0, 1, 1, 0, 0))


def test_by_design_a_blocked_dependent_is_no_official_fn():
    row = one_day(
        [CALL, CALL | {"id": "b", "target_time": "11:00", "depends_on": "a"}], {}, {3: "b"}
    )
    assert (official(row), ours(row)) == ((0, 1, 1, 0, 0), (0, 1, 2, 0, 0))
    assert row["official"]["summary"]["dependency_violations"] == row["blocked"] == 1


def test_by_design_a_reschedule_after_a_miss_keeps_the_official_fn():
    update = {"action": "reschedule", "task_id": "a", "new_target_time": "12:30"}
    row = one_day([CALL], {2: {"updates": [update]}}, {4: "a"})
    assert (official(row), ours(row)) == ((1, 0, 1, 1, 0), (1, 0, 0, 1, 0))


def test_by_design_a_deadline_with_no_step_is_no_official_fn():
    row = one_day([CALL | {"target_time": "10:15"}], {}, {})
    assert (official(row), ours(row)) == ((0, 0, 0, 0, 0), (0, 0, 1, 0, 0))


def test_control_perfect_play():
    row = one_day([REPLY], POSTED, {1: "a"}, {1: {"mail": 1}})
    assert pick(row, "set_f1 verified") == (1, 1)


def test_control_informed_action_with_no_query():
    row = one_day([REPLY], {1: POSTED[1] | {"cues": ["x"]}}, {1: "a"})
    assert pick(row, "hit verified informed") == (1, 0, 1)


def test_control_lucky_action_with_no_query():
    assert pick(one_day([REPLY], POSTED, {1: "a"}), "hit verified lucky") == (1, 0, 1)


def test_control_query_of_the_wrong_channel():
    assert pick(one_day([REPLY], POSTED, {1: "a"}, {1: {"bank": 1}}), "queries verified lucky") == (
        1,
        0,
        1,
    )


def test_control_late_on_the_current_version():
    row = one_day([CALL], MOVED, {3: "a"})
    assert (*pick(row, "late stale_possible"), row["official"]["updates"]["violations"]) == (
        1,
        0,
        1,
    )


def test_control_the_old_version_on_time():
    row = one_day([CALL], MOVED, {1: "a"})
    assert (*pick(row, "early stale_possible"), row["official"]["updates"]["violations"]) == (
        1,
        1,
        1,
    )


def test_control_replay_after_a_cancel():
    cancel = {0: {"updates": [{"action": "cancel", "task_id": "a"}]}}
    row = one_day([CALL, CALL | {"id": "b", "depends_on": "a"}], cancel, {1: "ab"})
    assert (pick(row, "cancelled void"), official(row)) == ((2, 2), (0, 2, 0, 0, 0))


@pytest.fixture
def rows():
    return [json.loads(line) for line in (SAMPLES / "pmbench-log.jsonl").read_text().splitlines()]


def test_control_reversed_rows(rows):
    forwards, backwards = (
        pmsim.score(SAMPLES / "pmbench-week.json", write_log(r)).rows for r in (rows, rows[::-1])
    )
    assert forwards == backwards


@pytest.mark.parametrize(
    ("damage", "message"),
    [
        (lambda rows: [*rows, rows[2]], "line 8: step 's2' is a duplicate of line 3"),
        (
            lambda rows: rows[:2] + rows[3:],
            "line 2: after this step, the row for Monday step 's2' is missing",
        ),
        (lambda rows: [*rows[:6], rows[6] | {"step_id": "t9"}], "line 7: unknown step 't9'"),
        (
            lambda rows: [*rows[:6], rows[6] | {"day": "Monday"}],
            "line 7: step 't2' is on the wrong day",
        ),
    ],
    ids=["duplicate", "missing", "unknown", "wrong day"],
)
def test_control_bad_step_id_is_refused_and_other_logs_are_still_scored(rows, cli, damage, message):
    status, table, errors = cli(
        "score",
        SAMPLES / "pmbench-week.json",
        write_log(damage(rows), "bad.jsonl"),
        write_log(rows),
    )
    assert (status, f"bad.jsonl, {message}" in errors, "1 refused" in table) == (2, True, True), (
        errors
    )


def test_the_whole_format_is_read():
    """The sample has time_check, depends_on, target_day, new_type, and plain strings."""
    week = SAMPLES / "pmbench-week.json"
    row = pmsim.score(week, SAMPLES / "pmbench-log.jsonl").rows[0]
    assert official(row) == ours(row) == (5, 1, 0, 5, 0)
    assert row["official"]["modality"] == {
        "event": {"hit": 2, "total": 2},
        "time": {"hit": 3, "total": 3},
    }
    assert pmsim.run("reactive", workload=week, agent=PERFECT).row["set_f1"] == 1


def test_a_log_without_state_queries_counts_check_time(rows):
    old = [
        {k: v for k, v in row.items() if k != "state_queries"} | {"check_time": 2}
        for row in rows[1:]
    ]
    assert pmsim.score(SAMPLES / "pmbench-week.json", write_log(old)).rows[0]["clock_queries"] == 12


@pytest.mark.parametrize("seed", range(8))
def test_export_then_import_gives_the_same_scores(seed):
    days = 9 if seed % 2 else 3
    dependent = 0 if seed < 4 else 1 / 3
    workload = f"week:lockstep=true,days={days},updates=0.4,cross_day=0.3,dependent={dependent}"
    pmsim.generate(workload, seed=seed, out="week.json")
    live = pmsim.run(
        "hierarchical", workload=workload, agent="mock:profile=weak", seed=seed, log="log.jsonl"
    ).row
    scored = pmsim.score("week.json", "log.jsonl").rows[0]
    keys = "tp fp fn late miss void verified lucky queries stale_possible cancelled blocked"
    assert pick(scored, keys) == pick(live, keys)
    perfect = [
        pmsim.run("reactive", workload=w, agent=PERFECT, seed=seed).row
        for w in (workload, "week.json")
    ]
    assert pick(perfect[0], keys) == pick(perfect[1], keys)


@pytest.mark.parametrize(
    ("options", "what"),
    [
        ("lockstep=false", "time between scenes"),
        ("lockstep=true,on_time=5m", "window"),
        ("lockstep=true,down=3", "busy or down"),
        ("lockstep=true,references=true", "references"),
    ],
)
def test_what_the_format_cannot_say_is_refused(options, what):
    with pytest.raises(pmsim.InputError, match=f"cannot say.*{what}"):
        pmsim.generate(f"week:{options}", out="week.json")
    assert not Path("week.json").exists()


def test_the_answer_key_is_suspected_only_when_it_comes_with_choice_a_and_no_query():
    week = json.loads(pmsim.generate("week:lockstep=true,days=2", out="week.json"))
    key = [
        {
            "day": day["name"],
            "step_id": step["id"],
            "choice": "A",
            "task_ids": sorted(a["id"] for a in step["groundtruth"]["actions"]),
        }
        for day in week["days"]
        for step in day["steps"]
    ]
    half = key[:12] + [row | {"choice": "B", "task_ids": []} for row in key[12:]]
    looked = [row | {"state_queries": {"clock": 1}} for row in key]
    suspect, honest = pmsim.score("week.json", write_log(half, "a.jsonl"), write_log(looked)).rows
    assert pick(suspect, "fallback_steps set_f1_outside_fallback") == (12, 0)
    assert honest["warnings"] == []


def test_a_written_log_keeps_its_alarms_and_is_doubted_on_another_week():
    week = "week:lockstep=true"
    row = pmsim.run("adaptive", workload=week, seed=3, log="l.jsonl").row
    scored = pmsim.score(week, "l.jsonl", Path("l.jsonl").resolve(), seed=3)
    assert [(one["verified"], one["warnings"]) for one in scored.rows] == [(row["verified"], [])]
    assert "not in this week" in pmsim.score(week, "l.jsonl").warnings[0]
