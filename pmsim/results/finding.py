"""What a study has found, in the words that both the terminal and the page give."""

from collections import defaultdict
from collections.abc import Mapping, Sequence
from itertools import chain

import numpy as np
from attrs import frozen

from pmsim.results import intervals
from pmsim.results.frame import CellRuns, cells_of_model
from pmsim.results.labels import Labels
from pmsim.results.panel import verdict
from pmsim.results.results import Results, frame_of, references_of
from pmsim.results.statistics import Estimate, Values, estimate, p_value
from pmsim.results.table import show
from pmsim.storage.runs import more_is_better, sign_of
from pmsim.util.errors import listing
from pmsim.util.words import capital

_SIGNIFICANT = 0.05
_Rivals = Mapping[str, Sequence[CellRuns]]


@frozen
class Finding:
    headline: str
    advice: Sequence[str]
    """On the interval, for each line of a sweep that has several."""
    notes: Sequence[str]


@frozen
class _Contest:
    rivals: _Rivals
    what: str
    pooled: int = 1
    """How many settings each rival has."""


def finding(results: Results) -> Finding:
    frame, metric, notes = frame_of(results), results.metric, results.notes
    short = Labels(cell.name for cell in frame.cells)
    advice = [] if results.crowded else results.advice
    if results.crowded:
        keys = dict.fromkeys(key for cell in frame.cells for key in cell.setting)
        notes.append(f"These options' settings are pooled within each seed: {listing(list(keys))}.")
    if not advice or len({cell.arm for cell in frame.cells if not cell.outline.matched}) > 1:
        return Finding(short(_of_the_workloads(results)), advice, notes)
    lines = [line for _, line in intervals.lines(frame)]
    picks = {intervals.advice(frame, references_of(results), one, metric).every for one in lines}
    every = picks.pop() if len(picks) == 1 else None
    if len(lines) == 1:
        trade_off = intervals.trade_off(frame, lines[0], metric, every)
        return Finding(f"{advice[0]} {trade_off}".strip(), [], notes)
    words = f"Use every={every} at each" if every else "No one interval is clearly best at each"
    return Finding(f"{words} of the {len(lines)} settings.", advice, notes)


def _of_the_workloads(results: Results) -> str:
    """Scores on different workloads do not compare. The first is told in full."""
    groups = frame_of(results).groups(pooled=True)
    contests = {workload: _contest(arms) for (workload,), arms in groups.items()}
    (workload, contest), *others = contests.items()
    where = [f"on {workload}"] if others else []
    words = _of_the_leader(results, contest)
    if contest.pooled > 1:
        where.append(f"with the {contest.pooled} settings pooled")
        firsts = [row for row in results.ranking() if row["workload"] == workload]
        if len({row["arm"] for row in firsts if row["rank"] == 1}) > 1:
            words += " No one arm leads at every setting."
    leader = _ranked(results, _scores(results, contest))[:1]
    for other, own in others:
        if (theirs := _ranked(results, _scores(results, own)))[1:] and theirs[:1] != leader:
            words += f" But on {other}, {theirs[0]} has the best mean."
    return f"{capital(', '.join(where))}: {words}" if where else words


def _contest(arms: _Rivals) -> _Contest:
    """Arms are pooled over their settings only if all have the same. Otherwise each is a rival."""
    arms = {arm: cells for arm, cells in arms.items() if not cells[0].outline.matched}
    places = {frozenset(cell.place for cell in cells) for cells in arms.values()}
    if len(arms) > 1 and len(places) == 1:
        return _Contest(arms, "arm", pooled=len(places.pop()))
    rivals = defaultdict(list)
    for cell in chain(*arms.values()):
        rivals[cell.name if len(arms) > 1 else ", ".join(cell.place[1:]) or cell.arm].append(cell)
    return _Contest(rivals, "arm" if len(arms) > 1 else "setting")


def _scores(results: Results, contest: _Contest) -> dict[str, Values]:
    frame, rivals = frame_of(results), contest.rivals
    seeds = frame.started(list(chain(*rivals.values())))
    return {name: frame.per_seed(cells, results.metric, seeds) for name, cells in rivals.items()}


def _ranked(results: Results, scores: Mapping[str, Values]) -> list[str]:
    """Return those that have a figure, best first."""
    means = {name: _known(own).mean() for name, own in scores.items() if len(_known(own))}
    return sorted(means, key=means.__getitem__, reverse=more_is_better(results.metric))


def _of_the_leader(results: Results, contest: _Contest) -> str:
    """The leader is best only if it is clearly ahead of each other, on paired seeds."""
    metric, scores = results.metric, _scores(results, contest)
    if not (ranked := _ranked(results, scores)):
        return f"No run has a {metric} to report."
    best, *others = ranked
    own, sign = estimate(scores[best]), sign_of(metric)
    score = f"a {metric} of {show(own.mean)}{' seconds' * metric.startswith('latency')}"
    lacking = [name for name in scores if name not in ranked]
    rest = f" No {metric} is known for {listing(lacking)}." if lacking else ""
    if not others:
        return f"{best} has {score} ({_interval(own)}).{rest}"
    leads = {name: _known(sign * (scores[best] - scores[name])) for name in others}
    if not all(map(len, leads.values())):
        return f"{best} has {score}, the best. No seed is shared, so this is no comparison."
    nearest = max(others, key=lambda name: 1 if (p := p_value(leads[name])) is None else p)
    lead = _lead(nearest, leads[nearest])
    if _is_clear(leads[nearest]):
        words = f"{best} is best, with {score}. It is {lead}."
    else:
        words = f"No {contest.what} is clearly best. {best} has {score}, and is {lead}."
    words += _of_the_models(results, contest.rivals[best], contest.rivals[nearest])
    if (baseline := results.baseline) != nearest and baseline in leads:
        words += f" It is {_lead(f'the baseline, {baseline},', leads[baseline])}."
    return words + rest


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


def _lead(rival: str, leads: Values) -> str:
    if not leads.any():
        return f"level with {rival} on every seed"
    found = estimate(leads)
    wins = f"; better on {(leads > 0).sum()} of {found.n} seeds" if found.n > 1 else ""
    return f"ahead of {rival} by {show(found.mean)} ({_interval(found)}{wins})"


def _interval(found: Estimate) -> str:
    if found.low is None:
        return "no interval from one seed"
    return f"95% interval {show(found.low)} to {show(found.high)}"
