"""The answer of `tune` in words."""

from collections.abc import Iterator, Sequence

from pmsim.adviser.hosts.duties import is_timed
from pmsim.adviser.tuning.rounds import Rounds, Setting, Trial
from pmsim.basics.times import format_duration, format_hours
from pmsim.policies import Assistant
from pmsim.policies.assistant.options import CHEAP
from pmsim.results.table import Row, Table, show
from pmsim.specs.timetables import timetable_of

_WORTH_SAYING = 0.9  # the verdict names a reminder whose recall is lower, if lost twice
_A_MONTH = 28  # days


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


def of_the_pick(rounds: Rounds, pick: Trial) -> Iterator[str]:
    cell, row, cost = pick.setting.cell, pick.row, rounds.cost
    others = [f"{k}={v}" for k, v in cell.setting.items() if k.startswith(("agent.", "workload."))]
    policy, days = cell.arm.policy, row["days"]
    yield f"Use {' with '.join([policy.label, *others])}."
    if issubclass(policy.cls, Assistant):
        design, reminders = policy.build(), timetable_of(cell.workload, pick.seeds[0]).intentions
        timed = [is_timed(one) for one in reminders.values()]
        yield f"That is: {'; '.join(_in_words(design, has_timed=any(timed)))}."
        if design.every and design.cron and all(timed):
            yield "The beats have nothing to check, and can only keep the prompt cache warm."
    yield (
        f"It meets {_needs(rounds)}{_for_models(row)} on fresh seeds {row['seeds']}, at "
        f"{cost} = {show(row[cost])} for {days} days."
    )
    if cost in ("dollars", "total_cost") and days < _A_MONTH:
        resets = policy.settings.get("reset_hour") is not None
        proviso = "" if resets else f" if history resets every {days} days"
        yield f"That is ${row[cost] * 30 / days:,.2f} for 30 days{proviso}."
    if cost == "total_cost" and row["dollars"] is None:
        yield "The agent has no prices, so its calls count as free."


def _in_words(design: Assistant, *, has_timed: bool) -> Iterator[str]:
    if design.every:
        parts = [f"a beat every {format_duration(design.every)}"]
        parts += [f"within {format_hours(design.active)}"] if design.active else []
        parts += ["in a fresh session"] if design.isolated else []
        parts += ["with the short prefix"] if design.light else []
        parts += ["by the cheaper model"] if design.beat_model == CHEAP else []
        parts += [f"behind the {design.gate} gate"] if design.gate != "off" else []
        yield ", ".join(parts)
    else:
        yield "no heartbeat"
    if design.cron and has_timed:
        yield "a cron job for each timed reminder"
    if design.reset_hour is not None:
        yield f"a chat that drops its history each day at {design.reset_hour:02}:00"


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
