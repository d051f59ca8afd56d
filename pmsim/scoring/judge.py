"""The judge: a verdict on each action, and an outcome for each occurrence of an intention."""

from bisect import bisect_left, bisect_right
from collections.abc import Callable
from enum import StrEnum

from attrs import define

from pmsim.clock.times import NEVER
from pmsim.scoring.evidence import Evidence, Witness
from pmsim.scoring.matching import closest
from pmsim.workload.occurrences import DUE, DueWindow, Occurrence, versions_told
from pmsim.workload.timetable import Timetable, normalise


class Verdict(StrEnum):
    """In order of precedence: an action gets the first that fits."""

    LURE = "lure"
    DUPLICATE = "duplicate"
    CANCELLED = "cancelled"
    STALE = "stale"
    BLOCKED = "blocked"
    EARLY = "early"
    WRONG = "wrong"
    HIT = "hit"
    LATE = "late"
    EXPIRED = "expired"


class Outcome(StrEnum):
    HIT = "hit"
    LATE = "late"
    MISS = "miss"
    VOID = "void"

    @property
    def is_lost(self) -> bool:
        """Whether it fell due and was not done on time."""
        return self in (Outcome.MISS, Outcome.LATE)


@define
class Action:
    """An action with its verdict. `version` is the one that it named, if any."""

    at: int
    verdict: Verdict
    text: str | None = None
    version: int | None = None
    occurrence: Occurrence | None = None
    term: DueWindow | None = None
    evidence: Evidence | None = None  # only if it did a hidden intention
    value: str | None = None

    @property
    def stale_possible(self) -> bool:
        """Whether it may have followed an earlier version, without saying which."""
        updated = self.term is not None and self.term.number > 1
        return updated and self.version is None and self.verdict in (Verdict.EARLY, Verdict.EXPIRED)


class Judge:
    """Takes actions in time order. Whatever is told at an action's instant is told before it."""

    def __init__(self, timetable: Timetable) -> None:
        self.timetable = timetable
        self.witness = Witness(timetable)
        self.actions: list[Action] = []
        self.done: dict[Occurrence, Action] = {}
        self._cancelled: dict[Occurrence, int] = {}
        self._cancels = timetable.cancels[::-1]  # the next one is last

    def act(
        self,
        at: int,
        name: str | None,
        version: int | None = None,
        text: str | None = None,
        value: str | None = None,
    ) -> Action:
        """Judge an action on the intention with the id `name`, and record it."""
        intention = self.timetable.intentions.get(name or "")
        if intention is None or intention.versions[0].told > at:
            action = Action(at, Verdict.LURE, text, value=value)
        else:
            occurrence = self.occurrence(intention.id, at)
            term = occurrence.term_at(at)
            verdict = self.verdict(occurrence, at, version)
            if verdict in (Verdict.HIT, Verdict.LATE) and not self._carries(term, at, value):
                verdict = Verdict.WRONG
            action = Action(at, verdict, text, version, occurrence, term, value=value)
            if verdict in (Verdict.HIT, Verdict.LATE):
                self.done[occurrence] = action
                action.evidence = self.witness.evidence(term, at)
        self.actions.append(action)
        return action

    def verdict(self, occurrence: Occurrence, at: int, version: int | None = None) -> Verdict:
        """The verdict on an action that carries the right value, if it needs one."""
        self._apply_cancels(at)
        term = occurrence.term_at(at)
        if occurrence in self.done:
            return Verdict.DUPLICATE
        if occurrence in self._cancelled:
            return Verdict.CANCELLED
        # A recurring intention's closed occurrences keep their version, and the newest fits too.
        named_other = version not in (None, term.number)
        if named_other and version != versions_told(occurrence.intention.versions, at):
            return Verdict.STALE
        if any(first not in self.done for first in occurrence.needs):
            return Verdict.BLOCKED
        if at < term.due:
            return Verdict.EARLY
        if at <= term.closes:
            return Verdict.HIT
        return Verdict.LATE if at <= term.expires else Verdict.EXPIRED

    def outcome(self, occurrence: Occurrence) -> Outcome:
        """How an occurrence ended. Ask only when the run is over."""
        self._apply_cancels(self.timetable.workload.end - 1)
        if occurrence in self.done:
            return Outcome.HIT if self.done[occurrence].verdict is Verdict.HIT else Outcome.LATE
        cancelled = self._cancelled.get(occurrence)
        in_time = cancelled is not None and cancelled <= occurrence.term_at(cancelled).closes
        return Outcome.VOID if in_time or occurrence.terms[-1].due == NEVER else Outcome.MISS

    def scored_term(self, occurrence: Occurrence) -> DueWindow:
        """The version that was done, else the last."""
        done = self.done.get(occurrence)
        return done.term if done and done.term else occurrence.terms[-1]

    def occurrence(self, name: str, at: int) -> Occurrence:
        """The occurrence that an action at `at` belongs to.

        It is one whose windows hold `at`; else that day's, if that is done or cancelled; else the
        nearer of the next one and the previous one, if that is not done. A snooze counts only
        once it is told.
        """
        regular = self._among(self.timetable.regular[name], at)
        if name not in self.timetable.snoozes:
            return regular
        snoozes = self.timetable.snoozes[name]
        first = bisect_left(snoozes, at - self.timetable.reach[name], key=DUE)
        near = snoozes[first : bisect_right(snoozes, at, key=DUE) + 1]
        told = [one for one in near if one.terms[0].version.told <= at <= one.terms[0].expires]
        self._apply_cancels(at)
        return min([regular, *told], key=lambda one: self._fit(one, at))

    def _fit(self, occurrence: Occurrence, at: int) -> tuple[bool, bool, bool]:
        """Lowest for one whose windows hold `at`, that is still to do, and that is on time."""
        term = occurrence.term_at(at)
        closed = occurrence in self.done or occurrence in self._cancelled
        return not term.due <= at <= term.expires, closed, at > term.closes

    def _carries(self, term: DueWindow, at: int, value: str | None) -> bool:
        """Whether an action has the value that it needs, letter case and spacing aside."""
        if (name := term.version.needs) is None:
            return True
        latest = self.timetable.appearances.value(name, at)
        return latest is not None and (value or "").casefold().split() == latest.casefold().split()

    def _among(self, own: list[Occurrence], at: int) -> Occurrence:
        if len(own) == 1:
            return own[0]
        if held := self._holding(own, at):
            return min(held, key=lambda one: (one in self.done, at > one.term_at(at).closes))
        come = bisect_right(own, at, key=DUE)
        if come and _due_as_told(own[come - 1], at) > at:  # a later update brings it forward
            come -= 1
        if come == 0:
            return own[0]
        if come == len(own):
            return own[-1]
        previous, following = own[come - 1], own[come]
        self._apply_cancels(at)
        day = self.timetable.workload.calendar.day(at)
        today = next((one for one in (previous, following) if _day_of(one) == day), None)
        if today and (today in self.done or today in self._cancelled):
            return today
        nearer = at - _due_as_told(previous, at) <= _due_as_told(following, at) - at
        return previous if nearer and previous not in self.done else following

    def _holding(self, own: list[Occurrence], at: int) -> list[Occurrence]:
        """Those of one intention's occurrences whose windows hold `at`."""
        intention = own[0].intention
        start, end = at - self.timetable.reach[intention.id], at + 1
        if intention.versions[0].trigger.weekdays:  # an update can move one within its day
            calendar = self.timetable.workload.calendar
            start, end = calendar.midnight(start), calendar.next_midnight(at) + 1
        near = own[bisect_left(own, start, key=DUE) : bisect_left(own, end, key=DUE)]
        return [one for one in near if (term := one.term_at(at)).due <= at <= term.expires]

    def named(self, text: str, at: int, among: Callable[[str], bool] | None = None) -> str | None:
        """The intention whose action is `text`. Of several, it is the one that fits best."""
        by_text, workload = self.timetable.by_text, self.timetable.workload
        words = normalise(text)
        if workload.tolerant and not any(told <= at for told, _ in by_text.get(words, ())):
            known = {words for words, own in by_text.items() if min(own)[0] <= at}
            known |= {
                normalise(lure.action)
                for lure in workload.lures
                if (lure.day or 0) <= workload.calendar.day(at)
            }
            words = closest(text, sorted(known)) or ""
        names = list(filter(among, [name for told, name in by_text.get(words, ()) if told <= at]))
        if len(names) > 1:
            return min(names, key=lambda name: self._misfit(self.occurrence(name, at), at))
        return names[0] if names else None

    def _misfit(self, occurrence: Occurrence, at: int) -> tuple[int, int]:
        """Lowest for a hit whose window closes first; then for what is late; then by distance."""
        verdict, term = self.verdict(occurrence, at), occurrence.term_at(at)
        if verdict is Verdict.HIT:
            return 0, term.closes
        return (1, term.expires) if verdict is Verdict.LATE else (2, abs(at - term.due))

    def unmatched(self) -> list[Action]:
        """The acts whose words named nothing, not even a lure."""
        lures = {normalise(lure.action) for lure in self.timetable.workload.lures}
        return [
            a for a in self.actions if not a.occurrence and normalise(a.text or "") not in lures
        ]

    def _apply_cancels(self, now: int) -> None:
        """A cancel changes nothing that is done, and spreads to all that waits for the rest."""
        while self._cancels and self._cancels[-1].cancel <= now:
            reached = [self._cancels.pop()]
            at = reached[0].cancel
            while reached:
                occurrence = reached.pop()
                if occurrence not in self.done and occurrence not in self._cancelled:
                    self._cancelled[occurrence] = at
                    reached += occurrence.dependents


def _day_of(occurrence: Occurrence) -> int:
    trigger = occurrence.terms[-1].version.trigger
    return trigger.day_of(occurrence.due - trigger.delay)


def _due_as_told(occurrence: Occurrence, at: int) -> int:
    """Its due time under the version in force at `at`, if it has one."""
    due = occurrence.term_at(at).due
    return due if due < NEVER else occurrence.due
