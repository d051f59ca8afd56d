"""What a panel says of a difference: for how many of its models it holds, and by how much."""

from collections.abc import Mapping, Sequence
from itertools import dropwhile

from attrs import evolve

from pmsim.results.statistics import Estimate
from pmsim.results.table import Row, Table, show


def verdict(by_model: Mapping[str, Sequence[Estimate]], more_is_better: bool) -> Row:
    """Count the models for which a paired difference is clear.

    Each model has its difference as fitted, and then under each other view of how it treats beats.
    If those disagree, its verdict is not known.
    """
    known = [own[0] for own in by_model.values() if len({one.direction for one in own}) == 1]
    above = [one.mean or 0 for one in known if one.direction > 0]
    below = [-(one.mean or 0) for one in known if one.direction < 0]
    better, worse = (above, below) if more_is_better else (below, above)
    not_known = len(by_model) - len(known)
    words = _in_words(better, worse, len(by_model), not_known)
    has_intervals = any(own[0].low is not None for own in by_model.values())
    return {
        "verdict": words if has_intervals else "too few seeds to tell",
        "models": len(by_model),
        "not_known": not_known,
        "better": len(better),
        "worse": len(worse),
        **{model: own[0].mean for model, own in by_model.items()},
    }


def _in_words(better: list[float], worse: list[float], models: int, not_known: int) -> str:
    of_all = f"of {models} fitted models"
    unclear = models - len(better) - len(worse) - not_known
    if unclear == models:
        return f"no clear difference for any {of_all}"
    groups = [
        ("better", len(better), _by(better)),
        ("worse", len(worse), _by(worse)),
        ("unclear", unclear, ""),
        ("not known", not_known, ""),
    ]
    (word, count, by), *rest = [group for group in groups if group[1]]
    words = "; ".join(
        [f"{word} for {count} {of_all}{by}", *(f"{w} for {n}{b}" for w, n, b in rest)]
    )
    return f"it depends on the model: {words}" if better and worse else words


def _by(sizes: list[float]) -> str:
    if not sizes:
        return ""
    least, most = min(sizes), max(sizes)
    ends = [
        f"{end:.2f}" if 0.01 <= least <= most < 10 else show(end, most) for end in (least, most)
    ]
    return f", by {' to '.join(dict.fromkeys(ends))}"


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
