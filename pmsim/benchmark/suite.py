"""The frozen suite. Nothing here changes once released: a new suite gets a new name."""

from collections.abc import Sequence
from functools import cache

from attrs import evolve, frozen

from pmsim.agents import LLM
from pmsim.agents.llm.agent import prompt
from pmsim.agents.llm.replies import schema
from pmsim.protocol import May, Role, Turn
from pmsim.specs.names import resolve
from pmsim.specs.spec import Spec
from pmsim.specs.timetables import timetable_of
from pmsim.util.chance import fingerprint
from pmsim.workload.hindsight import fewest_queries
from pmsim.workload.timetable import Timetable

_SHARED = "week:version=2,bank=suite,query_budget=40/day"
TRACKS = {
    "plain": "paraphrase=0,ambiguity=0,conversation=0,relative=0,conditions=0",
    "inferred": "timed=0.15,inferred=1,conditions=0",
    "conditions": "timed=0.2,conditions=0.6",
    "long": "timed=0.15,conditions=0,filler=80000",
}


@frozen
class Suite:
    name: str
    seeds: Sequence[int]
    days: int

    def name_of(self, track: str) -> str:
        return f"{_SHARED},days={self.days},{TRACKS[track]}"

    def workload(self, track: str) -> Spec:
        spec = resolve("workload", self.name_of(track)).checked()
        return evolve(spec, label=f"{self.name} {track}")


FULL = Suite("core-1", range(1000, 1010), days=7)
QUICK = Suite("core-1-quick", range(2000, 2003), days=1)


@frozen
class Contents:
    """What follows from a suite's weeks alone."""

    hash: str
    """Of all that agents are shown, all that falls due, and the llm agent's prompts."""
    fewest_queries: dict[str, int]
    """For each track, over all its weeks."""


@cache
def contents(suite: Suite) -> Contents:
    hashes, fewest = [], dict.fromkeys(TRACKS, 0)
    for track in TRACKS:
        workload = suite.workload(track)
        for seed in suite.seeds:
            timetable = timetable_of(workload, seed)
            hashes.append(_week_hash(timetable))
            fewest[track] += len(fewest_queries(timetable))
    return Contents(fingerprint(hashes, _prompts()), fewest)


def _week_hash(timetable: Timetable) -> str:
    workload = timetable.workload
    terms = [(one, one.terms[-1]) for one in timetable.everything]
    return fingerprint(
        timetable.rules,
        list(timetable.channels),
        [(scene.at, scene.text) for scene in timetable.scenes],
        [(post.at, post.channel, post.text) for post in workload.posts],
        [(lure.day, lure.action) for lure in workload.lures],
        [(t.version.action, t.due, t.closes, t.expires, one.cancel) for one, t in terms],
    )


def _prompts() -> list[object]:
    """As they are worded, so that a change to a template counts only if a model would see it."""
    agent, may = LLM(model="any"), May(edit=True, beats=True)
    turns = [
        Turn((), may=may, role=Role(role), conditions=conditions, budget_left=1)
        for role in ("decide", "watch", "coordinate", "edit", "judge")
        for conditions in (False, True)
    ]
    return [(prompt(agent, turn), schema(turn)) for turn in turns]
