"""The keys of format 2 in a workload file: conditions, values, snoozes and the budgets."""

import re
from collections.abc import Callable, Mapping
from typing import Annotated

from attrs import evolve

from pmsim.protocol import Change, Gives
from pmsim.triggers.trigger import Trigger, Unless, format_number
from pmsim.util.documents import (
    Section,
    parse_count,
    parse_name,
    parse_number,
    parse_text,
    parse_value,
)
from pmsim.util.durations import format_duration, parse_duration
from pmsim.util.errors import InputError, place
from pmsim.util.options import Between, Codec
from pmsim.workload.model import Adjustment, Channel, ChannelKind, Version

NONE = "none"
REMOVABLE = ("unless", "needs")
_A_DAY = re.compile(r"(?i)(.*?)\s*(?:/\s*|\s(?:per|a)\s+)(?:1\s?)?(?:d|day)")


def _for_a_day(text: str) -> str:
    if not (match := _A_DAY.fullmatch(text.strip())):
        raise InputError(f"{text[:100]!r} is no budget for a day. Write it like 60/day.")
    return match[1]


def parse_budget(text: str) -> float:
    """The query cost a day in `60/day`."""
    return parse_number(_for_a_day(text))


def parse_token_budget(text: str) -> int:
    """The tokens a day in `20000/day`."""
    return parse_count(_for_a_day(text))


def _daily_option(name: str, parse: Callable[[str], float]) -> Codec:
    """For an option, whose help says that a bare number is for a day."""
    return Codec(
        name,
        parse=lambda text: parse(text if re.search("[/a-zA-Z]", text) else f"{text}/day"),
        show=lambda daily: f"{format_number(daily)}/day",
    )


BUDGET = _daily_option("number", parse_budget)
TOKEN_BUDGET = _daily_option("integer", parse_token_budget)
TokenBudget = Annotated[int | None, TOKEN_BUDGET, Between(0), "Tokens that are credited each day"]


def read_threshold(
    entry: Section, trigger: Trigger, channel: str | None, channels: Mapping[str, Channel]
) -> Trigger:
    """`trigger`, waiting for the entry's `below` or `above`. An update may omit the channel."""
    channel = channel or (trigger.channel if trigger.is_threshold else None)
    if channel is None:
        raise entry.error("has a threshold and no `channel`. Add the gauge that it is of.")
    if channels[channel].kind is not ChannelKind.GAUGE:
        raise entry.error(f"{channel!r} is a feed, which has no value. Give it kind: gauge.")
    below, above = (entry.get(key, parse_value, None) for key in ("below", "above"))
    return evolve(trigger, at=None, channel=channel, below=below, above=above)


def read_conditions(entry: Section, trigger: Trigger, channel: Callable[[str], str]) -> Trigger:
    """`trigger` with the entry's `delay` and `unless`."""
    if "delay" in entry:
        if trigger.at is not None:
            raise entry.error("runs from a cue. With `at`, write the later time.", "delay")
        trigger = evolve(trigger, delay=entry.get("delay", parse_duration))
    if is_removed(entry, "unless"):
        trigger = evolve(trigger, unless=None)
    elif "unless" in entry:
        trigger = evolve(trigger, unless=Unless(*read_cue(entry, "unless", channel)))
    if trigger.unless and trigger.unless == Unless(trigger.cue or "", trigger.channel):
        raise entry.error("is called off by its own cue. Change `cue` or `unless`.")
    return trigger


def read_cue(entry: Section, key: str, channel: Callable[[str], str]) -> tuple[str, str | None]:
    """Return a cue and its channel. A bare name is a cue in a scene."""
    if len(found := entry.sections(key, short="cue")) != 1:
        raise entry.error("takes one cue. Write it like {cue: replied, channel: mail}.", key)
    found[0].only("cue", "channel")
    return found[0].get("cue", parse_name), found[0].get("channel", channel, None)


def write_conditions(version: Version, before: Version) -> dict[str, object]:
    """Return the keys of an entry that has this version's conditions, after `before`."""
    trigger, unless = version.trigger, version.trigger.unless
    new_delay = trigger.at is None and trigger.delay != before.trigger.delay
    fields: dict[str, object] = {
        "below": trigger.below,
        "above": trigger.above,
        "delay": format_duration(trigger.delay) if new_delay else None,
        "needs": (version.needs or NONE) if version.needs != before.needs else None,
    }
    if unless != before.trigger.unless:
        fields["unless"] = write_cue(unless.cue, unless.channel) if unless else NONE
    return fields


def write_cue(cue: str, channel: str | None) -> dict[str, str]:
    return {"cue": cue, "channel": channel} if channel else {"cue": cue}


def read_adjustment(entry: Section, change: Change, told: int) -> Adjustment:
    length = entry.get("for", parse_duration) if change is Change.SNOOZE else 0
    if change is Change.SNOOZE and not length:
        raise entry.error("a snooze cannot last 0s. Use 1s or more.", "for")
    return Adjustment(
        told=told, change=change, length=length, text=entry.get("text", parse_text, None)
    )


def read_gives(entry: Section) -> Gives:
    section, gives = entry.section("gives"), []
    for name in section:
        if not (text := section.get(name, parse_text, "")):
            raise section.error("has no value. Write it like {code: 4417}.", name)
        with place(section.at(name)):
            gives.append((parse_name(name), text))
    return tuple(gives)


def is_removed(entry: Section, key: str) -> bool:
    """Whether an update takes a key away, which it does with the word `none`."""
    return str(entry.raw(key)).strip().lower() == NONE and key in entry
