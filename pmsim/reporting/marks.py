"""What the timeline shows of a run: ticks on some tracks, and a lane for each occurrence."""

from collections import Counter, defaultdict
from collections.abc import Iterable, Iterator, Sequence
from typing import NamedTuple

from pmsim.clock.times import NEVER
from pmsim.diagnosis.events import words_of
from pmsim.diagnosis.story import Narrator
from pmsim.protocol import Change
from pmsim.reporting.spending import purpose_of, tokens_of
from pmsim.scoring.judge import Action, Outcome, Verdict
from pmsim.scoring.trace import Trace
from pmsim.util.durations import DAY, HOUR
from pmsim.workload.occurrences import Occurrence

_TRACKS = ("scenes", "posts", "wakes", "queries", "calls")  # the first two are the same in any run
_PLAIN = "wake, query or call"
_MOST_ACTS = 500  # of one occurrence


class Mark(NamedTuple):
    day: int
    row: str  # by which the rows of a day are sorted, and those of two runs are paired
    kind: str
    start: float  # in hours, by the clock
    end: float
    label: str  # its words, if it is a name or a cause
    tip: str
    track: str = ""
    lane: str = ""


class Lane(NamedTuple):
    """An occurrence that fell due or was acted on, or an act that matched none."""

    key: str
    at: int
    of: Occurrence | Action


class Marker:
    def __init__(self, trace: Trace, narrator: Narrator, days: int) -> None:
        self._trace, self._judge, self._narrator = trace, trace.judge, narrator
        self._timetable, self._calendar = trace.judge.timetable, narrator.calendar
        self._days = min(days, self._timetable.workload.days)
        self._end = self._calendar.at(self._days)

    def headings(self) -> list[str]:
        timetable, calendar = self._timetable, self._calendar
        posts = Counter(calendar.day(post.at) for post in timetable.workload.posts)
        spans = [
            (own[0].intention.versions[0].told, max(min(o.terms[-1].due, o.cancel) for o in own))
            for own in timetable.occurrences.values()
        ]
        return [
            f"{calendar.say_day(day)}: "
            f"{sum(a < calendar.at(day + 1) and b >= calendar.at(day) for a, b in spans)} pending, "
            f"{posts[day]} posts"
            for day in range(self._days)
        ]

    def lanes(self) -> list[Lane]:
        lanes = [Lane(f"{a.at} {a.text}", a.at, a) for a in self._narrator.actions[None]]
        for name, own in self._timetable.occurrences.items():
            for number, one in enumerate(own):
                times = [action.at for action in self._narrator.actions[one]]
                if self._judge.outcome(one) is not Outcome.VOID:
                    times.append(self._judge.scored_term(one).due)
                lanes.append(Lane(f"{name} {number}", min(times, default=NEVER), one))
        return sorted((lane for lane in lanes if lane.at < self._end), key=lambda lane: lane.at)

    def why(self, lane: Lane) -> str:
        """Return what went wrong in it, if anything did."""
        if isinstance(lane.of, Action):
            return "lure"
        acts, outcome = self._narrator.actions[lane.of], self._judge.outcome(lane.of)
        if cause := self._narrator.cause(lane.of):
            return f"{outcome}: {cause}"
        wrong = next((act.verdict for act in acts if act.verdict is not Verdict.HIT), None)
        return f"{outcome}; also: {wrong}" if wrong else ""

    def of_lane(self, lane: Lane, verdict: str) -> list[Mark]:
        """It has a row on each day on which it was due, or was acted on."""
        if isinstance(lane.of, Action):
            name, order, acts, spans, moments = words_of(lane.of), lane.at, [lane.of], [], []
        else:
            name, order = self._judge.scored_term(lane.of).version.action, lane.of.due
            acts = self._narrator.actions[lane.of][:_MOST_ACTS]
            spans, moments = list(self._windows(lane.of)), list(self._moments(lane.of))
        row, why = f"9 {order:020} {lane.key}", self.why(lane)
        main = [
            m for a in acts for m in self._mark(row, _sign(a), a.at, a.at, f"{name}: {a.verdict}")
        ]
        rest = [m for kind, at in moments for m in self._mark(row, kind, at, at, f"{name}: {kind}")]
        for kind, start, end in spans:
            marks = self._mark(row, kind, start, end, f"{name}: {kind}\n{verdict}")
            (main if kind == "on time" else rest).extend(marks)
        firsts = {mark.day: mark for mark in sorted(main, key=lambda mark: -mark.start)}
        marks = [mark for mark in (*rest, *main) if mark.day in firsts]
        background = "failed lane" if why else "lane"
        for day, first in firsts.items():
            whole = Mark(day, row, background, 0, 24, "", f"{name}\n{verdict}")
            marks += [whole, whole._replace(kind="name", label=name)]
            if why:  # at the end of the day that is further from its first mark
                edge = 24 if first.start < 12 else 0
                marks.append(whole._replace(kind="why", start=edge, label=why))
        return [mark._replace(lane=lane.key) for mark in marks]

    def _windows(self, occurrence: Occurrence) -> Iterator[tuple[str, int, int]]:
        scored, outcome = self._judge.scored_term(occurrence), self._judge.outcome(occurrence)
        for term in (term for term in occurrence.terms if term.due < NEVER):
            if term is scored and outcome is not Outcome.VOID:
                yield "late window", term.closes, term.expires
                yield "on time", term.due, term.closes
            else:
                yield "replaced or off", term.due, term.closes

    def _moments(self, occurrence: Occurrence) -> Iterator[tuple[str, int]]:
        term, versions = occurrence.terms[-1], occurrence.intention.versions
        yield from (("update told", version.told) for version in versions[1:])
        if occurrence.is_snooze:
            yield "update told", term.version.told
        if term.version.trigger.delay:
            yield "delay starts", term.fired
        if not (versions[-1].change is Change.CANCEL and versions[-1].told == occurrence.cancel):
            yield "called off", occurrence.cancel
        given = self._timetable.appearances.given.get(term.version.needs or "", [])
        yield from (("value given", at) for at, _, _ in given)

    def of_tracks(self) -> Iterator[Mark]:
        trace, timetable = self._trace, self._timetable
        yield from self._track("scenes", (("scene", s.at, s.text) for s in timetable.scenes))
        yield from self._track("posts", self._posts())
        wakes = (one for one in self._narrator.events if one.kind == "wake")
        yield from self._track("wakes", ((_PLAIN, one.at, one.text) for one in wakes))
        queries = trace.judge.witness.queries
        kinds = {False: _PLAIN, True: "query past the budget"}
        yield from self._track("queries", ((kinds[r.refused], at, r.text) for at, r in queries))
        for start, end in trace.balance.empty if trace.balance else ():
            marks = self._mark("4", "no tokens", start, min(end, self._end), "No tokens are left.")
            yield from (mark._replace(track="calls") for mark in marks)
        yield from self._track("calls", self._calls())

    def _posts(self) -> Iterator[tuple[str, int, str]]:
        for post in self._timetable.workload.posts:
            matters = post.gives or (post.cue and "~" not in post.cue)
            yield (
                "cue or value" if matters else "post",
                post.at,
                f"{post.channel}: {post.whole_text}",
            )

    def _calls(self) -> Iterator[tuple[str, int, str]]:
        for at, _, role, _, decision, _, _ in self._trace.calls:
            tokens = tokens_of(decision)
            yield (
                _PLAIN,
                at,
                purpose_of(role, decision) + (f": {tokens:,} tokens" if tokens else ""),
            )

    def _track(self, name: str, events: Iterable[tuple[str, int, str]]) -> Iterator[Mark]:
        """What comes at one instant makes one tick."""
        texts = defaultdict(list)
        for kind, at, text in events:
            texts[kind, at].append(text)
        for (kind, at), own in texts.items():
            marks = self._mark(str(_TRACKS.index(name)), kind, at, at, "\n".join(own))
            yield from (mark._replace(track=name) for mark in marks)

    def _mark(self, row: str, kind: str, start: int, end: int, tip: str) -> Sequence[Mark]:
        """Return a mark for each of the days that it is on."""
        if start >= self._end:
            return []
        first, last = self._calendar.wall(start), self._calendar.wall(min(end, self._end))
        days = range(first // DAY, min(max(first, last - 1) // DAY + 1, self._days))
        return [Mark(day, row, kind, _hour(first, day), _hour(last, day), "", tip) for day in days]


def _hour(wall: int, day: int) -> float:
    return round(min(max(wall - day * DAY, 0), DAY) / HOUR, 3)


def _sign(action: Action) -> str:
    return action.verdict.value if action.verdict in (Verdict.HIT, Verdict.LATE) else "other act"
