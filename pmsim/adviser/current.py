"""What an owner's `openclaw.json` says of the model, the recipient and the present design."""

from collections.abc import Mapping
from contextlib import suppress

from attrs import frozen

from pmsim.adviser.hosts.script import parse_recipient
from pmsim.clock.calendar import parse_zone
from pmsim.spending.tariff import LONG_CACHE, SHORT_CACHE
from pmsim.util.documents import Section, one_of, parse_count, parse_flag
from pmsim.util.durations import MINUTE, format_duration, parse_duration
from pmsim.util.errors import InputError
from pmsim.util.files import Location, read_text

_MAX_BYTES = 1024 * 1024
_CACHE_LIVES = {"none": 0, "short": SHORT_CACHE, "long": LONG_CACHE}
_USUAL_INTERVAL, _USUAL_RESET_HOUR = 30 * MINUTE, 4


@frozen(kw_only=True)
class CurrentConfig:
    """Nothing else of the file is kept, since it may hold keys."""

    path: str
    model: str | None
    to: str | None
    timezone: str | None
    cache_ttl: int
    design: Mapping[str, str]
    """The options of `assistant`."""
    beat_model: str | None
    has_prompt: bool


def read_config(path: Location) -> CurrentConfig:
    top = _load(str(path))
    agents = top.section("agents")
    defaults = agents.section("defaults")
    own = _first_agent(agents)
    model = _model_of(own) or _model_of(defaults)
    heartbeat = _merged(defaults.section("heartbeat"), own.section("heartbeat"))
    params = _merged(
        defaults.section("params"),
        defaults.section("models").section(model or "").section("params"),
        own.section("params"),
    )
    beat_model = heartbeat.get("model", str, model)
    return CurrentConfig(
        path=str(path),
        model=model,
        to=_recipient(heartbeat, top.section("commands")),
        timezone=defaults.get("userTimezone", parse_zone, None),
        cache_ttl=_CACHE_LIVES[params.get("cacheRetention", one_of("life", _CACHE_LIVES), "short")],
        design=_design(heartbeat, top.section("session").section("reset")),
        beat_model=beat_model if beat_model != model else None,
        has_prompt="prompt" in heartbeat,
    )


def _load(path: str) -> Section:
    import json5

    text = read_text(path, _MAX_BYTES)
    try:
        data = json5.loads(text, allow_duplicate_keys=False)
    except (ValueError, RecursionError) as error:
        cause = str(error).replace("<string>:", "line ")[:100]
        raise InputError(f"{path}: is not JSON5 ({cause}). Give your openclaw.json.") from None
    top = Section(data, path)
    if "$include" in text:
        raise top.error("takes parts from other files. Give a copy that has them written in.")
    if not any(key in top for key in ("agents", "channels", "gateway", "session")):
        raise top.error('has no "agents". Give your openclaw.json.')
    return top


def _first_agent(agents: Section) -> Section:
    """The first that has a heartbeat, else the first. Its settings override the defaults."""
    entries = agents.section("entries")
    listed = [*map(entries.section, entries), *agents.sections("list")]
    return min(listed, key=lambda one: "heartbeat" not in one, default=Section({}, agents.where))


def _merged(*parts: Section) -> Section:
    return Section({key: part.raw(key) for part in parts for key in part}, parts[0].where)


def _model_of(agent: Section) -> str | None:
    if isinstance(agent.raw("model"), Mapping):
        return agent.section("model").get("primary", str, None)
    return agent.get("model", str, None)


def _recipient(heartbeat: Section, commands: Section) -> str | None:
    target, chat = heartbeat.get("target", str, "owner"), heartbeat.get("to", str, "")
    named = (
        []
        if target in ("owner", "last", "none")
        else [f"{target}:{chat.removeprefix(target + ':')}"]
    )
    for candidate in (*named, *commands.values("ownerAllowFrom", str)):
        with suppress(InputError):
            return parse_recipient(candidate)
    return None


def _design(heartbeat: Section, reset: Section) -> dict[str, str]:
    every = heartbeat.get("every", _parse_interval, _USUAL_INTERVAL)
    design = {"every": format_duration(every) if every else "none"}
    if every and "activeHours" in heartbeat:
        hours = heartbeat.section("activeHours")
        design["active"] = f"{hours.get('start', str, '00:00')}-{hours.get('end', str, '24:00')}"
    for key, option in (("isolatedSession", "isolated"), ("lightContext", "light")):
        if heartbeat.get(key, parse_flag, False):
            design[option] = "true"
    if reset.get("mode", str, "") == "daily":
        design["reset_hour"] = str(reset.get("atHour", parse_count, _USUAL_RESET_HOUR))
    return design


def _parse_interval(text: str) -> int:
    """A bare number counts minutes."""
    return parse_duration(f"{text}m" if text.strip().isdigit() else text)
