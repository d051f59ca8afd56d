"""RunOptions a study: which runs are missing, in what batches, and where they go."""

import re
import sys
from collections.abc import Callable, Iterable, Iterator
from contextlib import contextmanager, redirect_stdout
from itertools import groupby
from math import inf
from typing import TypedDict

from attrs import evolve
from loky import cpu_count

from pmsim.agents.accounts import Budget
from pmsim.basics.errors import InputError, require_extra
from pmsim.basics.files import Location
from pmsim.scoring.trace import Trace
from pmsim.storage.folder import Folder
from pmsim.storage.store import Store
from pmsim.storage.tables import KEPT, Detail
from pmsim.study import cluster, estimate, pools
from pmsim.study.batch import Batch, Rows, add_rows, run_batch
from pmsim.study.plan import Cell, Study

BATCH_SIZE: dict[Detail, int] = {"runs": 200, "intentions": 100, "full": 20}
MAX_JOBS = 1024
_WORTH_A_POOL = 60  # fewer runs than this are done before workers would have started
_PAID_JOBS = 4


class RunOptions(TypedDict, total=False):
    """How a study is run. None of this changes a result."""

    out: Location | None
    """A folder to store the rows in. Only the runs that it lacks are run."""
    detail: Detail | None
    """Which tables to keep. By default `runs`, and `full` for one run or for a model."""
    jobs: int | None
    """Runs at a time. By default one for each core, or 4 for a model."""
    scheduler: str | None
    """The address of a Dask scheduler."""
    shard: str | None
    """`I/N`: run only every Nth seed, starting with the Ith. I is from 1 to N."""
    max_dollars: float | None
    max_calls: int | None
    """Caps on all that the study spends on models, with all that `out` shows was spent before."""
    dry_run: bool
    """Call no model and store nothing: run the mock in its place, and fill in `estimate`."""
    progress: bool
    """Draw a progress bar on stderr."""


def execute(study: Study, running: RunOptions) -> tuple[Store, Study]:
    """Do the runs that are missing. Returns the store, and the study as far as this shard goes."""
    if stray := running.keys() - RunOptions.__annotations__.keys():
        raise TypeError(f"unexpected keyword argument {min(stray)!r}")
    jobs, detail = running.get("jobs"), running.get("detail") or ("full" if study.paid else "runs")
    if jobs is not None and not 1 <= jobs <= MAX_JOBS:
        raise InputError(f"--jobs {jobs}: is out of range. Use 1 to {MAX_JOBS}.")
    if detail not in KEPT:
        raise InputError(f"--detail {detail}: is unknown. Use {', '.join(KEPT)}.")
    own, shards = _shard(study, running.get("shard"))
    budget = _budget(study, running, shards)
    store = Folder(out) if (out := running.get("out")) else Store()
    store.begin(study, detail)
    finished = store.finished()
    if study.paid:
        _deduct_earlier(budget, store, study, own, shards)
    total = sum(run_id not in finished for run_id in own.run_ids())
    workers = jobs or (_PAID_JOBS if study.paid else cpu_count() if total > _WORTH_A_POOL else 1)
    size = (
        1
        if study.paid
        else max(1, min(BATCH_SIZE[store.manifest["detail"]], total // workers // 4))
    )
    batches = _batches(own, store, size)
    if not total:
        return store, own
    if address := running.get("scheduler"):
        results = cluster.on_dask(address, batches, store, budget if study.paid else None, total)
    elif study.paid:
        guess = estimate.per_seed(own) if min(budget.dollars, budget.calls) < inf else (0.0, 0.0)
        results = pools.on_threads(batches, workers, store, budget, guess)
    else:
        results = pools.on_processes(batches, workers) if workers > 1 else map(run_batch, batches)
    # What a plug-in prints would spoil the tables and the JSON on stdout.
    with _progress(total, running.get("progress", False)) as advance, redirect_stdout(sys.stderr):
        try:
            for rows in results:
                store.commit(rows)
                advance(len(rows["runs"]))
        finally:
            getattr(results, "close", lambda: None)()
    return store, own


def keep(
    study: Study,
    traces: Iterable[tuple[Cell, tuple[int, int], Trace]],
    out: Location | None,
    detail: Detail,
) -> Store:
    """Store runs that were played elsewhere, each with its cell, and its seed and repeat."""
    store = Folder(out) if out else Store()
    store.begin(study, detail)
    rows: Rows = {table: [] for table in KEPT[store.manifest["detail"]]}
    for cell, run, trace in traces:
        add_rows(rows, cell, run, trace, list(store.manifest["columns"]))
    store.commit(rows)
    return store


def _deduct_earlier(budget: Budget, store: Store, study: Study, own: Study, shards: int) -> None:
    """A shard answers for its own runs, and for its share of those that are no shard's."""
    for run_id in own.run_ids():
        budget.deduct(store.journal(run_id))
    for run_id in store.journalled() - set(study.run_ids()):
        budget.deduct(store.journal(run_id), 1 / shards)


def _shard(study: Study, shard: str | None) -> tuple[Study, int]:
    """Shards split the seeds, so that each holds whole pairs."""
    if shard is None:
        return study, 1
    match = re.fullmatch(r"(\d{1,9})/(\d{1,9})", shard.strip())
    if not match or not 1 <= int(match[1]) <= int(match[2]):
        raise InputError(f"--shard {shard}: is not understood. Write I/N, with I from 1 to N.")
    return evolve(study, seeds=study.seeds[int(match[1]) - 1 :: int(match[2])]), int(match[2])


def _budget(study: Study, running: RunOptions, shards: int) -> Budget:
    dollars, calls = running.get("max_dollars"), running.get("max_calls")
    if not all(cap is None or cap >= 0 for cap in (dollars, calls)):
        raise InputError("a cap is negative. Give --max-dollars and --max-calls as 0 or more.")
    if study.paid:
        require_extra("openai", "llm")
        priced = [agent.settings["price_in"] is not None for agent in study.models]
        if any(priced) and dollars is None and calls is None:
            raise InputError(
                "this study has prices and no cap. Add --max-dollars or --max-calls; "
                "--dry-run estimates what it needs."
            )
        if dollars is not None and not all(priced):
            raise InputError("--max-dollars needs prices. Give each model price_in and price_out.")
    return Budget(
        inf if dollars is None else dollars / shards, inf if calls is None else calls // shards
    )


def _batches(study: Study, store: Store, size: int) -> Iterator[Batch]:
    """Whole seeds on one workload; for a model, single runs, with one seed's before the next's."""
    detail, columns = store.manifest["detail"], list(store.manifest["columns"])
    finished = store.finished()
    cells = sorted(
        study.distinct, key=lambda cell: (cell.workload.identity, bool(cell.arm.matched))
    )
    groups = [list(group) for _, group in groupby(cells, key=lambda cell: cell.workload.identity)]
    for group in [cells] if study.paid else groups:
        runs = []
        for seed in study.seeds:
            runs += [
                (seed, repeat, index)
                for repeat in range(study.repeats)
                for index, cell in enumerate(group)
                if cell.covers(seed, repeat) and cell.run_id(seed, repeat) not in finished
            ]
            while len(runs) >= size:
                cut = len(runs) if not study.paid and len(runs) < 2 * size else size
                yield Batch(group, runs[:cut], detail, columns)
                runs = runs[cut:]
        if runs:
            yield Batch(group, runs, detail, columns)


@contextmanager
def _progress(total: int, wanted: bool) -> Iterator[Callable[[int], None]]:
    if not wanted or total == 1:
        yield lambda count: None
        return
    from rich.console import Console
    from rich.progress import MofNCompleteColumn, Progress

    columns = *Progress.get_default_columns(), MofNCompleteColumn()
    console = Console(file=sys.stderr)
    with Progress(*columns, console=console, redirect_stdout=False, refresh_per_second=4) as bar:
        task = bar.add_task("Runs", total=total)
        yield lambda count: bar.advance(task, count)
