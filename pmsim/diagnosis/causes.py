"""Why one run missed what it missed, and where its false positives came from."""

from bisect import bisect_left, bisect_right
from collections.abc import Iterator, Mapping, Sequence
from enum import StrEnum

from pmsim.protocol import MAIN, Note
from pmsim.scoring.judge import Action, Outcome, Verdict
from pmsim.scoring.trace import Trace
from pmsim.workload.occurrences import Occurrence, Term
from pmsim.workload.timetable import normalise


class Cause(StrEnum):
    """In order of precedence, but for the host, which also explains a look that never came."""

    BLOCKED = "blocked by a prerequisite"
    HOST_DOWN = "host down"
    HOST_BUSY = "host busy"
    ASLEEP = "asleep"
    UPDATE_LOST = "update lost"
    NEVER_STORED = "never stored"
    TOO_EARLY = "acted too early"
    FORGOTTEN = "forgotten"
    NEVER_LOOKED = "never looked"
    DID_NOT_ACT = "looked and did not act"


class Examiner:
    """Reads a finished trace. `beliefs` are probes, by the main agent's call that they follow."""

    def __init__(self, trace: Trace) -> None:
        self._trace, self._judge, self._timetable = trace, trace.judge, trace.judge.timetable
        self._wakes = [at for at, *_ in trace.wakes]
        self._calls = [at for at, *_, agent in trace.calls if agent == MAIN]
        self._queries = [at for at, _ in trace.judge.witness.queries]
        self.beliefs: Mapping[int, Sequence[Note] | None] = {}

    def losses(self) -> Iterator[tuple[Occurrence, Outcome, Term]]:
        for occurrence in self._timetable.everything:
            if (outcome := self._judge.outcome(occurrence)) in (Outcome.MISS, Outcome.LATE):
                yield occurrence, outcome, self._judge.scored_term(occurrence)

    def calls_to_probe(self) -> set[int]:
        return {
            self._call_after(time)
            for occurrence, _, term in self.losses()
            for time in (occurrence.terms[0].version.told, term.version.told, term.due)
        }

    def cause(self, occurrence: Occurrence, outcome: Outcome, term: Term) -> Cause:
        """A miss is explained over its late window too; a late, over its on-time window alone."""
        end = term.expires if outcome is Outcome.MISS else term.closes
        done = self._judge.done
        if any(first not in done or done[first].at > end for first in occurrence.needs):
            return Cause.BLOCKED
        if bisect_left(self._wakes, term.due) == bisect_right(self._wakes, end):
            return self._host(term.due, end) or Cause.ASLEEP
        if lapse := self._lapse(occurrence, term, late=outcome is Outcome.LATE):
            return lapse
        if self._looked(term, end):
            return Cause.DID_NOT_ACT
        return self._host(term.due, end) or Cause.NEVER_LOOKED

    def source(self, action: Action) -> str:
        """What led to a false positive, as far as the trace shows."""
        occurrence, term = action.occurrence, action.term
        if occurrence is None or term is None:
            return "nobody asked for it"
        if action.verdict is Verdict.EARLY:
            if any(
                old.due <= action.at for old in occurrence.terms[: occurrence.terms.index(term)]
            ):
                return "an earlier version"
            cue = term.version.trigger.cue
            near = any(
                term.version.told <= time <= action.at
                for (_, name), times in self._timetable.appearances.items()
                if cue and name and name.startswith(f"{cue}~")
                for time in times
            )
            return "a near miss" if near else "no trigger" if cue else "the time misjudged"
        return {
            Verdict.DUPLICATE: "not knowing that it was done",
            Verdict.CANCELLED: "a cancel not heeded",
            Verdict.STALE: "an earlier version",
            Verdict.BLOCKED: "a prerequisite not done",
        }.get(action.verdict, "learning of it too late")

    def _host(self, start: int, end: int) -> Cause | None:
        held: set[str | None] = {why for at, why in self._trace.skipped if start <= at <= end}
        for at, _, beat_due, _, why in self._trace.wakes:
            if beat_due is not None and beat_due <= end < at:
                held.add(why)
        outages = self._timetable.workload.host.down
        if "down" in held or any(fell <= start and end < rose for fell, rose in outages):
            return Cause.HOST_DOWN
        return Cause.HOST_BUSY if "busy" in held else None

    def _looked(self, term: Term, end: int) -> bool:
        trigger = term.version.trigger
        if not self._timetable.hides(trigger):
            return True
        span = slice(bisect_left(self._queries, term.due), bisect_right(self._queries, end))
        readings = [reading for _, reading in self._judge.witness.queries[span]]
        if trigger.channel:
            return any(post.cue == trigger.cue for reading in readings for post in reading.posts)
        rang = any(alarm and term.due <= at <= end for at, _, _, alarm, _ in self._trace.wakes)
        return rang or any(reading.time is not None for reading in readings)

    def _call_after(self, time: int) -> int:
        """The last call at the first instant with any, from `time` on."""
        first = bisect_left(self._calls, time)
        return bisect_right(self._calls, self._calls[first]) - 1 if first < len(self._calls) else -1

    def _lapse(self, occurrence: Occurrence, term: Term, *, late: bool) -> Cause | None:
        wrong = (Verdict.EARLY, Verdict.STALE)
        early = [
            a for a in self._judge.actions if a.occurrence is occurrence and a.verdict in wrong
        ]
        first, updated, due = (
            self._held(occurrence, time)
            for time in (occurrence.terms[0].version.told, term.version.told, term.due)
        )
        if due is None:  # no probe
            if late or not early:
                return None
            stale = self.source(early[-1]) == "an earlier version"
            return Cause.UPDATE_LOST if stale else Cause.TOO_EARLY
        if (
            term.number > 1
            and updated
            and not any(self._is(note, occurrence, term) for note in updated)
        ):
            return Cause.UPDATE_LOST
        if due or late:
            return None
        if not (first or updated or early):
            return Cause.NEVER_STORED
        return Cause.TOO_EARLY if early else Cause.FORGOTTEN

    def _held(self, occurrence: Occurrence, time: int) -> list[Note] | None:
        """What the agent believed of an intention once it had had a turn at `time`."""
        if (notes := self.beliefs.get(self._call_after(time))) is None:
            return None
        name, refs = occurrence.intention.id, self._timetable.refs
        actions = {normalise(version.action) for version in occurrence.intention.versions}

        def is_about(note: Note) -> bool:
            if note.ref in refs:
                return refs[note.ref][0] == name
            if note.tag in self._timetable.subjects.values():
                return note.tag == self._timetable.subjects[name]
            return normalise(note.action) in actions

        return [note for note in notes if not note.done and is_about(note)]

    def _is(self, note: Note, occurrence: Occurrence, term: Term) -> bool:
        """Whether a note is of this version. One that does not say is taken to be."""
        if note.ref in self._timetable.refs:
            return self._timetable.refs[note.ref][1] >= term.number
        older = [old.version.trigger for old in occurrence.terms if old.number < term.number]
        return note.trigger == term.version.trigger or note.trigger not in older
