"""`tune`: the cheapest setting that is good enough, chosen on some seeds, confirmed on others."""

import re
from bisect import bisect_left
from collections import defaultdict
from collections.abc import Sequence
from math import inf
from pathlib import Path
from typing import Unpack

import numpy as np
from attrs import evolve, frozen

from pmsim.agents import Mock
from pmsim.api.studies import Vary, short_study
from pmsim.basics.documents import parse_number
from pmsim.basics.errors import InputError, place
from pmsim.basics.times import parse_duration
from pmsim.results import statistics
from pmsim.results.frame import Entry
from pmsim.results.results import Results, frame_of
from pmsim.results.table import Row, Table, show
from pmsim.scoring.metrics import percentile_95
from pmsim.specs.spec import Name
from pmsim.storage.store import outline
from pmsim.storage.tables import SHARES, known_metric
from pmsim.study.execute import RunOptions, execute
from pmsim.study.plan import Cell, Seeds, Study

TRIES = 3
_ONE_SIDED = 0.9  # each end of this interval is a one-sided 95% bound


@frozen
class Requirement:
    text: str
    metric: str
    at_least: bool
    limit: float

    @classmethod
    def parse(cls, text: str) -> "Requirement":
        with place(f"--require {text[:100]}"):
            if not (match := re.fullmatch(r"\s*(\w+)\s*([<>])=?\s*(\S.*)", text)):
                raise InputError('is not understood. Write it, in quotes, like "recall>=0.95".')
            metric = known_metric(match[1].lower())
            if metric == "latency_p95" and match[2] == ">":
                raise InputError("can only be bounded from above. Use <=.")
            parse = parse_duration if metric.startswith("latency") else parse_number
            if (limit := parse(match[3])) > 1 and metric in SHARES:
                raise InputError(f"{metric} is a share, from 0 to 1. Write {limit / 100:g}.")
            return cls(text.strip(), metric, match[2] == ">", limit)

    @property
    def bound(self) -> str:
        """The key of the bound that must meet it."""
        return f"{self.metric}_{'at_least' if self.at_least else 'at_most'}"

    def met(self, row: Row) -> bool:
        bound = row[self.bound]
        return bound is not None and (bound >= self.limit if self.at_least else bound <= self.limit)


@frozen
class Tuning:
    choice: str | None
    """The recommended policy with its options, or None if nothing qualifies."""
    setting: dict[str, str] | None
    """The varied options' values in it."""
    verdict: str
    """The answer in words."""
    front: Table
    """Every setting on the first seeds. Those on the Pareto front have `pareto` set."""
    confirmation: Table
    profiles: Table
    """The choice under each of the mock's profiles."""
    complete: bool


def tune(
    policy: Name,
    *,
    vary: Vary | None = None,
    require: Sequence[str] | str,
    minimize: str | None = None,
    workload: Name = "week",
    agent: Name = "mock",
    seeds: Seeds | None = None,
    **running: Unpack[RunOptions],
) -> Tuning:
    """Search the varied options. A mock is perfect here unless it is given a profile.

    A setting qualifies if the one-sided 95% bound meets each requirement, on `seeds` and again on
    as many fresh ones. For `latency_p95`, a miss counts as infinite. `minimize` is by default
    `dollars` if the agent has prices, and else `calls`.
    """
    needs = [
        Requirement.parse(text) for text in ([require] if isinstance(require, str) else require)
    ]
    study = short_study([policy], workload, agent, vary or {}, seeds)
    if not needs or len(study.seeds) < 2:
        raise InputError("tuning needs a --require, and two or more seeds for a bound. Give both.")
    study = evolve(
        study, cells=tuple(_as_profile(cell, "perfect", force=False) for cell in study.cells)
    )
    priced = study.cells[0].arm.agent.settings.get("price_in") is not None
    cost = known_metric(minimize or ("dollars" if priced else "calls"))
    if cost == "dollars" and not priced:
        raise InputError(
            "dollars are unknown. Give the agent prompt_tokens, price_in and price_out."
        )
    if study.paid:
        raise InputError("tune runs the mock. Fit one to your model with `pmsim calibrate`.")
    search = _Search(study, needs, cost, running)
    rows = search.measure(study.cells, 0)
    if known := [row for row in rows if row[cost] is not None]:
        for row in rows:
            row["pareto"] = row in known and not any(search.dominates(r, row) for r in known)
    elif search.complete:
        raise InputError(
            f"{cost} is unknown in every run. Give its prices, or minimize another metric."
        )
    if search.complete and all(row["recall"] is None for row in rows):
        raise InputError(f"nothing falls due in {workload}. Check it with `pmsim validate`.")
    ranked = sorted(
        zip(rows, study.cells, strict=True),
        key=lambda pair: (_or_inf(pair[0][cost]), _or_inf(pair[0]["calls"])),
    )
    tried: list[Row] = []
    chosen = None
    for row, cell in [pair for pair in ranked if pair[0]["qualifies"]][:TRIES]:
        tried += search.measure([cell], len(tried) + 1)
        if tried[-1]["qualifies"]:
            chosen, row["chosen"] = cell, True
            break
    profiles = []
    if chosen and chosen.arm.agent.cls is Mock:
        names = ("perfect", "strong", "typical", "weak")
        cells = [_as_profile(chosen, name, force=True) for name in names]
        profiles = search.measure(
            [evolve(c, arm=evolve(c.arm, name=n)) for c, n in zip(cells, names, strict=True)],
            len(tried),
        )
        for row in profiles:
            row["profile"] = row["arm"]
            row["recall_lost"] = (
                None if row["recall"] is None else profiles[0]["recall"] - row["recall"]
            )
    tuning = Tuning(
        chosen.arm.policy.label if chosen else None,
        dict(chosen.setting) if chosen else None,
        search.verdict(chosen, tried, rows),
        search.table("Settings, cheapest first", [row for row, _ in ranked], "pareto"),
        search.table("Confirmation on fresh seeds", tried),
        search.table("What the agent loses on top", profiles, "recall_lost", label="profile"),
        search.complete,
    )
    if out := running.get("out"):
        from pmsim.reporting import plots

        limits = {need.metric: need.limit for need in needs}
        plots.save(plots.tuning(tuning.front, cost, limits), Path(out, "front"))
        tuning.front.save(Path(out, "front.csv"))
    return tuning


def _or_inf(value: float | None) -> float:
    return inf if value is None else value


def _as_profile(cell: Cell, profile: str, *, force: bool) -> Cell:
    agent = cell.arm.agent
    if agent.cls is not Mock or ("profile" in agent.options and not force):
        return cell
    return evolve(cell, arm=evolve(cell.arm, agent=agent.with_options({"profile": profile})))


class _Search:
    def __init__(
        self, study: Study, needs: list[Requirement], cost: str, running: RunOptions
    ) -> None:
        self._study, self._needs, self._cost = study, needs, cost
        self._running: RunOptions = {**running, "detail": running.get("detail") or "intentions"}
        self._metrics = list(dict.fromkeys([cost, *(need.metric for need in needs), "recall"]))
        self._problems: list[str] = []  # the notes of each round in which a run did not finish

    @property
    def complete(self) -> bool:
        return not self._problems

    def measure(self, cells: Sequence[Cell], round_: int) -> list[Row]:
        """Each cell's figures and bounds. Every round has seeds of its own."""
        seeds = self._study.seeds
        first = max(seeds) + 1 + (round_ - 1) * len(seeds)
        seeds = range(first, first + len(seeds)) if round_ else seeds
        study = evolve(self._study, cells=tuple(cells), seeds=seeds, metric="recall")
        results = Results(execute(study, self._running)[0], [outline(study)])
        self._problems += [] if results.complete else results.notes
        frame, rows = frame_of(results), []
        latencies = _latencies(results) if "latency_p95" in self._metrics else {}
        for entry in frame.entries:
            days = float(frame.column("days")[entry.rows[0]])
            row: Row = {"arm": entry.arm, "setting": ", ".join(entry.place[1:]) or entry.arm}
            row |= {"seeds": f"{seeds[0]}-{seeds[-1]}", "n": len(seeds), "days": int(days)}
            for metric in dict.fromkeys([*self._metrics, "calls", "dollars"]):
                row |= self._figures(
                    metric, frame.per_seed([entry], metric, entry.planned), entry, latencies
                )
            whole = not frame.failed([entry], entry.planned).any()
            met = all(need.met(row) for need in self._needs)
            rows.append(row | {"qualifies": whole and met})
        return rows

    @staticmethod
    def _figures(
        metric: str,
        values: statistics.Values,
        entry: Entry,
        latencies: dict[str, list[list[float]]],
    ) -> Row:
        found = statistics.estimate(values, _ONE_SIDED)
        if metric == "latency_p95":
            found = _p95(latencies.get(entry.about["id"], []))
        return {
            metric: found.mean,
            f"{metric}_at_least": found.low,
            f"{metric}_at_most": found.high,
        }

    def dominates(self, better: Row, worse: Row) -> bool:
        signs = {self._cost: 1} | {need.metric: -1 if need.at_least else 1 for need in self._needs}
        pairs = [
            tuple(inf if row[m] is None else sign * row[m] for row in (better, worse))
            for m, sign in signs.items()
        ]
        return all(a <= b for a, b in pairs) and any(a < b for a, b in pairs)

    def table(self, title: str, rows: list[Row], *more: str, label: str = "setting") -> Table:
        bounds = {need.metric: need.bound for need in self._needs}
        figures = [key for m in self._metrics for key in (m, bounds.get(m)) if key]
        seeds = ", ".join(dict.fromkeys(row["seeds"] for row in rows))
        method = f"Means a run over seeds {seeds}; at_least and at_most are one-sided 95% bounds."
        if "latency_p95" in self._metrics:
            method += (
                " latency_p95 is in seconds, over all that fell due: a miss counts as infinite."
            )
        return Table(title, rows, [label, *figures, "qualifies", *more], method)

    def verdict(self, chosen: Cell | None, tried: list[Row], rows: list[Row]) -> str:
        needs = " and ".join(need.text for need in self._needs)
        if not self.complete:
            notes = " ".join(dict.fromkeys(self._problems))
            return f"Some runs did not finish, so this is no answer. {notes}"
        if chosen is None:
            first = self._needs[0]
            sign = -1 if first.at_least else 1
            best = min(
                rows, key=lambda r: inf if r[first.metric] is None else sign * r[first.metric]
            )
            how = "held up on fresh seeds" if tried else "meets the bounds"
            return (
                f"Nothing qualifies: no setting {how} for {needs}. The best {first.metric} is "
                f"{show(best[first.metric])}, at {best['setting']}. Widen the search, add seeds, "
                "or try the adaptive policy."
            )
        row, days = tried[-1], tried[-1]["days"]
        words = (
            f"Use {chosen.arm.policy.label}. It meets {needs} on fresh seeds {row['seeds']}, at "
            f"{self._cost} = {show(row[self._cost])} for {days} days."
        )
        if self._cost in ("dollars", "total_cost") and days < 28:
            monthly = f"{row[self._cost] * 30 / days:,.2f}"
            words += f" That is ${monthly} for 30 days if history resets every {days} days."
        if self._cost == "total_cost" and row["dollars"] is None:
            words += " The agent has no prices, so its calls count as free."
        return words


def _latencies(results: Results) -> dict[str, list[list[float]]]:
    """For each cell and run, the sorted latencies of all that fell due."""
    table = results.table("intentions").select(["run_id", "outcome", "latency"]).to_pydict()
    by_run = defaultdict(list)
    for run_id, outcome, latency in zip(*table.values(), strict=True):
        if outcome != "void":
            by_run[run_id].append(inf if latency is None else float(latency))
    by_cell: dict[str, list[list[float]]] = defaultdict(list)
    for run in results.runs.select(["run_id", "cell"]).to_pylist():
        by_cell[run["cell"]] += [sorted(by_run[run["run_id"]])] * (run["run_id"] in by_run)
    return by_cell


def _p95(runs: list[list[float]]) -> statistics.Estimate:
    """Its upper bound is the least latency within which the share done is bounded above 95%."""
    pooled = sorted(latency for run in runs for latency in run)

    def is_enough(limit: float) -> bool:
        shares = np.array([np.searchsorted(run, limit, "right") / len(run) for run in runs])
        return (statistics.estimate(shares, _ONE_SIDED).low or 0) >= 0.95

    limits = [*dict.fromkeys(pooled), inf]
    bound = limits[min(bisect_left(limits, True, key=is_enough), len(limits) - 1)]
    return statistics.Estimate(len(runs), percentile_95(pooled), None, bound if pooled else None)
