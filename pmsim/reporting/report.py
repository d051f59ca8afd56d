"""`report`: one self-contained HTML page about a folder of results."""

from base64 import b64encode
from collections.abc import Sequence
from importlib.resources import files
from pathlib import Path

from jinja2 import Environment
from matplotlib.figure import Figure

from pmsim.basics.errors import InputError, unknown
from pmsim.basics.files import Location, printable, write_output
from pmsim.diagnosis.diagnose import explain
from pmsim.diagnosis.probing import trace_of
from pmsim.diagnosis.recorded import Recorded
from pmsim.reporting import plots
from pmsim.reporting.timeline import MOST_DAYS, timeline
from pmsim.results.results import Results, frame_of, load_results, main_study, more_is_better
from pmsim.results.table import Table, show
from pmsim.scoring.metrics import SLICES

_DIAGNOSED = 60  # runs in all
_LONGEST_TITLE = 50
_SIGNIFICANT = 0.05
_Part = Table | Figure | str | None


def report(
    path: Location,
    *,
    seed: int | None = None,
    arms: Sequence[str] = (),
    out: Location | None = None,
    run_code: bool = False,
) -> Path:
    """Write the page, by default report.html in the folder, and beside it each plot as SVG and PNG.

    The timeline shows `seed` under up to two `arms`: by default the first seed, under the baseline
    and the best of the others.
    """
    results = load_results(path)
    page = Path(out or Path(path, "report.html"))
    if page.suffix.lower() not in (".html", ".htm"):
        raise InputError(f"{page}: is no page. End its name in .html.")
    pooled = results.crowded
    compared, means = results.comparisons(pooled=pooled), results.summary(pooled=pooled)
    panel = results.panel(pooled=pooled)
    cost = "dollars" if "dollars" in means.columns else "query_cost"
    sections: dict[str, list[_Part]] = {
        "The panel": [plots.panel(panel), panel] if panel else [],
        "Paired differences": [plots.differences(compared), compared] if compared else [],
        "Means": [means, *([results.ranking(pooled=pooled)] if compared else [])],
        "Sweep": [results.effects() if pooled else plots.curves(results)],
        "Front": [plots.front(results.summary(["recall", "fp", cost], pooled=pooled), cost)],
        "Slices": [results.summary([f"recall_{name}" for name in SLICES], pooled=pooled)],
        "Causes of misses": _causes(results, pooled, run_code),
        "Timeline": _timeline(results, seed, [arms] if isinstance(arms, str) else arms, run_code),
    }
    folder = page.with_name(f"{page.stem}-plots")
    template = files("pmsim.reporting").joinpath("report.jinja").read_text(encoding="utf-8")
    manifest = frame_of(results).storage.manifest
    html = (
        Environment(autoescape=True, finalize=_tidy)
        .from_string(template)
        .render(
            title=main_study(manifest.studies).name or Path(path).resolve().name,
            answer=(len(panel) >= len(compared) and _panel_answer(results, panel))
            or answer(results, compared, means),
            notes=results.notes,
            sections={
                title: [
                    _embed(part, folder / title.lower().replace(" ", "-"), means.source)
                    for part in parts
                    if part
                ]
                for title, parts in sections.items()
                if any(parts)
            },
            libraries=manifest.libraries[-1],
        )
    )
    return write_output(page, html, replace=True)


def _tidy(value: object) -> object:
    return printable(value) if isinstance(value, str) else value


def _embed(part: Table | Figure | str, stem: Path, source: str) -> dict[str, object]:
    """A plot goes in as an image, in which nothing that a user wrote can be markup."""
    if isinstance(part, Figure):
        plots.save(part, stem, source)
        return {"image": b64encode(stem.with_suffix(".svg").read_bytes()).decode()}
    return {"table": part} if isinstance(part, Table) else {"text": part}


def answer(results: Results, compared: Table, means: Table) -> str:
    """The study's finding in a sentence."""
    metric, sign = results.metric, 1 if more_is_better(results.metric) else -1
    rows = [
        r for r in compared if r["baseline"] == results.baseline and r["difference"] is not None
    ]
    rows = [row for row in rows if row["workload"] == rows[0]["workload"]]
    if not rows:
        named = [(name, row) for name, row in plots.named_rows(means) if row[metric] is not None]
        if not named:
            return f"No run has a {metric} to report."
        name, row = max(named, key=lambda pair: sign * pair[1][metric])
        what = (
            f"{name} has the best {metric} of {len(named)}" if named[1:] else f"{name} has {metric}"
        )
        interval = _interval(row[f"{metric}_low"], row[f"{metric}_high"])
        unpaired = " The arms share no seed, so this is no comparison." if compared else ""
        return f"{what}: {show(row[metric])} ({interval}; n = {row['n']}).{unpaired}"
    row = max(rows, key=lambda row: sign * row["difference"])
    place = ", ".join(
        f"{k} {row[k]}" for k in compared.columns[: compared.columns.index("policy")] if k in row
    )
    interval = _interval(row["low"], row["high"])
    figures = f"{row['difference']:+.3f} in {metric} ({interval}; n = {row['n']})"
    if place:
        figures += f", at {place}"
    best, baseline = row["policy"], results.baseline
    if row["p"] is None or row["p"] >= _SIGNIFICANT:
        p = "" if row["p"] is None else f", with p = {row['p']:.2f} after Holm's correction"
        return f"No arm clearly beats {baseline}: the best, {best}, differs by {figures}{p}."
    if sign * row["difference"] < 0:
        return f"{baseline} is best: the nearest arm, {best}, differs by {figures}."
    return f"{best} does best against {baseline}: it differs by {figures}."


def _panel_answer(results: Results, panel: Table) -> str | None:
    """What the panel says of the arm, or the setting, that does best on average."""
    rows = [row for row in panel if row["difference"] is not None]
    rows = [row for row in rows if not row["baseline"].startswith("random, as ")]
    if not (rows := [row for row in rows if row["workload"] == rows[0]["workload"]]):
        return None
    sign = 1 if more_is_better(results.metric) else -1
    row = max(rows, key=lambda row: sign * row["difference"])
    places = panel.columns[: panel.columns.index("policy")]
    place = "".join(f", at {key} {row[key]}" for key in places if key in row)
    return (
        f"{row['policy']} against {row['baseline']} in {results.metric}{place}: {row['verdict']}."
    )


def _interval(low: float | None, high: float | None) -> str:
    return (
        "no interval from one seed" if low is None else f"95% interval {show(low)} to {show(high)}"
    )


def _causes(results: Results, pooled: bool, run_code: bool) -> list[_Part]:
    """With many settings, only the first is explained."""
    recorded = Recorded(results, run_code=run_code)
    first = recorded.frame.cells[0].place
    cells = [cell for cell in recorded.frame.cells if cell.place == first or not pooled]
    try:
        found = explain(recorded, cells, max(2, _DIAGNOSED // len({cell.name for cell in cells})))
    except InputError as error:
        return [f"Not shown: {error}"]
    where = f"On {', '.join(first)}." if pooled else None
    if table := found.tables[0]:
        return [where, plots.causes(table), table, *found.notes]
    if not found.notes:
        return ["Nothing was missed."]
    return ["There is no miss to explain in the runs that are left.", *found.notes]


def _timeline(
    results: Results, seed: int | None, arms: Sequence[str], run_code: bool
) -> list[_Part]:
    recorded = Recorded(results, run_code=run_code)
    cells = recorded.frame.cells
    named = {cell.name: cell for cell in reversed(cells)}
    named |= {cell.arm: cell for cell in reversed(cells)}
    if stray := [arm for arm in arms if arm not in named]:
        raise unknown("arm", stray[0], named)
    chosen = [named[arm] for arm in arms[:2]]
    if not chosen:
        first = named[results.baseline]
        ranked = [row["arm"] for row in results.ranking() if row["arm"] != first.arm]
        chosen = [first, named[ranked[0]] if ranked else cells[-1]]
    chosen = [
        c for c in dict.fromkeys(chosen) if c.outline.workload.id == chosen[0].outline.workload.id
    ]
    runs = [run for run in recorded.runs(chosen) if run.row.repeat == 0]
    if seed is not None and not any(run.row.seed == seed for run in runs):
        raise InputError(f"--seed {seed}: has no finished run here. Pick one that was run.")
    seed = runs[0].row.seed if seed is None and runs else seed
    traces, notes = [], []
    for run in [run for run in runs if run.row.seed == seed]:
        title = run.stored.arm if len(run.name) > _LONGEST_TITLE else run.name
        if run.stored.member:
            title += f", fitted to {run.stored.member}"
        try:
            traces.append((title, trace_of(recorded, run)[0]))
        except InputError as error:
            notes.append(f"Not shown: {error}")
    drawn: list[_Part] = (
        [f"Seed {seed}, up to {MOST_DAYS} days.", timeline(traces)] if traces else []
    )
    return [*drawn, *dict.fromkeys(notes)]
