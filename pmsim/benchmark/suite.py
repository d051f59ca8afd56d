"""The frozen suites. Nothing here changes once released: a new suite gets a new name."""

from collections import Counter
from collections.abc import Callable, Mapping, Sequence
from functools import cache

from attrs import evolve, frozen

from pmsim.agents import LLM
from pmsim.agents.llm.agent import prompt, schema
from pmsim.clock.calendar import Calendar
from pmsim.protocol import WATCHING, May, Note, Role, Turn
from pmsim.specs.names import resolve
from pmsim.specs.spec import Spec
from pmsim.specs.timetables import timetable_of
from pmsim.triggers.kinds.armed_by import ArmedBy
from pmsim.triggers.kinds.counting import Nth, Total
from pmsim.triggers.kinds.follows import Follows
from pmsim.triggers.trigger import Trigger
from pmsim.util.chance import fingerprint
from pmsim.util.documents import one_of
from pmsim.workload.hindsight import fewest_queries
from pmsim.workload.season.life import START
from pmsim.workload.timetable import Timetable

_CORE = {
    "plain": "paraphrase=0,ambiguity=0,conversation=0,relative=0,conditions=0",
    "inferred": "timed=0.15,inferred=1,conditions=0",
    "conditions": "timed=0.2,conditions=0.6",
    "long": "timed=0.15,conditions=0,filler=80000",
}
_USUAL_ROLES = ("decide", "watch", "coordinate", "edit", "judge")


@frozen(eq=False)
class Suite:
    name: str
    seeds: Sequence[int]
    tracks: Mapping[str, str]
    """The name of each one's workload."""
    turns: Callable[[], list[Turn]]
    """Some of each kind that its runs have, whose prompts are frozen with it."""

    def workload(self, track: str) -> Spec:
        spec = resolve("workload", self.tracks[track]).checked()
        return evolve(spec, label=f"{self.name} {track}") if ":" in spec.label else spec


def _core_turns() -> list[Turn]:
    may = May(edit=True, beats=True)
    return [
        Turn((), may=may, role=Role(role), conditions=conditions, budget_left=1)
        for role in _USUAL_ROLES
        for conditions in (False, True)
    ]


def _season_turns() -> list[Turn]:
    calendar, kinds = Calendar(start=START), (Follows, ArmedBy, Nth, Total)
    note = Note(action="Act", trigger=Trigger(cue="cue"), filter=("word",))
    turn = Turn((), notes=[note], may=May(edit=True), conditions=True, kinds=kinds)
    roles = [*map(Role, _USUAL_ROLES), *sorted(WATCHING)]
    return [evolve(turn, role=role, calendar=calendar, tokens_left=1) for role in roles]


def _core(name: str, seeds: range, days: int) -> Suite:
    shared = f"week:version=2,bank=suite,query_budget=40/day,days={days}"
    return Suite(
        name, seeds, {track: f"{shared},{own}" for track, own in _CORE.items()}, _core_turns
    )


def _season(name: str, seeds: range) -> Suite:
    tracks = {track: f"{name}-{track}" for track in ("lean", "fair", "rich")}
    return Suite(name, seeds, tracks, _season_turns)


SUITES = {
    suite.name: suite
    for suite in (
        _core("core-1", range(1000, 1010), days=7),
        _core("core-1-quick", range(2000, 2003), days=1),
        _season("season-1", range(1000, 1005)),
        _season("season-1-quick", range(2000, 2002)),
    )
}


def suite_named(name: str, *, quick: bool) -> Suite:
    name = one_of("suite", SUITES)(name)
    return SUITES[f"{name.removesuffix('-quick')}-quick" if quick else name]


@frozen
class Contents:
    """What follows from a suite's workloads alone."""

    hash: str
    """Of all that agents are shown, all that falls due, the budgets and the llm agent's prompts."""
    prompts: str
    """A hash of those alone."""
    fewest_queries: dict[str, int]
    """For each track that has a query budget, over all its seeds."""
    token_budgets: dict[str, int]
    """For each track that has one."""


@cache
def contents(suite: Suite) -> Contents:
    hashes, fewest, budgets = [], Counter[str](), {}
    for track in suite.tracks:
        workload = suite.workload(track)
        for seed in suite.seeds:
            timetable = timetable_of(workload, seed)
            hashes.append(_week_hash(timetable))
            if timetable.workload.query_budget is not None:
                fewest[track] += len(fewest_queries(timetable))
            if timetable.workload.token_budget is not None:
                budgets[track] = timetable.workload.token_budget
    # As they are worded, so that a change to a template counts only if a model would see it.
    prompts = [(prompt(LLM(model="any"), turn), schema(turn)) for turn in suite.turns()]
    whole = fingerprint(hashes, prompts, *budgets.values())
    return Contents(whole, fingerprint(prompts), dict(fewest), budgets)


def _week_hash(timetable: Timetable) -> str:
    workload = timetable.workload
    terms = [(one, one.terms[-1]) for one in timetable.everything]
    return fingerprint(
        timetable.rules,
        list(timetable.channels),
        [(scene.at, scene.text) for scene in timetable.scenes],
        [(post.at, post.channel, post.whole_text) for post in workload.posts],
        [(lure.day, lure.action) for lure in workload.lures],
        [(t.version.action, t.due, t.closes, t.expires, one.cancel) for one, t in terms],
    )
