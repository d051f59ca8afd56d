"""`report`: one self-contained HTML page about a folder of results."""

from collections.abc import Callable, Sequence
from contextlib import suppress
from pathlib import Path

from attrs import evolve

from pmsim.diagnosis.causes import Examiner
from pmsim.diagnosis.diagnose import explain
from pmsim.diagnosis.probing import Examine, examine
from pmsim.diagnosis.recorded import Recorded, Run
from pmsim.reporting.charts import comparisons, files, trade_offs
from pmsim.reporting.charts.parts import Chart
from pmsim.reporting.charts.sweep import sweep
from pmsim.reporting.explorer import Explorer
from pmsim.reporting.openings import with_cards, with_tuning
from pmsim.reporting.page import MAX_BYTES, Page, Part
from pmsim.reporting.selection import opening_runs, runs_afforded, shared_out
from pmsim.reporting.spending import spending
from pmsim.results.finding import finding
from pmsim.results.labels import Labels
from pmsim.results.results import Results, frame_of, load_results, main_study
from pmsim.scoring.metrics import SLICES
from pmsim.scoring.trace import Trace
from pmsim.util.errors import InputError
from pmsim.util.files import Location
from pmsim.util.outputs import write_beside_results, write_over_own

_FOR_NOTES = 200_000  # bytes, with the timeline's chart


def report(
    path: Location,
    *,
    seed: int | None = None,
    arms: Sequence[str] = (),
    out: Location | None = None,
    run_code: bool = False,
) -> Path:
    """Write a folder's page, and beside it each plot as SVG and PNG. Returns the page's path.

    Args:
        path: The `out` of a study.
        seed, arms: What the timeline opens on. By default that is the first seed, under the
            baseline and the best of the other arms.
        out: Where to write the page. By default it is report.html in the folder.
        run_code: Allow plug-ins to run, so that their runs can be lived again.

    Example:
        >>> _ = run("heartbeat", workload="week:days=1", out="one")
        >>> report("one").name
        'report.html'
    """
    results = load_results(path)
    file = Path(out or Path(path, "report.html"))
    if file.suffix.lower() not in (".html", ".htm"):
        raise InputError(f"{file}: is no page. End its name in .html.")
    recorded, examined = Recorded(results, run_code=run_code), _remembering()
    opening = opening_runs(results, recorded, seed, [arms] if isinstance(arms, str) else arms)
    runs, name = shared_out(recorded, opening), _namer(recorded)
    causes, cause_chart = _causes(recorded, examined, pooled=results.crowded)
    page, charts = _page_of(results, Path(path))
    source, spent = page.source, _spending(recorded, examined, runs)
    page = evolve(page, sections={**page.sections, "Causes of misses": causes, "Spending": spent})
    page = with_tuning(with_cards(page, Path(path)), Path(path), recorded.storage.manifest)

    explorer = Explorer(recorded, examined, name, MAX_BYTES - _FOR_NOTES - page.size())
    explorer.add(runs)
    charts |= {"causes-of-misses": cause_chart, "timeline": explorer.picture(opening)}
    for stem, chart in charts.items():
        if chart:
            files.save_beside_results(chart, source, file.with_name(f"{file.stem}-plots") / stem)
    notes, total = explorer.notes, int(recorded.frame.finished[recorded.frame.rows].sum())
    if len(explorer.runs) < total:
        notes.append(f"The page holds {len(explorer.runs):,} of {total:,} runs.")
    if notes:
        notes.append("`pmsim show` tells the story of any run, and prints any prompt.")
    write = write_over_own if out else write_beside_results
    return write(file, page.html(explorer.data, explorer.chart, notes))


def _page_of(results: Results, folder: Path) -> tuple[Page, dict[str, Chart | None]]:
    """Return the page of any study, and its charts by the names of their files."""
    pooled, frame, found = results.crowded, frame_of(results), finding(results)
    compared, means = results.comparisons(pooled=pooled), results.summary(pooled=pooled)
    panel, short = results.panel(pooled=pooled), Labels(cell.name for cell in frame.cells)
    cost = "dollars" if "dollars" in means.columns else "query_cost"
    charts = {
        "the-panel": comparisons.panel(panel),
        "paired-differences": comparisons.differences(compared),
        "sweep": sweep(results),
        "front": trade_offs.front(results.summary(["recall", "fp", cost], pooled=pooled), cost),
    }
    effects, ceiling = results.effects() if pooled else None, results.ceiling(pooled=pooled)
    steps = None if pooled else results.steps()
    slices = results.summary([f"recall_{one}" for one in SLICES], pooled=pooled)
    sections: dict[str, list[Part]] = {
        "Sweep": [charts["sweep"], *map(short, found.advice), steps, ceiling, effects],
        "Paired differences": [charts["paired-differences"], compared],
        "The panel": [charts["the-panel"], panel],
        "Policies by agents": [results.grid(pooled=pooled)],
        "Means": [means, results.ranking(pooled=pooled) if compared else None],
        "Front": [charts["front"]],
        "Slices": [evolve(slices, title="Recall by kind of task")],
    }
    page = Page(
        title=main_study(frame.storage.manifest.studies).name or folder.resolve().name,
        answer=found.headline,
        source=means.source,
        notes=[short(note) for note in found.notes if note not in means.source],
        sections=sections,
        libraries=frame.storage.manifest.libraries[-1],
    )
    return page, charts


def _namer(recorded: Recorded) -> Callable[[Run], str]:
    cells = recorded.frame.cells
    short = Labels(cell.name for cell in cells)
    shared = f"{cells[0].arm}, " if len({cell.arm for cell in cells}) == 1 else ""

    def name(run: Run) -> str:
        fitted = f", fitted to {run.stored.member}" if run.stored.member else ""
        repeat = f", repeat {run.row.repeat}" if run.row.repeat else ""
        return short(run.name.removeprefix(shared)) + fitted + repeat

    return name


def _spending(recorded: Recorded, examined: Examine, runs: Sequence[Run]) -> list[Part]:
    short, workloads = Labels(run.name for run in runs), {run.cell.base for run in runs}
    traces = []
    for run in runs:
        arm = short(run.name) + (f" on {run.cell.base}" if len(workloads) > 1 else "")
        with suppress(InputError):  # the timeline says why a run cannot be shown
            traces.append((arm, examined(recorded, run)[0]))
    table = spending(traces)
    return [comparisons.spending(table)] if table else []


def _remembering() -> Examine:
    """The causes and the timeline are mostly of the same runs."""
    known: dict[str, tuple[Trace, Examiner]] = {}

    def examined(recorded: Recorded, run: Run) -> tuple[Trace, Examiner]:
        if run.row.run_id not in known:
            known[run.row.run_id] = examine(recorded, run)
        return known[run.row.run_id]

    return examined


def _causes(
    recorded: Recorded, examined: Examine, *, pooled: bool
) -> tuple[list[Part], Chart | None]:
    """With many settings, only the first is explained."""
    first = recorded.frame.cells[0].place
    cells = [cell for cell in recorded.frame.cells if cell.place == first or not pooled]
    each = max(2, runs_afforded(recorded.frame) // len({(c.arm, c.place) for c in cells}))
    try:
        found = explain(recorded, cells, each, examined)
    except InputError as error:
        return [f"Not shown: {error}"], None
    where = f"On {', '.join(first)}." if pooled else None
    if table := found.tables[0]:
        chart = comparisons.causes(table)
        return [where, chart, table, found.unmatched, *found.notes], chart
    nothing = "There is no miss to explain in the runs that are left."
    return [nothing if found.notes else "Nothing was missed.", found.unmatched, *found.notes], None
