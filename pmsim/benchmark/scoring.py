"""From a suite's stored runs to their card. No code that the runs name is loaded."""

from collections import Counter
from collections.abc import Iterator, Sequence
from importlib.metadata import version
from typing import Any

import numpy as np
from attrs import asdict

from pmsim.benchmark.suite import Suite, contents
from pmsim.results import statistics
from pmsim.results.card import OVERALL, SPENDING, Card, as_a_share
from pmsim.results.frame import CellRuns, Frame
from pmsim.results.provenance import sources
from pmsim.results.statistics import Values
from pmsim.results.table import Row
from pmsim.specs.built_in import BUILT_IN
from pmsim.specs.timetables import timetable_of
from pmsim.storage.manifest_schema import StoredSpec
from pmsim.study.plan import RULES
from pmsim.triggers.kind import name_of
from pmsim.triggers.trigger import kinds_of, untracked
from pmsim.util.chance import fingerprint
from pmsim.workload.model import Intention

_READS_FACTS = "It reads typed facts, so its score says nothing of how hard the text is."
_OWN_PROMPTS = "The agent has prompts of its own, in place of the suite's."
_UNMETERED = "It has a plug-in, and calls outside pmsim are not metered."
_FIGURES = ("set_f1", *SPENDING)
_Tally = Counter[tuple[str, bool]]  # by kind of trigger, and whether it was a hit


def card_id(cell_ids: Sequence[str]) -> str:
    return fingerprint(sorted(cell_ids))[:8]


def card_of(suite: Suite, frame: Frame) -> Card:
    seeds, frozen = np.array(suite.seeds), contents(suite)
    figures, tallies = {}, {}
    for track in suite.tracks:
        own = suite.workload(track).identity
        cells = [cell for cell in frame.cells if cell.outline.workload.id == own]
        figures[track] = {key: frame.per_seed(cells, key, seeds) for key in _FIGURES}
        tallies[track] = _tally(suite, track, frame, cells)
    overall = {key: np.sum([own[key] for own in figures.values()], 0) for key in _FIGURES}
    overall["set_f1"] /= len(suite.tracks)
    figures[OVERALL], tallies[OVERALL] = overall, sum(tallies.values(), Counter())
    fewest = frozen.fewest_queries | {OVERALL: sum(frozen.fewest_queries.values()) or None}
    rows = [
        _row(track, figures[track], tallies[track])
        | {"fewest_queries": fewest.get(track), "budget": frozen.token_budgets.get(track)}
        for track in figures
    ]
    first, parts, called = frame.cells[0].outline, _parts(frame), overall["calls"].any()
    agent = "panel" if first.member else first.agent.label
    cautions = _cautions(frame, parts, metered=bool(frozen.token_budgets)) if called else []
    served = frame.texts("served", frame.rows)
    return Card(
        suite=suite.name,
        hash=frozen.hash,
        policy=first.policy.label,
        agent=agent if called else "no agent",
        source=" ".join([*sources(frame), *cautions]),
        version=version("pmsim"),
        rules=RULES,
        id=card_id([cell.outline.id for cell in frame.cells]),
        rows=rows,
        seeds=list(suite.seeds),
        system={"parts": _as_data(parts), "prompts": frozen.prompts, "served": sorted(served)},
    )


def _row(track: str, figures: dict[str, Values], tally: _Tally) -> Row:
    score = statistics.estimate(figures["set_f1"])
    row: Row = {"track": track, "n": score.n, "set_f1": score.mean}
    row |= {"set_f1_low": as_a_share(score.low), "set_f1_high": as_a_share(score.high)}
    for key in SPENDING:
        total = float(figures[key].sum())
        row[key] = None if np.isnan(total) else total if key == "dollars" else round(total)
    row["by_seed"] = figures["set_f1"].tolist()
    row["kinds"] = {
        kind: {"hits": tally[kind, True], "occurrences": tally[kind, True] + tally[kind, False]}
        for kind in sorted({kind for kind, _ in tally})
    }
    return row


def _tally(suite: Suite, track: str, frame: Frame, cells: Sequence[CellRuns]) -> _Tally:
    if frame.storage.manifest.detail != "full":
        return Counter()
    ids = {cell.outline.id for cell in cells}
    runs = frame.storage.read("runs", ["run_id", "cell", "seed"]).to_pylist()
    own = [run for run in runs if run["cell"] in ids and run["seed"] in suite.seeds]
    seed_of = {run["run_id"]: run["seed"] for run in own}
    columns = ["run_id", "intention", "version", "trigger", "outcome"]
    rows = frame.storage.read("intentions", columns).to_pylist()
    scored = [row for row in rows if row["run_id"] in seed_of and row["outcome"] != "void"]
    tally: _Tally = Counter()
    workload = suite.workload(track)
    for row in sorted(scored, key=lambda row: seed_of[row["run_id"]]):
        intention = timetable_of(workload, seed_of[row["run_id"]]).intentions[row["intention"]]
        for kind in (row["trigger"], *_kinds(intention, row["version"])):
            tally[kind, row["outcome"] == "hit"] += 1
    return tally


def _kinds(intention: Intention, number: int) -> Iterator[str]:
    told = intention.versions[number - 1]
    plain = untracked(told.trigger)
    has = {"delay": plain.delay, "threshold": plain.is_threshold, "recurring": plain.recurs}
    has |= {"needs": bool(told.needs), "after": bool(intention.after), "updated": number > 1}
    yield from (kind for kind in has if has[kind])
    yield from (watch.calls_off for watch in told.trigger.watches if watch.calls_off)
    yield from (name_of(type(kind)) for kind in kinds_of(told.trigger))


def _parts(frame: Frame) -> dict[str, StoredSpec]:
    """Return its policy and its agent, and all that those hold, by their identities."""
    specs, found = frame.storage.manifest.specs, {}
    waiting = [
        named.id for cell in frame.cells for named in (cell.outline.policy, cell.outline.agent)
    ]
    while waiting:
        identity = waiting.pop(0)
        found[identity] = specs[identity]
        waiting += found[identity].agents.values()
    return found


def _as_data(parts: dict[str, StoredSpec]) -> dict[str, Any]:
    return {identity: asdict(part) for identity, part in parts.items()}


def _cautions(frame: Frame, parts: dict[str, StoredSpec], *, metered: bool) -> list[str]:
    files = {name for part in parts.values() for name in part.files}
    holds = {
        _READS_FACTS: frame.column("facts")[frame.rows].any(),
        _OWN_PROMPTS: files & {"system_prompt", "turn_prompt"},
        _UNMETERED: metered and any(one.name not in BUILT_IN[one.kind] for one in parts.values()),
    }
    return [caution for caution in holds if holds[caution]]
