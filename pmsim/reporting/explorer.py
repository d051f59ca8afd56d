"""The data behind the page's timeline: some runs with their stories, within a limit on size."""

import json
from collections.abc import Callable, Iterable
from typing import Any

from pmsim.clock.calendar import Calendar
from pmsim.clock.times import NEVER
from pmsim.diagnosis.calls import ModelCalls
from pmsim.diagnosis.probing import Examine
from pmsim.diagnosis.recorded import Recorded, Run
from pmsim.diagnosis.show import SHORT_ID
from pmsim.diagnosis.story import Narrator, Story
from pmsim.results.table import show
from pmsim.scoring.judge import Judge, Outcome, Verdict
from pmsim.util.errors import InputError
from pmsim.util.files import printable
from pmsim.workload.occurrences import Occurrence

MOST_DAYS = 31
_MOST_LANES, _MOST_EVENTS = 500, 10_000  # in a run
_LONGEST_TEXT = 4000  # characters of a scene or a reading; a prompt is never cut
_TRACKS = ("scene", "post", "wake", "reading")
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
        return {"runs": self.runs, "lines": list(self._lines), "tracks": _TRACKS}

    @property
    def notes(self) -> list[str]:
        return list(self._notes)

    def _note(self, text: str) -> None:
        self._notes[text] = None

    def _add_run(self, run: Run) -> None:
        trace, examiner = self._examine(self._recorded, run)
        calls = ModelCalls(self._recorded.storage.root, run.row.run_id, trace)
        judge, narrator, known = (
            trace.judge,
            Narrator(trace, examiner, calls),
            len(self._lines),
        )
        workload = judge.timetable.workload
        days, calendar = min(workload.days, MOST_DAYS), workload.calendar
        end, wall = calendar.at(days), calendar.wall  # the page places things by the clock
        events = [one for one in narrator.events if one.kind in _TRACKS and one.at < end]
        placed = [
            (at, f"{name} {number}", one)
            for name, own in judge.timetable.occurrences.items()
            for number, one in enumerate(own)
            if (at := _time_of(judge, narrator, one)) < end
        ]
        lures = [action for action in narrator.actions[None] if action.at < end]
        if end < workload.end:
            self._note(f"Only the first {MOST_DAYS} days of a run are drawn.")
        if max(len(placed), len(lures)) > _MOST_LANES or len(events) > _MOST_EVENTS:
            self._note(
                f"Of a run, only the first {_MOST_LANES} occurrences, as many lures "
                f"and {_MOST_EVENTS:,} events are drawn."
            )
        lanes = [
            {"key": key, "at": wall(at)} | self._lane(judge, narrator, one)
            for at, key, one in sorted(placed, key=lambda lane: lane[0])[:_MOST_LANES]
        ]
        lanes += [
            {"key": f"{action.at} {action.text}", "at": wall(action.at), "failure": True}
            | {"outcome": "lure", "acts": [(wall(action.at), "lure")]}
            | self._story(narrator.of_lure(action), calendar)
            for action in lures[:_MOST_LANES]
        ]
        data = {
            "id": run.row.run_id[:SHORT_ID],
            "arm": self._name(run),
            "week": f"Seed {run.row.seed} of {run.cell.workload.label}",
            "score": f"Set-F1 {show(run.row.set_f1)}, {run.row.fn} missed or late, "
            f"{run.row.fp} false positives",
            "days": [calendar.say_day(day) for day in range(days)],
            "events": [
                (wall(one.at), one.kind, self._excerpt(one.text)) for one in events[:_MOST_EVENTS]
            ],
            "lanes": lanes,
            "calls": {},
        }
        if self._fits(data, known):
            self.runs.append(data)
            self._calls.append((data, calls, calendar))

    def _lane(self, judge: Judge, narrator: Narrator, occurrence: Occurrence) -> Data:
        term, outcome, acts = (
            judge.scored_term(occurrence),
            judge.outcome(occurrence),
            narrator.actions[occurrence],
        )
        cause, wall = narrator.cause(occurrence), narrator.calendar.wall
        window = [wall(time) for time in (term.due, term.closes, term.expires)]
        wrong = [act.verdict.value for act in acts if act.verdict is not Verdict.HIT]
        return {
            "window": None if outcome is Outcome.VOID else window,
            "outcome": outcome.value,
            "cause": cause or (wrong and f"also acted: {wrong[0]}") or None,
            "failure": bool(cause or wrong),
            "acts": [(wall(act.at), act.verdict.value) for act in acts[:_MOST_LANES]],
        } | self._story(narrator.of_occurrence(occurrence), narrator.calendar)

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
        wanted = {lane["call"] for lane in data["lanes"] if lane["failure"] == failures}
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
        lines = printable(text).split("\n")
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


def _time_of(judge: Judge, narrator: Narrator, occurrence: Occurrence) -> int:
    """One that is void is drawn only if it was acted on."""
    if judge.outcome(occurrence) is not Outcome.VOID:
        return judge.scored_term(occurrence).due
    return acts[0].at if (acts := narrator.actions[occurrence]) else NEVER
