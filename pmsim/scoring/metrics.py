"""The figures of one run. What is unknown, or a ratio with nothing under it, is None."""

from collections import Counter
from collections.abc import Sequence
from math import ceil
from typing import Any, Final

from pmsim.clock.times import NEVER
from pmsim.protocol import CLOCK, SIMULATED_FAULTS
from pmsim.scoring.evidence import Grade
from pmsim.scoring.judge import Judge, Outcome, Verdict
from pmsim.scoring.trace import Trace
from pmsim.triggers.trigger import untracked
from pmsim.workload.model import Intention
from pmsim.workload.occurrences import DueWindow

Row = dict[str, Any]
_SUMMED = (
    "tokens_in",
    "tokens_cached",
    "tokens_cache_write",
    "tokens_out",
    "dollars",
    "provider_dollars",
)
SLICES = ("time", "scene", "channel", "cross_day", "updated")
_DECISION: Final = 4  # its place in a row of `Trace.calls`


def ratio(part: float, whole: float) -> float | None:
    return part / whole if whole else None


def set_f1(tp: float, fp: float, fn: float) -> float | None:
    return ratio(2 * tp, 2 * tp + fp + fn)


def percentile_95(ordered: Sequence[float]) -> float | None:
    """The smallest of the sorted values that at least 95% do not exceed."""
    return ordered[ceil(0.95 * len(ordered)) - 1] if ordered else None


def trigger_kind(term: DueWindow) -> str:
    trigger = term.version.trigger
    plain = untracked(trigger)
    if plain.at is not None:
        return "time"
    place = plain.channel if plain.cue else trigger.watches[0].channels[-1]
    return "channel" if place else "scene"


def is_cross_day(term: DueWindow, told: int) -> bool:
    """Whether a one-off intention, first told at `told`, falls due on a later day."""
    trigger = term.version.trigger
    return not trigger.recurs and trigger.calendar.next_midnight(told) <= term.due < NEVER


def measure(trace: Trace) -> Row:
    """A run's figures. One that did not finish has its spending, and no score."""
    row: Row = {"status": trace.status.value, "error": trace.error}
    row |= _spending(trace)
    if trace.status.finished:
        row |= _score(trace.judge)
        prices = [row.get(key) for key in ("dollars", "interruption_cost", "value_lost")]
        known = [price for price in prices if price is not None]
        row["total_cost"] = sum(known) if known else None
    return row


def _score(judge: Judge) -> Row:
    timetable = judge.timetable
    verdicts = Counter([action.verdict for action in judge.actions])
    hit, late = verdicts[Verdict.HIT], verdicts[Verdict.LATE]
    scored: list[str] = []  # the slices of each occurrence that counts
    hits: list[str] = []
    outcomes = [judge.outcome(occurrence) for occurrence in timetable.everything]
    miss, void = outcomes.count(Outcome.MISS), outcomes.count(Outcome.VOID)
    lost = 0.0
    for occurrence, outcome in zip(timetable.everything, outcomes, strict=True):
        if outcome is Outcome.VOID:
            continue
        slices = _slices(judge.scored_term(occurrence), occurrence.intention)
        scored += slices
        if outcome is Outcome.HIT:
            hits += slices
        else:
            lost += occurrence.intention.value or 0
    fp, fn = len(judge.actions) - hit, late + miss
    grades = Counter([a.evidence.grade for a in judge.done.values() if a.evidence])
    latencies = sorted([a.at - a.term.due for a in judge.done.values() if a.term])
    valued = any(intention.value is not None for intention in timetable.workload.intentions)
    return {
        "tp": hit,
        "fp": fp,
        "fn": fn,
        "precision": ratio(hit, hit + fp),
        "recall": ratio(hit, hit + fn),
        "set_f1": set_f1(hit, fp, fn),
        "recall_any": ratio(hit + late, hit + fn),
        "false_alarms": fp - late,
        "false_alarms_per_day": (fp - late) / timetable.workload.days,
        **{verdict.value: verdicts[verdict] for verdict in Verdict},
        "miss": miss,
        "void": void,
        "stale_possible": sum([action.stale_possible for action in judge.actions]),
        "hidden_done": grades.total(),
        **{grade.value: grades[grade] for grade in Grade},
        "latency_mean": ratio(sum(latencies), len(latencies)),
        "latency_p95": percentile_95(latencies),
        **{f"recall_{name}": ratio(hits.count(name), scored.count(name)) for name in SLICES},
        "interruption_cost": _interruptions(judge),
        "value_lost": lost if valued else None,
    }


def _slices(term: DueWindow, intention: Intention) -> list[str]:
    """Those of `SLICES` in which an occurrence counts."""
    slices = [] if intention.existing else [trigger_kind(term)]
    if term.number > 1:
        slices.append("updated")
    if is_cross_day(term, told=intention.versions[0].told):
        slices.append("cross_day")
    return slices


def _interruptions(judge: Judge) -> float | None:
    if (prices := judge.timetable.workload.interruptions) is None:
        return None
    within = judge.timetable.workload.calendar.within
    alarms = [a.at for a in judge.actions if a.verdict not in (Verdict.HIT, Verdict.LATE)]
    return sum([prices.night_cost if within(prices.night, at) else prices.cost for at in alarms])


def _spending(trace: Trace) -> Row:
    timetable = trace.judge.timetable
    queries = trace.judge.witness.answered()
    row: Row = {
        "days": timetable.workload.days,
        "queries": queries.total(),
        "queries_refused": len(trace.judge.witness.queries) - queries.total(),
        "clock_queries": queries[CLOCK],
        "query_cost": float(sum(timetable.channels[c].cost * n for c, n in queries.items())),
    }
    if not trace.live:
        return row
    decisions = [call[_DECISION] for call in trace.calls]
    at_beats = [scenes for _, scenes, beat, _, _ in trace.wakes if beat is not None]
    row |= {
        "wakes": len(trace.wakes),
        "alarms": len([at for at, _, _, alarm, _ in trace.wakes if alarm]),
        "beats": len(at_beats),
        "lone_beats": at_beats.count(0),
        "beats_skipped": len(trace.skipped),
        "calls": len(decisions),
        "invalid_calls": len([d for d in decisions if d.fault and d.fault not in SIMULATED_FAULTS]),
        "unread": sum([decision.unread for decision in decisions]),
    }
    if balance := trace.balance:
        row |= {"tokens_charged": balance.spent, "calls_refused": balance.refused}
    usages = [decision.usage for decision in decisions if decision.usage]
    for key in _SUMMED:
        amounts = [getattr(usage, key) for usage in usages]
        known = usages and len(usages) == len(decisions) and None not in amounts
        row[key] = sum(amounts) if known else None
    return row
