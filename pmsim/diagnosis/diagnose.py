"""`diagnose`: the causes of misses and false positives in stored runs."""

from collections import Counter, defaultdict
from collections.abc import Sequence
from functools import partial

from attrs import evolve, field, frozen

from pmsim.agents import Mock
from pmsim.diagnosis.asking import Asker
from pmsim.diagnosis.causes import Cause
from pmsim.diagnosis.events import words_of
from pmsim.diagnosis.probing import Examine, examine
from pmsim.diagnosis.recorded import Recorded, Source, Unrepeatable, as_results
from pmsim.kernel.simulation import simulate
from pmsim.protocol import Act, Policy, Steps, World
from pmsim.results.frame import CellRuns
from pmsim.results.provenance import sources
from pmsim.results.table import Row, Table
from pmsim.scoring.judge import Outcome, Verdict
from pmsim.scoring.metrics import measure, ratio
from pmsim.spending.budget import Share
from pmsim.study.accounts import caps_of, open_accounts
from pmsim.study.plan import Study
from pmsim.util.errors import InputError
from pmsim.workload.model import MenuKind
from pmsim.workload.timetable import Timetable

RUNS_A_CELL = 20


@frozen
class Diagnosis:
    misses: Sequence[Row]
    """Each missed or late occurrence, with its one cause."""
    false_positives: Sequence[Row]
    """Each action that was no hit, with its verdict and source."""
    no_memory: Sequence[Row]
    """Each intention of one week, and whether an agent with no memory hits it under each menu."""
    tables: Sequence[Table]
    """The counts of those three, and success by dependency depth."""
    notes: Sequence[str]
    unmatched: Table = field(factory=lambda: _unmatched_table([]))
    """The acts whose words named nothing, not even a lure, with their counts."""


def diagnose(
    results: Source,
    *,
    runs: int = RUNS_A_CELL,
    run_code: bool = False,
    ask: bool = False,
    max_dollars: float | None = None,
    max_calls: int | None = None,
) -> Diagnosis:
    """Give the cause of each miss and wrong act in a study.

    Runs of pmsim's own policies and agents are lived again, so that the agent's saved states can be
    probed; a model's answers come from its journal. A run whose figures now come out otherwise is
    explained from its stored tables, with no probes. If it has none, it is left out, with a note.

    Args:
        results: Results, or their folder.
        runs: How many of each arm and setting to explain.
        run_code: Live the runs of plug-ins again too. Otherwise their tables explain them.
        ask: Ask the `llm` agent's model what it believed was pending, up to three times a miss.
        max_dollars, max_calls: Caps on that, together with all that the study has spent.

    Example:
        >>> found = diagnose(run("reactive", workload="week:days=1"))
    """
    if runs < 1:
        raise InputError("--runs: is less than 1. Use 1 or more.")
    recorded = Recorded(as_results(results), run_code=run_code)
    cells = recorded.frame.cells
    if not ask:
        return explain(recorded, cells, runs)
    study = Study(tuple(run.cell for run in recorded.runs(cells, 1)), [0])
    cap = caps_of(study, {"max_dollars": max_dollars, "max_calls": max_calls})
    with open_accounts(recorded.storage, cap, Share()) as accounts:
        asker = Asker(accounts.journals, accounts.budget)
        found = explain(recorded, cells, runs, partial(examine, asker=asker))
    notes = [f"Questions that a model answered: {asker.answered}."]
    if asker.failures:
        notes.append(f"Unanswered: {len(asker.failures)}. {asker.failures[0]}")
    return evolve(found, notes=[*found.notes, *notes])


def explain(
    recorded: Recorded, cells: Sequence[CellRuns], runs: int, examine: Examine = examine
) -> Diagnosis:
    misses, alarms, depths, unprobed = [], [], [], set()
    unmatched: list[tuple[str, str]] = []
    weeks: dict[str, Timetable] = {}
    seeds: dict[str, list[int]] = defaultdict(list)  # of each arm's runs
    left_out, rejudged = Counter[str](), Counter[str]()
    places = {cell.place for cell in cells}
    workloads = {cell.outline.base for cell in cells}
    for run in recorded.runs(cells, runs):
        arm = run.name if len(places) > 1 else run.stored.arm
        if len(workloads) > 1:
            arm += f" on {run.cell.base}"
        try:
            trace, examiner = examine(recorded, run)
        except Unrepeatable:
            left_out[arm] += 1
            continue
        seeds[arm].append(run.row.seed)
        figures = measure(trace)
        if any(figures[key] != getattr(run.row, key) for key in ("tp", "fp", "fn")):
            rejudged[arm] += 1
        weeks.setdefault(run.cell.base, trace.judge.timetable)
        calendar = trace.judge.timetable.workload.calendar
        about = {"arm": arm, "run_id": run.row.run_id, "seed": run.row.seed}
        for occurrence, outcome, term in examiner.losses():
            cause = examiner.cause(occurrence, outcome, term).value
            what = {"intention": occurrence.intention.id, "due": calendar.format(term.due)}
            misses.append(about | what | {"outcome": outcome.value, "cause": cause})
            if not examiner.is_probed:
                unprobed.add(arm)
        alarms += [
            about
            | {"at": calendar.format(a.at), "intention": a.occurrence and a.occurrence.intention.id}
            | {"text": a.text, "verdict": a.verdict.value, "source": examiner.source(a)}
            for a in trace.judge.actions
            if a.verdict is not Verdict.HIT
        ]
        unmatched += [(arm, words_of(action)) for action in trace.judge.unmatched()]
        timetable = trace.judge.timetable
        depths += [
            (arm, timetable.depths.get(one.intention.id, 0), outcome)
            for one in timetable.everything
            if (outcome := trace.judge.outcome(one)) is not Outcome.VOID
        ]
    if not (weeks or left_out):
        raise InputError("there is no finished run to diagnose. Complete the study first.")
    bare = [row for name, timetable in weeks.items() for row in _without_memory(name, timetable)]
    notes = [
        f"{arm}: no probes for some misses, so a lapse of memory may count as not looking."
        for arm in sorted(unprobed)
    ]
    notes += [f"Runs left out: {count}. {Unrepeatable(arm)}" for arm, count in left_out.items()]
    notes += [
        f"Runs whose stored score differs from today's: {count}. {arm}: its recorded actions are "
        "explained as they are judged now."
        for arm, count in rejudged.items()
    ]
    source = " ".join(sources(recorded.frame))
    of_runs = (
        _cause_table(misses, list(seeds.values())),
        _source_table(alarms),
        _depth_table(depths),
    )
    tables = (*(evolve(table, source=source) for table in of_runs), _menu_table(bare))
    return Diagnosis(misses, alarms, bare, tables, notes, _unmatched_table(unmatched))


class _Amnesiac(Policy):
    """Keeps nothing from one scene to the next, and picks all that the menu offers at each."""

    facts = True

    def run(self, world: World) -> Steps[None]:
        while True:
            wake = yield world.wait()
            told = [Act(text=i.action) for scene in wake.scenes for i in scene.instructions]
            for act in [Act(handle=item.handle) for item in world.menu] or told:
                world.act(act)


def _without_memory(name: str, timetable: Timetable) -> list[Row]:
    rows: dict[tuple[str, int], Row] = defaultdict(dict)
    for menu in MenuKind:
        variant = Timetable(evolve(timetable.workload, menu=menu))
        judge = simulate(variant, _Amnesiac(), Mock(), 0).judge
        for intention, own in variant.occurrences.items():
            for number, occurrence in enumerate(own):
                if (outcome := judge.outcome(occurrence)) is not Outcome.VOID:
                    about = {"workload": name, "intention": intention, "occurrence": number}
                    rows[intention, number] |= about | {menu.value: outcome is Outcome.HIT}
    return list(rows.values())


def _cause_table(misses: list[Row], seeds: list[list[int]]) -> Table:
    """`seeds` has those of each arm's runs."""
    counts = Counter((row["arm"], row["cause"], row["outcome"]) for row in misses)
    totals = Counter(row["arm"] for row in misses)
    rows = []
    for arm, total in totals.items():
        for cause in Cause:
            miss, late = counts[arm, cause, "miss"], counts[arm, cause, "late"]
            if miss + late:
                share = (miss + late) / total
                rows.append(
                    {"arm": arm, "cause": cause.value, "miss": miss, "late": late, "share": share}
                )
    counts_of_runs = sorted({len(own) for own in seeds} or {0})
    runs = " to ".join(map(str, dict.fromkeys([counts_of_runs[0], counts_of_runs[-1]])))
    method = (
        f"Each miss, and each late, has one cause. Runs of each arm that are counted: {runs}. "
        f"Seeds among them: {len({seed for own in seeds for seed in own})}."
    )
    return Table("Causes of misses", rows, ["arm", "cause", "miss", "late", "share"], method)


def _source_table(alarms: list[Row]) -> Table:
    keys = ("arm", "verdict", "source")
    counts = Counter(tuple(row[key] for key in keys) for row in alarms)
    arms = list(dict.fromkeys(row["arm"] for row in alarms))
    ordered = sorted(counts.most_common(), key=lambda item: arms.index(item[0][0]))
    rows = [{**dict(zip(keys, key, strict=True)), "count": count} for key, count in ordered]
    return Table("False positives", rows, [*keys, "count"], "Over the same runs.")


def _unmatched_table(acts: list[tuple[str, str]]) -> Table:
    rows = [
        {"arm": arm, "text": text, "count": n} for (arm, text), n in Counter(acts).most_common()
    ]
    method = "Each counts as a lure. If one only rewords an action, try match=tolerant."
    return Table("Acts that matched nothing", rows, ["arm", "text", "count"], method)


def _depth_table(outcomes: Sequence[tuple[str, int, Outcome]]) -> Table:
    scored = Counter((arm, depth) for arm, depth, _ in outcomes)
    hits = Counter((arm, depth) for arm, depth, outcome in outcomes if outcome is Outcome.HIT)
    rows = [
        {"arm": arm, "depth": depth, "scored": count, "recall": hits[arm, depth] / count}
        for (arm, depth), count in sorted(scored.items())
    ]
    method = "Depth is the longest chain of prerequisites."
    return Table("Success by dependency depth", rows, ["arm", "depth", "scored", "recall"], method)


def _menu_table(bare: list[Row]) -> Table:
    rows = []
    for name in dict.fromkeys(row["workload"] for row in bare):
        for menu in MenuKind:
            hits = [row[menu] for row in bare if row["workload"] == name and menu in row]
            recall = ratio(sum(hits), len(hits))
            rows.append(
                {"workload": name, "menu": menu.value, "solved": sum(hits), "recall": recall}
            )
    method = "On the first week. At each scene it picks all that is offered, or else is told."
    return Table("Solved with no memory", rows, ["workload", "menu", "solved", "recall"], method)
