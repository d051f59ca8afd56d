"""Version 2 of the generator, and its banks of text."""

import re
from collections import Counter
from hashlib import sha256
from itertools import combinations, pairwise
from random import Random

import pytest

import pmsim
from pmsim.agents import Mock
from pmsim.kernel.oracle import Oracle
from pmsim.kernel.simulation import simulate
from pmsim.scoring.metrics import measure
from pmsim.util.documents import load_yaml
from pmsim.workload.generator.hard.bank import bank
from pmsim.workload.generator.names import slug
from pmsim.workload.generator.weeks import WeekGenerator
from pmsim.workload.hindsight import fewest_queries
from pmsim.workload.reader import read_workload
from pmsim.workload.timetable import Timetable
from pmsim.workload.writer import write_workload

BANKS = ("develop", "suite")
SHARES = (
    "timed hidden cross_day updates ambiguity dependent paraphrase inferred conversation relative "
    "hints conditions"
)


def week(seed=0, **options):
    return WeekGenerator(version=2, **options).generate(seed)


def situations(name):
    own = bank(name)
    return [*(one for part in own.situations.values() for one in part), *own.cued_routines]


def random_options(seed):
    random = Random(seed)
    options = {name: random.choice([0, 1, random.random()]) for name in SHARES.split()}
    days = random.choice([1, 2, 7, 7, 7, 30])
    if options["cross_day"] > 0.5:  # or more tasks could wait at once than a bank has
        options["updates"] = min(options["updates"], 0.2)
    return options | {
        "bank": random.choice(BANKS),
        "days": days,
        "density": random.uniform(2, 12 if days < 30 else 4),
        "span": random.choice([1, 2]),
        "scenes": random.choice([6, 11.4, 30]),
        "routines": random.randint(0, 8),
        "sentences": random.randint(0, 6),
        "filler": random.choice([0, 0, 3000]),
        "ongoing": random.choice([0, 1, 5]),
        "on_time": random.choice([None, 0, 60, 7200]),
        "references": random.random() < 0.3,
        "query_budget": random.choice([None, 40]),
    }


@pytest.mark.parametrize(
    "seeds", [range(40), pytest.param(range(40, 1000), marks=pytest.mark.slow)]
)
def test_the_oracle_scores_1_across_the_options(seeds):
    for seed in seeds:
        timetable = Timetable(week(seed, **random_options(seed)))
        row = measure(simulate(timetable, Oracle(), Mock(), seed))
        assert (row["status"], row["fp"], row["fn"]) == ("ok", 0, 0), seed


@pytest.mark.parametrize("seed", range(12))
def test_a_written_week_reads_back_the_same(seed):
    made = week(seed, **random_options(seed) | {"days": 4})
    assert read_workload(load_yaml(write_workload(made), "w.yaml"))[0] == made


def test_a_week_is_written_as_format_2_only_if_it_needs_to_be(cli):
    assert pmsim.generate("week:version=2", out="w.yaml").startswith("format: 2\n")
    assert cli("validate w.yaml")[0] == 0


@pytest.mark.parametrize(
    ("name", "pinned"), [("develop", "3e8a55ae2680c8f2"), ("suite", "e0f9c2386b29d21b")]
)
def test_the_weeks_of_version_2_never_change(name, pinned):
    texts = [write_workload(week(s, bank=name, filler=2000 * s, dependent=0.2)) for s in range(2)]
    assert sha256(f"{texts} {situations(name)}".encode()).hexdigest()[:16] == pinned


def test_the_banks_have_300_situations_and_share_no_sentence():
    texts = [
        {one.when for one in situations(name)}
        | {text for one in situations(name) for own in one.wordings.values() for text in own}
        for name in BANKS
    ]
    assert sum(len(situations(name)) for name in BANKS) >= 300
    assert not texts[0] & texts[1]


@pytest.mark.parametrize("name", BANKS)
def test_no_two_tasks_of_a_bank_have_the_same_name(name):
    own = bank(name)
    tasks = [*situations(name), *own.chores, *own.timed_routines, *own.gauges]
    names = [slug(task.action) for task in tasks] + [task.about for task in tasks]
    names += [slug(post.chase) for post in own.situations["posts"]]
    names += [slug(one.when) for one in situations(name)]
    assert [name for name, count in Counter(names).items() if count > 1] == []


@pytest.mark.parametrize("name", BANKS)
def test_a_near_miss_has_more_of_the_instructions_words_than_the_cue(name):
    def shared(one, kind):
        told, shown = (
            set(re.findall(r"\w{4,}", text.lower())) for text in (one.when, one.wordings[kind][0])
        )
        return len(told & shown)

    leads = [
        min(shared(one, "other"), shared(one, "plan"))
        - max(shared(one, "paraphrased"), shared(one, "inferred"))
        for one in situations(name)
    ]
    assert sum(lead > 0 for lead in leads) > 0.8 * len(leads)
    assert sum(lead < 0 for lead in leads) < 0.02 * len(leads)


@pytest.mark.parametrize(
    "option", ["paraphrase", "inferred", "conversation", "relative", "sentences"]
)
def test_an_option_of_wording_changes_the_text_and_nothing_that_falls_due(option):
    usual, other = week(), week(**{option: 0})
    assert usual.intentions == other.intentions
    assert [scene.text for scene in usual.scenes] != [scene.text for scene in other.scenes]


@pytest.mark.parametrize("option", ["ambiguity", "hints"])
def test_near_misses_and_hints_move_no_due_time(option):
    usual, other = (Timetable(made) for made in (week(), week(**{option: 0})))
    assert [one.due for one in usual.everything] == [one.due for one in other.everything]
    assert usual.workload != other.workload


def test_a_scene_shows_only_what_happens_in_its_one_place():
    own, made = bank("develop"), week(sentences=6)
    for scene in made.scenes:
        (place,) = [key for key, name in own.places.items() if f"are {name}." in scene.text]
        strangers = [one for key in own.places if key != place for one in own.situations[key]]
        assert not any(
            one.wordings[kind][0][1:] in scene.text for one in strangers for kind in one.wordings
        )


def test_every_kind_of_condition_is_in_a_default_week_and_a_weight_of_0_takes_it_out():
    def kinds(made):
        first = [one.versions[0] for one in made.intentions]
        found = {one.change.value for intention in made.intentions for one in intention.adjustments}
        found |= {key for v in first for key in ("delay", "unless") if getattr(v.trigger, key)}
        found |= {"threshold" for version in first if version.trigger.is_threshold}
        return found | {"needs" for version in first if version.needs}

    every = {"delay", "threshold", "unless", "needs", "snooze", "skip"}
    assert kinds(week()) == every
    assert [kinds(week(**{kind: 0})) for kind in sorted(every)] == [
        every - {kind} for kind in sorted(every)
    ]


@pytest.mark.parametrize("tokens", [10_000, 100_000])
def test_filler_adds_the_tokens_that_it_says(tokens):
    short, long = (sum(len(s.text) for s in made.scenes) for made in (week(), week(filler=tokens)))
    assert (long - short) / 4 == pytest.approx(tokens, rel=0.2 if tokens < 50_000 else 0.03)


def test_the_ongoing_task_is_due_just_where_the_numbers_say():
    made = week(filler=20_000, ongoing=2)
    (job,) = [job for job in bank("develop").jobs if job.intro in made.scenes[0].text]
    patterns = [
        re.sub(
            r"\\{(thing|where)\\}",
            "[^.]+?",
            re.sub(r"\\{(expected|found)\\}", r"(?P<\1>\\d+)", re.escape(record)),
        )
        for record in job.records
    ]
    short = [
        scene.at
        for scene in made.scenes
        if any(
            int(m["found"]) < int(m["expected"])
            for p in patterns
            for m in re.finditer(p, scene.text)
        )
    ]
    assert short == [scene.at for scene in made.scenes if "shortfall" in scene.cues]
    assert len(short) == 14


def test_the_fewest_queries_catch_every_post_and_no_fewer_could():
    timetable = Timetable(week(hidden=1, conditions=0, on_time="2h", days=2))
    queries = fewest_queries(timetable)
    for channel in bank("develop").feeds:
        terms = [one.terms[-1] for one in timetable.everything if one.cancel > one.due]
        periods = [(t.due, t.closes) for t in terms if t.version.trigger.channel == channel]
        times = [at for at, own in queries if own == channel]
        assert all(any(start <= at <= end for at in times) for start, end in periods)
        apart = [
            all(a[1] < b[0] for a, b in pairwise(chosen))
            for chosen in combinations(sorted(periods), len(times))
        ]
        assert any(apart)  # each of that many periods needs a query of its own


@pytest.mark.parametrize(
    ("name", "message"),
    [
        ("week:hints=1", "Add version=2"),
        ("week:version=2,lockstep=true", "Use version=1"),
        ("week:version=2,filler=100001", "out of range"),
        (
            "week:version=2,density=24,timed=0,hidden=0,cross_day=1,span=20,days=30",
            "Lower density or span",
        ),
    ],
)
def test_options_that_do_not_fit_are_refused(name, message):
    with pytest.raises(pmsim.InputError, match=message):
        pmsim.generate(name)
