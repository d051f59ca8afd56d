"""The rounds of `tune`: each measures some settings, and holds them against the requirements."""

from collections.abc import Callable, Sequence
from math import inf
from statistics import fmean

from attrs import evolve, frozen

from pmsim.adviser.tuning.figures import LATENCY, RECALLS, Figures
from pmsim.adviser.tuning.requirements import Requirement
from pmsim.api.studies import results_of
from pmsim.results.frame import CellRuns
from pmsim.results.provenance import sources
from pmsim.results.results import Results, frame_of
from pmsim.results.table import Row, Table
from pmsim.storage.folder import Folder
from pmsim.storage.storage import Memory
from pmsim.study.options import RunOptions
from pmsim.study.plan import Cell, Study
from pmsim.util.errors import InputError

_JOINED: dict[str, Callable[[list[float]], float]] = {"": fmean, "_at_least": min, "_at_most": max}


@frozen
class Setting:
    """What is tried: one cell, or one for each member of the panel."""

    name: str
    cells: Sequence[Cell]
    options: dict[str, str]  # those that were varied

    @property
    def cell(self) -> Cell:
        return self.cells[0]


@frozen
class Trial:
    """A setting's figures on some seeds."""

    setting: Setting
    row: Row
    members: Sequence[Row]  # what a panel's row is made of
    is_hopeless: bool
    seeds: Sequence[int]
    results: Results  # of its whole round
    sources: Sequence[str]

    @property
    def qualifies(self) -> bool:
        return bool(self.row["qualifies"])

    def figure(self, metric: str) -> float:
        """One that is unknown counts as infinite."""
        return inf if self.row[metric] is None else float(self.row[metric])


class Rounds:
    def __init__(
        self, study: Study, needs: list[Requirement], cost: str, running: RunOptions
    ) -> None:
        self.study, self.needs, self.cost = study, needs, cost
        self._running: RunOptions = {**running, "detail": running.get("detail") or "intentions"}
        self._metrics = list(dict.fromkeys([cost, *(need.metric for need in needs), "recall"]))
        self._scratch = Memory()
        self.folder = Folder(out) if (out := running.get("out")) else None
        self.problems: list[str] = []
        """The notes of each round in which a run did not finish."""
        if running.get("shard"):
            self.problems.append("A shard has only some of the seeds.")

    def fresh_seeds(self, round_: int) -> range:
        """As many as the search has, and others for each round, from 1."""
        seeds = self.study.seeds
        first = max(seeds) + 1 + (round_ - 1) * len(seeds)
        return range(first, first + len(seeds))

    def measure(
        self, settings: Sequence[Setting], seeds: Sequence[int], *, stored: bool = True
    ) -> list[Trial]:
        """Runs that are not `stored` have no bar and stay in memory, where each is done once."""
        cells = tuple(cell for setting in settings for cell in setting.cells)
        study = evolve(self.study, cells=cells, seeds=seeds, metric="recall")
        if stored:
            results = results_of(study, self._running, self.folder)
        else:
            results = results_of(study, self._running | {"progress": False}, self._scratch)
        if not results.complete:
            self.problems += results.notes
        figures, frame = Figures(results), frame_of(results)
        stored_as = {cell.outline.id: cell for cell in frame.cells}  # a plug-in's id may differ
        outlines = zip(cells, frame.studies[-1].cells, strict=True)
        runs = {cell.id: stored_as[outline.id] for cell, outline in outlines}
        whose, trials = sources(frame), []
        for setting in settings:
            own = [runs[cell.id] for cell in setting.cells]
            about = {"arm": setting.cell.arm.name, "setting": setting.name}
            about |= {"seeds": f"{seeds[0]}-{seeds[-1]}"}
            rows = [about | self._row(results, figures, cell) for cell in own]
            lost = any(need.is_hopeless(figures, cell) for need in self.needs for cell in own)
            row, members = (self._together(rows), rows) if own[0].member else (rows[0], [])
            trials.append(Trial(setting, row, members, lost, seeds, results, whose))
        return trials

    @property
    def _measured(self) -> list[str]:
        usual = ("calls", "dollars", "false_alarms_per_day", "fn", *RECALLS)
        return list(dict.fromkeys([*self._metrics, *usual]))

    def _row(self, results: Results, figures: Figures, cell: CellRuns) -> Row:
        frame = frame_of(results)
        row: Row = {"n": len(cell.planned), "days": int(frame.column("days")[cell.rows[0]])}
        for metric in self._measured:
            found = figures.estimate(cell, metric)
            row[metric] = found.mean
            row |= {f"{metric}_at_least": found.low, f"{metric}_at_most": found.high}
        whole = not frame.failed([cell], cell.planned).any()
        row["qualifies"] = whole and all(need.met(row) for need in self.needs)
        return row | ({"model": cell.member} if cell.member else {})

    def _together(self, rows: list[Row]) -> Row:
        """A panel's rows as one, with the means of their figures and the worst of their bounds."""
        row = {key: value for key, value in rows[0].items() if key != "model"}
        for metric in self._measured:
            for ending, join in _JOINED.items():
                values = [one[metric + ending] for one in rows]
                row[metric + ending] = None if None in values else join(values)
        met = sum(one["qualifies"] for one in rows)
        return row | {"qualifies": met == len(rows), "models": f"{met} of {len(rows)}"}

    def check_answerable(self, trials: Sequence[Trial]) -> None:
        """Refuse a question to which these trials, on all the seeds, show there is no answer."""

        def is_unknown(key: str) -> bool:
            return not self.problems and all(trial.row[key] is None for trial in trials)

        if is_unknown(self.cost):
            raise InputError(
                f"{self.cost} is unknown in every run. Give its prices, or minimize another metric."
            )
        if is_unknown("recall"):
            workload = trials[0].setting.cell.base
            raise InputError(f"nothing falls due in {workload}. Check it with `pmsim validate`.")
        for need in self.needs:
            if need.reminder and is_unknown(need.bound):
                raise InputError(
                    f"{need.reminder} fell due in fewer than two runs, and a bound needs two. "
                    "Check its trigger, or add seeds."
                )

    def rank(self, trial: Trial) -> tuple[float, float]:
        return trial.figure(self.cost), trial.figure("calls")

    def is_as_good(self, one: Trial, other: Trial) -> bool:
        """Whether it is at least as cheap, and as good at each requirement."""
        signs = {self.cost: 1} | {need.metric: -1 if need.at_least else 1 for need in self.needs}

        def badness(trial: Trial, metric: str) -> float:
            return inf if trial.row[metric] is None else signs[metric] * float(trial.row[metric])

        return all(badness(one, metric) <= badness(other, metric) for metric in signs)

    def front(self, trials: Sequence[Trial]) -> list[Trial]:
        """Return the Pareto front."""
        known = [trial for trial in trials if trial.row[self.cost] is not None]
        return [
            trial
            for trial in known
            if not any(
                self.is_as_good(one, trial) and not self.is_as_good(trial, one) for one in known
            )
        ]

    def nearest(self, trials: Sequence[Trial]) -> Trial:
        """The one whose means meet most requirements, then the best at each in turn."""

        def distance(trial: Trial) -> tuple[int, list[float], float, tuple[float, float]]:
            misses = [need.miss(trial.row) for need in self.needs]
            recalls = sum(trial.row[kind] or 0 for kind in RECALLS)  # if the worst kind is as bad
            return sum(miss > 0 for miss in misses), misses, -recalls, self.rank(trial)

        return min(trials, key=distance)

    def table(
        self,
        title: str,
        rows: Sequence[Row],
        whose: Sequence[str],
        *more: str,
        label: str = "setting",
    ) -> Table:
        bounds = {need.metric: need.bound for need in self.needs}
        figures = [key for m in self._metrics for key in (m, bounds.get(m)) if key]
        seeds = ", ".join(dict.fromkeys(row["seeds"] for row in rows))
        if "n" in more:
            seeds = f"from {self.study.seeds[0]}, of which a setting got n"
        method = f"Means a run over seeds {seeds}; at_least and at_most are one-sided 95% bounds."
        if rows and sum(rows[0][kind] is not None for kind in RECALLS) > 1:
            method += " recall is that of the worst kind: timed, on a channel, or cued in the chat."
        if LATENCY in self._metrics:
            method += (
                " latency_p95 is in seconds, over all that fell due: a miss counts as infinite."
            )
        models = ["models"] if rows and "models" in rows[0] else []
        if models:
            method += " Means are over the panel too, and each bound is its worst model's."
        columns = [label, *figures, *models, "qualifies", *more]
        return Table(title, rows, columns, method, " ".join(whose))
