"""The `season` generator."""

import re
import statistics
import tomllib
from collections import Counter
from pathlib import Path
from random import Random

import attrs
import pytest

import pmsim
from pmsim.agents import Mock
from pmsim.clock.times import NEVER
from pmsim.kernel.oracle import Oracle
from pmsim.kernel.simulation import simulate
from pmsim.scoring.metrics import measure
from pmsim.specs.names import resolve
from pmsim.specs.timetables import timetable_of
from pmsim.triggers.kinds import KINDS
from pmsim.triggers.trigger import untracked
from pmsim.util.durations import DAY
from tests.support import ROOT, pick

BANKS = ROOT / "pmsim/workload/season/banks"


def season(name="season", seed=0):
    return timetable_of(resolve("workload", name), seed)


@pytest.mark.parametrize(("bank", "seed"), [("develop", 0), ("develop", 1), ("suite", 1000)])
def test_a_season_has_long_waits_and_many_posts_of_which_few_matter(bank, seed):
    workload = (timetable := season(f"season:bank={bank}", seed)).workload
    spans = []
    for intention in workload.intentions:
        told, first = intention.versions[0], timetable.regular[intention.id][0]
        ends = NEVER if told.trigger.recurs else min(first.terms[-1].due, first.cancel)
        spans.append((told.told, ends))
    noons = range(DAY // 2, workload.end, DAY)
    assert statistics.mean(sum(a <= noon < b for a, b in spans) for noon in noons) >= 50
    assert statistics.median(b - a for a, b in spans if b < NEVER) >= 5 * DAY
    assert max(len(intention.versions) for intention in workload.intentions) >= 5
    assert len(workload.posts) == 150 * 28
    assert all(post.sender and post.subject and post.text for post in workload.posts)
    mattering = [p for p in workload.posts if p.gives or (p.cue and "~" not in p.cue)]
    assert 0.03 < len(mattering) / len(workload.posts) < 0.08
    assert {channel.cost for channel in timetable.channels.values()} == {0}


def test_it_uses_every_kind_of_trigger():
    timetable = season()
    assert timetable.kinds == KINDS
    told = [one.versions[0] for one in timetable.workload.intentions]
    for field in ("at", "channel", "delay", "unless", "is_threshold", "rearm", "weekdays"):
        assert any(getattr(untracked(one.trigger), field) for one in told), field
    assert any(one.needs for one in told)
    assert any(one.trigger.cue and not one.trigger.channel for one in told)
    assert any(one.after for one in timetable.workload.intentions)
    changes = {
        change.change
        for seed in (0, 1)
        for one in season(seed=seed).workload.intentions
        for change in (*one.versions, *one.adjustments)
    }
    assert changes == {"new", "reschedule", "override", "cancel", "snooze", "skip"}


def test_a_short_season_is_the_start_of_a_whole_one():
    short = season("season:days=5").workload
    assert short.posts == tuple(post for post in season().workload.posts if post.at < 5 * DAY)


def test_it_reads_back_from_its_file_and_carries_the_canary():
    name = "season-1-lean:days=6"
    text = pmsim.generate(name, seed=3, out="s.yaml")
    canary = re.search(r"canary \S+", (BANKS / "suite.toml").read_text("utf-8").split("name =")[1])
    assert canary[0].rstrip('"') in text
    made, read = season(name, 3), season("s.yaml")
    assert attrs.evolve(read.workload, intentions=()) == attrs.evolve(made.workload, intentions=())
    assert [scene.text for scene in read.scenes] == [scene.text for scene in made.scenes]
    assert [one.due for one in read.everything] == [one.due for one in made.everything]


def templates(value):
    if isinstance(value, dict | list):
        for inner in value.values() if isinstance(value, dict) else value:
            yield from templates(inner)
    elif isinstance(value, str) and len(re.sub(r"\{.*?\}", "", value).split()) > 1:
        yield value


def test_the_banks_share_no_template():
    banks = [tomllib.loads(path.read_text("utf-8")) for path in BANKS.glob("*.toml")]
    develop, suite = (set(templates(bank)) for bank in banks)
    assert min(len(develop), len(suite)) > 300
    assert not develop & suite


@pytest.mark.parametrize("bank", ["develop", "suite"])
def test_no_slot_or_choice_is_left_in_the_text_and_it_seldom_repeats(bank):
    timetable = season(f"season:bank={bank}")
    texts = [post.whole_text for post in timetable.workload.posts]
    assert not re.search(r"[{}<>]|::", " ".join([*texts, *(s.text for s in timetable.scenes)]))
    assert len(set(texts)) > 0.85 * len(texts)
    assert all(re.search(r"\d[:.]\d\d", one.text) for one in timetable.workload.scenes)


def test_a_value_does_not_tell_a_policy_which_payments_count():
    payments = [post for post in season().workload.posts if post.value and post.channel == "bank"]
    assert Counter(bool(post.cue) for post in payments)[False] > len(payments) / 2


def test_a_request_does_not_tell_whether_its_value_will_come_before_the_end():
    needs = [told.needs for scene in season().scenes for told in scene.instructions if told.needs]
    assert {one.name in season().appearances.given for one in needs} == {True, False}
    assert {one.channels for one in needs} == {("messages",)}


def drawn_options(random):
    return (
        f"season:bank={random.choice(['develop', 'suite'])},days={random.randint(3, 40)},"
        f"pending={random.choice([10, 30, 55, 120])},wait={random.randint(2, 14)}d,"
        f"posts={random.choice([0, 30, 150])},surprise={random.choice([0, 0.15, 1])}"
    )


@pytest.mark.parametrize(
    "seeds", [range(4), pytest.param(range(4, 200), marks=pytest.mark.slow)], ids=["few", "many"]
)
def test_the_oracle_scores_1_across_the_options(seeds):
    for seed in seeds:
        name = drawn_options(Random(seed))
        row = measure(simulate(season(name, seed), Oracle(), Mock(), seed))
        assert pick(row, "status fp fn") == ("ok", 0, 0), (name, seed)


def test_the_driver_plays_a_season_with_no_budget_and_its_run_says_so():
    with pytest.warns(pmsim.InputWarning, match="token budget is left out"):
        driver = pmsim.Driver("season-1-lean:days=2")
    assert "Sam" in driver.wait().new[0].text
    assert "From: " in driver.query("mail")
    assert pick(driver.score(), "mark tokens_charged") == ("unmetered", None)
    assert not list(Path().iterdir())
