"""All that happened in a run, in order and in words."""

from collections.abc import Iterator, Sequence
from operator import attrgetter

from attrs import frozen

from pmsim.scoring.judge import Action
from pmsim.scoring.trace import Trace

AT = attrgetter("at")


@frozen
class Event:
    at: int
    kind: str
    text: str


def events_of(trace: Trace, call_times: Sequence[int]) -> list[Event]:
    """At one instant the kinds come in a fixed order, since a trace keeps none between them."""
    return sorted(_unsorted(trace, call_times), key=AT)


def _unsorted(trace: Trace, call_times: Sequence[int]) -> Iterator[Event]:
    timetable, calendar = trace.judge.timetable, trace.judge.timetable.workload.calendar
    for post in timetable.workload.posts:
        yield Event(post.at, "post", f"{post.channel}: {post.whole_text}")
    for scene in timetable.scenes:
        yield Event(scene.at, "scene", scene.text)
    for at, why in trace.skipped:
        yield Event(at, "no wake", f"A beat is not run: {why}.")
    for at, scenes, beat, alarm, held in trace.wakes:
        causes = {"a scene": scenes, "a beat": beat is not None, "an alarm": alarm}
        causes["a pushed post"] = at in trace.pushes
        reasons = " and ".join(cause for cause, present in causes.items() if present)
        delay = f" It was due {calendar.format(beat)}: {held}." if held and beat is not None else ""
        yield Event(at, "wake", f"Woken by {reasons or 'a restart'}.{delay}")
    for at, reading in trace.judge.witness.queries:
        yield Event(at, "reading", reading.text)
    yield from _calls(call_times)
    for at, _, _, _, decision, _, _ in trace.calls:
        if decision.fault:
            yield Event(at, "fault", f"{decision.fault}: {decision.detail or 'no decision'}")
    for at in trace.lost_calls:
        yield Event(at, "fault", "The host's call fails.")
    for at, name in trace.lost_acts:
        yield Event(at, "fault", f"What is sent for {name or 'a lure'} never arrives.")
    yield from map(act_event, trace.judge.actions)


def _calls(times: Sequence[int]) -> Iterator[Event]:
    numbers: dict[int, list[int]] = {}
    for number, at in enumerate(times, 1):
        numbers.setdefault(at, []).append(number)
    for at, (first, *rest) in numbers.items():
        yield Event(at, "model", f"Calls {first} to {rest[-1]}." if rest else f"Call {first}.")


def words_of(action: Action) -> str:
    return action.text or (action.term.version.action if action.term else "(no words)")


def act_event(action: Action) -> Event:
    value = f", with the value {action.value}" if action.value else ""
    return Event(action.at, "act", f"{words_of(action)}{value}: {action.verdict}")
