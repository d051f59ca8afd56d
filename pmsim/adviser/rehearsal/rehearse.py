"""`rehearse`: settings, or a whole assistant, tried on the real OpenClaw."""

import shlex
import time
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from uuid import uuid4

from attrs import evolve

from pmsim.adviser.current import read_config
from pmsim.adviser.hosts import prompts
from pmsim.adviser.hosts.schedules import schedules_of
from pmsim.adviser.rehearsal.days import Days
from pmsim.adviser.rehearsal.host import CHEAP_MODEL, Host, throwaway_host
from pmsim.adviser.rehearsal.install import Installation, find_openclaw
from pmsim.adviser.rehearsal.jobs import job_of
from pmsim.adviser.rehearsal.models import Forwarded, Metered, Model
from pmsim.adviser.rehearsal.outcome import Rehearsal, outcome
from pmsim.adviser.rehearsal.scripted import ScriptedModel, message_of
from pmsim.adviser.rehearsal.stage import Stage, pasted_stage, stock_stage
from pmsim.adviser.rehearsal.stand_in import serving
from pmsim.adviser.tuning.question import with_cache
from pmsim.agents.accounts import Accounts, charging
from pmsim.agents.llm.model import ModelAgent
from pmsim.kernel.simulation import simulate
from pmsim.policies.assistant.options import CHEAP
from pmsim.policies.assistant.policy import SETUP
from pmsim.results.answer import REHEARSALS, Answer, save_answer
from pmsim.scoring.trace import Trace
from pmsim.specs.names import Name, resolve, with_options
from pmsim.specs.spec import Spec, outsider
from pmsim.specs.timetables import timetable_of
from pmsim.spending.budget import Share, Spending
from pmsim.storage.files import Files
from pmsim.storage.storage import Storage
from pmsim.study.accounts import caps_of, open_accounts, with_folder
from pmsim.study.batch import PlannedRun
from pmsim.study.execute import keep, storage_at
from pmsim.study.options import RunOptions
from pmsim.study.plan import Arm, Cell, Study, checked_seed
from pmsim.study.progress import progress as progress_bar
from pmsim.study.stored import registration
from pmsim.util.durations import HOUR, MINUTE
from pmsim.util.errors import InputError
from pmsim.util.files import Location
from pmsim.workload.timetable import Timetable

_SECONDS_A_JOB = 10  # the most that adding one may take, for which the clock starts early
_SECONDS_BETWEEN_JOBS = 2.1  # the gateway takes 30 a minute
_SCRIPT = "a script in place of the model"


def rehearse(
    folder: Location | None = None,
    *,
    workload: Name | None = None,
    days: int = 1,
    agent: Name | None = None,
    seed: int = 0,
    out: Location | None = None,
    max_dollars: float | None = None,
    max_calls: int | None = None,
    progress: bool = False,
) -> Rehearsal:
    """Live the first `days` of a workload on a throwaway OpenClaw, beside their simulation.

    Args:
        folder: The `out` of `tune`, whose script is pasted first. With none, a stock host is told
            the instructions in the chat.
        workload: By default the folder's own.
        agent: An `llm` to be the host's model, which is otherwise a script.
        out: Where both runs are stored. By default it is the folder's `rehearsal`.
        max_dollars, max_calls: Caps on that model.

    Example:
        >>> rehearse("results/tune", days=2)  # doctest: +SKIP
    """
    seed = checked_seed(seed)
    if folder:
        stage, out = (
            pasted_stage(Path(folder), workload, days, seed),
            out or Path(folder, REHEARSALS),
        )
    elif workload:
        stage = stock_stage(workload, days, seed)
    else:
        raise InputError("there is nothing to rehearse. Name a folder of tune, or a --workload.")
    model = _model(agent)
    arm = Arm("real", outsider("policy", "openclaw"), model or outsider("agent", _SCRIPT))
    real = PlannedRun(Cell(arm, stage.workload, stage.workload.label, origin=uuid4().hex), seed, 0)
    running: RunOptions = {"out": out, "max_dollars": max_dollars, "max_calls": max_calls}
    paid = Study((real.cell,), [seed])
    cap, out = caps_of(paid, running), with_folder(paid, running).get("out")
    if out:
        Files(Path(out)).claim()
    found, storage, timetable = find_openclaw(), storage_at(out), timetable_of(stage.workload, 0)

    with _staged(found, stage, timetable) as (host, lived):
        twin = _twin(stage, host, timetable, real)
        study = Study((twin.cell, real.cell), [seed], baseline=twin.cell.arm.name, metric="recall")
        storage.begin(registration(study, "full"))
        with (
            _answering(stage, host, lived, real, storage, cap) as answering,
            progress_bar(timetable.workload.end // HOUR, progress, "hours") as advance,
        ):
            lived.live(answering, _messages(stage, timetable), advance)
    traces = [_simulated(twin, timetable), lived.trace]
    rows = keep(storage, study, zip((twin, real), traces, strict=True))["runs"].to_pylist()
    result = outcome(traces, rows, list(_notes(stage, lived, model, out, rows)))
    if out:
        tables, studies = [result.figures, result.calls], len(storage.manifest.studies)
        save_answer(Answer(result.verdict, result.notes, tables, None, studies), Path(out))
    return result


def _model(agent: Name | None) -> Spec | None:
    spec = resolve("agent", agent).checked() if agent else None
    if spec and not issubclass(spec.cls, ModelAgent):
        raise InputError(
            f"--agent {spec.label}: cannot answer a host. Name an llm, or leave it out."
        )
    return spec


@contextmanager
def _staged(found: Installation, stage: Stage, timetable: Timetable) -> Iterator[tuple[Host, Days]]:
    """A host that has the owner's jobs and the settings, just before the first day."""
    workload, calendar = timetable.workload, timetable.workload.calendar
    existing = [one for one in workload.intentions if one.existing]
    chats = {stage.chat: None} | {stage.chat + n: one.id for n, one in enumerate(existing, 1)}
    jobs = [
        job_of(one.id, one.versions[0].action, when, calendar.timezone, stage.chat + number)
        for number, one in enumerate(existing, 1)
        for when in schedules_of(one.versions[0].trigger, 0, workload.end, has_zones=True)
    ]
    lines = stage.script.read_bytes().count(b"\n") if stage.script else 0
    early = calendar.moment(0).timestamp() - 10 * MINUTE - _SECONDS_A_JOB * (len(jobs) + lines)
    with throwaway_host(calendar.timezone or "UTC", early) as host:
        lived = Days(host, timetable, chats)
        with serving(lived.telegram, lived.complete) as address:
            host.start(found, address, list(chats))
            for job in jobs:
                host.call("cron.add", **job)
                time.sleep(_SECONDS_BETWEEN_JOBS)
            if stage.script:
                host.paste(stage.script, stage.variables | {"PMSIM_CHEAP": CHEAP_MODEL})
            lived.wait_for_the_start()
            yield host, lived


def _twin(stage: Stage, host: Host, timetable: Timetable, real: PlannedRun) -> PlannedRun:
    """The simulation gets the host's phase, so that both beat at the same times."""
    policy, start = stage.policy, timetable.workload.calendar.moment(0).timestamp()
    for job in host.jobs():
        if job["payload"]["kind"] == "heartbeat" and job["enabled"] and policy.settings["every"]:
            phase = int(job["state"]["nextRunAtMs"] / 1000 - start) % policy.settings["every"]
            policy = with_options(policy, {"phase": f"{phase}s"})
    return evolve(real, cell=evolve(real.cell, arm=Arm("simulated", policy, stage.agent)))


def _simulated(twin: PlannedRun, timetable: Timetable) -> Trace:
    arm = twin.cell.arm
    trace = simulate(timetable, arm.policy.build(), arm.agent.build(), twin.seed)
    trace.calls = [call for call in trace.calls if call[1] != SETUP]
    return trace


@contextmanager
def _answering(
    stage: Stage, host: Host, lived: Days, real: PlannedRun, storage: Storage, cap: Spending
) -> Iterator[Model]:
    if issubclass(real.cell.arm.agent.cls, ModelAgent):
        with (
            open_accounts(storage, cap, Share()) as study,
            study.journals.open(real.id, real.seed, real.repeat) as journal,
            charging(Accounts(study.budget, journal, real.id, clock=lambda: lived.now)),
        ):
            yield Forwarded(real.cell.arm.agent.build())
        return
    life = read_config(host.config).cache_ttl  # as the script has left it, and not as it was priced
    agents = {"main": stage.agent, CHEAP: stage.policy.agents.get(CHEAP, stage.agent)}
    script = ScriptedModel(
        lived.trace.judge.timetable,
        stage.chat,
        is_pasted=stage.script is not None,
        has_jobs=stage.policy.settings["cron"],
    )
    yield Metered(script, {name: with_cache(one, life).build() for name, one in agents.items()})


def _messages(stage: Stage, timetable: Timetable) -> dict[int, str]:
    """What the owner writes, and when. What is known from the start comes with the settings."""
    messages = {scene.at: message_of(scene, timetable) for scene in timetable.scenes}
    if stage.script:
        messages.pop(0, None)
        return messages
    files = ", ".join(map(prompts.channel_file, timetable.workload.channels))
    opening = [
        "I will ask you to do things later. To do one, tell me of it when it is due, only once.",
        *([f"What is new on each channel is in its file: {files}."] if files else []),
        prompts.ALERTS,
    ]
    return messages | {0: "\n".join([*opening, messages.get(0, "")]).strip()}


def _notes(
    stage: Stage, lived: Days, model: Spec | None, out: Location | None, rows: list[dict[str, str]]
) -> Iterator[str]:
    yield from stage.notes
    for notice in dict.fromkeys(lived.notices):
        yield f"OpenClaw told the owner: {prompts.one_line(notice)[:300]}"
    if model is None:
        yield f"The host had {_SCRIPT}, so its tokens and dollars are worked out from its requests."
    yield (
        "The simulation had the perfect mock. Both had a stock workspace and fewer tools than "
        "yours, so a call of yours is larger."
    )
    if out:
        yield f"For the story: pmsim show {shlex.quote(str(out))} {rows[1]['run_id']}"
