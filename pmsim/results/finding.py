"""What a study has found, in the words that both the terminal and the page give."""

from collections.abc import Mapping, Sequence

import numpy as np
from attrs import frozen

from pmsim.results import intervals
from pmsim.results.frame import CellRuns, cells_of_model
from pmsim.results.labels import Labels
from pmsim.results.panel import verdict
from pmsim.results.results import Results, frame_of, references_of
from pmsim.results.statistics import Estimate, Values, estimate, p_value
from pmsim.results.table import show
from pmsim.storage.runs import more_is_better
from pmsim.util.errors import listing

_SIGNIFICANT = 0.05
_Rivals = Mapping[str, Sequence[CellRuns]]


@frozen
class Finding:
    headline: str
    advice: Sequence[str]
    """On the interval, for each line of a sweep that has several."""
    notes: Sequence[str]


def finding(results: Results) -> Finding:
    frame, metric, notes = frame_of(results), results.metric, results.notes
    short = Labels(cell.name for cell in frame.cells)
    advice = [] if results.crowded else results.advice
    if results.crowded:
        keys = dict.fromkeys(key for cell in frame.cells for key in cell.setting)
        notes.append(f"These options' settings are pooled within each seed: {listing(list(keys))}.")
    if not advice or len({cell.arm for cell in frame.cells if not cell.outline.matched}) > 1:
        return Finding(short(_of_the_first_workload(results)), advice, notes)
    lines = [line for _, line in intervals.lines(frame)]
    picks = {intervals.advice(frame, references_of(results), one, metric).every for one in lines}
    every = picks.pop() if len(picks) == 1 else None
    if len(lines) == 1:
        trade_off = intervals.trade_off(frame, lines[0], metric, every)
        return Finding(f"{advice[0]} {trade_off}".strip(), [], notes)
    words = f"Use every={every} at each" if every else "No one interval is clearly best at each"
    return Finding(f"{words} of the {len(lines)} settings.", advice, notes)


def _of_the_first_workload(results: Results) -> str:
    """Scores on different workloads do not compare. Arms are rivals, or with one, its settings."""
    (workload,), arms = next(iter((groups := frame_of(results).groups(pooled=True)).items()))
    arms = {arm: cells for arm, cells in arms.items() if not cells[0].outline.matched}
    places = dict.fromkeys(cell.place[1:] for cells in arms.values() for cell in cells)
    where = [f"On {workload}"] if len(groups) > 1 else []
    if len(arms) == 1:
        (cells,) = arms.values()
        by_setting = {place: [c for c in cells if c.place[1:] == place] for place in places}
        rivals = {", ".join(place) or own[0].arm: own for place, own in by_setting.items()}
        words = _of_the_leader(results, rivals, "setting")
    else:
        words = _of_the_leader(results, arms, "arm")
        if len(places) > 1:
            where.append(f"{'with' if where else 'With'} the {len(places)} settings pooled")
            firsts = [row for row in results.ranking() if row["workload"] == workload]
            if len({row["arm"] for row in firsts if row["rank"] == 1}) > 1:
                words += " No one arm leads at every setting."
    return f"{', '.join(where)}: {words}" if where else words


def _of_the_leader(results: Results, rivals: _Rivals, what: str) -> str:
    """The leader is best only if it is clearly ahead of each other, on paired seeds."""
    frame, metric = frame_of(results), results.metric
    sign = 1 if more_is_better(metric) else -1
    seeds = frame.started([cell for cells in rivals.values() for cell in cells])
    scores = {name: frame.per_seed(cells, metric, seeds) for name, cells in rivals.items()}
    means = {name: own for name in scores if (own := estimate(scores[name])).mean is not None}
    if not means:
        return f"No run has a {metric} to report."
    best, *others = sorted(means, key=lambda name: -sign * (means[name].mean or 0))
    score = show(means[best].mean)
    if not others:
        return f"{best} has a {metric} of {score} ({_interval(means[best])})."
    leads = {name: _known(sign * (scores[best] - scores[name])) for name in others}
    if not all(map(len, leads.values())):
        return f"{best} has the best mean, {score}. No seed is shared, so this is no comparison."
    nearest = max(others, key=lambda name: 1 if (p := p_value(leads[name])) is None else p)
    lead = f"ahead of {nearest} by {_lead(leads[nearest])}"
    if _is_clear(leads[nearest]):
        words = f"{best} is best, with a {metric} of {score}. It is {lead}."
    else:
        words = f"No {what} is clearly best. {best} has a {metric} of {score}, and is {lead}."
    words += _of_the_models(results, rivals[best], rivals[nearest])
    if (baseline := results.baseline) != nearest and baseline in leads:
        words += f" It is ahead of the baseline, {baseline}, by {_lead(leads[baseline])}."
    return words


def _of_the_models(results: Results, ours: Sequence[CellRuns], theirs: Sequence[CellRuns]) -> str:
    """Say for how many of a panel the lead holds, and whether it rests on how beats are treated."""
    metric, seeds = results.metric, frame_of(results).started([*ours, *theirs])

    def views(ours: Sequence[CellRuns], theirs: Sequence[CellRuns]) -> list[Estimate]:
        scorings = references_of(results).at_beats()
        return [estimate(of(ours, metric, seeds) - of(theirs, metric, seeds)) for of in scorings]

    if models := [m for m in dict.fromkeys(cell.member for cell in ours) if m and theirs[0].member]:
        own = {m: views(cells_of_model(ours, m), cells_of_model(theirs, m)) for m in models}
        return f" Model by model: {verdict(own, more_is_better(metric))['verdict']}."
    if ours[0].member or theirs[0].member or len({v.direction for v in views(ours, theirs)}) == 1:
        return ""
    return " That depends on how the model treats a beat, which its data do not show."


def _known(values: Values) -> Values:
    known: Values = values[~np.isnan(values)]
    return known


def _is_clear(leads: Values) -> bool:
    p = p_value(leads)
    return p is not None and p < _SIGNIFICANT and leads.mean() > 0


def _lead(leads: Values) -> str:
    found, p = estimate(leads), p_value(leads)
    sureness = "" if p is None else "; p < 0.001" if p < 0.001 else f"; p = {p:.3f}"
    return f"{show(found.mean)} ({_interval(found)}{sureness})"


def _interval(found: Estimate) -> str:
    if found.low is None:
        return "no interval from one seed"
    return f"95% interval {show(found.low)} to {show(found.high)} over {found.n} seeds"
