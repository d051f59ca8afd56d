"""A trace as rows of the detail tables, in the order of their columns after `run_id`."""

import json
from collections.abc import Callable, Iterator

from pmsim.basics.times import NEVER
from pmsim.protocol import Usage
from pmsim.scoring.metrics import is_cross_day, trigger_kind
from pmsim.scoring.trace import Trace

Values = tuple[object, ...]


def _intentions(trace: Trace) -> Iterator[Values]:
    judge, timetable = trace.judge, trace.judge.timetable
    if not trace.status.finished:
        return
    for name, own in timetable.occurrences.items():
        for number, occurrence in enumerate(own):
            done, term = judge.done.get(occurrence), judge.scored_term(occurrence)
            told, kind = occurrence.intention.versions[0].told, trigger_kind(term)
            due = (term.due, term.closes) if term.due < NEVER else (None, None)
            yield (
                *(name, term.version.action, judge.outcome(occurrence).value),
                *(kind, term.version.trigger.channel, number, term.number, told, *due),
                *((done.at, done.at - term.due) if done else (None, None)),
                *(timetable.depths.get(name, 0), is_cross_day(term, told)),
                timetable.hides(term.version.trigger),
            )


def _actions(trace: Trace) -> Iterator[Values]:
    everything = trace.judge.timetable.occurrences.values()
    numbers = {one: number for own in everything for number, one in enumerate(own)}
    for action in trace.judge.actions:
        occurrence, seen = action.occurrence, action.evidence
        yield (
            *(action.at, occurrence and occurrence.intention.id, action.text, action.verdict.value),
            *(occurrence and numbers[occurrence], action.version, action.stale_possible),
            *((seen.grade.value, seen.source, seen.at, seen.query) if seen else (None,) * 4),
        )


def _queries(trace: Trace) -> Iterator[Values]:
    channels = trace.judge.timetable.channels
    for number, (at, reading) in enumerate(trace.judge.witness.queries):
        yield number, at, reading.channel, reading.text, channels[reading.channel].cost


def _wakes(trace: Trace) -> Iterator[Values]:
    rows = [(at, scenes, beat, alarm, True, held) for at, scenes, beat, alarm, held in trace.wakes]
    rows += [(at, 0, at, False, False, reason) for at, reason in trace.skipped]
    yield from sorted(rows, key=lambda row: row[0])


def _calls(trace: Trace) -> Iterator[Values]:
    unknown = Usage()
    for number, (at, thread, role, trimmed, decision, proposed) in enumerate(trace.calls):
        usage = decision.usage or unknown
        yield (
            *(number, at, thread, str(role), trimmed),
            *(len(decision.queries), len(decision.acts), len(decision.edits)),
            None if proposed is None else json.dumps(proposed),
            *(decision.fault and str(decision.fault), decision.detail),
            *(usage.tokens_in, usage.tokens_cached, usage.tokens_out, usage.dollars, usage.seconds),
            *(usage.requests, decision.took),
        )


DETAILS: dict[str, Callable[[Trace], Iterator[Values]]] = {
    "intentions": _intentions,
    "actions": _actions,
    "queries": _queries,
    "wakes": _wakes,
    "calls": _calls,
}
