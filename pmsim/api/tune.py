"""`tune`: the cheapest setting that is good enough, chosen on some seeds, confirmed on others."""

from collections.abc import Sequence
from functools import partial
from math import inf
from pathlib import Path
from typing import Unpack

from attrs import evolve, frozen

from pmsim.agents.mock.faults import PROFILES, FaultOptions
from pmsim.api.drawing import draw
from pmsim.api.requirements import ONE_SIDED, Requirement, latencies_by_cell, latency_p95
from pmsim.api.studies import Vary, results_of, short_study
from pmsim.basics.errors import InputError
from pmsim.basics.options import options_of
from pmsim.results import statistics
from pmsim.results.frame import CellRuns
from pmsim.results.results import frame_of
from pmsim.results.table import Row, Table, show
from pmsim.specs.names import Name, with_options
from pmsim.specs.spec import Spec
from pmsim.storage.runs import known_metric
from pmsim.study.options import RunOptions
from pmsim.study.plan import Cell, Seeds, Study

TRIES = 3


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
    study = evolve(study, cells=tuple(map(_perfect_by_default, study.cells)))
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
    if chosen and _has_profiles(chosen.arm.agent):
        profiles = search.measure(
            [_as_profile(chosen, name, name) for name in PROFILES], len(tried)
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
        draw(partial(_save_front, tuning.front, cost, needs, Path(out)))
        tuning.front.save(Path(out, "front.csv"))
    return tuning


def _or_inf(value: float | None) -> float:
    return inf if value is None else value


def _save_front(front: Table, cost: str, needs: list[Requirement], folder: Path) -> None:
    from pmsim.reporting import plots  # matplotlib is slow to import

    limits = {need.metric: need.limit for need in needs}
    plots.save(plots.tuning(front, cost, limits), folder / "front")


def _has_profiles(agent: Spec) -> bool:
    """Whether it takes the mock's profiles, whatever its class."""
    option = options_of(agent.cls).get("profile")
    return option is not None and set(PROFILES) <= set(option.codec.name.split("|"))


def _perfect_by_default(cell: Cell) -> Cell:
    agent = cell.arm.agent
    if not _has_profiles(agent) or "profile" in agent.options:
        return cell
    own_default = agent.settings["profile"] != FaultOptions.profile
    return cell if own_default else _as_profile(cell, "perfect", cell.arm.name)


def _as_profile(cell: Cell, profile: str, arm_name: str) -> Cell:
    agent = with_options(cell.arm.agent, {"profile": profile})
    return evolve(cell, arm=evolve(cell.arm, name=arm_name, agent=agent))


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
        results = results_of(study, self._running)
        if not results.complete:
            self._problems += results.notes
        frame, rows = frame_of(results), []
        latencies = latencies_by_cell(results) if "latency_p95" in self._metrics else {}
        for cell in frame.cells:
            days = float(frame.column("days")[cell.rows[0]])
            row: Row = {"arm": cell.arm, "setting": ", ".join(cell.place[1:]) or cell.arm}
            row |= {"seeds": f"{seeds[0]}-{seeds[-1]}", "n": len(seeds), "days": int(days)}
            for metric in dict.fromkeys([*self._metrics, "calls", "dollars"]):
                row |= self._figures(
                    metric, frame.per_seed([cell], metric, cell.planned), cell, latencies
                )
            whole = not frame.failed([cell], cell.planned).any()
            met = all(need.met(row) for need in self._needs)
            rows.append(row | {"qualifies": whole and met})
        return rows

    @staticmethod
    def _figures(
        metric: str,
        values: statistics.Values,
        cell: CellRuns,
        latencies: dict[str, list[list[float]]],
    ) -> Row:
        found = statistics.estimate(values, ONE_SIDED)
        if metric == "latency_p95":
            found = latency_p95(latencies.get(cell.outline.id, []))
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
