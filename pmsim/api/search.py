"""The rounds of `tune`: each measures some settings, and holds them against the requirements."""

from collections import defaultdict
from collections.abc import Callable, Sequence
from math import inf
from statistics import fmean

import numpy as np
from attrs import evolve

from pmsim.agents.mock.faults import PROFILES
from pmsim.agents.mock.options import FaultOptions
from pmsim.api.requirements import (
    ONE_SIDED,
    Requirement,
    latencies_by_cell,
    latency_p95,
    recalls_by_cell,
)
from pmsim.api.studies import results_of
from pmsim.basics.options import options_of
from pmsim.results import statistics
from pmsim.results.frame import CellRuns
from pmsim.results.results import Results, frame_of
from pmsim.results.sources import sources
from pmsim.results.table import Row, Table, show
from pmsim.specs.names import with_options
from pmsim.specs.spec import Spec
from pmsim.study.options import RunOptions
from pmsim.study.plan import Cell, Study

_JOINED: dict[str, Callable[[list[float]], float]] = {"": fmean, "_at_least": min, "_at_most": max}


def _has_profiles(agent: Spec) -> bool:
    """Whether it takes the mock's profiles, whatever its class. A fitted mock does not."""
    if agent.settings.get("fitted_to") or agent.settings.get("like"):
        return False
    option = options_of(agent.cls).get("profile")
    return option is not None and set(PROFILES) <= set(option.codec.name.split("|"))


def perfect_by_default(cell: Cell) -> Cell:
    agent = cell.arm.agent
    if not _has_profiles(agent) or "profile" in agent.options:
        return cell
    own_default = agent.settings["profile"] != FaultOptions.profile
    return cell if own_default else _as_profile(cell, "perfect", cell.arm.name)


def _as_profile(cell: Cell, profile: str, arm_name: str) -> Cell:
    agent = with_options(cell.arm.agent, {"profile": profile})
    return evolve(cell, arm=evolve(cell.arm, name=arm_name, agent=agent))


class Search:
    def __init__(
        self, study: Study, needs: list[Requirement], cost: str, running: RunOptions
    ) -> None:
        self._study, self._needs, self._cost = study, needs, cost
        self._running: RunOptions = {**running, "detail": running.get("detail") or "intentions"}
        self._metrics = list(dict.fromkeys([cost, *(need.metric for need in needs), "recall"]))
        self._problems: list[str] = []  # the notes of each round in which a run did not finish
        self._models: dict[tuple[str, str], list[Row]] = {}  # by setting and seeds
        self.rounds: list[Results] = []

    @property
    def complete(self) -> bool:
        return not self._problems

    @property
    def sources(self) -> list[str]:
        """Whose the figures of the search are."""
        return sources(frame_of(self.rounds[0]))

    def measure(self, cells: Sequence[Cell], round_: int) -> list[Row]:
        """Each cell's figures and bounds. Every round has seeds of its own."""
        seeds = self._study.seeds
        first = max(seeds) + 1 + (round_ - 1) * len(seeds)
        seeds = range(first, first + len(seeds)) if round_ else seeds
        study = evolve(self._study, cells=tuple(cells), seeds=seeds, metric="recall")
        results = results_of(study, self._running)
        if not results.complete:
            self._problems += results.notes
        frame = frame_of(results)
        self.rounds.append(results)
        by_setting: dict[tuple[str, ...], list[Row]] = defaultdict(list)
        estimators = {m: self._estimator(results, m) for m in (*self._metrics, "calls", "dollars")}
        several = len({cell.arm.name for cell in self._study.cells}) > 1
        for cell in frame.cells:
            days = float(frame.column("days")[cell.rows[0]])
            names = [cell.arm, *cell.place[1:]] if several else cell.place[1:]
            row: Row = {"arm": cell.arm, "setting": ", ".join(names) or cell.arm}
            row |= {"seeds": f"{seeds[0]}-{seeds[-1]}", "n": len(seeds), "days": int(days)}
            for metric, estimator in estimators.items():
                found = estimator(cell)
                row[metric] = found.mean
                row |= {f"{metric}_at_least": found.low, f"{metric}_at_most": found.high}
            whole = not frame.failed([cell], cell.planned).any()
            met = all(need.met(row) for need in self._needs)
            row |= {"qualifies": whole and met} | ({"model": cell.member} if cell.member else {})
            by_setting[cell.arm, *cell.place].append(row)
        return [self._together(rows) for rows in by_setting.values()]

    def _together(self, rows: list[Row]) -> Row:
        """A panel's rows as one, with the means of their figures and the worst of their bounds."""
        if "model" not in rows[0]:
            return rows[0]
        self._models[rows[0]["setting"], rows[0]["seeds"]] = rows
        row = {key: value for key, value in rows[0].items() if key != "model"}
        for metric in dict.fromkeys([*self._metrics, "calls", "dollars"]):
            for ending, join in _JOINED.items():
                values = [one[metric + ending] for one in rows]
                row[metric + ending] = None if None in values else join(values)
        met = sum(one["qualifies"] for one in rows)
        return row | {"qualifies": met == len(rows), "models": f"{met} of {len(rows)}"}

    def by_model(self, row: Row) -> Table:
        """What a panel's row is made of. With no panel, it is empty."""
        rows = self._models.get((row["setting"], row["seeds"]), [])
        return self.table(f"Each fitted model at {row['setting']}", rows, label="model")

    def by_profile(self, chosen: Cell | None, round_: int) -> Table:
        rows = []
        if chosen and _has_profiles(chosen.arm.agent):
            rows = self.measure([_as_profile(chosen, name, name) for name in PROFILES], round_)
        for row in rows:
            row["profile"] = row["arm"]
            row["recall_lost"] = (
                None if row["recall"] is None else rows[0]["recall"] - row["recall"]
            )
        table = self.table("What the agent loses on top", rows, "recall_lost", label="profile")
        return evolve(table, source=" ".join(sources(frame_of(self.rounds[-1]))))

    def nearest(self, rows: list[Row]) -> Row:
        """The best at the first requirement."""
        first = self._needs[0]
        sign = -1 if first.at_least else 1
        return min(rows, key=lambda r: inf if r[first.metric] is None else sign * r[first.metric])

    @staticmethod
    def _estimator(results: Results, metric: str) -> Callable[[CellRuns], statistics.Estimate]:
        """What gives a cell's mean of a metric, with its one-sided bounds."""
        if metric == "latency_p95":
            latencies = latencies_by_cell(results)
            return lambda cell: latency_p95(latencies.get(cell.outline.id, []))
        if reminder := metric.partition(".")[2]:
            recalls = recalls_by_cell(results, reminder)
            return lambda cell: statistics.estimate(
                np.array(recalls.get(cell.outline.id, [])), ONE_SIDED
            )
        frame = frame_of(results)
        return lambda cell: statistics.estimate(
            frame.per_seed([cell], metric, cell.planned), ONE_SIDED
        )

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
        models = ["models"] if rows and "models" in rows[0] else []
        if models:
            method += " Means are over the panel too, and each bound is its worst model's."
        columns = [label, *figures, *models, "qualifies", *more]
        return Table(title, rows, columns, method, " ".join(self.sources))

    def verdict(self, chosen: Cell | None, tried: list[Row], rows: list[Row]) -> str:
        needs = " and ".join(need.text for need in self._needs)
        if not self.complete:
            notes = " ".join(dict.fromkeys(self._problems))
            return f"Some runs did not finish, so this is no answer. {notes}"
        if chosen is None:
            first, best = self._needs[0], self.nearest(rows)
            how = "held up on fresh seeds" if tried else "meets the bounds"
            enough = f", which is enough{_for_models(best)}" if "models" in best else ""
            return (
                f"Nothing qualifies: no setting {how} for {needs}. The best {first.metric} is "
                f"{show(best[first.metric])}, at {best['setting']}{enough}. "
                "Widen the search, add seeds, or try the adaptive policy."
            )
        row, days = tried[-1], tried[-1]["days"]
        others = [
            f"{k}={v}" for k, v in chosen.setting.items() if k.startswith(("agent.", "workload."))
        ]
        pick = " with ".join([chosen.arm.policy.label, *others])
        words = (
            f"Use {pick}. It meets {needs}{_for_models(row)} on fresh seeds "
            f"{row['seeds']}, at {self._cost} = {show(row[self._cost])} for {days} days."
        )
        if self._cost in ("dollars", "total_cost") and days < 28:
            monthly = f"{row[self._cost] * 30 / days:,.2f}"
            words += f" That is ${monthly} for 30 days if history resets every {days} days."
        if self._cost == "total_cost" and row["dollars"] is None:
            words += " The agent has no prices, so its calls count as free."
        return words


def _for_models(row: Row) -> str:
    return f" for {row['models']} fitted models" if "models" in row else ""
