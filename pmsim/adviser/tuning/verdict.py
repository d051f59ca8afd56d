"""The answer of `tune` in words."""

import shlex
from collections.abc import Iterator, Sequence
from pathlib import Path

from pmsim.adviser.current import CurrentConfig
from pmsim.adviser.hosts import FILES
from pmsim.adviser.tuning.figures import RECALLS
from pmsim.adviser.tuning.question import Owner
from pmsim.adviser.tuning.rounds import Rounds, Setting, Trial
from pmsim.clock.times import format_hours
from pmsim.policies import Assistant
from pmsim.policies.assistant.options import CHEAP
from pmsim.results.table import Row, Table, show
from pmsim.specs.timetables import timetable_of
from pmsim.specs.workloads import WorkloadFile
from pmsim.study.plan import Cell
from pmsim.util.durations import format_duration
from pmsim.util.files import Location

_WORTH_SAYING = 0.9  # the verdict names a reminder whose recall is lower, if lost twice
_A_MONTH = 28  # days
_MONEY = ("dollars", "total_cost")


def of_problems(rounds: Rounds) -> str:
    notes = " ".join(dict.fromkeys(rounds.problems))
    return f"Some runs did not finish, so this is no answer. {notes}"


def of_nothing(rounds: Rounds, nearest: Trial, *, any_tried: bool, has_vary: bool) -> str:
    row = nearest.row
    figures = " and ".join(f"{need.metric} = {show(row[need.metric])}" for need in rounds.needs)
    how = "held up on fresh seeds" if any_tried else "meets the bounds"
    enough = f", which is enough{_for_models(row)}" if "models" in row else ""
    remedy = (
        "Widen the search, add seeds, or name no policy to search the designs of assistant."
        if has_vary
        else "Mend what that one loses, add seeds, or ask for less."
    )
    return (
        f"Nothing qualifies: no setting {how} for {_needs(rounds)}. On seeds "
        f"{row['seeds']}, the nearest is {row['setting']}, with {figures}{enough}. {remedy}"
    )


def of_the_present(config: CurrentConfig, present: Trial, pick: Trial | None) -> Iterator[str]:
    row, cell = present.row, present.setting.cell
    cost = "dollars" if row["dollars"] is not None else "calls"
    yield f"Your present config {_at_a_cost(row, cost)}, and loses {_losses(row)}."
    if pick:
        saving = row[cost] - pick.row[cost]
        if round(saving, 2) > 0:
            yield f"The pick saves {_amount(saving, cost)}, which is {saving / row[cost]:.0%}."
        elif round(saving, 2) < 0:
            yield f"The pick saves nothing: it costs {_amount(-saving, cost)} more."
        else:
            yield "The pick saves nothing."
    design = "; ".join(_in_words(cell, has_timed=False))
    yield f"That config has {design}. Its beats are taken to check all but your jobs."
    if pick and config.has_prompt:
        yield (
            "The pick replaces the prompt of your heartbeat, so add to the workload whatever there "
            "should stay."
        )


def _losses(row: Row) -> str:
    """What is not on time."""
    lossy = {words: row[kind] for kind, words in RECALLS.items() if row[kind] not in (None, 1)}
    shares = [f"{1 - recall:.1%} of {words}" for words, recall in lossy.items()]
    return " and ".join(shares) or "no reminder"


def _amount(amount: float, cost: str) -> str:
    return f"${amount:,.2f}" if cost in _MONEY else f"{show(amount)} {cost}"


def _at_a_cost(row: Row, cost: str) -> str:
    verb = "costs" if cost in _MONEY else "takes"
    return f"{verb} {_amount(row[cost], cost)} for {row['days']} days"


def of_the_pick(rounds: Rounds, pick: Trial) -> Iterator[str]:
    cell, row, cost = pick.setting.cell, pick.row, rounds.cost
    varied = pick.setting.options.items()
    others = [f"{key}={value}" for key, value in varied if key.startswith(("agent.", "workload."))]
    policy, days = cell.arm.policy, row["days"]
    label = " with ".join([policy.label, *others])
    if issubclass(policy.cls, Assistant):
        reminders = timetable_of(cell.workload, pick.seeds[0]).intentions.values()
        timed = [one.is_timed for one in reminders if not one.existing]
        yield f"Use {'; '.join(_in_words(cell, has_timed=any(timed)))}."
        if policy.settings["every"] and policy.settings["cron"] and all(timed):
            yield "The beats have nothing to check, and can only keep the prompt cache warm."
    else:
        yield f"Use {label}."
    meets = f"meets {_needs(rounds)}{_for_models(row)}" if rounds.needs else "was run"
    yield f"It {_at_a_cost(row, cost)}, and {meets} on fresh seeds {row['seeds']}."
    if cost in _MONEY and days < _A_MONTH:
        resets = policy.settings.get("reset_hour") is not None
        proviso = "" if resets else f" if history resets every {days} days"
        yield f"That is {_amount(row[cost] * 30 / days, cost)} for 30 days{proviso}."
    if cost == "total_cost" and row["dollars"] is None:
        yield "The agent has no prices, so its calls count as free."
    if issubclass(policy.cls, Assistant):
        yield f"As a policy, it is {label}."


def _in_words(cell: Cell, *, has_timed: bool) -> Iterator[str]:
    design: Assistant = cell.arm.policy.build()
    if design.every:
        parts = [f"a beat every {format_duration(design.every)}"]
        parts += [f"within {format_hours(design.active)}"] if design.active else []
        parts += ["in a fresh session" if design.isolated else "in the chat"]
        parts += ["without the files of your workspace"] if design.light else []
        parts += ["by the cheaper model"] if design.beat_model == CHEAP else []
        parts += [f"behind the {design.gate} gate"] if design.gate != "off" else []
        yield ", ".join(parts)
    else:
        yield "no heartbeat"
    if design.cron and has_timed:
        how = "which just sends its text" if design.cron_command else "which asks the model"
        yield f"a job for each timed reminder, {how}"
    if design.reset_hour is not None:
        yield f"a chat that drops its history each day after {design.reset_hour:02}:00"
    if life := cell.arm.agent.settings.get("cache_ttl"):
        yield f"a prompt cache that lasts {format_duration(life)}"


def of_losses(lost: Table) -> Iterator[str]:
    worst = [row for row in lost if row["recall"] < _WORTH_SAYING and row["lost"] > 1]
    if named := [f"{row['reminder']} ({row['lost']} of {row['due']} times)" for row in worst]:
        yield f"But it loses {', '.join(named)}."


def of_edges(pick: Setting, tried: Sequence[Setting]) -> Iterator[str]:
    """A phase has no edge, since it goes round, and nothing lies below 0."""
    own = pick.cell.arm.policy.settings
    for key in (key for key in pick.options if key != "phase" and key in own):
        values = {other.cell.arm.policy.settings.get(key) for other in tried}
        numbers = [
            value
            for value in values
            if isinstance(value, int | float) and not isinstance(value, bool)
        ]
        if len(numbers) > 1 and own[key] and own[key] in (min(numbers), max(numbers)):
            end = "largest" if own[key] == max(numbers) else "smallest"
            yield f"{key}={pick.options[key]} is the {end} value tried; a better may lie beyond."


def _needs(rounds: Rounds) -> str:
    return " and ".join(need.text for need in rounds.needs)


def _for_models(row: Row) -> str:
    return f" for {row['models']} fitted models" if "models" in row else ""


def of_the_next_steps(pick: Trial, owner: Owner, out: Location | None) -> Iterator[str]:
    """How to act on the pick, and how to try it with the owner's own model."""
    cell, model = pick.setting.cell, "--agent llm:model=NAME,base_url=URL --max-calls 500"
    if owner.host and out:
        yield f"The settings are in {Path(out, FILES[owner.host].name)}."
    if owner.host in ("openclaw", "hermes") and not owner.to:
        yield "They have no recipient, so they will stop. Add --to CHANNEL:ID, or set PMSIM_TO."
    yield "These figures are for a mock in place of the model."
    if owner.host == "openclaw" and cell.workload.cls is WorkloadFile:
        first = "" if out else "add --out FOLDER, and then "
        command = f"pmsim rehearse {shlex.quote(str(out or 'FOLDER'))} {model}"
        yield f"To try the settings on a real OpenClaw with your own, {first}run: {command}"
    else:
        words = shlex.join([cell.arm.policy.label, "--workload", cell.workload.label])
        yield f"To try your own, run: pmsim run {words} {model}"
