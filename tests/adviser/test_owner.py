"""The answer is the owner's: their config, their model's prices, and next month's settings."""

import json
import shutil
from pathlib import Path

import pytest

import pmsim
from pmsim.adviser.current import read_config
from tests.support import PERFECT, ROOT

LIFE = """
start: 2027-03-01
timezone: Europe/Berlin
days: 2
on_time: 30m
channels: {mail: {}}
intentions:
  - {id: flight, action: Check in, at: Tue 05:40, on_time: 1s}
  - {id: ci, action: Check CI, at: Mon 01:00, every: 12h, existing: true}
  - {id: boss, action: Say that the boss wrote, cue: boss, channel: mail, rearm: true}
posts: [{rate: 8/day, within: 09:00-17:00, channel: mail, cue: boss}]
"""
CONFIG = """{ // mine
  agents: {defaults: {model: {primary: 'anthropic/claude-sonnet-4-5'},
    heartbeat: {every: 30, target: "telegram", to: 12345, prompt: "Look."}}},
  channels: {telegram: {botToken: "99:hunter2"}},
}"""
FIXED = "assistant:isolated=true,light=true"


def tune(policy="assistant:reset_hour=none,light=false", life=LIFE, config=CONFIG, **more):
    Path("w.yaml").write_text(life)
    Path("openclaw.json").write_text(config)
    options = {"require": "recall>=0.99", "current": "openclaw.json", "seeds": 3, "jobs": 1}
    return pmsim.tune(policy, workload="w.yaml", **options | more)


@pytest.mark.slow
def test_it_opens_with_the_present_cost_and_the_saving_and_searches_the_cache():
    found = tune(out="out")
    present, pick = (row["dollars"] for row in found.present)
    assert found.verdict.startswith(
        f"Your present config costs ${present:.2f} for 2 days, and loses 100.0% of timed "
        f"reminders. The pick saves ${present - pick:.2f}"
    )
    # Each of 96 beats writes some 15,000 tokens to a cache that has run out, and reads them once.
    assert present == pytest.approx(96 * 15_000 * (3.75 + 0.3) / 1e6, rel=0.15)
    assert found.setting["agent.cache_ttl"] == "1h" and '"long"' in found.commands
    assert "to=telegram:12345" in found.commands and "Check CI" not in found.commands
    assert "waits until 07:00: boss" in found.verdict and "pmsim rehearse out" in found.verdict
    assert not any(b"hunter2" in file.read_bytes() for file in Path("out").rglob("*.*"))


def test_it_says_so_if_the_pick_saves_nothing():
    found = tune(FIXED, config=CONFIG.replace("every: 30", "every: '0m'"))
    assert "100.0% of those on a channel. The pick saves nothing: it costs $" in found.verdict


def test_typed_prices_win_over_the_table():
    typed = "mock:price_in=1,price_out=0,prompt_tokens=1000000,cache_ttl=0s"
    found = tune("assistant:every=none", require="recall.flight>=1", agent=typed)
    assert found.confirmation.rows[0]["dollars"] == pytest.approx(1 + 4, abs=0.01)


def test_an_agent_s_own_block_overrides_the_defaults():
    own = {"heartbeat": {"every": "1h", "isolatedSession": True}, "model": "openai/gpt-5"}
    hours = {"start": "08:00", "end": "22:00"}
    defaults = {"heartbeat": {"activeHours": hours}, "params": {"cacheRetention": "long"}}
    config = {"agents": {"defaults": defaults, "entries": {"other": {}, "main": own}}}
    config |= {"commands": {"ownerAllowFrom": ["*", "slack:U1"]}}
    Path("c.json").write_text(json.dumps(config))
    found = read_config("c.json")
    assert found.design == {"every": "1h", "active": "08:00-22:00", "isolated": "true"}
    assert (found.model, found.to, found.cache_ttl) == ("openai/gpt-5", "slack:U1", 3600)


@pytest.mark.parametrize(
    ("more", "message"),
    [
        ({"config": "{agents: "}, "is not JSON5"),
        ({"config": '{"jobs": []}'}, "Give your openclaw.json"),
        ({"config": CONFIG.replace("sonnet-4-5", "none")}, "no model .* price_in"),
        ({"config": CONFIG.replace("every: 30", "every: '90s'")}, "openclaw.json: .*whole minutes"),
        ({"to": "12345"}, "Write CHANNEL:ID"),
        ({"model": "none"}, "--model: the table of prices has no model"),
    ],
)
def test_what_cannot_be_read_is_refused(more, message):
    with pytest.raises(pmsim.InputError, match=message):
        tune(**more)


def test_many_timed_reminders_do_not_hide_the_loss_of_a_few_mails():
    many = LIFE.replace("at: Tue 05:40", "at: Mon 00:05, every: 10m")
    found = tune(f"{FIXED},every=40m", many, require="recall>=0.95")
    pooled = pmsim.run("assistant:every=40m,cron=true", workload="w.yaml", agent=PERFECT)
    assert found.choice is None and pooled.row["recall"] > 0.95


def test_a_cue_in_the_chat_is_lost_on_isolated_beats():
    life = LIFE.replace("channel: mail, rearm", "rearm").replace("posts:", "scenes:")
    life = life.replace("channel: mail, cue", "cues")
    assert "isolated" not in tune(life=life).setting
    found = tune(f"{FIXED},every=30m", life)
    assert found.choice is None and "isolated=false" in found.losses.rows[0]["remedy"]


def test_the_nearest_is_not_beaten_on_every_count():
    life = LIFE + "host: {down: [{rate: 3/day, within: 09:00-17:00, for: 1h}]}"
    found = tune(f"{FIXED},active=09:00-18:00", life)
    name = found.verdict.partition("the nearest is ")[2].partition(", with recall")[0]
    (nearest,) = (row for row in found.front if row["setting"] == name)
    assert nearest["recall"] == max(row["recall"] for row in found.front) and nearest["n"] == 3


def test_a_workload_with_no_dates_gets_the_coming_week():
    with pytest.warns(pmsim.InputWarning, match="it gets start: 20"):
        found = tune(f"{FIXED},every=30m", LIFE.partition("Berlin")[2])
    assert "T05:40:00" in found.commands


@pytest.mark.slow
def test_settings_are_written_for_a_new_month_only_if_the_pick_holds(cli):
    tune(FIXED, out="out", require=["recall>=0.99", "recall.flight>=1"])
    april = LIFE.replace("03-01", "04-05").replace("flight, action: Check in", "x, action: Go")
    Path("april.yaml").write_text(april)
    status, script, said = cli("settings out --workload april.yaml")
    assert status == 0 and script == Path("out/openclaw.sh").read_text()
    assert "--at 2027-04-06T05:40:00+02:00" in script and "Check in" not in script
    assert "to=telegram:12345" in script and "recall.flight>=1 is left out" in said
    Path("april.yaml").write_text(april.replace("on_time: 30m", "on_time: 5m"))
    assert cli("settings out --workload april.yaml")[0] == 1
    assert script == Path("out/openclaw.sh").read_text()


def test_the_pick_of_the_last_release_gets_settings_that_have_a_route():
    shutil.copytree(ROOT / "tests/samples/tuned-1", "out")
    script = pmsim.settings("out", to="telegram:1").commands
    assert "to=telegram:1" in script and "--message 'Remind me now: Check in'" in script
