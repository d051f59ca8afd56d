"""What is rehearsed: the workload, the script, and the simulation that predicts the host."""

import re
from pathlib import Path

from attrs import evolve, field, frozen

from pmsim.adviser.hosts import FILES
from pmsim.adviser.rehearsal.host import TOKENS_OF_OTHER_TOOLS
from pmsim.adviser.tuning.question import dated
from pmsim.adviser.tuning.saving import load_pick
from pmsim.policies.assistant.options import CHEAP
from pmsim.specs.names import Name, resolve, with_options
from pmsim.specs.spec import Spec
from pmsim.specs.timetables import timetable_of
from pmsim.specs.workloads import WorkloadFile
from pmsim.spending.tariff import BillOptions
from pmsim.util.errors import InputError
from pmsim.util.files import read_text
from pmsim.util.options import options_of
from pmsim.workload.model import Host
from pmsim.workload.writer import write_workload

USUAL_CHAT = 12345
_RECIPIENT = re.compile(r"""^to=["']?([^\s"'$]+)""", re.M)
_STOCK = "assistant:cron=true,cron_command=false"
_OF_THE_WORKSPACE = ("prompt_tokens", "light_tokens", "extra_tokens")


@frozen(kw_only=True)
class Stage:
    workload: Spec
    policy: Spec
    agent: Spec
    """The perfect mock, at the owner's prices and with the sizes of the throwaway host."""
    script: Path | None = None
    chat: int = USUAL_CHAT
    variables: dict[str, str] = field(factory=dict)
    """For the script."""
    notes: list[str] = field(factory=list)


def stock_stage(workload: Name, days: int, seed: int) -> Stage:
    """A host as it comes, which is told everything in the chat."""
    lived, notes = _as_lived(resolve("workload", workload).checked(), days, seed, is_pasted=False)
    mock = _twin_of(resolve("agent", "mock"))
    return Stage(workload=lived, policy=resolve("policy", _STOCK), agent=mock, notes=notes)


def pasted_stage(folder: Path, workload: Name | None, days: int, seed: int) -> Stage:
    stored = load_pick(folder)
    cell, script = stored.cells[0], folder / FILES["openclaw"].name
    if stored.owner.host != "openclaw":
        raise InputError(f"{folder}: only OpenClaw can be rehearsed. Tune with --for openclaw.")
    if cell.workload.cls is not WorkloadFile:
        raise InputError(f"{folder}: its script has no reminders. Tune on a workload file.")
    if cell.arm.policy.settings["gate"] != "off":
        raise InputError(f"{folder}: a rehearsal runs no gate. Tune without gate_miss.")
    own = resolve("workload", workload).checked() if workload else cell.workload
    lived, notes = _as_lived(own, days, seed, is_pasted=True)
    sound: dict[str, object] = {"call_failure": 0, "delivery_failure": 0}
    if cheap := cell.arm.policy.agents.get(CHEAP):
        sound[CHEAP] = _twin_of(cheap).build()
    stage = Stage(
        workload=lived,
        policy=with_options(cell.arm.policy, sound),
        agent=_twin_of(cell.arm.agent),
        script=script,
        notes=notes,
    )
    return _routed(stage, read_text(script))


def _routed(stage: Stage, script: str) -> Stage:
    """The stand-in has private chats of Telegram alone."""
    if not (named := _RECIPIENT.search(script)):
        return stage
    if private := re.fullmatch(r"telegram:(\d{1,15})", named[1]):
        return evolve(stage, chat=int(private[1]))
    note = f"The script is for {named[1]}, and was rerouted to a stand-in for Telegram."
    variables = {"PMSIM_TO": f"telegram:{USUAL_CHAT}"}
    return evolve(stage, variables=variables, notes=[*stage.notes, note])


def _twin_of(agent: Spec) -> Spec:
    declared = options_of(BillOptions)
    prices = {
        name: option.show(agent.settings[name])
        for name, option in declared.items()
        if name not in _OF_THE_WORKSPACE
        and agent.settings.get(name, option.default) != option.default
    }
    sizes = {"profile": "perfect", "extra_tokens": str(-TOKENS_OF_OTHER_TOOLS)}
    return with_options(resolve("agent", "mock"), sizes | prices)


def _as_lived(spec: Spec, days: int, seed: int, *, is_pasted: bool) -> tuple[Spec, list[str]]:
    """One seed's workload, with dates, and without what a rehearsal cannot stage."""
    workload = timetable_of(spec, seed).workload
    if not 1 <= days <= workload.days:
        raise InputError(f"--days {days}: is out of range. Use 1 to {workload.days}.")
    if workload.lockstep or (workload.query_budget, workload.token_budget) != (None, None):
        raise InputError(f"{spec.label}: a real host has no lockstep and no budget. Remove it.")
    notes = []
    if workload.host != Host():
        notes.append("The workload's busy and down times are left out, on both sides.")
    if any(channel.push for channel in workload.channels.values()):
        notes.append("A rehearsal has no webhooks, so no channel pushes, on either side.")
    channels = {name: evolve(c, latency=0, push=False) for name, c in workload.channels.items()}
    intentions = [evolve(one, existing=one.existing and is_pasted) for one in workload.intentions]
    plain = evolve(
        workload, host=Host(), channels=channels, intentions=tuple(intentions), tolerant=True
    )
    file = Spec("workload", "rehearsed.yaml", "rehearsed.yaml", source=write_workload(plain))
    return dated(with_options(file, {"days": days})), notes
