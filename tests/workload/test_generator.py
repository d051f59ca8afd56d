import hashlib
from collections import Counter
from pathlib import Path

import networkx
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

import pmsim
from pmsim.agents import Mock
from pmsim.kernel.oracle import Oracle
from pmsim.kernel.simulation import simulate
from pmsim.scoring.metrics import measure
from pmsim.specs.names import resolve
from pmsim.specs.timetables import timetable_of
from pmsim.workload.generator.weeks import WeekGenerator
from pmsim.workload.timetable import Timetable
from tests.support import PERFECT, pick

SHARES = st.sampled_from([0, 1]) | st.floats(0, 1)
AMOUNTS = st.sampled_from([0, 1, 5])
OPTIONS = st.fixed_dictionaries(
    {
        "days": st.sampled_from([1, 2, 3, 9]),
        "density": st.floats(2, 30),
        "scenes": st.sampled_from([6, 11.4, 40]),
        "routines": st.integers(0, 8),
        "timed": SHARES,
        "hidden": SHARES,
        "cross_day": SHARES,
        "span": st.integers(1, 8),
        "updates": SHARES,
        "cancel": AMOUNTS,
        "override": AMOUNTS,
        "lures": st.floats(0, 20),
        "ambiguity": SHARES,
        "noise": st.sampled_from([0, 40]),
        "dependent": SHARES,
        "depth": st.integers(1, 5),
        "on_time": st.sampled_from([None, 0, 60, 7200, 86400]),
        "late": st.sampled_from([None, 0, 600]),
        "lockstep": st.booleans(),
        "busy": AMOUNTS,
        "down": AMOUNTS,
    }
)


def make_up(**options):
    timetable = Timetable(WeekGenerator(**options).generate(1))
    week, finals = timetable.workload, [one.terms[-1].version for one in timetable.everything]
    return {
        "scenes": len(timetable.scenes),
        "intentions": len(finals),
        "channels": len(timetable.channels),
        "timed": sum(version.trigger.at is not None for version in finals),
        "hidden": sum(version.trigger.channel is not None for version in finals),
        "cross_day": sum(version.trigger.start > 0 for version in finals if version.trigger.cue),
        "updates": sum(len(intention.versions) - 1 for intention in week.intentions),
        "lures": len(week.lures),
        "near_misses": sum("~" in (cue or "") for _, cue in timetable.appearances.cues),
        "dependent": len(timetable.depths),
    }


def test_the_default_week_has_the_make_up_of_pmbench():
    expected = {"scenes": 80, "intentions": 83, "channels": 11, "updates": 11, "lures": 74}
    assert make_up().items() >= (expected | {"timed": 26, "hidden": 15}).items()


def test_the_default_week_goes_beyond_pmbench():
    week = WeekGenerator().generate(0)
    scenes, versions = {scene.at for scene in week.scenes}, [i.versions for i in week.intentions]
    assert {post.at for post in week.posts if post.cue} - scenes
    assert {
        v[0].trigger.at for v in versions if v[0].trigger.at and not v[0].trigger.recurs
    } - scenes
    assert any(post.cue is None for post in week.posts)
    dues = {one.intention.id: one.due for one in Timetable(week).everything}
    assert any(
        i.versions[1].told // 86400 < dues[i.id] // 86400 for i in week.intentions if i.versions[1:]
    )
    assert Counter(v[1].change for v in versions if v[1:]) == {
        "reschedule": 6,
        "override": 3,
        "cancel": 2,
    }


@pytest.mark.parametrize(
    ("option", "moved"),
    [
        ({"lures": 20}, "lures"),
        ({"updates": 0.5}, "updates"),
        ({"ambiguity": 0.6}, "near_misses"),
        ({"dependent": 0.3}, "dependent"),
        ({"cross_day": 0.6}, "cross_day"),
        ({"hidden": 0.1}, "hidden"),
    ],
)
def test_an_option_moves_its_own_count_and_no_other(option, moved):
    before, after = make_up(), make_up(**option)
    assert after.pop(moved) != before.pop(moved)
    assert after == before


@pytest.mark.parametrize("weeks", [100, pytest.param(1000, marks=pytest.mark.slow)])
def test_the_oracle_scores_1_on_weeks_across_the_ranges(weeks):
    scores = []

    @settings(max_examples=weeks)
    @given(options=OPTIONS, seed=st.integers(0, 2**32))
    def solve(options, seed):
        timetable = Timetable(WeekGenerator(**options).generate(seed))
        row = measure(simulate(timetable, Oracle(), Mock(), 0))
        assert pick(row, "fp fn") == (0, 0)
        scores.append(row["set_f1"])

    solve()
    assert scores.count(1) > 0.95 * weeks  # in the rest, all was cancelled


@pytest.mark.parametrize("policy", ["heartbeat", "store", "ledger", "hierarchical"])
def test_a_perfect_mock_that_looks_often_enough_needs_only_what_it_is_told(policy):
    workload = "week:days=3,dependent=0.4,updates=0.5,ambiguity=1,hidden=0.7,cross_day=0.4,noise=60"
    results = pmsim.sweep(policy, vary={"every": "10m"}, workload=workload, agent=PERFECT, seeds=8)
    assert set(results.runs["set_f1"].to_pylist()) == {1}


def test_chains_of_prerequisites_reach_the_depth_and_no_more():
    graph = pmsim.intention_graph("week:dependent=0.8,depth=3")
    assert networkx.is_directed_acyclic_graph(graph)
    assert max(depth for _, depth in graph.nodes(data="depth")) == 3


@pytest.mark.parametrize("options", ["days=9,dependent=0.3,busy=2,down=1", "lockstep=true,days=2"])
def test_a_written_week_reads_back_the_same(options):
    pmsim.generate(f"week:{options}", seed=4, out="w.yaml")
    made, read = (timetable_of(resolve("workload", n), 4) for n in (f"week:{options}", "w.yaml"))
    assert read.workload == made.workload


def test_generate_never_replaces_another_file():
    Path("w.yaml").write_text("mine")
    with pytest.raises(pmsim.InputError, match="exists"):
        pmsim.generate(out="w.yaml")
    assert Path("w.yaml").read_text() == "mine"


def test_version_1_gives_the_weeks_that_it_always_gave():
    weeks = "".join(
        pmsim.generate(f"week:version=1,{o}") for o in ("dependent=0.2,down=1", "lockstep=true")
    )
    weeks = weeks.replace("format: 2\n", "format: 1\n")
    assert hashlib.sha256(weeks.encode()).hexdigest()[:16] == "4ae5032c0118cd37"
