"""`run`, `sweep`, `compare` and `experiment`: four ways to plan a study, and one to run it."""

import os
from collections.abc import Mapping, Sequence
from functools import partial
from pathlib import Path
from typing import Unpack

from attrs import evolve

from pmsim.api.drawing import draw
from pmsim.api.dry_run import dry_run
from pmsim.api.workloads import pmbench_week
from pmsim.diagnosis.recorded import Recorded
from pmsim.pmbench.log import write_log
from pmsim.reporting.plot import save_overview
from pmsim.results.caveats import of_unread_text
from pmsim.results.results import Results, frame_of, main_study, references_of
from pmsim.specs.built_in import Kind
from pmsim.specs.names import Name, resolve
from pmsim.specs.spec import Spec
from pmsim.storage.files import MANIFEST
from pmsim.storage.folder import Folder
from pmsim.storage.references import Reference
from pmsim.storage.storage import Storage
from pmsim.study.accounts import with_folder
from pmsim.study.execute import execute
from pmsim.study.experiment import grid, read_experiment
from pmsim.study.options import RunOptions
from pmsim.study.plan import Seeds, Study, plan, resized
from pmsim.study.references import run_reference
from pmsim.study.stored import outline, restored_study
from pmsim.util.errors import InputError, noting_warnings, place, tell, warn
from pmsim.util.files import Location, write_output
from pmsim.util.options import Blank

Vary = Mapping[str, Sequence[object] | str]
"""Values for each option: `{"every": ["15m", "1h"], "agent.forget": [0, 0.1]}`."""


def run(
    policy: Name,
    *,
    workload: Name = "week",
    agent: Name = "mock",
    seed: int = 0,
    log: Location | None = None,
    **running: Unpack[RunOptions],
) -> Results:
    """Make one run, or with the panel one for each member. Its figures are in `.row`.

    Args:
        policy: A name such as `heartbeat:every=15m`, a `file.py:Class`, a class or an instance.
        workload: A preset such as `week`, or a file.
        agent: Named as a policy is.
        seed: It decides the generated workload, and every draw.
        log: A file in which to write a lockstep run as a PM-Bench log.

    Example:
        >>> run("oracle", workload="week:days=1").row["set_f1"]
        1.0
    """
    study = short_study([policy], workload, agent, {}, [seed])
    if log and len(study.cells) > 1:
        raise InputError("--log: holds one run, and the panel makes many. Use mock:like=MODEL.")
    week = pmbench_week(study.cells[0].workload, seed) if log else None
    if log or (_is_new(running) and not running.get("detail")):
        running["detail"] = "full"
    results = carry_out(study, running)
    if log and week and not results.estimate:
        recorded = Recorded(results, run_code=True)
        for one in recorded.runs():
            about = {"mode": f"pmsim {one.row.policy}", "model": one.row.agent}
            marks = {"pmsim_whose": one.row.whose, "pmsim_mark": one.row.mark}
            about |= {key: text for key, text in marks.items() if text}
            write_output(log, write_log(recorded.trace(one), week, about))
    return results


def _is_new(running: RunOptions) -> bool:
    """A folder that exists keeps the detail that it was made with."""
    out = running.get("out")
    return not (out and Path(out, MANIFEST).exists())


def sweep(
    policy: Name,
    *,
    vary: Vary,
    workload: Name = "week",
    agent: Name = "mock",
    seeds: Seeds | None = None,
    repeats: int = 1,
    metric: str = "set_f1",
    **running: Unpack[RunOptions],
) -> Results:
    """Run one policy at every combination of the varied options. With `out`, draw sweep.png.

    Args:
        policy, workload, agent: As for `run`.
        vary: The values of each option. `agent.X` and `workload.X` name options of those.
        seeds: How many, or which. Every setting gets the same ones.
        repeats: Runs for each seed, which differ in the agent's draws.
        metric: The column by which settings are ranked.

    Example:
        >>> sweep("heartbeat", vary={"every": ["15m", "1h"]}, seeds=2).runs.num_rows
        4
    """
    return carry_out(short_study([policy], workload, agent, vary, seeds, repeats, metric), running)


def compare(
    *policies: Name,
    workload: Name = "week",
    agent: Name | Sequence[Name] = "mock",
    vary: Vary | None = None,
    seeds: Seeds | None = None,
    repeats: int = 1,
    metric: str = "set_f1",
    cost_matched: bool = False,
    **running: Unpack[RunOptions],
) -> Results:
    """Run policies, or agents, side by side on paired seeds. The first is the baseline.

    Args:
        policies, workload: As for `run`.
        agent: One agent, or a list of those to compare.
        vary, seeds, repeats, metric: As for `sweep`.
        cost_matched: Add for each policy a control that makes as many queries, at random times.

    Example:
        >>> compare("reactive", "heartbeat", seeds=2).runs.num_rows
        4
    """
    study = short_study(policies, workload, agent, vary or {}, seeds, repeats, metric, cost_matched)
    if len({cell.arm.name for cell in study.cells}) < 2:
        raise InputError("there is nothing to compare. Give two policies, or two agents.")
    return carry_out(study, running)


def experiment(
    path: Location,
    *,
    workload: Name | None = None,
    agent: Name | None = None,
    seeds: Seeds | None = None,
    repeats: int | None = None,
    run_code: bool = False,
    **running: Unpack[RunOptions],
) -> Results:
    """Run the study in a file, or again the one in a folder of results, from that folder alone.

    Args:
        path: An experiment file, or the `out` of an earlier study.
        workload, agent, seeds, repeats: Each that is given stands in for the file's key.
        run_code: Allow the plug-ins that a folder holds to run.

    Example:
        >>> _ = compare("reactive", "heartbeat", workload="week:days=1", seeds=1, out="study")
        >>> experiment("study", seeds=2).runs.num_rows
        4
    """
    if Path(path).is_dir():
        if workload or agent:
            raise InputError(
                f"{path}: a stored study keeps its workloads and agents. Leave those out."
            )
        storage = Folder(path).pinned()
        with place(path):
            study = restored_study(storage, main_study(storage.manifest.studies), run_code=run_code)
        running["detail"] = running.get("detail") or storage.manifest.detail
        return carry_out(resized(study, seeds, repeats), running)
    study = read_experiment(path, workload=workload, agent=agent, seeds=seeds, repeats=repeats)
    return carry_out(study, running)


def _specs(kind: Kind, names: Name | Sequence[Name]) -> list[Spec]:
    several = isinstance(names, Sequence) and not isinstance(names, str | os.PathLike)
    return [resolve(kind, name) for name in (names if several else [names])]  # type: ignore[union-attr, arg-type]


def _texts(values: Sequence[object] | str) -> list[str]:
    listed = values.split(",") if isinstance(values, str) else values
    return [Blank.NONE if value is None else str(value).strip() for value in listed]


def short_study(
    policies: Sequence[Name],
    workload: Name,
    agent: Name | Sequence[Name],
    vary: Vary,
    seeds: Seeds | None,
    repeats: int = 1,
    metric: str = "set_f1",
    cost_matched: bool = False,
) -> Study:
    with noting_warnings() as warnings:
        arms = grid(_specs("policy", policies), _specs("agent", agent))
        study = plan(
            arms + [arm.cost_matched() for arm in arms if cost_matched],
            _specs("workload", workload),
            vary={key: _texts(values) for key, values in vary.items()},
            seeds=seeds,
            repeats=repeats,
            baseline=arms[0].name if len(arms) > 1 else None,
            metric=metric,
        )
    return evolve(study, notes=tuple(warnings))


def carry_out(study: Study, running: RunOptions) -> Results:
    """Run a study, and with `out` draw its plots there."""
    if running.get("dry_run"):
        return dry_run(study, running)
    running = with_folder(study, running)
    results = results_of(study, running)
    if running.get("out") or running.get("scheduler"):  # otherwise they wait until they are read
        for kind in Reference:
            references_of(results).twins(kind)
    if (out := running.get("out")) and len(frame_of(results).rows) > 1:
        draw(partial(save_overview, results, Path(out)))
    return results


def results_of(study: Study, running: RunOptions, storage: Storage | None = None) -> Results:
    done = execute(study, running, storage)
    if done.reused and done.storage.path:
        planned = sum(1 for _ in done.own.run_ids())
        tell(f"Runs that came from {done.storage.path}: {done.reused:,} of {planned:,}.")
    references = partial(run_reference, done.study, running, done.storage)
    results = Results(done.storage, [outline(done.own)], references)
    for note in of_unread_text(frame_of(results)):
        warn(note)
    return results
