"""The data behind the page's timeline: some runs with their stories, within a limit on size."""

import json
from collections.abc import Callable, Iterable, Iterator
from contextlib import suppress
from itertools import groupby, islice
from typing import Any

from pmsim.clock.calendar import Calendar
from pmsim.diagnosis.calls import ModelCalls
from pmsim.diagnosis.probing import Examine
from pmsim.diagnosis.recorded import Recorded, Run
from pmsim.diagnosis.show import SHORT_ID
from pmsim.diagnosis.story import Narrator, Story
from pmsim.reporting.charts.parts import Chart, Point, plain
from pmsim.reporting.charts.timeline import timeline
from pmsim.reporting.marks import Lane, Mark, Marker
from pmsim.results.table import show
from pmsim.scoring.judge import Action
from pmsim.util.errors import InputError
from pmsim.util.files import printable

MOST_DAYS = 31
_DAYS_IN_A_PICTURE = 7
_MOST_LANES, _MOST_TICKS = 1000, 30_000  # in a run
_LANES_IN_A_PICTURE = 30  # on a day
_LONGEST_TEXT = 4000  # characters of a scene or a reading; a prompt is never cut
Data = dict[str, Any]


def as_json(data: object) -> str:
    """Safe inside a script element, which nothing but a `<` can end."""
    return json.dumps(data, separators=(",", ":")).replace("<", "\\u003c")


class Explorer:
    """Each line of text is stored once, since prompts and paired runs repeat most of theirs."""

    def __init__(
        self, recorded: Recorded, examine: Examine, name: Callable[[Run], str], room: int
    ) -> None:
        self._recorded, self._examine, self._name, self._room = recorded, examine, name, room
        self._lines: dict[str, int] = {}
        self._unpaid = 0  # bytes in the lines that are new since room was last taken
        self._calls: list[tuple[Data, ModelCalls, Calendar]] = []
        self._notes: dict[str, None] = {}
        self._kinds: set[str] = set()
        self.runs: list[Data] = []

    def add(self, runs: Iterable[Run]) -> None:
        """As many as fit in half the room. Then the prompts behind failures, and then the rest."""
        for_prompts = self._room // 2
        self._room -= for_prompts
        for run in runs:
            try:
                self._add_run(run)
            except InputError as error:
                self._note(f"Not shown: {error}")
        self._room += for_prompts
        for failures in (True, False):
            for data, calls, calendar in self._calls:
                self._add_prompts(data, calls, calendar, failures=failures)

    @property
    def data(self) -> Data:
        return {"runs": self.runs, "lines": list(self._lines), "fields": Mark._fields}

    @property
    def chart(self) -> Chart:
        """The timeline, with no runs in it yet."""
        return timeline("", self._kinds)

    def picture(self, runs: Iterable[Run]) -> Chart | None:
        """Return the timeline with the first days of some runs in it, for a file."""
        points, names = list[Point](), []
        for side, run in zip("AB", runs, strict=False):
            with suppress(InputError):  # the page says why a run cannot be shown
                points += self._points(run, side)
                names.append(f"{side}: {self._name(run)}.")
        kinds = {point["kind"] for point in points}
        return timeline(" ".join(names), kinds, points) if points else None

    def _points(self, run: Run, side: str) -> Iterator[Point]:
        marker, narrator, _ = self._open(run, _DAYS_IN_A_PICTURE)
        by_day = groupby(marker.lanes(), lambda lane: narrator.calendar.day(lane.at))
        lanes = [lane for _, own in by_day for lane in islice(own, _LANES_IN_A_PICTURE)]
        marks = [mark for lane in lanes for mark in marker.of_lane(lane, "")]
        headings = list(map(plain, marker.headings()))
        for mark in (*islice(marker.of_tracks(), _MOST_TICKS), *marks):
            shown = mark._replace(label=plain(mark.label), tip="")._asdict()
            yield shown | {"heading": headings[mark.day], "side": side, "rank": "AB".index(side)}

    @property
    def notes(self) -> list[str]:
        return list(self._notes)

    def _note(self, text: str) -> None:
        self._notes[text] = None

    def _open(self, run: Run, days: int) -> tuple[Marker, Narrator, ModelCalls]:
        trace, examiner = self._examine(self._recorded, run)
        calls = ModelCalls(self._recorded.storage.root, run.row.run_id, trace)
        narrator = Narrator(trace, examiner, calls)
        return Marker(trace, narrator, days), narrator, calls

    def _add_run(self, run: Run) -> None:
        (marker, narrator, calls), known = self._open(run, MOST_DAYS), len(self._lines)
        lanes, marks, stories = marker.lanes(), list(marker.of_tracks()), {}
        if run.row.days > MOST_DAYS:
            self._note(f"Only the first {MOST_DAYS} days of a run are drawn.")
        if len(lanes) > _MOST_LANES or len(marks) > _MOST_TICKS:
            self._note(f"Of a run, only {_MOST_LANES:,} rows and {_MOST_TICKS:,} ticks are drawn.")
            marks = sorted(marks, key=lambda mark: mark.day)[:_MOST_TICKS]
        for lane in lanes[:_MOST_LANES]:
            story = _story_of(lane, narrator)
            stories[printable(lane.key)] = self._story(story, narrator.calendar)
            stories[printable(lane.key)]["failure"] = bool(marker.why(lane))
            marks += marker.of_lane(lane, story.verdict)
        data = {
            "id": run.row.run_id[:SHORT_ID],
            "arm": self._name(run),
            "week": f"Seed {run.row.seed} of {run.cell.workload.label}",
            "score": f"Set-F1 {show(run.row.set_f1)}, {run.row.fn} missed or late, "
            f"{run.row.fp} false positives",
            "days": list(map(plain, marker.headings())),
            "marks": list(map(self._packed, marks)),
            "stories": stories,
            "calls": {},
        }
        if self._fits(data, known):
            self.runs.append(data)
            self._kinds.update(mark.kind for mark in marks)
            self._calls.append((data, calls, narrator.calendar))

    def _packed(self, mark: Mark) -> list[object]:
        """Each of its texts becomes the numbers of its lines."""
        return [self._excerpt(one) if isinstance(one, str) else one for one in mark]

    def _story(self, story: Story, calendar: Calendar) -> Data:
        events = [
            (calendar.format(one.at), one.kind, self._excerpt(one.text)) for one in story.events
        ]
        return {
            "title": self._excerpt(story.title),
            "story": events,
            "verdict": story.verdict,
            "call": story.call,
        }

    def _add_prompts(
        self, data: Data, calls: ModelCalls, calendar: Calendar, *, failures: bool
    ) -> None:
        wanted = {one["call"] for one in data["stories"].values() if one["failure"] == failures}
        for call in calls.read(wanted - {None, *data["calls"]}):
            known = len(self._lines)
            parts = [(heading, self._text(text)) for heading, text in call.parts]
            kept = {"at": calendar.format(call.at), "parts": parts}
            if not self._fits({call.number: kept}, known):
                self._note("Some prompts are left out, to keep the page small.")
                return
            data["calls"][call.number] = kept

    def _excerpt(self, text: str) -> list[int]:
        if len(text) > _LONGEST_TEXT:
            self._note(f"Outside prompts, texts are cut at {_LONGEST_TEXT:,} characters.")
            text = f"{text[:_LONGEST_TEXT]}…"
        return self._text(text)

    def _text(self, text: str) -> list[int]:
        lines = printable(text).split("\n") if text else []
        for line in lines:
            if line not in self._lines:
                self._lines[line] = len(self._lines)
                self._unpaid += len(as_json(line)) + 1
        return [self._lines[line] for line in lines]

    def _fits(self, data: object, known: int) -> bool:
        """Take room for it and its new lines, or else forget those after the `known` ones."""
        size, self._unpaid = len(as_json(data)) + self._unpaid, 0
        if size <= self._room:
            self._room -= size
            return True
        while len(self._lines) > known:
            self._lines.popitem()
        return False


def _story_of(lane: Lane, narrator: Narrator) -> Story:
    if isinstance(lane.of, Action):
        return narrator.of_lure(lane.of)
    return narrator.of_occurrence(lane.of)
