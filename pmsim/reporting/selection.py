"""Which runs a page holds. Each week that it has, has the same arms."""

from collections import defaultdict
from collections.abc import Sequence
from itertools import islice, zip_longest

import numpy as np

from pmsim.diagnosis.recorded import Recorded, Run
from pmsim.results.frame import CellRuns, Frame
from pmsim.results.results import Results
from pmsim.util.errors import InputError

_MOST_RUNS, _FEWEST_RUNS = 60, 6
_EVENTS_IN_ALL = 200_000  # wakes, queries and calls, since each run is lived again
_WEEKS_WANTED = 5


def runs_afforded(frame: Frame) -> int:
    events = sum(np.nansum(frame.column(key)[frame.rows]) for key in ("wakes", "queries", "calls"))
    afforded = int(_EVENTS_IN_ALL * len(frame.rows) / max(events, 1))
    return max(_FEWEST_RUNS, min(_MOST_RUNS, afforded))


def opening_runs(
    results: Results, recorded: Recorded, seed: int | None, arms: Sequence[str]
) -> list[Run]:
    chosen = [recorded.cells_named(arm)[0] for arm in arms][:2]
    if not chosen:
        first = recorded.cells_named(results.baseline)[0]
        ranked = [row["arm"] for row in results.ranking() if row["arm"] != first.arm]
        second = recorded.cells_named(ranked[0])[0] if ranked else _last_like(first, recorded.frame)
        chosen = [first, second]
    chosen = [
        c for c in dict.fromkeys(chosen) if c.outline.workload.id == chosen[0].outline.workload.id
    ]
    if (earliest := next(recorded.by_seed(chosen, seed), None)) is None:
        if seed is not None:
            raise InputError(f"--seed {seed}: has no finished run here. Pick one that was run.")
        return []
    return [run for run in recorded.by_seed(chosen, earliest.row.seed) if run.row.repeat == 0]


def _last_like(first: CellRuns, frame: Frame) -> CellRuns:
    return [cell for cell in frame.cells if cell.member == first.member][-1]


def shared_out(recorded: Recorded, opening: Sequence[Run]) -> list[Run]:
    """Return the opening runs, and then as many more as a page can have, seed by seed.

    Where the cells are too many for that, every arm has one before any has a second.
    """
    frame, by_name = recorded.frame, defaultdict(list)
    for cell in frame.cells:
        by_name[cell.arm, cell.place].append(cell)
    most, weeks = runs_afforded(frame), min(_WEEKS_WANTED, len(frame.started(frame.cells)))
    rounds = max(1, most // (max(weeks, 1) * len(by_name)))
    in_turn = [
        cell for own in islice(zip_longest(*by_name.values()), rounds) for cell in own if cell
    ]
    cells = list(dict.fromkeys([*(run.stored for run in opening), *in_turn]))[:most]
    runs = list(opening)
    if opening:  # its seed may be a later one
        runs += islice(recorded.by_seed(cells, opening[0].row.seed), most)
    runs += islice(recorded.by_seed(cells), most // len(cells) * len(cells))
    return list({(run.stored, run.key): run for run in runs}.values())
