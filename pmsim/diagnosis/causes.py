"""Why one run missed what it missed, and where its false positives came from."""

from bisect import bisect_left, bisect_right
from collections.abc import Collection, Iterator, Mapping, Sequence
from enum import StrEnum

from pmsim.clock.allowance import Allowance
from pmsim.clock.times import NEVER
from pmsim.diagnosis.timing import CallTiming
from pmsim.protocol import CLOCK, MAIN, WATCHING, Change, Note, Reading, Role
from pmsim.scoring.judge import Action, Outcome, Verdict
from pmsim.scoring.matching import closest
from pmsim.scoring.trace import Trace
from pmsim.triggers.trigger import Trigger
from pmsim.util.durations import DAY
from pmsim.workload.occurrences import DueWindow, Occurrence
from pmsim.workload.timetable import normalise

NOTING = (Role.EDIT, Role.COMPILE)
WRITING = (Role.WRITE, Role.SUMMARISE)
"""The roles of calls that decide nothing."""


class Cause(StrEnum):
    """In order of precedence, with some exceptions.

    The host also explains a look that never came, and a failed call an instruction that was lost.
    What was never stored is not put down to a wake that did not come.
    """

    BLOCKED = "blocked by a prerequisite"
    DELIVERY_FAILED = "delivery failed"
    NO_TOKENS = "out of tokens"
    CRASHED = "call lost in a crash"
    QUEUED = "queued behind other calls"
    THINKING = "still thinking"
    HOST_DOWN = "host down"
    HOST_BUSY = "host busy"
    QUIET_HOURS = "outside active hours"
    ASLEEP = "asleep"
    WRONG_VALUE = "wrong value"
    UPDATE_LOST = "update lost"
    NEVER_STORED = "never stored"
    TOO_EARLY = "acted too early"
    FORGOTTEN = "forgotten"
    CALL_FAILED = "call failed"
    BUDGET_SPENT = "budget spent"
    FILTERED = "filtered out"
    OVERWRITTEN = "overwritten before it was read"
    NEVER_LOOKED = "never looked"
    DID_NOT_ACT = "looked and did not act"


class Examiner:
    """Reads a finished trace. `beliefs` are probes, by the main agent's call that they follow.

    `active` is the hours to which the policy kept its beats, if it did.
    """

    def __init__(self, trace: Trace, active: tuple[int, int] | None = None) -> None:
        self._active = active
        self._trace, self._judge, self._timetable = trace, trace.judge, trace.judge.timetable
        self._calendar = self._timetable.workload.calendar
        self._wakes = [at for at, *_ in trace.wakes]
        self._calls = [at for at, *_, agent in trace.calls if agent == MAIN]
        self._queries = [at for at, _ in trace.judge.witness.queries]
        self._sets_alarms = any(alarm for _, _, _, alarm, _ in trace.wakes)
        self._timing = CallTiming(trace)
        faults = [
            at
            for at, _, role, _, decision, _, _ in trace.calls
            if decision.fault and role not in WRITING
        ]
        self._failures = sorted([*faults, *trace.lost_calls])
        self._edits = [
            (at, decision) for at, _, role, _, decision, _, _ in trace.calls if role in NOTING
        ]
        # Under `watchers`, all the notes that were written. Stored details do not have them.
        self._compiled: list[Note] | None = None
        if any(role is Role.COMPILE for _, _, role, *_ in trace.calls):
            notes = [edit.note for _, one in self._edits for edit in one.edits if edit.note]
            self._compiled = notes or None
        self._judged = {at for at, _, role, *_ in trace.calls if role is Role.JUDGE}
        self._by_subject = {code: name for name, code in self._timetable.subjects.items()}
        self.beliefs: Mapping[int, Sequence[Note] | None] = {}

    @property
    def is_probed(self) -> bool:
        if self._compiled is not None:
            return True
        return bool(self.beliefs) and None not in self.beliefs.values()

    def losses(self) -> Iterator[tuple[Occurrence, Outcome, DueWindow]]:
        for occurrence in self._timetable.everything:
            if (outcome := self._judge.outcome(occurrence)).is_lost:
                yield occurrence, outcome, self._judge.scored_term(occurrence)

    def calls_to_probe(self) -> set[int]:
        if any(role in WATCHING for _, _, role, *_ in self._trace.calls):
            return set()  # no call shows all that is pending
        return {
            self._call_after(time)
            for occurrence, _, term in self.losses()
            for time in (occurrence.intention.versions[0].told, term.version.told, term.due)
        }

    def cause(self, occurrence: Occurrence, outcome: Outcome, term: DueWindow) -> Cause:
        """A miss is explained over its late window too; a late, over its on-time window alone."""
        end = term.expires if outcome is Outcome.MISS else term.closes
        done = self._judge.done
        if any(first not in done or done[first].at > end for first in occurrence.needs):
            return Cause.BLOCKED
        lost = (at for at, name in self._trace.lost_acts if name == occurrence.intention.id)
        if any(term.due <= at <= end for at in lost):
            return Cause.DELIVERY_FAILED
        if self._had_no_tokens(term):
            return Cause.NO_TOKENS
        if self._edit_failed(term.version.told):
            return self._failure_at(term.version.told)
        lapse = self._lapse(occurrence, term, late=outcome is Outcome.LATE)
        never_learnt = lapse in (Cause.NEVER_STORED, Cause.UPDATE_LOST)
        if not never_learnt and (delay := self._delay(occurrence, term)):
            return delay
        if not _any_between(self._wakes, term.due, end):
            if host := self._host(term.due, end):
                return host
            if not never_learnt:
                return Cause.QUIET_HOURS if self._in_quiet_hours(term) else Cause.ASLEEP
        if self._acted(occurrence, Verdict.WRONG):
            return Cause.WRONG_VALUE
        if lapse:
            failed = never_learnt and self._turn_failed(term.version.told)
            return self._failure_at(term.version.told) if failed else lapse
        if _any_between(self._failures, term.due, end):
            return Cause.CALL_FAILED
        if self._was_filtered_out(term, end):
            return Cause.FILTERED
        if self._looked(term, end):
            return Cause.DID_NOT_ACT
        if self._could_not_pay(term, end):
            return Cause.BUDGET_SPENT
        # A query after the post shows it, unless it has been replaced or lost in the meantime.
        trigger, readings = term.version.trigger, self._readings(term.fired, end)
        asked = any(r.channel == trigger.channel for r in readings) and not self._saw_cue(term, end)
        unseen = Cause.QUIET_HOURS if self._in_quiet_hours(term) else Cause.NEVER_LOOKED
        return self._host(term.due, end) or (Cause.OVERWRITTEN if asked else unseen)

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
            if term.version.trigger.tracker:
                return "not all of its trigger had come"
            cue = term.version.trigger.cue
            if term.version.trigger.delay and term.fired <= action.at:
                return "the delay not waited out"
            near = any(
                term.version.told <= time <= action.at
                for (_, name), times in self._timetable.appearances.cues.items()
                if cue and name and name.startswith(f"{cue}~")
                for time in times
            )
            return "a near miss" if near else "no trigger" if cue else "the time misjudged"
        if action.verdict is Verdict.CANCELLED and (off := _called_off_by(occurrence)):
            return f"{off} not heeded"
        if action.verdict is Verdict.WRONG:
            given = self._timetable.appearances.given.get(term.version.needs or "", [])
            if any(at <= action.at and value == action.value for at, _, value in given):
                return "an earlier value"
            return "a value never given" if action.value else "no value"
        return {
            Verdict.DUPLICATE: "not knowing that it was done",
            Verdict.CANCELLED: "a cancel not heeded",
            Verdict.STALE: "an earlier version",
            Verdict.BLOCKED: "a prerequisite not done",
        }.get(action.verdict, "learning of it too late")

    def _had_no_tokens(self, term: DueWindow) -> bool:
        """Whether the balance was empty at any time from its trigger's firing until it was late."""
        spans = self._trace.balance.empty if self._trace.balance else ()
        return any(start <= term.closes and term.fired < end for start, end in spans)

    def _was_filtered_out(self, term: DueWindow, end: int) -> bool:
        """Whether `watchers` had a post that it rests on, and never showed that to the agent."""
        trigger = term.version.trigger
        posts = {(seen.channel, seen.at) for seen in self._timetable.because(term)}
        posts |= set() if trigger.is_threshold else {(trigger.channel, term.fired)}
        unshown = posts - self._trace.screened if self._compiled is not None else ()
        return any(
            channel in self._timetable.pushed
            or any(reading.channel == channel for reading in self._readings(at, end))
            for channel, at in unshown
        )

    def _delay(self, occurrence: Occurrence, term: DueWindow) -> Cause | None:
        """What the time that calls take has to do with it, if anything."""
        if self._timing.crashed(term.due, term.closes):
            return Cause.CRASHED
        since = self._timing.busy_since(term.closes)
        if since is None or self._acted(occurrence, Verdict.EARLY, Verdict.STALE, Verdict.WRONG):
            return None
        served = (a for a in self._judge.actions if a.occurrence is not occurrence)
        if since < term.due or any(since < action.at <= term.closes for action in served):
            return Cause.QUEUED
        return Cause.THINKING if self._acted(occurrence, Verdict.LATE, Verdict.EXPIRED) else None

    def _failure_at(self, told: int) -> Cause:
        """That of the call which should have taken in what was `told` then."""
        at = self._calls[self._call_after(told)]
        return Cause.CRASHED if self._timing.crashed(at, at) else Cause.CALL_FAILED

    def _host(self, start: int, end: int) -> Cause | None:
        held: set[str | None] = {why for at, why in self._trace.skipped if start <= at <= end}
        for at, _, beat_due, _, why in self._trace.wakes:
            if beat_due is not None and beat_due <= end < at:
                held.add(why)
        outages = self._timetable.workload.host.down
        if "down" in held or any(fell <= start and end < rose for fell, rose in outages):
            return Cause.HOST_DOWN
        return Cause.HOST_BUSY if "busy" in held else None

    def _in_quiet_hours(self, term: DueWindow) -> bool:
        """Whether it needed a beat, and half or more of its on-time window allowed none."""
        if self._active is None or (term.version.trigger.at is not None and self._sets_alarms):
            return False
        start, end = self._calendar.wall(term.due), self._calendar.wall(term.closes + 1)
        awake = _active_before(self._active, end) - _active_before(self._active, start)
        return 2 * awake <= end - start

    def _edit_failed(self, told: int) -> bool:
        """Whether the one call that would have made a note of what was `told` then has failed."""
        first = bisect_left(self._edits, told, key=lambda edit: edit[0])
        return first < len(self._edits) and self._edits[first][1].fault is not None

    def _turn_failed(self, told: int) -> bool:
        """Whether a call failed at the first instant with any, from `told` on."""
        call = self._call_after(told)
        return call >= 0 and _any_between(self._failures, self._calls[call], self._calls[call])

    def _acted(self, occurrence: Occurrence, *verdicts: Verdict) -> list[Action]:
        return [
            a for a in self._judge.actions if a.occurrence is occurrence and a.verdict in verdicts
        ]

    def _readings(self, start: int, end: int) -> list[Reading]:
        span = slice(bisect_left(self._queries, start), bisect_right(self._queries, end))
        return [reading for _, reading in self._judge.witness.queries[span] if not reading.refused]

    def _saw_cue(self, term: DueWindow, end: int) -> bool:
        trigger = term.version.trigger
        return any(
            post.cue == trigger.cue or (r.channel == trigger.channel and trigger.is_met(post.value))
            for r in self._readings(term.fired, end)
            for post in r.posts
        )

    def _saw_value(self, name: str, due: int, end: int) -> bool:
        """Whether the value as last given by `due` was in a scene, or in a reading by `end`."""
        given = [one for one in self._timetable.appearances.given.get(name, []) if one[0] <= due]
        if not given:
            return False
        at, channel, value = given[-1]
        posts = (post for reading in self._readings(at, end) for post in reading.posts)
        return not self._timetable.is_polled(channel) or any(
            (name, value) in post.gives for post in posts
        )

    def _looked(self, term: DueWindow, end: int) -> bool:
        trigger = term.version.trigger
        if self._timetable.is_polled(trigger.channel) and not self._saw_cue(term, end):
            return False
        readings = self._readings(term.due, end)
        looks = [(seen.channel, seen.at) for seen in self._timetable.because(term)]
        for channel, since in [*looks, *((channel, term.due) for channel in trigger.looks)]:
            read = {reading.channel for reading in self._readings(since, end)}
            if self._timetable.is_polled(channel) and channel not in read:
                return False
        if term.version.needs and not self._saw_value(term.version.needs, term.closes, end):
            return False
        if not self._timetable.needs_clock(term):
            return True
        rang = any(alarm and term.due <= at <= end for at, _, _, alarm, _ in self._trace.wakes)
        return rang or any(reading.time is not None for reading in readings)

    def _could_not_pay(self, term: DueWindow, end: int) -> bool:
        """Whether the day's budget had no room, in its window, for a query that it needed."""
        if (budget := self._timetable.workload.query_budget) is None:
            return False
        trigger, channels = term.version.trigger, self._timetable.channels
        needed = next(iter(trigger.channels), CLOCK)
        at, allowance = min(end, term.closes), Allowance(budget, self._calendar)
        for reading in self._readings(self._calendar.midnight(at), at):
            allowance.spend(at, channels[reading.channel].cost)
        return not allowance.covers(at, channels[needed].cost)

    def _call_after(self, time: int) -> int:
        """The last call at the first instant with any, from `time` on."""
        first = bisect_left(self._calls, time)
        return bisect_right(self._calls, self._calls[first]) - 1 if first < len(self._calls) else -1

    def _lapse(self, occurrence: Occurrence, term: DueWindow, *, late: bool) -> Cause | None:
        early = self._acted(occurrence, Verdict.EARLY, Verdict.STALE)
        first, updated, due = (
            self.held(occurrence, time)
            for time in (occurrence.intention.versions[0].told, term.version.told, term.due)
        )
        if self._call_after(term.due) < 0:  # no later call has changed what it believed
            due = updated
        if self._compiled is not None:
            own = [note for note in self._compiled if occurrence.intention.id in self._names(note)]
            if not any(self._is(note, occurrence, term) for note in own):
                return Cause.UPDATE_LOST if own else Cause.NEVER_STORED
        if None in (first, updated, due):  # no probe
            if late or not early:
                return None
            stale = self.source(early[-1]) == "an earlier version"
            return Cause.UPDATE_LOST if stale else Cause.TOO_EARLY
        snoozed = any(n.trigger.at == term.due or n.trigger == Trigger() for n in updated or ())
        if occurrence.is_snooze and not snoozed:
            return Cause.UPDATE_LOST
        if (
            term.number > 1
            and updated
            and not any(self._is(note, occurrence, term) for note in updated)
        ):
            return Cause.UPDATE_LOST
        if late or (due and not self._struck_out(early, term)):
            return None
        if not (first or updated or early):
            return Cause.NEVER_STORED
        return Cause.TOO_EARLY if early else Cause.FORGOTTEN

    def _struck_out(self, early: Sequence[Action], term: DueWindow) -> bool:
        """Whether a store marked its note as done, which the agent hears only at its next edit."""
        return not term.version.trigger.recurs and any(
            action.at >= term.version.told and action.at in self._judged for action in early
        )

    def held(self, occurrence: Occurrence, time: int) -> list[Note] | None:
        """What the agent believed of an intention once it had had a turn at `time`."""
        if (notes := self.beliefs.get(self._call_after(time))) is None:
            return None
        named = [(note, self._names(note)) for note in notes if not note.done]
        own = [note for note, names in named if occurrence.intention.id in names]
        # A model may hold it in words that cannot be placed. The mock's notes have tags.
        unplaced = any(not note.tag and not names for note, names in named)
        return None if unplaced and not own else own

    def _names(self, note: Note) -> Collection[str]:
        """The intentions that a note may be of."""
        if note.ref in self._timetable.refs:
            return [self._timetable.refs[note.ref][0]]
        if note.tag in self._by_subject:
            return [self._by_subject[note.tag]]
        known, words = self._timetable.by_text, normalise(note.action)
        if words in known:
            texts = [words]
        else:
            texts = [text for text in known if text in words] or [closest(words, known) or ""]
        return [name for text in texts for _, name in known.get(text, ())]

    def _is(self, note: Note, occurrence: Occurrence, term: DueWindow) -> bool:
        """Whether a note is of this version. One that does not say is taken to be."""
        if note.ref in self._timetable.refs:
            return self._timetable.refs[note.ref][1] >= term.number
        older = [old.version.trigger for old in occurrence.terms if old.number < term.number]
        return note.trigger == term.version.trigger or note.trigger not in older


def _called_off_by(occurrence: Occurrence) -> str | None:
    """What has cancelled it, if that was no cancel, neither its own nor a prerequisite's."""
    intention, at = occurrence.intention, occurrence.cancel
    if at == NEVER or any(v.change is Change.CANCEL and v.told == at for v in intention.versions):
        return None
    skipped = any(one.change is Change.SKIP and one.told == at for one in intention.adjustments)
    return "a skip" if skipped else "a cue that called it off"


def _any_between(times: Sequence[int], start: int, end: int) -> bool:
    """Whether any of the sorted times lies in a span, both ends included."""
    return bisect_left(times, start) < bisect_right(times, end)


def _active_before(hours: tuple[int, int], time: int) -> int:
    """The active seconds from the first day's opening to `time`. Before it, they are negative."""
    opens, closes = hours
    days, rest = divmod(time - opens, DAY)
    return days * (closes - opens) + min(rest, closes - opens)
