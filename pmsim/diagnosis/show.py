"""`show`: what was seen and said in stored runs."""

from collections.abc import Iterator, Sequence
from itertools import islice
from textwrap import indent

from attrs import field, frozen

from pmsim.clock.calendar import PLAIN, Calendar
from pmsim.diagnosis.calls import Call, ModelCalls
from pmsim.diagnosis.events import words_of
from pmsim.diagnosis.probing import examine, trace_of
from pmsim.diagnosis.recorded import Recorded, Run, Source, as_results
from pmsim.diagnosis.story import Narrator, Story
from pmsim.results.table import Row, Table
from pmsim.scoring.judge import Judge, Outcome, Verdict
from pmsim.util.errors import InputError, listing, place, unknown
from pmsim.util.files import printable
from pmsim.workload.timetable import normalise

MOST_RUNS = 40
SHORT_ID = 8
_UNPROBED = "Probes are missing, so a lapse of memory may count as not looking or not acting."
_MOST_NAMED = 3  # of a run's misses, in the list of runs


@frozen
class Shown:
    """Print it. It holds a table of runs or of one run's failures, or else a story."""

    table: Table | None = None
    story: Story | None = None
    call: Call | None = None
    notes: Sequence[str] = ()
    _calendar: Calendar = field(default=PLAIN, repr=False)

    def __str__(self) -> str:
        blocks = [str(self.table)] if self.table else []
        if self.story:
            blocks += [
                self.story.title,
                "\n".join(_lines(self.story, self._calendar)),
                self.story.verdict,
            ]
        if self.call:
            blocks.append(f"Call {self.call.number}, at {self._calendar.format(self.call.at)}:")
            blocks += [f"--- {heading} ---\n{text}" for heading, text in self.call.parts]
        return printable("\n\n".join(filter(None, [*blocks, "\n".join(self.notes)])))


def show(
    results: Source,
    run: str | None = None,
    intention: str | None = None,
    *,
    at: str | None = None,
    call: int | None = None,
    arm: str | None = None,
    seed: int | None = None,
    run_code: bool = False,
) -> Shown:
    """List the runs and their misses; or given a run's id or its start, that run's failures.

    With an intention's id or action, or a time `at`, it is a story, with the call to a model that
    decided it, or else the one with the number `call`. With both, it is of the nearest occurrence.
    No model is called.

    Args:
        results: Results, or their folder.
        arm, seed: List only the runs that have these.
        run_code: Allow a plug-in to run, so that its run can be lived again.

    Example:
        >>> results = run("reactive", workload="week:days=1")
        >>> story = show(results, results.row["run_id"], at="Mon 12:00")
    """
    recorded = Recorded(as_results(results), run_code=run_code)
    if run is None:
        if intention or at or call is not None:
            raise InputError("a story is of one run. Give its id, as `pmsim show DIR` lists them.")
        return _of_runs(recorded, arm, seed)
    chosen = _run_named(recorded, run)
    trace, examiner = examine(recorded, chosen)
    calls = ModelCalls(recorded.storage.root, chosen.row.run_id, trace)
    narrator = Narrator(trace, examiner, calls)
    if call is not None and not 1 <= call <= len(calls.times):
        made = f"Give 1 to {len(calls.times)}." if calls.times else "This run called no model."
        raise InputError(f"--call {call}: is no call of this run. {made}")
    if not (intention or at or call):
        rows = _failures(trace.judge, narrator)
        title = f"{chosen.name}, seed {chosen.row.seed}: {chosen.row.whose or chosen.row.agent}"
        table = Table(title, rows, ["time", "intention", "action", "verdict", "cause"])
        return Shown(
            table,
            notes=[
                *([_UNPROBED] if rows and not examiner.is_probed else []),
                "Add an intention or a time, for its story." if rows else "Nothing went wrong.",
            ],
        )
    story, notes = _story(trace.judge, narrator, intention, at)
    number = call or (story.call if story else None)
    if not calls.times:
        notes.append("This run called no model, so it has no prompt to show.")
    return Shown(
        None, story, next(calls.read([number] if number else []), None), notes, narrator.calendar
    )


def _lines(story: Story, calendar: Calendar) -> Iterator[str]:
    width = max((len(calendar.format(event.at)) for event in story.events), default=0)
    for event in story.events:
        margin = f"{calendar.format(event.at):{width}}  {event.kind:10}  "
        yield margin + indent(event.text, " " * len(margin)).lstrip()


def _of_runs(recorded: Recorded, arm: str | None, seed: int | None) -> Shown:
    cells = recorded.cells_named(arm) if arm else recorded.frame.cells
    found = recorded.by_seed(cells, seed)
    rows = [_run_row(recorded, run) for run in islice(found, MOST_RUNS)]
    if not rows:
        raise InputError("there is no such finished run. Check --seed, or complete the study.")
    varying = [key for key in ("workload", "model", "repeat") if len({r[key] for r in rows}) > 1]
    columns = ["run", "arm", *varying, "seed", "set_f1", "fp", "fn", "missed"]
    notes = (
        [f"These are the first {MOST_RUNS}. Pick with --arm and --seed."]
        if next(found, None)
        else []
    )
    if unfinished := int((~recorded.frame.finished[recorded.frame.rows]).sum()):
        notes.append(f"Unfinished runs, which are not listed: {unfinished}.")
    notes.append("Add a run for its causes, and then an intention or a time for the story.")
    return Shown(Table("Runs and their misses", rows, columns), notes=notes)


def _run_row(recorded: Recorded, run: Run) -> Row:
    try:
        judge = trace_of(recorded, run)[0].judge
        lost = (one for one in judge.timetable.everything if judge.outcome(one).is_lost)
        names = list(dict.fromkeys(one.intention.id for one in lost))
        more = f" and {len(names) - _MOST_NAMED} more" if names[_MOST_NAMED:] else ""
        missed = ", ".join(names[:_MOST_NAMED]) + more
    except InputError:
        missed = "(not known; add the run to see why)"
    about = {"run": run.row.run_id[:SHORT_ID], "arm": run.name, "workload": run.cell.base}
    figures = {key: getattr(run.row, key) for key in ("seed", "repeat", "set_f1", "fp", "fn")}
    return about | figures | {"model": run.stored.member, "missed": missed}


def _run_named(recorded: Recorded, start: str) -> Run:
    found = list(islice(recorded.with_id(start.strip().lower()), 2))
    if len(found) != 1:
        cause = "starts the id of several runs" if found else "is no finished run here"
        raise InputError(f"{start!r:.80} {cause}. Give an id, as `pmsim show DIR` lists them.")
    return found[0]


def _failures(judge: Judge, narrator: Narrator) -> list[Row]:
    rows: list[tuple[int, str, str, Outcome | Verdict, str]] = []
    for occurrence in judge.timetable.everything:
        if cause := narrator.cause(occurrence):
            term, outcome = judge.scored_term(occurrence), judge.outcome(occurrence)
            rows.append(
                (term.due, occurrence.intention.id, term.version.action, outcome, cause.value)
            )
    unmatched = {id(action) for action in judge.unmatched()}
    for action in judge.actions:
        if action.verdict not in (Verdict.HIT, Verdict.LATE):
            name = action.occurrence.intention.id if action.occurrence else ""
            why = (
                "its words matched nothing" if id(action) in unmatched else narrator.source(action)
            )
            rows.append((action.at, name, words_of(action), action.verdict, why))
    return [
        {
            "time": narrator.calendar.format(at),
            "intention": name,
            "action": words,
            "verdict": verdict.value,
            "cause": why,
        }
        for at, name, words, verdict, why in sorted(rows)
    ]


def _story(
    judge: Judge, narrator: Narrator, intention: str | None, at: str | None
) -> tuple[Story | None, list[str]]:
    timetable = judge.timetable
    if intention and not at and not _named(judge, intention) and ":" in intention:
        intention, at = None, intention
    with place("the time (an action of several words needs quotes)"):
        time = narrator.calendar.parse(at) if at else None
    if time is not None and time > timetable.workload.end:
        raise InputError(
            f"{at}: is after the run's end. Give a time up to day {timetable.workload.days}."
        )
    if not intention:
        return (None if time is None else narrator.of_moment(time)), []
    if not (names := _named(judge, intention)):
        raise unknown("intention", intention, timetable.intentions)
    if len(names) > 1:
        raise InputError(f"{intention!r:.80} fits {listing(names)}. Give one of those ids.")
    own = timetable.occurrences[names[0]]
    lost = [one for one in own if judge.outcome(one).is_lost]
    chosen = (lost or own)[0] if time is None else min(own, key=lambda one: abs(one.due - time))
    others = [narrator.calendar.format(one.due) for one in lost if one is not chosen]
    notes = [f"It was also missed or late at {listing(others)}. Add the time."] if others else []
    return narrator.of_occurrence(chosen), notes


def _named(judge: Judge, words: str) -> list[str]:
    """The intention with this id, or those whose action has these words."""
    if words in judge.timetable.intentions:
        return [words]
    by_text, wanted = judge.timetable.by_text, normalise(words)
    texts = [wanted] if wanted in by_text else [text for text in by_text if wanted in text]
    return list(dict.fromkeys(name for text in texts for _, name in by_text[text]))
