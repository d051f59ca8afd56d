"""A study's finding in a sentence."""

from pmsim.reporting.plots import named_rows
from pmsim.results.results import Results
from pmsim.results.table import Row, Table, show
from pmsim.storage.runs import more_is_better

_SIGNIFICANT = 0.05


def headline(results: Results, compared: Table, means: Table, panel: Table) -> str:
    if len(results.advice) == 1:
        return results.advice[0]
    sign = 1 if more_is_better(results.metric) else -1
    of_panel = [row for row in panel if not row["baseline"].startswith("random, as ")]
    if len(panel) >= len(compared) and (row := _leader(of_panel, sign)):
        about = f"{row['policy']} against {row['baseline']} in {results.metric}"
        return f"{about}{_place(panel, row)}: {row['verdict']}."
    row = _leader([row for row in compared if row["baseline"] == results.baseline], sign)
    if row is None:
        unpaired = " The arms share no seed, so this is no comparison." if compared else ""
        return _of_means(results.metric, means, sign) + unpaired
    interval = _interval(row["low"], row["high"])
    figures = f"{row['difference']:+.3f} in {results.metric} ({interval}; n = {row['n']})"
    figures += _place(compared, row)
    arm, baseline, ahead = row["policy"], results.baseline, sign * row["difference"] > 0
    if row["p"] is None or row["p"] >= _SIGNIFICANT:
        p = "" if row["p"] is None else f", with p = {row['p']:.2f} after Holm's correction"
        standing = "is ahead, but within noise" if ahead else "comes nearest"
        return f"No arm clearly beats {baseline}: {arm} {standing}. It differs by {figures}{p}."
    if not ahead:
        return f"{baseline} is best: the nearest arm, {arm}, differs by {figures}."
    return f"{arm} does best against {baseline}: it differs by {figures}."


def _leader(rows: list[Row], sign: int) -> Row | None:
    """On the first workload, since scores on different ones do not compare."""
    known = [row for row in rows if row["difference"] is not None]
    own = [row for row in known if row["workload"] == known[0]["workload"]]
    return max(own, key=lambda row: sign * row["difference"], default=None)


def _place(table: Table, row: Row) -> str:
    keys = table.columns[: table.columns.index("policy")]
    place = ", ".join(f"{key} {row[key]}" for key in keys if key in row)
    return place and f", at {place}"


def _of_means(metric: str, means: Table, sign: int) -> str:
    named = [(name, row) for name, row in named_rows(means) if row[metric] is not None]
    if not named:
        return f"No run has a {metric} to report."
    name, row = max(named, key=lambda pair: sign * pair[1][metric])
    what = f"{name} has the best {metric} of {len(named)}" if named[1:] else f"{name} has {metric}"
    interval = _interval(row[f"{metric}_low"], row[f"{metric}_high"])
    return f"{what}: {show(row[metric])} ({interval}; n = {row['n']})."


def _interval(low: float | None, high: float | None) -> str:
    return (
        "no interval from one seed" if low is None else f"95% interval {show(low)} to {show(high)}"
    )
