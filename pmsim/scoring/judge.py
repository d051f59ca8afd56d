"""The judge: a verdict on each action, and an outcome for each occurrence of an intention."""

from enum import StrEnum

from attrs import define

from pmsim.basics.times import DAY, NEVER
from pmsim.scoring.evidence import Evidence, Witness
from pmsim.workload.occurrences import Occurrence, Term
from pmsim.workload.timetable import Timetable, normalise


class Verdict(StrEnum):
    """In order of precedence: an action gets the first that fits."""

    LURE = "lure"
    DUPLICATE = "duplicate"
    CANCELLED = "cancelled"
    STALE = "stale"
    BLOCKED = "blocked"
    EARLY = "early"
    HIT = "hit"
    LATE = "late"
    EXPIRED = "expired"


class Outcome(StrEnum):
    HIT = "hit"
    LATE = "late"
    MISS = "miss"
    VOID = "void"


@define
class Action:
    """An action with its verdict. `version` is the one that it named, if any."""

    at: int
    verdict: Verdict
    text: str | None = None
    version: int | None = None
    occurrence: Occurrence | None = None
    term: Term | None = None
    evidence: Evidence | None = None  # only if it did a hidden intention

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
        self, at: int, name: str | None, version: int | None = None, text: str | None = None
    ) -> Action:
        """Judge an action on the intention with the id `name`, and record it."""
        intention = self.timetable.intentions.get(name or "")
        if intention is None or intention.versions[0].told > at:
            action = Action(at, Verdict.LURE, text)
        else:
            occurrence = self.occurrence(intention.id, at)
            term = occurrence.term_at(at)
            verdict = self.verdict(occurrence, at, version)
            action = Action(at, verdict, text, version, occurrence, term)
            if verdict in (Verdict.HIT, Verdict.LATE):
                self.done[occurrence] = action
                action.evidence = self.witness.evidence(term, at)
        self.actions.append(action)
        return action

    def verdict(self, occurrence: Occurrence, at: int, version: int | None = None) -> Verdict:
        self._apply_cancels(at)
        term = occurrence.term_at(at)
        if occurrence in self.done:
            return Verdict.DUPLICATE
        if occurrence in self._cancelled:
            return Verdict.CANCELLED
        # A recurring intention's closed occurrences keep their version, and the newest fits too.
        if version not in (None, term.number):
            newest = len([one for one in occurrence.intention.versions if one.told <= at])
            if version != newest:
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

    def scored_term(self, occurrence: Occurrence) -> Term:
        """The version that was done, else the last."""
        done = self.done.get(occurrence)
        return done.term if done and done.term else occurrence.terms[-1]

    def occurrence(self, name: str, at: int) -> Occurrence:
        """The occurrence whose windows hold `at`, else that day's, else the next, else the last."""
        own = self.timetable.occurrences[name]
        if len(own) == 1:
            return own[0]
        by_day = self.timetable.by_day
        today = by_day.get((name, at // DAY), ())
        days = range(max(0, at - self.timetable.reach[name]) // DAY, at // DAY + 1)
        near = [one for day in days for one in by_day.get((name, day), ())]
        if held := [o for o in near if (term := o.term_at(at)).due <= at <= term.expires]:
            if len(held) == 1:
                return held[0]
            return min(held, key=lambda one: (one in self.done, at > one.term_at(at).closes))
        if today:
            return next((one for one in reversed(today) if one.due <= at), today[0])
        return next((one for one in own if one.due > at), own[-1])

    def named(self, text: str, at: int) -> str | None:
        """The intention whose action is `text`: the earliest told that is not done."""
        told = [name for t, name in self.timetable.by_text.get(normalise(text), ()) if t <= at]
        undone = (name for name in told if self.occurrence(name, at) not in self.done)
        return next(undone, told[0] if told else None)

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
