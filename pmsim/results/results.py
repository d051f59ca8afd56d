"""The results of a study: its rows, and the tables that answer its question."""

import html
from collections.abc import Iterator, Sequence
from functools import cached_property, partial, reduce
from typing import Any

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from pmsim.results import intervals, statistics
from pmsim.results.caveats import caveats
from pmsim.results.frame import CellRuns, Frame, cells_of_model
from pmsim.results.grid import crossed
from pmsim.results.panel import verdict
from pmsim.results.provenance import sources
from pmsim.results.references import Finder, References, stored_reference
from pmsim.results.statistics import Estimate, Values, figure
from pmsim.results.table import Row, Table
from pmsim.spending.journal_files import read_calls
from pmsim.storage.folder import Folder
from pmsim.storage.manifest_schema import StudyOutline
from pmsim.storage.references import Reference
from pmsim.storage.runs import SHARES, known_metric, more_is_better, sign_of
from pmsim.storage.storage import Storage
from pmsim.util.errors import InputError, warn
from pmsim.util.files import Location

_MOST_SETTINGS_SHOWN = 8
_USUAL = ("recall", "precision", "fp", "query_cost", "calls")
_OF_THE_MEAN = ("n", "difference", "low", "high")
_NOT_KNOWN = (
    " Not known: the verdict depends on how the model treats a beat, which its data do not show."
)
_Pair = tuple[Row, list[CellRuns], list[CellRuns]]
"""The names of a comparison, an arm's cells, and those of its baseline."""


def load_results(path: Location) -> "Results":
    """Return every study in a folder that `out` wrote. No code that it names is run.

    Example:
        >>> _ = run("heartbeat", workload="week:days=1", out="one")
        >>> load_results("one").runs.num_rows
        1
    """
    folder = Folder(path).pinned()
    results = Results(folder, folder.manifest.studies, partial(stored_reference, path))
    if strays := len(results._frame.seed) - len(results._frame.rows):
        note = (
            f"Stored runs that belong to no study in the manifest, and are left out: {strays}. "
            "To include them, run their study again with this --out; they are not done again."
        )
        results._notes.append(note)
        warn(f"{path}: {note}")
    return results


def main_study(studies: Sequence[StudyOutline]) -> StudyOutline:
    """The latest with several cells: a run added to a folder does not change its question."""
    return next((study for study in reversed(studies) if len(study.cells) > 1), studies[-1])


class Results:
    """What `run`, `sweep`, `compare`, `experiment` and `load_results` return.

    The seed is the unit: repeats are averaged within it, and with `pooled` so are the settings of
    the varied options. A panel counts as the median of its members on that seed. Degraded runs
    count. A seed with an unfinished run is left out.

    Example:
        >>> results = compare("reactive", "heartbeat", workload="week:days=1", seeds=2)
        >>> [row["arm"] for row in results.summary()]
        ['reactive', 'heartbeat']
    """

    def __init__(
        self, storage: Storage, studies: Sequence[StudyOutline], references: Finder | None = None
    ) -> None:
        self._frame = Frame(storage, studies)
        self._references = References(self._frame, references)
        studies = self._frame.studies
        self._study = main_study(studies)
        self._notes = list(self._study.notes)
        self.metric: str = self._study.metric
        """The primary metric."""
        arms = list(dict.fromkeys(cell.arm for cell in self._frame.cells))
        named = [study.baseline for study in studies if study.baseline in arms]
        self.baseline: str = named[-1] if named else arms[0]
        self.estimate: Table | None = None
        """After a dry run, what the real study would take."""

    def _repr_html_(self) -> str:
        pooled = self.crowded
        tables = [
            self.summary(pooled=pooled),
            self.comparisons(pooled=pooled),
            self.grid(pooled=pooled),
            self.ceiling(pooled=pooled),
        ]
        shown = [self.estimate] if self.estimate else [table for table in tables if table]
        notes = [note for note in self.notes if note not in self._sources]
        words = [f"<p>{html.escape(line)}</p>" for line in [*notes, *self.advice]]
        return "".join([*(table._repr_html_() for table in shown), *words])

    @property
    def runs(self) -> pa.Table:
        """One row a run, by cell, seed and repeat."""
        return self._frame.storage.read("runs").take(self._frame.rows)

    @property
    def row(self) -> Row:
        """The row of the only run."""
        if len(self._frame.rows) != 1:
            raise InputError(f"there are {len(self._frame.rows)} runs, not one. Use `runs`.")
        return dict(self.runs.to_pylist()[0])

    def table(self, name: str) -> pa.Table:
        """`runs`, `intentions`, `actions`, `queries`, `wakes` or `calls`."""
        if name == "runs":
            return self.runs
        storage = self._frame.storage
        ids = storage.read("runs", ["run_id"])["run_id"].take(self._frame.rows).combine_chunks()
        table = storage.read(name)
        table = table.filter(pc.is_in(table["run_id"], ids))
        return table.take(pc.sort_indices(pc.index_in(table["run_id"], ids)))

    def journal(self, run_id: str) -> Iterator[Row]:
        """A run's model calls in order, each with its whole `request` and its `reply`."""
        if run_id not in self._frame.storage.read("runs", ["run_id"])["run_id"].to_pylist():
            raise InputError(f"{run_id!r:.80} is no run here. Give a run_id from `runs`.")
        return read_calls(self._frame.storage.root, run_id)

    @property
    def complete(self) -> bool:
        """Whether every planned run has finished."""
        frame = self._frame
        return bool(frame.finished[frame.rows].all()) and not any(map(frame.absent, frame.cells))

    @property
    def crowded(self) -> bool:
        """Whether it has so many settings of several arms that commands show them pooled."""
        arms = {cell.arm for cell in self._frame.cells}
        return len(self._frame.groups()) > _MOST_SETTINGS_SHOWN and len(arms) > 1

    @property
    def notes(self) -> list[str]:
        """What a reader of the figures must know."""
        return [*self._notes, *caveats(self._frame, self.metric), *self._sources]

    def summary(self, metrics: Sequence[str] | None = None, *, pooled: bool = False) -> Table:
        """The mean of each metric for each arm, with its 95% interval, and micro Set-F1."""
        frame, rows = self._frame, []
        if metrics is None:
            priced = [
                m for m in ("dollars", "total_cost") if np.nansum(frame.column(m)[frame.rows])
            ]
            metrics = list(dict.fromkeys([self.metric, *_USUAL, *priced]))
        metrics = list(map(known_metric, [metrics] if isinstance(metrics, str) else metrics))
        for labels, arms in self._groups(pooled):
            for arm, cells in arms.items():
                seeds = frame.started(cells)
                failed = int(frame.failed(cells, seeds).sum())
                row = {**labels, "arm": arm, "n": len(seeds) - failed, "unfinished": failed}
                for metric in metrics:
                    row |= figure(metric, statistics.estimate(frame.per_seed(cells, metric, seeds)))
                rows.append(row | figure("micro_f1", self._micro_f1(cells, seeds)))
        shown = list(metrics)
        unfinished = ["unfinished"] if any(row["unfinished"] for row in rows) else []
        method = "Means over n seeds ± 95% t intervals."
        if "set_f1" in metrics:
            shown.insert(1, "micro_f1")
            method += " set_f1 is macro; micro_f1 pools counts, with a 95% bootstrap over seeds."
        if any(cell.member for cell in frame.cells):
            method += " On each seed, a panel counts as the median of its models."
        return self._table(
            "Means", rows, [*self._labels(rows, "arm"), "n", *unfinished, *shown], method
        )

    def comparisons(
        self, metric: str | None = None, *, precision: float | None = None, pooled: bool = False
    ) -> Table:
        """Each arm less the baseline, and less its cost-matched schedule, on paired seeds.

        `seeds_needed` is for an interval of ± `precision`: by default 0.01 for a share, and
        otherwise 1% of the baseline's mean.
        """
        metric, rows = known_metric(metric or self.metric), list[Row]()
        if precision is not None and not precision > 0:
            raise InputError("precision: is not above 0. Give a half-width such as 0.01.")
        for names, ours, theirs in self._pairs(pooled):
            rows.append(names | {"metric": metric} | self._paired(ours, theirs, metric, precision))
        for row, p in zip(rows, statistics.holm([row["p_raw"] for row in rows]), strict=True):
            row["p"] = p
        lost = ["dropped", "worst_case", "best_case"] if any(row["dropped"] for row in rows) else []
        columns = [*self._labels(rows), "policy", "baseline", "n", "difference", "p"]
        target = precision or ("0.01" if metric in SHARES else "1% of the baseline")
        return self._table(
            f"Paired differences in {metric}",
            rows,
            [*columns, "wins", "ties", "losses", "narrowing", "seeds_needed", *lost],
            "Policy less baseline on n paired seeds, with 95% t intervals; p is Holm-corrected "
            "over this table. narrowing: against an unpaired interval. "
            f"seeds_needed: for ± {target}.",
        )

    def panel(self, metric: str | None = None, *, pooled: bool = False) -> Table:
        """For how many of the panel's models each arm beats its baseline, and by how much.

        With only one arm, each setting is set against the first. The rows also hold each model's
        own difference, under its name. Both sides of a row are panels.
        """
        metric, rows = known_metric(metric or self.metric), []
        pairs = list(self._pairs(pooled))
        for names, ours, theirs in pairs or self._settings_against_first():
            models = dict.fromkeys(cell.member for cell in ours if cell.member and theirs[0].member)
            by_model = {
                model: self._at_beats(
                    cells_of_model(ours, model), cells_of_model(theirs, model), metric
                )
                for model in filter(None, models)
            }
            if by_model:
                mean = self._paired(ours, theirs, metric, None)
                row = names | {"metric": metric} | {key: mean[key] for key in _OF_THE_MEAN}
                rows.append(row | verdict(by_model, more_is_better(metric)))
        labels = [key for key in self._labels(rows) if pairs or key == "workload"]
        return self._table(
            f"What the panel says of {metric}",
            rows,
            [*labels, "policy", "baseline", "verdict"],
            "A model counts as better or worse if the 95% interval of its own paired difference "
            "leaves out 0. The intervals are not corrected for their number."
            + (_NOT_KNOWN if any(row["not_known"] for row in rows) else ""),
        )

    def ceiling(self, *, pooled: bool = False) -> Table:
        """A sweep's scores beside the perfect mock's, which loses only what the schedule does.

        The table is empty unless an option of a built-in policy is varied.
        """
        metric, rows = self.metric if self.metric in SHARES else "set_f1", []
        twins = self._references.twins(Reference.PERFECT)
        for labels, arms in self._groups(pooled):
            for arm, cells in arms.items():
                if any(cell.outline.id not in twins for cell in cells):
                    continue
                seeds = self._frame.started(cells)
                own = self._frame.per_seed(cells, metric, seeds)
                perfect = self._references.per_seed(Reference.PERFECT, cells, metric, seeds)
                both = ~np.isnan(own + perfect)
                row = {**labels, "arm": arm, "n": int(both.sum())}
                scores = {
                    metric: own,
                    "perfect": perfect,
                    "lost_to_schedule": 1 - perfect,
                    "lost_to_agent": perfect - own,
                }
                for key, values in scores.items():
                    row |= figure(key, statistics.estimate(values[both]))
                rows.append(row)
        apart = self._labels(rows, "arm") if len(rows) > 1 else []
        return self._table(
            "What the schedule allows",
            rows,
            [*apart, "n", metric, "perfect", "lost_to_schedule", "lost_to_agent"],
            f"perfect is the {metric} of a mock with no faults on the same n seeds.",
        )

    def steps(self) -> Table:
        """In a sweep of `every`, what each step to a shorter interval buys and costs."""
        rows = [
            labels | row
            for labels, line in intervals.lines(self._frame)
            for row in intervals.steps(self._frame, line, self.metric)
        ]
        costs = [key for key in intervals.COSTS if any(row[key] for row in rows)]
        labels = [key for key in self._labels(rows, "arm") if len({r.get(key) for r in rows}) > 1]
        return self._table(
            "What each faster step buys and costs",
            rows,
            [*labels, "step", *dict.fromkeys([self.metric, *costs])],
            "The change in a run, on paired seeds, ± 95% t intervals.",
        )

    @cached_property
    def advice(self) -> list[str]:
        """In a sweep of `every`, which interval to use: for each arm, and each other setting."""
        lines = [] if self.estimate else list(intervals.lines(self._frame))
        keys = self._labels([labels for labels, _ in lines], "arm") if len(lines) > 1 else []
        found = []
        for labels, line in lines:
            place = ", ".join(f"{key} {labels[key]}" for key in keys if key in labels)
            words = intervals.advice(self._frame, self._references, line, self.metric).words
            found.append(f"For {place}: {words}" if place else words)
        return found

    def grid(self, metric: str | None = None, *, pooled: bool = False) -> Table:
        """Policies by agents: each mean, and its paired difference from that agent's own baseline.

        The baseline's policy is that of the study's baseline. With fewer than two agents that have
        it, or no other policy, the table is empty.
        """
        metric, rows = known_metric(metric or self.metric), []
        for labels, arms in self._groups(pooled):
            standard = arms.get(self._baseline_among(arms)) or next(iter(arms.values()))
            for policy, by_agent in crossed(arms, standard[0]).items():
                row = {**labels, "policy": policy}
                for agent, (cells, own_baseline) in by_agent.items():
                    seeds = self._frame.started(cells)
                    row |= figure(
                        agent, statistics.estimate(self._frame.per_seed(cells, metric, seeds))
                    )
                    if cells is not own_baseline:
                        paired = self._paired(cells, own_baseline, metric, None)
                        row |= figure(
                            f"{agent} difference", Estimate(*(paired[key] for key in _OF_THE_MEAN))
                        )
                rows.append(row)
        keys = dict.fromkeys(
            key.removesuffix("_low") for row in rows for key in row if key.endswith("_low")
        )
        agents = [key for key in keys if f"{key} difference" in keys]
        columns = [key for agent in agents for key in (agent, f"{agent} difference")]
        return self._table(
            f"{metric} by policy and agent",
            rows,
            [*self._labels(rows), "policy", *columns],
            "Means ± 95% t intervals. Each difference is paired, and is from the first row's "
            "policy with the same agent. The intervals are not corrected for their number.",
        )

    def ranking(self, metric: str | None = None, *, pooled: bool = False) -> Table:
        """The arms from best to worst, and how far that order would hold on other seeds."""
        metric, rows = known_metric(metric or self.metric), []
        sign = sign_of(metric)
        for labels, arms in self._groups(pooled):
            if not len(scores := sign * self._whole_seeds(arms, metric)):
                continue
            weeks = sign * self._weeks(labels["workload"], list(arms), metric) if pooled else scores
            means, resampled = scores.mean(axis=0), statistics.resampled_means(scores)
            ranks = (means[None, :] > means[:, None]).sum(axis=1)
            others = (resampled[:, None, :] > resampled[:, :, None]).sum(axis=2)
            alone = statistics.share_first(weeks if len(weeks) else scores)
            rows += [
                {
                    **labels,
                    "rank": int(ranks[n]) + 1,
                    "arm": list(arms)[n],
                    "n": len(scores),
                    metric: float(sign * means[n]),
                    "rank_holds": float((others[:, n] == ranks[n]).mean())
                    if len(scores) > 1
                    else None,
                    "first_in_one_seed": float(alone[n]),
                }
                for n in np.argsort(ranks, kind="stable")
            ]
        return self._table(
            f"Ranking by {metric}",
            rows,
            [*self._labels(rows), "rank", "arm", "n", metric, "rank_holds", "first_in_one_seed"],
            "rank_holds: the share of bootstrap resamples of the n seeds that give the arm this "
            "rank. first_in_one_seed: the share of single weeks that it wins, ties shared.",
        )

    def effects(self, metric: str | None = None) -> Table:
        """For each varied option and arm: its last value less its first, over all the rest."""
        metric, rows = known_metric(metric or self.metric), []
        for labels, arms in self._groups(pooled=True):
            for arm, cells in arms.items():
                row = {**labels, "arm": arm, "n": len(self._frame.started(cells))}
                for key in cells[0].setting:
                    values = list(dict.fromkeys(c.setting.get(key) for c in cells))
                    first, last = (
                        [c for c in cells if c.setting.get(key) == values[n]] for n in (0, -1)
                    )
                    paired = self._paired(last, first, metric, None)
                    name = f"{key.removeprefix('workload.')} {values[0]} to {values[-1]}"
                    effect = Estimate(
                        paired["n"], paired["difference"], paired["low"], paired["high"]
                    )
                    row |= figure(name, effect)
                if cells[0].setting:
                    rows.append(row)
        keys = [k for k in dict.fromkeys(k for row in rows for k in row) if f"{k}_low" in rows[0]]
        method = (
            "Paired differences over n seeds ± 95% t intervals, not corrected for their number."
        )
        return self._table(
            f"Main effects on {metric}", rows, [*self._labels(rows), "arm", "n", *keys], method
        )

    @cached_property
    def _sources(self) -> list[str]:
        return sources(self._frame)

    def _table(self, title: str, rows: list[Row], columns: list[str], method: str) -> Table:
        signs = {key: sign for key in columns if (sign := sign_of(key))}
        if rows and "metric" in rows[0]:
            signs["difference"] = sign_of(rows[0]["metric"])
        is_of_rivals = bool(rows) and "step" not in rows[0]
        return Table(
            title, rows, columns, method, " ".join(self._sources), signs if is_of_rivals else {}
        )

    def _pairs(self, pooled: bool) -> Iterator[_Pair]:
        """Each arm with the baseline, and with its cost-matched schedule."""
        for labels, arms in self._groups(pooled):
            randoms = {cells[0].outline.matched: arm for arm, cells in arms.items()}
            standard = self._baseline_among(arms)
            pairs = [(arm, standard) for arm in arms if not arms[arm][0].outline.matched]
            pairs += [(arm, randoms[arm]) for arm in arms if arm in randoms]
            for arm, baseline in pairs:
                if arm != baseline and baseline in arms:
                    yield {**labels, "policy": arm, "baseline": baseline}, arms[arm], arms[baseline]

    def _settings_against_first(self) -> Iterator[_Pair]:
        firsts: dict[tuple[str, str], tuple[str, list[CellRuns]]] = {}
        for (workload, *setting), arms in self._frame.groups().items():
            for arm, cells in arms.items():
                name = ", ".join(setting) or arm
                baseline, theirs = firsts.setdefault((workload, arm), (name, cells))
                if theirs is not cells:
                    names = {"workload": workload, **cells[0].setting, "policy": name}
                    yield names | {"baseline": baseline}, cells, theirs

    def _baseline_among(self, arms: dict[str, list[CellRuns]]) -> str:
        """The baseline; or where it was not run, the arm that had its name before or after it."""
        if self.baseline in arms:
            return self.baseline
        given = {cell.arm: cell.outline.given_arm or cell.arm for cell in self._frame.cells}
        return next((arm for arm in arms if given[arm] == given[self.baseline]), self.baseline)

    def _weeks(self, workload: str, arms: list[str], metric: str) -> Values:
        """Like `_whole_seeds`, but with a row for each setting of each seed."""
        settings = [
            self._whole_seeds({arm: group[arm] for arm in arms}, metric)
            for (base, *_), group in self._frame.groups().items()
            if base == workload and group.keys() == set(arms)
        ]
        return np.concatenate([np.empty((0, len(arms))), *settings])

    def _whole_seeds(self, arms: dict[str, list[CellRuns]], metric: str) -> Values:
        """A row for each seed on which every arm has a value, and a column for each arm."""
        seeds = self._frame.started([cell for cells in arms.values() for cell in cells])
        scores = np.stack([self._frame.per_seed(own, metric, seeds) for own in arms.values()], 1)
        whole: Values = scores[~np.isnan(scores).any(axis=1)]
        return whole

    def _micro_f1(self, cells: list[CellRuns], seeds: Any) -> Estimate:
        """A panel's is that of its median model, since medians of counts would mix the models."""
        estimates = []
        for model in dict.fromkeys(cell.member for cell in cells):
            own = cells_of_model(cells, model)
            counts = [self._frame.per_seed(own, key, seeds) for key in ("tp", "fp", "fn")]
            estimates.append(statistics.micro_f1(np.stack(counts, axis=1)))
        return sorted(estimates, key=lambda one: one.mean or 0)[len(estimates) // 2]

    def _at_beats(
        self, arm: list[CellRuns], baseline: list[CellRuns], metric: str
    ) -> list[Estimate]:
        """One model's paired difference: as fitted, and then at each extreme of heeding beats."""
        seeds = self._frame.started([*arm, *baseline])
        return [
            statistics.estimate(scores(arm, metric, seeds) - scores(baseline, metric, seeds))
            for scores in self._references.at_beats()
        ]

    def _paired(
        self, arm: list[CellRuns], baseline: list[CellRuns], metric: str, precision: float | None
    ) -> Row:
        frame = self._frame
        planned = reduce(np.intersect1d, [cell.planned for cell in (*arm, *baseline)])
        seeds = np.intersect1d(planned, frame.started([*arm, *baseline]))
        ours, theirs = (frame.per_seed(side, metric, seeds) for side in (arm, baseline))
        dropped = frame.failed([*arm, *baseline], seeds)
        whole = ~np.isnan(ours - theirs)
        differences = (ours - theirs)[whole]
        estimate = statistics.estimate(differences)
        gains = differences if more_is_better(metric) else -differences
        if precision is None and whole.any():
            precision = 0.01 if metric in SHARES else 0.01 * abs(float(theirs[whole].mean()))
        bounded = metric in SHARES and dropped.any()
        return {
            "n": estimate.n,
            "difference": estimate.mean,
            "low": estimate.low,
            "high": estimate.high,
            "p_raw": statistics.p_value(differences),
            "wins": int((gains > 0).sum()),
            "ties": int((gains == 0).sum()),
            "losses": int((gains < 0).sum()),
            "narrowing": statistics.narrowing(ours[whole], theirs[whole]),
            "spread": float(differences.std(ddof=1)) if estimate.n > 1 else None,
            "seeds_needed": statistics.seeds_needed(differences, precision) if precision else None,
            "dropped": int(dropped.sum()),
            "worst_case": _bound(ours, theirs, whole | dropped, luck=0) if bounded else None,
            "best_case": _bound(ours, theirs, whole | dropped, luck=1) if bounded else None,
        }

    def _groups(self, pooled: bool) -> Iterator[tuple[Row, dict[str, list[CellRuns]]]]:
        for arms in self._frame.groups(pooled=pooled).values():
            first = next(iter(arms.values()))[0].outline
            yield {"workload": first.base, **({} if pooled else first.setting)}, arms

    def _labels(self, rows: Sequence[Row], *more: str) -> list[str]:
        """The columns that tell rows apart."""
        varied = dict.fromkeys(key for c in self._frame.cells for key in c.setting)
        keys = [k for k in ("workload", *varied, *more) if len({row.get(k) for row in rows}) > 1]
        return keys or list(more)


def _bound(ours: Values, theirs: Values, counted: Any, luck: int) -> float:
    """The mean difference if each lost run of ours scored `luck`, and of theirs the opposite."""
    filled = np.nan_to_num(ours, nan=luck) - np.nan_to_num(theirs, nan=1 - luck)
    return float(filled[counted].mean())


def frame_of(results: Results) -> Frame:
    """For pmsim's own use: `Results` keeps its frame private."""
    return results._frame


def references_of(results: Results) -> References:
    """For pmsim's own use, like `frame_of`."""
    return results._references
