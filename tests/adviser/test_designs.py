"""The search of `assistant`'s designs, against theory and against the whole grid."""

import html
import json
import re
from pathlib import Path

import pytest

import pmsim

LIFE = """
start: 2027-03-01
timezone: Europe/Berlin
days: 2
on_time: 40m
channels: {mail: {}}
intentions:
  - {id: flight, action: Check in <b>, at: Tue 05:40, on_time: 3m}
  - {id: boss, action: Say that the boss wrote, cue: boss, channel: mail, rearm: true}
posts: [{rate: 12/day, within: 09:00-17:00, channel: mail, cue: boss}]
scenes: [{rate: 2/day, within: 08:00-22:00, text: You chat.}]
"""
PRICES = "mock:prompt_tokens=10000,price_in=3,price_out=15"
CHEAP = "agent: mock\nprompt_tokens: 10000\nprice_in: 0.3\n"


def tune(policy="assistant", require="recall>=0.99", life=LIFE, **more):
    Path("w.yaml").write_text(life)
    options = {"workload": "w.yaml", "agent": PRICES, "seeds": 4, "jobs": 1} | more
    return pmsim.tune(policy, require=require, **options)


def test_it_finds_the_design_that_theory_gives_and_drops_the_rest_early():
    """A job for the flight, and a beat in each on-time window of the waking hours."""
    found = tune(host="openclaw")
    timing = {"every": "40m", "active": "07:00-23:00", "cron": "true"}
    assert timing.items() <= found.setting.items()
    assert sum(row["n"] == 1 for row in found.front) > 0.8 * len(found.front)
    assert [row["seeds"] for row in found.confirmation] == ["4-7"]
    assert "--at 2027-03-02T05:40:00+01:00" in found.commands


@pytest.mark.slow
def test_its_pick_is_that_of_the_whole_grid():
    fixed, hours = "assistant:isolated=true,reset_hour=4", "00:00-24:00,07:00-23:00"
    vary = {"every": "20m,30m,40m,45m,1h,none", "active": hours, "cron": "true"}
    needs = ["recall>=0.75", "recall.flight>=1"]
    grid, race = tune(fixed, needs, vary=vary), tune(fixed, needs)
    assert grid.setting == race.setting


def test_it_tries_a_beat_just_inside_the_cache():
    """A call costs 12.5 times as much after 33 minutes as within them."""
    found = tune(agent=f"{PRICES},cache_ttl=33m,cache_write=1.25")
    assert found.setting["every"] == "30m"
    assert tune(agent=f"{PRICES},cache_ttl=25m").setting["every"] == "23m"


def test_given_options_stay_and_a_pick_that_loses_the_flight_says_so():
    found = tune("assistant:cron=false", "recall.boss>=0.8")
    assert "But it loses flight (4 of 4 times)" in found.verdict
    assert "cron=true" in found.losses.rows[0]["remedy"]
    assert "cron" not in found.setting


@pytest.mark.slow
def test_it_tries_only_what_it_has_figures_for_and_says_what_to_give():
    Path("cheap.yaml").write_text(CHEAP)
    found = tune("assistant:cheap=cheap.yaml,gate_miss=0")
    tried, notes = " ".join(row["setting"] for row in found.front), " ".join(found.notes)
    assert not any(word in tried for word in ("light", "cheap", "gate"))
    assert all(word in notes for word in ("light_tokens", "cheap=FILE", "gate_pass=SHARE"))
    Path("cheap.yaml").write_text(f"{CHEAP}light_tokens: 100\nprofile: perfect")
    found = tune("assistant:cheap=cheap.yaml", agent=f"{PRICES},light_tokens=100", host="openclaw")
    assert {"light": "true", "beat_model": "cheap"}.items() <= found.setting.items()
    sparse = LIFE.replace("12/day", "2/day")
    assert tune("assistant:gate_miss=0,gate_pass=0", life=sparse).setting["gate"] == "code"


@pytest.mark.slow
def test_a_cheaper_model_that_is_lucky_on_the_first_seed_does_not_oust_the_main_one():
    Path("cheap.yaml").write_text(f"{CHEAP}profile: perfect\noverlook: 0.05")
    policy = "assistant:cheap=cheap.yaml,isolated=true,reset_hour=4,cron=true"
    found = tune(policy, life=LIFE.replace("12/day", "3/day"), seeds=8, host="openclaw")
    assert any("cheap" in row["setting"] and row["n"] > 1 for row in found.front)
    assert found.setting == {"every": "40m", "active": "07:00-23:00"}


def test_a_gate_is_tried_as_a_host_can_run_it():
    found = tune("assistant:gate_miss=0,gate_pass=0", agent="mock", host="openclaw")
    assert {"gate": "code", "cron": "true", "isolated": "true"}.items() <= found.setting.items()


@pytest.mark.slow
def test_the_window_of_a_named_reminder_is_tried():
    others = "".join(
        f"  - {{id: o{m}, action: O{m}, cue: boss, channel: mail, rearm: true, on_time: {m}m}}\n"
        for m in (1, 50, 60)
    )
    page = "  - {id: page, action: Page, cue: boss, channel: mail, on_time: 2m}\n"
    life = LIFE.replace("posts:", f"{others}{page}posts:")
    found = tune("assistant:active=09:00-18:00,cron=true", "recall.page>=1", life)
    assert found.setting["every"] == "2m"


def test_it_says_what_the_workload_or_a_perfect_agent_hides():
    caveats = ["not tested: boss.", "waits until 07:00: boss", "leaves timed reminders to the"]

    def said(life):
        verdict = tune("assistant:isolated=true,cron_command=false", life=life, seeds=2).verdict
        return [caveat in verdict for caveat in caveats]

    assert said(LIFE) == [False, True, False]
    assert said(LIFE.replace("channel: mail, rearm", "rearm")) == [True, False, False]
    assert said(LIFE.replace("05:40, on_time: 3m", "10:10")) == [False, True, True]


def test_a_host_gets_only_what_it_can_run():
    found = tune(agent=f"{PRICES},light_tokens=100,cache_ttl=25m", host="crontab")
    tried = [row["setting"] for row in found.front]
    assert all("isolated=true" in one or "every=none" in one for one in tried)
    assert not any(word in " ".join(tried) for word in ("light", "reset_hour"))
    assert found.setting["every"] == "23m" and "\n*/23 7 * * * " in found.commands
    grid = tune("assistant:isolated=true,cron=true", vary={"every": "23m,20m"}, host="crontab")
    assert len(grid.front) == 1 and "Some settings are left out" in grid.notes[-1]


@pytest.mark.parametrize(
    ("policy", "more", "message"),
    [
        ("assistant", {"host": "openclow"}, "Did you mean 'openclaw'"),
        ("heartbeat", {"host": "hermes"}, "no settings for heartbeat"),
        ("assistant:light=true", {"host": "hermes"}, "no setting for light"),
        ("assistant", {"host": "hermes", "vary": {"every": "1h"}}, "Add isolated=true"),
        ("assistant", {"life": "days: 1"}, "nothing falls due"),
        ("w.yaml", {}, "is a workload, and no policy"),
        ("assistant", {"workload": "my.ics"}, "pmsim import"),
        ("assistant", {"life": "intentions: [{action: Cook, then eat}]"}, "quote that value"),
        ("assistant", {"out": "."}, "not pmsim's results"),
    ],
)
def test_a_question_with_no_answer_is_refused(policy, more, message):
    with pytest.raises(pmsim.InputError, match=message):
        tune(policy, **more)


def test_when_nothing_qualifies_it_says_what_the_nearest_loses():
    life = LIFE + "host: {down: [{at: Tue 05:00, for: 1h}]}"
    found = tune("assistant:active=09:00-18:00,cron=true", life=life, host="openclaw")
    assert (found.choice, found.commands) == (None, None)
    assert [(row["reminder"], row["cause"]) for row in found.losses] == [("flight", "host down")]


def test_it_warns_of_a_pick_at_the_edge_and_can_weigh_what_is_lost():
    assert "every=4h is the largest value" in tune(require="recall.boss>=0.03").verdict
    valued = LIFE.replace("rearm: true", "rearm: true, value: 10")
    assert (
        tune(require="recall>=0.12", life=valued, minimize="total_cost").setting["every"] == "40m"
    )


@pytest.mark.slow
def test_the_command_stores_its_answer_and_the_report_shows_it(cli):
    Path("w.yaml").write_text(LIFE)
    line = f"tune assistant:reset_hour=4 --for hermes --workload w.yaml --agent {PRICES} --out out"
    status, printed, _ = cli(f"{line} --seeds 3 --jobs 2 --json --require recall>=0.99")
    answer = json.loads(printed)
    assert status == 0 and Path("out/hermes.sh").read_text() == answer["commands"]
    page = pmsim.report("out").read_text()
    assert re.search('id="answer"[^>]*>Use', page)
    shown = [*answer["verdict"].split("\n"), answer["commands"], "Where the dollars go"]
    assert all(part in html.unescape(page) for part in shown)
    pmsim.run("idle", workload="w.yaml", out="out")
    page = html.unescape(pmsim.report("out").read_text())
    assert all(part in page for part in shown) and not re.search('id="answer"[^>]*>Use', page)
