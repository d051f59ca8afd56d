"""What a reader of a study's figures must know."""

from collections import Counter
from collections.abc import Iterator

import numpy as np
import pyarrow.compute as pc

from pmsim.results.frame import Frame
from pmsim.util.errors import listing

_LONG_PROMPT = 120_000  # tokens; the commonest limit is 200,000


def caveats(frame: Frame, metric: str) -> Iterator[str]:
    yield from _of_seeds(frame)
    yield from _of_served(frame)
    yield from _of_degraded(frame)
    yield from _of_unfinished(frame)
    yield from of_unread_text(frame)
    yield from _of_long_prompts(frame)
    yield from _of_silent_plug_ins(frame)
    if frame.finished[frame.rows].any() and np.isnan(frame.column(metric)[frame.rows]).all():
        yield f"{metric} is unknown in every run: it has no prices, or no cases."


def of_unread_text(frame: Frame) -> Iterator[str]:
    arms = [cell.arm for cell in frame.cells if np.nansum(frame.column("unread")[cell.rows])]
    if arms:
        yield (
            "The agent ignored text that it cannot read, or a request to write, under "
            f"{listing(list(dict.fromkeys(arms)))}. So these figures say nothing of that text. "
            "The mock reads only facts: use a model to measure it."
        )


def _of_long_prompts(frame: Frame) -> Iterator[str]:
    """A history that grows steadily ends at twice its mean."""
    tokens, calls = frame.column("tokens_in"), frame.column("calls")
    sizes = [np.nansum(tokens[c.rows]) / max(1, np.nansum(calls[c.rows])) for c in frame.cells]
    if max(sizes, default=0) > _LONG_PROMPT:
        yield (
            f"Under {frame.cells[np.argmax(sizes)].name}, the mean prompt has {max(sizes):,.0f} "
            "tokens, so the longest may not fit a model's context. The assistant policy compacts "
            "its history, as real hosts do."
        )


def _of_seeds(frame: Frame) -> Iterator[str]:
    fixed = {cell.outline.base for cell in frame.cells if not cell.workload.seeded}
    if len(frame.started(frame.cells)) > 1:
        for name in sorted(fixed):
            yield (
                f"Seeds do not change {name}: the intervals cover agent noise only (and the phase "
                "of beats), not the choice of week."
            )
    elif len(frame.rows) > 1:
        yield "One seed gives no interval."


def _of_served(frame: Frame) -> Iterator[str]:
    for arm, (first, *others) in frame.parted.items():
        yield (
            f"{arm} was served by {first}. Its runs that were served by {' or by '.join(others)} "
            "are kept apart. To have them all from one model, name its version and use a new --out."
        )


def _of_degraded(frame: Frame) -> Iterator[str]:
    if not len(rows := frame.rows[frame.has("degraded")[frame.rows]]):
        return
    yield f"Degraded runs, in which some calls gave no decision: {len(rows)}. They count."
    if frame.storage.manifest.detail == "full":
        ids = frame.storage.read("runs", ["run_id"])["run_id"].take(rows).combine_chunks()
        calls = frame.storage.read("calls", ["run_id", "fault", "detail"])
        failed = calls.filter(pc.field("run_id").isin(ids) & pc.field("fault").is_valid())
        faults = failed["fault"].to_pylist()
        for fault, count in Counter(faults).items():
            first = failed["detail"][faults.index(fault)].as_py() or "no detail"
            remedy = " With a larger context, use a new --out." if fault == "overflow" else ""
            yield f"Calls with the fault {fault}: {count}. The first: {first[:200]}{remedy}"


def _of_unfinished(frame: Frame) -> Iterator[str]:
    for status in ("incomplete", "failed"):
        if len(rows := frame.rows[frame.has(status)[frame.rows]]):
            first = (
                frame.storage.read("runs", ["arm", "seed", "error"]).take(rows[:1]).to_pylist()[0]
            )
            yield (
                f"{status.capitalize()} runs, left out of every mean: {len(rows)}. "
                f"The first is {first['arm']}, seed {first['seed']}: {first['error']}"
            )
    if absent := sum(map(frame.absent, frame.cells)):
        yield f"Runs not started: {absent}. Run the study again, with room under any cap, to go on."


def _of_silent_plug_ins(frame: Frame) -> Iterator[str]:
    for arm in dict.fromkeys(
        cell.arm
        for cell in frame.cells
        if cell.policy.sha256 and frame.finished[cell.rows].any()
        if not np.nansum(frame.column("calls")[cell.rows])
    ):
        yield f"{arm} never called its agent. Each chat.turn and world.ask needs a `yield from`."
