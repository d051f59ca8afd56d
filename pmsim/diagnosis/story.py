"""The story of one occurrence, or of one moment, in a run."""

from bisect import bisect_left, bisect_right
from collections import defaultdict
from collections.abc import Iterable, Iterator, Sequence

from attrs import frozen

from pmsim.clock.times import NEVER
from pmsim.diagnosis.calls import ModelCalls
from pmsim.diagnosis.causes import Cause, Examiner
from pmsim.diagnosis.events import AT, Event, act_event, events_of, words_of
from pmsim.protocol import Change
from pmsim.scoring.judge import Action, Outcome, Verdict
from pmsim.scoring.trace import Trace
from pmsim.util.durations import HOUR, MINUTE
from pmsim.workload.occurrences import DueWindow, Occurrence

_NEARBY = 30 * MINUTE
_MOST_NEARBY, _MOST_OF_A_KIND = 40, 10


@frozen
class Story:
    title: str
    events: Sequence[Event]
    verdict: str
    call: int | None
    """The number of the call to a model that decided it, if any did."""


class Narrator:
    def __init__(self, trace: Trace, examiner: Examiner, calls: ModelCalls) -> None:
        self._judge, self._timetable = trace.judge, trace.judge.timetable
        self.calendar = self._timetable.workload.calendar
        self._examiner, self._calls = examiner, calls
        self.events = events_of(trace, calls.times)
        self.actions: dict[Occurrence | None, list[Action]] = defaultdict(list)
        for action in trace.judge.actions:
            self.actions[action.occurrence].append(action)
        self._told = {scene.at: scene for scene in self._timetable.scenes if scene.instructions}
        self._shown: dict[str, list[Event]] = defaultdict(list)  # each cue, and its near misses
        for scene in self._timetable.scenes:
            for cue in scene.cues:
                self._note_cue(cue, scene.at, scene.text)
        for post in self._timetable.workload.posts:
            if post.cue:
                self._note_cue(post.cue, post.at, f"{post.channel}: {post.whole_text}")

    def cause(self, occurrence: Occurrence) -> Cause | None:
        if not (outcome := self._judge.outcome(occurrence)).is_lost:
            return None
        return self._examiner.cause(occurrence, outcome, self._judge.scored_term(occurrence))

    def source(self, action: Action) -> str:
        return self._examiner.source(action)

    def of_occurrence(self, occurrence: Occurrence) -> Story:
        term, cause = self._judge.scored_term(occurrence), self.cause(occurrence)
        own = [
            *self._tellings(occurrence, term),
            *self._cues(occurrence, term),
            *self._window(occurrence, term),
        ]
        rest = self._around(term, occurrence) if term.due < NEVER else []
        said = {(event.at, event.text) for event in own}
        rest += map(act_event, self.actions[occurrence][:_MOST_OF_A_KIND])
        own += [event for event in dict.fromkeys(rest) if (event.at, event.text) not in said]
        verdicts = [f"Verdict: {self._judge.outcome(occurrence)}."]
        verdicts += [f"Cause: {cause}."] if cause else []
        verdicts += [
            f"The act at {self.calendar.format(a.at)} was {a.verdict}: {self.source(a)}."
            for a in self.actions[occurrence][:_MOST_OF_A_KIND]
            if a.verdict not in (Verdict.HIT, Verdict.LATE)
        ]
        return Story(
            term.version.action,
            sorted(_merged(own), key=AT),
            " ".join(verdicts),
            self._deciding_call(occurrence, term, cause),
        )

    def of_lure(self, action: Action) -> Story:
        events = _abridged(self._between(action.at - _NEARBY, action.at))
        verdict = "Verdict: lure. It matched no intention that had been told."
        return Story(words_of(action), events, verdict, self._calls.acting_by(action.at))

    def of_moment(self, at: int) -> Story:
        """The hour on each side. The call is from the nearest instant that has any."""
        events = _abridged(self._between(at - HOUR, at + HOUR), around=at)
        nearest = min(self._calls.times, key=lambda time: abs(time - at), default=at)
        verdict = "" if events else "Nothing happened within an hour of it."
        return Story(
            f"Around {self.calendar.format(at)}", events, verdict, self._calls.acting_by(nearest)
        )

    def _note_cue(self, name: str, at: int, text: str) -> None:
        cue, near, _ = name.partition("~")
        self._shown[cue].append(Event(at, "near miss" if near else "cue", text))

    def _tellings(self, occurrence: Occurrence, term: DueWindow) -> Iterator[Event]:
        intention = occurrence.intention
        changes = [(one.told, one.change) for one in intention.versions]
        changes += [(one.told, one.change) for one in intention.adjustments]
        first, *later = sorted(one for one in changes if one[0] <= term.expires) or changes[:1]
        for at, change in [first, *later[-_MOST_OF_A_KIND:]]:
            yield Event(at, "told" if change is Change.NEW else change.value, self._told[at].text)

    def _cues(self, occurrence: Occurrence, term: DueWindow) -> list[Event]:
        trigger, told = term.version.trigger, occurrence.intention.versions[0].told
        shown = self._shown[trigger.cue or ""]
        events = [one for one in shown if one.kind == "cue" and one.at == term.fired]
        near = [one for one in shown if one.kind != "cue" and told <= one.at <= term.expires]
        events += near[-_MOST_OF_A_KIND:]
        for watch in (watch for watch in trigger.watches if watch.calls_off):
            events += [
                Event(one.at, watch.calls_off, one.text)
                for one in self._shown[watch.name]
                if one.kind == "cue" and one.at == occurrence.cancel
            ]
        for seen in self._timetable.because(term)[-_MOST_OF_A_KIND:]:
            own = [one for one in self._shown[seen.watch.name] if one.at == seen.at]
            events += own[:1] or [Event(seen.at, "value", seen.text(self.calendar))]
        given = self._timetable.appearances.given.get(term.version.needs or "", [])
        values = [Event(at, "value", f"{term.version.needs}: {value}") for at, _, value in given]
        return events + [one for one in values if one.at <= term.expires][-_MOST_OF_A_KIND:]

    def _window(self, occurrence: Occurrence, term: DueWindow) -> Iterator[Event]:
        if term.due == NEVER:
            return
        late = (
            f", and late until {self.calendar.format(term.expires)}"
            if term.expires > term.closes
            else ""
        )
        when = term.version.trigger.describe()
        yield Event(
            term.due, "due", f"Due {when}. On time until {self.calendar.format(term.closes)}{late}."
        )
        if (notes := self._examiner.held(occurrence, term.due)) is not None:
            believed = "It still held this as pending." if notes else "It did not hold this."
            if self._judge.outcome(occurrence) is Outcome.MISS:
                yield Event(term.due, "belief", believed)

    def _around(self, term: DueWindow, occurrence: Occurrence) -> list[Event]:
        """From a little before it was due until it was done or over, without others' posts."""
        end = done.at if (done := self._judge.done.get(occurrence)) else term.expires
        channel = f"{term.version.trigger.channel}: "
        events = self._between(term.due - _NEARBY, end)
        relevant = [one for one in events if one.kind != "post" or one.text.startswith(channel)]
        return _abridged(relevant, around=term.due)

    def _between(self, start: int, end: int) -> list[Event]:
        events = self.events
        return events[bisect_left(events, start, key=AT) : bisect_right(events, end, key=AT)]

    def _deciding_call(
        self, occurrence: Occurrence, term: DueWindow, cause: Cause | None
    ) -> int | None:
        """Its first chance to act with the cue in view, or the call that acted or took it down."""
        acts = self.actions[occurrence]
        if acts and cause in (None, Cause.TOO_EARLY, Cause.WRONG_VALUE):
            wrong = [act for act in acts if act.verdict is not Verdict.HIT]
            return self._calls.acting_by((wrong or acts)[0].at)
        if term.due < NEVER and cause not in (Cause.NEVER_STORED, Cause.UPDATE_LOST):
            channel = f"{term.version.trigger.channel}: "
            readings = (
                one.at
                for one in self._between(term.due, term.expires)
                if one.kind == "reading" and one.text.startswith(channel)
            )
            start = next(readings, term.due) if cause is Cause.DID_NOT_ACT else term.due
            if (call := self._calls.first_from(start)) and self._calls.times[
                call - 1
            ] <= term.expires:
                return call
        return self._calls.first_from(term.version.told, noting=True)


def _merged(events: Iterable[Event]) -> list[Event]:
    """A scene that both tells a task and cues it is shown once."""
    kinds: dict[tuple[int, str], dict[str, None]] = defaultdict(dict)
    for event in events:
        kinds[event.at, event.text][event.kind] = None
    return [Event(at, ", ".join(own), text) for (at, text), own in kinds.items()]


def _abridged(events: Iterable[Event], around: int = NEVER) -> list[Event]:
    """Those that come nearest in order to a time, with a word on how many are left out."""
    listed = list(events)
    if len(listed) <= _MOST_NEARBY:
        return listed
    start = bisect_left(listed, around, key=AT) - _MOST_NEARBY // 4
    start = max(0, min(start, len(listed) - _MOST_NEARBY))
    kept = listed[start : start + _MOST_NEARBY]
    return [*kept, Event(kept[-1].at, "…", f"{len(listed) - len(kept)} more nearby are left out.")]
