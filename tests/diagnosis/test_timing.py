"""Misses that come of the time that calls take, and of a host that crashes in one."""

import pytest

import pmsim
from tests.support import PERFECT

JOBS = "assistant:every=none,cron=true,cron_command=false"


def day(count, host=""):
    jobs = [f"{{id: j{n}, action: Do {n}, at: Mon 09:00}}" for n in range(count)]
    return f"days: 1\non_time: 5m\nintentions: [{', '.join(jobs)}]\n{host}"


def causes(results):
    return [row["cause"] for row in pmsim.diagnose(results).misses]


@pytest.mark.parametrize("policy", [JOBS, "adaptive"])
def test_a_call_in_flight_is_paid_for_and_lost_with_its_host(policy, live):
    agent = f"{PERFECT},think=2m,prompt_tokens=100,price_in=1,price_out=1"
    results = live(day(1, "host: {down: [[Mon 09:01, Mon 09:10]]}"), policy, agent)
    (lost,) = [call for call in results.table("calls").to_pylist() if call["fault"]]
    assert (lost["fault"], lost["at"], lost["took"], lost["acts"]) == ("crash", 9 * 3600, 60, 0)
    assert lost["dollars"] > 0
    assert (results.row["status"], results.row["invalid_calls"], results.row["hit"]) == ("ok", 0, 0)
    assert causes(results) == ["call lost in a crash"]


def test_a_call_that_ends_before_the_crash_is_kept(live):
    host = "host: {down: [[Mon 09:02:01, Mon 09:10]]}"
    assert live(day(1, host), JOBS, f"{PERFECT},think=2m").row["hit"] == 1


def test_jobs_that_wait_for_each_other_are_a_queue(live):
    assert causes(live(day(5), JOBS, f"{PERFECT},think=2m")) == ["queued behind other calls"] * 3


def test_one_slow_call_is_no_queue(live):
    assert causes(live(day(1), JOBS, f"{PERFECT},think=6m")) == ["still thinking"]


@pytest.mark.parametrize("policy", ["adaptive", JOBS])
def test_a_note_that_was_never_stored_is_not_put_down_to_sleep(policy, live):
    assert causes(live(day(1), policy, f"{PERFECT},fail_store=1")) == ["never stored"]
    assert causes(live(day(1), "reactive")) == ["asleep"]
