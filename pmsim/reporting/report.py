"""`report`: one self-contained HTML page about a folder of results."""

from collections.abc import Sequence
from itertools import chain, islice
from pathlib import Path

from matplotlib.figure import Figure

from pmsim.diagnosis.causes import Examiner
from pmsim.diagnosis.diagnose import explain
from pmsim.diagnosis.probing import Examine, examine
from pmsim.diagnosis.recorded import Recorded, Run
from pmsim.reporting import charts, plots
from pmsim.reporting.explorer import Explorer
from pmsim.reporting.headline import headline
from pmsim.reporting.page import MAX_BYTES, Code, Page, Part, Picture
from pmsim.reporting.timeline import timeline
from pmsim.results.answer import REHEARSALS, Answer, load_answer
from pmsim.results.labels import Labels
from pmsim.results.results import Results, load_results, main_study
from pmsim.scoring.metrics import SLICES
from pmsim.scoring.trace import Trace
from pmsim.util.errors import InputError
from pmsim.util.files import Location
from pmsim.util.outputs import write_beside_results, write_over_own

_DIAGNOSED = 60  # runs in all, for the causes and for the timeline
_FOR_NOTES = 100_000  # bytes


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
    opening = _opening_runs(results, recorded, seed, [arms] if isinstance(arms, str) else arms)
    short = Labels(cell.name for cell in recorded.frame.cells)

    def name(run: Run) -> str:
        fitted = f", fitted to {run.stored.member}" if run.stored.member else ""
        return short(run.name) + fitted + (f", repeat {run.row.repeat}" if run.row.repeat else "")

    pooled, manifest = results.crowded, recorded.storage.manifest
    compared, means = results.comparisons(pooled=pooled), results.summary(pooled=pooled)
    panel = results.panel(pooled=pooled)
    cost = "dollars" if "dollars" in means.columns else "query_cost"
    front = results.summary(["recall", "fp", cost], pooled=pooled)
    causes, cause_plot = _causes(recorded, examined, pooled=pooled)
    saved = {
        "the-panel": plots.panel(panel) if panel else None,
        "paired-differences": plots.differences(compared),
        "sweep": plots.curves(results),
        "front": plots.front(front, cost),
        "causes-of-misses": cause_plot,
        "timeline": _drawn(recorded, examined, {name(run): run for run in opening}),
    }
    answer, tuned = short(headline(results, compared, means, panel)), load_answer(Path(path))
    if tuned and tuned.studies == len(manifest.studies):
        answer = tuned.verdict
    rehearsed = load_answer(Path(path, REHEARSALS))
    page = Page(
        title=main_study(manifest.studies).name or Path(path).resolve().name,
        answer=answer,
        source=means.source,
        notes=[short(note) for note in results.notes if note not in means.source],
        sections={
            **(_sections_of(tuned, is_headline=answer == tuned.verdict) if tuned else {}),
            "On the real host": [rehearsed.verdict, *rehearsed.tables] if rehearsed else [],
            "The panel": [charts.panel(panel), panel],
            "Paired differences": [charts.differences(compared), compared],
            "Policies by agents": [results.grid(pooled=pooled)],
            "Means": [means, results.ranking(pooled=pooled) if compared else None],
            "Sweep": [
                results.effects() if pooled else None,
                results.ceiling(pooled=pooled),
                results.steps(),
                Picture.of(saved["sweep"], plots.curves(results, narrow=True)),
            ],
            "Front": [Picture.of(saved["front"], plots.front(front, cost, narrow=True))],
            "Slices": [results.summary([f"recall_{one}" for one in SLICES], pooled=pooled)],
            "Causes of misses": causes,
        },
        libraries=manifest.libraries[-1],
    )
    for stem, figure in saved.items():
        if figure:
            plots.save(figure, file.with_name(f"{file.stem}-plots") / stem, means.source)
    explorer = Explorer(recorded, examined, name, MAX_BYTES - _FOR_NOTES - page.size())
    runs = chain(opening, recorded.by_seed(recorded.frame.cells))
    explorer.add(
        {(run.stored, run.key): run for run in islice(runs, len(opening) + _DIAGNOSED)}.values()
    )
    notes, total = explorer.notes, int(recorded.frame.finished[recorded.frame.rows].sum())
    if len(explorer.runs) < total:
        notes.append(f"The page holds {len(explorer.runs):,} of {total:,} runs.")
    if notes:
        notes.append("`pmsim show` tells the story of any run, and prints any prompt.")
    write = write_over_own if out else write_beside_results
    return write(file, page.html(explorer.data, notes))


def _sections_of(tuned: Answer, *, is_headline: bool) -> dict[str, list[Part]]:
    return {
        "What was found": [None if is_headline else tuned.verdict, *tuned.tables, *tuned.notes],
        "Settings to paste": [Code(tuned.commands) if tuned.commands else None],
    }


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
) -> tuple[list[Part], Figure | None]:
    """With many settings, only the first is explained."""
    first = recorded.frame.cells[0].place
    cells = [cell for cell in recorded.frame.cells if cell.place == first or not pooled]
    each = max(2, _DIAGNOSED // len({cell.name for cell in cells}))
    try:
        found = explain(recorded, cells, each, examined)
    except InputError as error:
        return [f"Not shown: {error}"], None
    where = f"On {', '.join(first)}." if pooled else None
    if table := found.tables[0]:
        parts: list[Part] = [where, charts.causes(table), table, found.unmatched, *found.notes]
        return parts, plots.causes(table)
    nothing = "There is no miss to explain in the runs that are left."
    return [nothing if found.notes else "Nothing was missed.", found.unmatched, *found.notes], None


def _opening_runs(
    results: Results, recorded: Recorded, seed: int | None, arms: Sequence[str]
) -> list[Run]:
    chosen = [recorded.cells_named(arm)[0] for arm in arms][:2]
    if not chosen:
        first = recorded.cells_named(results.baseline)[0]
        ranked = [row["arm"] for row in results.ranking() if row["arm"] != first.arm]
        second = recorded.cells_named(ranked[0])[0] if ranked else recorded.frame.cells[-1]
        chosen = [first, second]
    chosen = [
        c for c in dict.fromkeys(chosen) if c.outline.workload.id == chosen[0].outline.workload.id
    ]
    if (earliest := next(recorded.by_seed(chosen, seed), None)) is None:
        if seed is not None:
            raise InputError(f"--seed {seed}: has no finished run here. Pick one that was run.")
        return []
    return [run for run in recorded.by_seed(chosen, earliest.row.seed) if run.row.repeat == 0]


def _drawn(recorded: Recorded, examined: Examine, runs: dict[str, Run]) -> Figure | None:
    """The timeline as a picture, for a paper. The page says why, if a run cannot be shown."""
    traces = []
    for name, run in runs.items():
        try:
            traces.append((name, examined(recorded, run)[0]))
        except InputError:
            continue
    return timeline(traces) if traces else None
