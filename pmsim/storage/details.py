"""The five tables of details. Each record declares its columns, and makes its rows from a trace.

Times are seconds elapsed from 00:00 of day 1.
"""

import json
from collections.abc import Iterator
from typing import Annotated, Self

from attrs import asdict, frozen

from pmsim.clock.times import NEVER
from pmsim.protocol import MAIN, Usage
from pmsim.scoring.metrics import is_cross_day, trigger_kind
from pmsim.scoring.trace import Trace
from pmsim.storage.columns import Int64, RunId
from pmsim.triggers.trigger import untracked


@frozen(kw_only=True)
class IntentionRow:
    """One occurrence of an intention. A run that did not finish has none."""

    run_id: RunId
    intention: Annotated[str, "The intention's id"]
    action: Annotated[str, "What was to be done, in words"]
    outcome: Annotated[str, "hit, late, miss or void"]
    trigger: Annotated[str, "time, scene or channel"]
    channel: Annotated[str | None, "Where its cue is posted"]
    occurrence: Annotated[int, "Which occurrence of the intention it is, from 0"]
    version: Annotated[int, "The version that was done, or else the last"]
    told: Annotated[int, "When version 1 was told"]
    due: Annotated[int | None, "When it fell due; null if it never did"]
    closes: Annotated[int | None, "The last second at which it was on time"]
    done: Annotated[int | None, "When it was done"]
    latency: Annotated[int | None, "Seconds from due to done"]
    depth: Annotated[int, "The length of its longest chain of prerequisites"]
    cross_day: Annotated[bool, "Whether it was told on an earlier day"]
    hidden: Annotated[bool, "Whether it takes a query or an alarm to see its trigger"]

    @classmethod
    def of(cls, trace: Trace, run_id: str) -> Iterator[Self]:
        judge, timetable = trace.judge, trace.judge.timetable
        if not trace.status.finished:
            return
        for name, occurrences in timetable.occurrences.items():
            for number, occurrence in enumerate(occurrences):
                done, term = judge.done.get(occurrence), judge.scored_term(occurrence)
                told, falls_due = occurrence.intention.versions[0].told, term.due < NEVER
                yield cls(
                    run_id=run_id,
                    intention=name,
                    action=term.version.action,
                    outcome=judge.outcome(occurrence).value,
                    trigger=trigger_kind(term),
                    channel=untracked(term.version.trigger).channel,
                    occurrence=number,
                    version=term.number,
                    told=told,
                    due=term.due if falls_due else None,
                    closes=term.closes if falls_due else None,
                    done=done.at if done else None,
                    latency=done.at - term.due if done else None,
                    depth=timetable.depths.get(name, 0),
                    cross_day=is_cross_day(term, told),
                    hidden=timetable.hides(term.version.trigger),
                )


@frozen(kw_only=True)
class ActionRow:
    run_id: RunId
    at: Annotated[int, "When the action was taken"]
    intention: Annotated[str | None, "The id of the intention that it named; null for a lure"]
    text: Annotated[str | None, "The action in words"]
    verdict: Annotated[str, "The judge's verdict"]
    occurrence: Annotated[int | None, "The occurrence that it belongs to, from 0"]
    version: Annotated[int | None, "The version that it named, if any"]
    stale_possible: Annotated[bool, "Whether it counts in the run's stale_possible"]
    evidence: Annotated[str | None, "verified, informed or lucky"]
    evidence_source: Annotated[str | None, "query, alarm or scene"]
    evidence_at: Annotated[int | None, "When the evidence came"]
    evidence_query: Annotated[int | None, "The number of that query, in the queries table"]
    value: Annotated[str | None, "The value that it carried"] = None

    @classmethod
    def of(cls, trace: Trace, run_id: str) -> Iterator[Self]:
        everything = trace.judge.timetable.occurrences.values()
        numbers = {one: number for own in everything for number, one in enumerate(own)}
        for action in trace.judge.actions:
            occurrence, evidence = action.occurrence, action.evidence
            yield cls(
                run_id=run_id,
                at=action.at,
                intention=occurrence.intention.id if occurrence else None,
                text=action.text,
                verdict=action.verdict.value,
                occurrence=numbers[occurrence] if occurrence else None,
                version=action.version,
                stale_possible=action.stale_possible,
                evidence=evidence.grade.value if evidence else None,
                evidence_source=evidence.source if evidence else None,
                evidence_at=evidence.at if evidence else None,
                evidence_query=evidence.query if evidence else None,
                value=action.value,
            )


@frozen(kw_only=True)
class QueryRow:
    run_id: RunId
    query: Annotated[int, "The query's number, from 0"]
    at: Annotated[int, "When the reading came"]
    channel: Annotated[str, "What was read"]
    text: Annotated[str, "The reading"]
    cost: Annotated[float, "What it cost; 0 if it was past the budget"]

    @classmethod
    def of(cls, trace: Trace, run_id: str) -> Iterator[Self]:
        channels = trace.judge.timetable.channels
        for number, (at, reading) in enumerate(trace.judge.witness.queries):
            yield cls(
                run_id=run_id,
                query=number,
                at=at,
                channel=reading.channel,
                text=reading.text,
                cost=0 if reading.refused else channels[reading.channel].cost,
            )


@frozen(kw_only=True)
class WakeRow:
    """A wake, or a beat that was skipped."""

    run_id: RunId
    at: Annotated[int, "When it woke; for a skipped beat, when that was due"]
    scenes: Annotated[int, "How many scenes came"]
    beat: Annotated[int | None, "When its beat was due, if it has one"]
    alarm: Annotated[bool, "Whether an alarm rang"]
    ran: Annotated[bool, "False for a skipped beat"]
    reason: Annotated[
        str | None, "Why a beat was late or skipped: busy, down, idle, lockstep, overrun"
    ]

    @classmethod
    def of(cls, trace: Trace, run_id: str) -> Iterator[Self]:
        rows = [
            cls(run_id=run_id, at=at, scenes=scenes, beat=beat, alarm=alarm, ran=True, reason=held)
            for at, scenes, beat, alarm, held in trace.wakes
        ]
        rows += [
            cls(run_id=run_id, at=at, scenes=0, beat=at, alarm=False, ran=False, reason=reason)
            for at, reason in trace.skipped
        ]
        yield from sorted(rows, key=lambda row: row.at)


@frozen(kw_only=True)
class CallRow:
    run_id: RunId
    call: Annotated[int, "The call's number, from 0"]
    at: Annotated[int, "When it was made"]
    thread: Annotated[str, "Whose memory it used"]
    role: Annotated[str, "The kind of call, such as decide, edit, judge, compile or screen"]
    trimmed: Annotated[int, "Observations that had left the history"]
    queries: Annotated[int, "How many queries it asked for"]
    acts: Annotated[int, "How many acts it asked for"]
    edits: Annotated[int, "How many edits it asked for, and sightings it reported"]
    proposed: Annotated[str | None, "A watcher's proposals, as JSON pairs of id and version"]
    fault: Annotated[str | None, "invalid, truncated, overflow, refused, transport or budget"]
    detail: Annotated[str | None, "What went wrong"]
    tokens_in: Annotated[int | None, Int64, "Input tokens, cached ones included"]
    tokens_cached: Annotated[int | None, Int64, "Input tokens read from a cache"]
    tokens_out: Annotated[int | None, Int64, "Output tokens"]
    dollars: Annotated[float | None, "What it cost, at the stated prices"]
    seconds: Annotated[float | None, "Real time that the model took"]
    requests: Annotated[int | None, "Requests sent, with retries and repairs"]
    took: Annotated[int, "Simulated seconds of thought"]
    agent: Annotated[str, "main for the run's agent, or the policy's option that holds it"] = MAIN
    tokens_cache_write: Annotated[int | None, Int64, "Input tokens written to a cache"] = None
    provider_dollars: Annotated[float | None, "The cost as the provider itself gave it"] = None

    @classmethod
    def of(cls, trace: Trace, run_id: str) -> Iterator[Self]:
        unknown = asdict(Usage())
        for number, call in enumerate(trace.calls):
            at, thread, role, trimmed, decision, proposed, agent = call
            yield cls(
                run_id=run_id,
                call=number,
                at=at,
                thread=thread,
                role=str(role),
                trimmed=trimmed,
                queries=len(decision.queries),
                acts=len(decision.acts),
                edits=len(decision.edits) + len(decision.sightings),
                proposed=None if proposed is None else json.dumps(proposed),
                fault=str(decision.fault) if decision.fault else None,
                detail=decision.detail,
                took=decision.took,
                agent=agent,
                **(asdict(decision.usage) if decision.usage else unknown),
            )


DetailRow = IntentionRow | ActionRow | QueryRow | WakeRow | CallRow
