"""What the mock writes when it is asked for text, and how it reads that back."""

from collections.abc import Iterable

from attrs import evolve

from pmsim.agents.mock.beliefs import Belief
from pmsim.agents.mock.mind import Mind


class Written(str):
    """A list of what is pending. It carries the same as facts, which any change to it loses."""

    pending: list[Belief]
    finished: frozenset[str]
    closed: frozenset[str]
    given: dict[str, tuple[int, str]]
    clock: int | None


def write(mind: Mind, loss: float, now: int) -> Written:
    """Each pending intention is left out with the chance `loss`."""
    held = mind.pending.by_subject.values()
    kept = _copies(one for one in held if not mind.lapses.leaves_out(one, loss, now))
    lines = [belief.as_note().text.partition(" ")[2] for belief in kept]
    written = Written("\n".join(f"- {line}" for line in lines or ["Nothing is pending."]))
    written.pending, written.given, written.clock = kept, dict(mind.given), mind.clock
    written.finished, written.closed = frozenset(mind.finished), frozenset(mind.closed)
    return written


def read(mind: Mind, written: Written) -> None:
    """Take up what it wrote, but for what it believes already or knows to be over."""
    mind.mark()
    mind.finished |= written.finished
    mind.closed |= written.closed
    mind.given = written.given | mind.given
    if mind.clock is None:
        mind.clock, mind.clock_seen = written.clock, mind.seen
    for belief in _copies(written.pending):
        if belief.subject not in mind.pending.by_subject and belief.subject not in mind.finished:
            mind.hold(belief)


def _copies(beliefs: Iterable[Belief]) -> list[Belief]:
    return [evolve(belief, fired=list(belief.fired)) for belief in beliefs]
