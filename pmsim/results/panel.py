"""What a panel says of a difference: for how many of its models it holds, and by how much."""

from collections.abc import Mapping, Sequence
from itertools import dropwhile

from attrs import evolve

from pmsim.results.table import Row, Table, show


def verdict(by_model: Mapping[str, Row], more_is_better: bool) -> Row:
    """From each model's paired difference. It counts only if its interval leaves out 0."""
    known = [row for row in by_model.values() if row["low"] is not None]
    above = [row["difference"] for row in known if row["low"] > 0]
    below = [-row["difference"] for row in known if row["high"] < 0]
    better, worse = (above, below) if more_is_better else (below, above)
    return {
        "verdict": _in_words(better, worse, len(by_model)) if known else "too few seeds to tell",
        "models": len(by_model),
        "better": len(better),
        "worse": len(worse),
        **{model: row["difference"] for model, row in by_model.items()},
    }


def _in_words(better: list[float], worse: list[float], models: int) -> str:
    of_all = f"of {models} fitted models"
    if better and worse:
        return (
            f"it depends on the model: better for {len(better)} {of_all}, {_by(better)}; "
            f"worse for {len(worse)}, {_by(worse)}"
        )
    if not (clear := better or worse):
        return f"no clear difference for any {of_all}"
    rest = f"; unclear for {models - len(clear)}" if len(clear) < models else ""
    return f"{'better' if better else 'worse'} for {len(clear)} {of_all}, {_by(clear)}{rest}"


def _by(sizes: list[float]) -> str:
    least, most = min(sizes), max(sizes)
    ends = [
        f"{end:.2f}" if 0.01 <= least <= most < 10 else show(end, most) for end in (least, most)
    ]
    return f"by {' to '.join(dict.fromkeys(ends))}"


def with_verdicts(table: Table, panel: Table) -> Table:
    """Differences or means, with what the panel says beside each row that it speaks of."""
    if not panel:
        return table
    keys = [key for key in table.columns[: table.columns.index("n")] if key in panel.rows[0]]
    said = {_names(row, keys): row for row in panel}
    rows = []
    for row in table:
        found = list(said.get(_names(row, keys), {}).items())
        rows.append(row | dict(dropwhile(lambda item: item[0] != "verdict", found)))
    against = "" if "baseline" in table.columns else " The verdict is against the first setting."
    method = f"{table.method}{against} {panel.method}"
    return evolve(table, rows=rows, columns=[*table.columns, "verdict"], method=method)


def _names(row: Row, keys: Sequence[str]) -> tuple[object, ...]:
    return tuple(row.get(key) for key in keys)
