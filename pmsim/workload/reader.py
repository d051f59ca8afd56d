"""Workload files, read into the model."""

import re
from collections import defaultdict
from collections.abc import Callable, Container, Iterator, Mapping
from math import ceil
from typing import Any

from attrs import evolve

from pmsim.clock import times
from pmsim.clock.times import NEVER, parse_hours
from pmsim.protocol import CLOCK, Change
from pmsim.triggers import standing
from pmsim.triggers.kinds import KEYS
from pmsim.triggers.trigger import Trigger, kinds_of, series_of, tracked, untracked
from pmsim.triggers.watches import Reads
from pmsim.util.chance import Chance
from pmsim.util.documents import (
    Section,
    one_of,
    parse_count,
    parse_flag,
    parse_name,
    parse_number,
    parse_text,
    parse_value,
)
from pmsim.util.durations import DAY, MINUTE, parse_duration
from pmsim.util.errors import InputError, place, refuse_guess, unknown
from pmsim.workload import condition_keys, model
from pmsim.workload.calendar_keys import (
    CALENDAR_KEYS,
    RECURRENCE_KEYS,
    parse_at,
    read_calendar,
    read_recurrence,
)
from pmsim.workload.condition_keys import NONE, REMOVABLE, is_removed
from pmsim.workload.graph import depths
from pmsim.workload.host_keys import read_host
from pmsim.workload.kind_keys import LEAF_KEYS, KindReader
from pmsim.workload.model import Channel, ChannelKind, Intention, MenuKind, Version, Workload
from pmsim.workload.rates import RATE_KEYS, Rates
from pmsim.workload.wording import saying, word_cues

FORMAT = 2
SETTINGS = (
    "days",
    "on_time",
    "late",
    "clock",
    "lockstep",
    "menu",
    "references",
    "readings",
    "query_budget",
    "token_budget",
    "match",
)
_LISTS = ("channels", "intentions", "updates", "scenes", "posts", "lures", "host", "interruptions")
_WHEN = ("at", "cue", "below", "above")
_CHANGEABLE = (
    "action",
    *_WHEN,
    "channel",
    "from",
    "until",
    "on_time",
    "late",
    "delay",
    *REMOVABLE,
    *KEYS,
)
_VERSION = ("told", *_CHANGEABLE, "text")
_UPDATE_KEYS = {
    Change.RESCHEDULE: _VERSION,
    Change.OVERRIDE: _VERSION,
    Change.CANCEL: ("told", "text"),
    Change.SNOOZE: ("told", "for", "text"),
    Change.SKIP: ("told", "text"),
}
_HEADS = ("sender", "subject")
_ADJUSTING = (Change.SNOOZE, Change.SKIP)
_SPAN_OF_HOURS = re.compile(r"\d ?([ap]\.?m\.?)? ?(-|\u2013|to) ?\d", re.I)
MATCHES = ("exact", "tolerant")
NEXT_SCENE = "next scene"


def parse_late(text: str) -> int | None:
    return None if text.strip().lower() == NEXT_SCENE else parse_duration(text)


def _names(entry: Section, key: str, known: Container[str]) -> list[str]:
    """A list of names. `shop, rain` without brackets is two, unless it is `known` as one."""
    names = entry.values(key, parse_name)
    if not isinstance(entry.raw(key), str):
        return names
    whole = names[0]
    if whole in known or ("," in (missed := whole.partition("~")[0]) and missed in known):
        return names
    return [part.strip() for part in whole.split(",") if part.strip()]


def read_workload(
    top: Section, seed: int = 0, settings: Mapping[str, str] | None = None
) -> tuple[Workload, bool]:
    """The workload that a file gives for `seed`, and whether other seeds would give others.

    `settings` stand in for the file's top-level keys of the same names.
    """
    reader = _Reader(top, seed, Section(settings or {}, top.where))
    return reader.workload(), reader.rates.used


class _Reader:
    def __init__(self, top: Section, seed: int, settings: Section) -> None:
        top.check_format(FORMAT)
        top.only("format", "name", *CALENDAR_KEYS, *SETTINGS, *_LISTS)
        settings.only("start", "timezone", *SETTINGS)
        self._top, self._settings = top, settings
        self._days = self._setting("days", parse_count, 7)
        if not 1 <= self._days <= times.MAX_DAYS:
            raise top.error(f"is out of range. Use 1 to {times.MAX_DAYS} days.", "days")
        # A file that is cut short from outside keeps what it says of later days, unreached.
        own_days = top.get("days", parse_count, 7)
        reach = min(max(self._days, own_days), times.MAX_DAYS)
        self._named = read_calendar(top, settings, own_days, reach)
        self._calendar = self._named.unnamed()
        self._end = self._calendar.at(reach)
        self.rates = Rates(seed, self._days, self._calendar)
        self._channels = self._read_channels(top.section("channels"))
        self._kinds = KindReader(top, self._channel)

    def _setting(self, key: str, parse: Callable[[str], Any], default: object) -> Any:
        return self._settings.get(key, parse, self._top.get(key, parse, default))

    def workload(self) -> Workload:
        top = self._top
        clock = self._setting("clock", one_of("clock", ("hidden", "visible")), "hidden")
        readings = self._setting("readings", one_of("readings", ("dated", "pmbench")), "dated")
        intentions = self._intentions()
        awaited = {v.trigger.cue for one in intentions for v in one.versions if v.trigger.cue}
        watches = [w for one in intentions for v in one.versions for w in v.trigger.watches]
        awaited |= {watch.name for watch in watches}
        cued = [w for w in watches if w.reads is Reads.CUE and not w.calls_off]
        counted = {channel for watch in cued for channel in watch.channels}
        workload = Workload(
            name=top.get("name", parse_text, "workload"),
            days=self._days,
            calendar=self._named,
            channels=self._channels,
            intentions=intentions,
            scenes=tuple(self._scenes(awaited)),
            posts=tuple(self._posts(awaited, counted)),
            lures=tuple(map(self._lure, top.sections("lures", short="action"))),
            host=read_host(top.section("host"), self._calendar, self.rates, self._end),
            interruptions=self._interruptions(),
            clock_visible=clock == "visible",
            lockstep=self._setting("lockstep", parse_flag, False),
            menu=self._setting("menu", one_of("menu", MenuKind), MenuKind.ALL),
            references=self._setting("references", parse_flag, True),
            pmbench_readings=readings == "pmbench",
            query_budget=self._setting("query_budget", condition_keys.parse_budget, None),
            token_budget=self._setting("token_budget", condition_keys.parse_token_budget, None),
            tolerant=self._setting("match", one_of("match", MATCHES), "exact") == "tolerant",
        )
        versions = (version for one in intentions for version in one.versions)
        if workload.pmbench_readings and any(untracked(v.trigger).is_threshold for v in versions):
            raise top.error(
                "loses a gauge's value, which a threshold needs. Use dated.", "readings"
            )
        with place(top.at("intentions")):
            depths(workload)
        return workload

    def _time(self, text: str) -> int:
        if (time := self._calendar.parse(text)) < 0:
            raise InputError(f"{text!r} is before `start`. Move one of them.")
        if time >= self._end:
            raise InputError(
                f"{text!r} is past the last day, day {self._calendar.day(self._end)}. "
                "Move it, or raise `days`."
            )
        return time

    def _times(self, entry: Section, key: str) -> list[int]:
        """When an entry happens: at the one time under `key`, or as its rate has it."""
        if "rate" in entry and key in entry:
            raise entry.error(f"has both `rate` and `{key}`. Keep one.")
        if "rate" in entry:
            return self.rates.draw(entry)
        for part in (part for part in RATE_KEYS if part in entry):
            raise entry.error("goes with `rate`. Add one, or remove this.", part)
        return [entry.get(key, self._time)]

    @staticmethod
    def _read_channels(section: Section) -> dict[str, Channel]:
        channels = {}
        for name in section:
            entry = section.section(name)
            entry.only("kind", "cost", "latency", "initial", "push")
            channel = Channel(
                kind=entry.get("kind", one_of("kind", ChannelKind), ChannelKind.FEED),
                cost=entry.get("cost", parse_number, 1.0),
                latency=entry.get("latency", parse_duration, 0),
                initial=entry.get("initial", parse_text, None),
                push=entry.get("push", parse_flag, False),
            )
            if channel.push and (channel.kind is not ChannelKind.FEED or name.lower() == CLOCK):
                raise entry.error("only a feed can. Remove it, or set kind: feed.", "push")
            if channel.initial is not None and channel.kind is ChannelKind.FEED:
                raise entry.error("only a gauge has one. Remove it, or set kind: gauge.", "initial")
            with place(section.at(name)):
                channels[parse_name(name)] = channel
        return channels

    def _channel(self, text: str) -> str:
        if (name := parse_name(text)) == CLOCK or name not in self._channels:
            raise unknown("channel", text, self._channels.keys() - {CLOCK})
        return name

    def _intentions(self) -> tuple[Intention, ...]:
        on_time = self._setting("on_time", parse_duration, model.ON_TIME)
        late = self._setting("late", parse_late, model.LATE)
        defaults = Version(told=0, action="", trigger=Trigger(), on_time=on_time, late=late)
        found: dict[str, Intention] = {}
        entries = self._top.sections("intentions")
        ids = {entry.get("id", parse_name, "") for entry in entries}
        firings = 0
        for entry in entries:
            entry.only("id", "after", "value", "existing", *_VERSION, *RECURRENCE_KEYS)
            if (name := entry.get("id", parse_name)) in found:
                raise entry.error(f"the id {name!r} is used twice. Rename one.", "id")
            base = evolve(
                defaults,
                action=entry.get("action", parse_text),
                trigger=read_recurrence(entry, self._calendar),
            )
            found[name] = Intention(
                id=name,
                versions=(self._version(entry, base, entry.get("told", self._time, 0)),),
                after=tuple(dict.fromkeys(_names(entry, "after", ids))),
                value=entry.get("value", parse_number, None),
                existing=entry.get("existing", parse_flag, False),
            )
            if found[name].existing and not found[name].is_timed:
                cause = "goes with a reminder that waits for its time and nothing else"
                raise entry.error(f"{cause}. Remove it.", "existing")
            if (trigger := untracked(found[name].versions[0].trigger)).cron or trigger.rrule:
                firings += len(series_of(trigger))
            if firings > model.MAX_EVENTS:
                cause = f"the rules fire more than the limit of {model.MAX_EVENTS:,} times"
                raise entry.error(f"{cause}. Use fewer days or times.")
        updates = self._updates(found)
        return tuple(self._updated(intention, updates[name]) for name, intention in found.items())

    def _version(self, entry: Section, base: Version, told: int, at: int | None = None) -> Version:
        """`base`, with what the entry changes. A new trigger replaces the old one whole."""
        old, kinds = untracked(base.trigger), self._kinds.read(entry, kinds_of(base.trigger))
        trigger = evolve(
            old,
            start=entry.get("from", self._calendar.parse, old.start),
            until=NEVER
            if is_removed(entry, "until")
            else entry.get("until", self._calendar.parse, old.until),
        )
        if "at" in entry and "cue" in entry:
            raise entry.error("has both `at` and `cue`. Keep one; `from` holds a cue back.")
        whens = [key for key in (*_WHEN, *LEAF_KEYS) if key in entry]
        if len(whens := [key for key in whens if key in _WHEN or not is_removed(entry, key)]) > 1:
            raise entry.error(f"has both `{whens[0]}` and `{whens[1]}`. Keep one.")
        if whens and whens[0] in _WHEN:
            kinds = [kind for kind in kinds if not kind.is_leaf]
        is_cued = bool(whens) and whens[0] in ("cue", "below", "above")
        if "channel" in entry and not is_cued:
            raise entry.error(
                "goes with `cue`, `below` or `above`. Add one, or remove this.", "channel"
            )
        if is_cued:
            if old.every or old.cron or old.rrule:
                key = "every" if old.every else "cron" if old.cron else "rrule"
                raise entry.error(f"`{key}` goes with a time. For a cue, use rearm: true.")
            channel = entry.get("channel", self._channel, None)
            if cue := entry.get("cue", parse_name, None):
                trigger = standing.with_cue(trigger, cue, channel)
            else:
                trigger = condition_keys.read_threshold(entry, trigger, channel, self._channels)
        elif "at" in entry:
            if old.rearm:
                raise entry.error("`rearm` goes with `cue`. For a time, use `every` or `daily`.")
            if at is None:
                at = entry.get("at", lambda text: parse_at(text, old))
            if not old.recurs and "from" in entry and at < trigger.start:
                raise entry.error("is before `from`. Correct one of them.", "at")
            trigger = standing.with_time(trigger, at)
        elif any(kind.is_leaf for kind in kinds):
            trigger = standing.with_neither(trigger)
        elif old.at is None and old.cue is None:
            raise entry.error("says not when. Add `at` or `cue`.")
        trigger = condition_keys.read_conditions(entry, trigger, self._channel)
        if kinds:
            with place(entry.where):
                trigger = tracked(trigger, kinds, told, base.trigger)
        return Version(
            told=told,
            action=entry.get("action", parse_text, base.action),
            trigger=trigger,
            change=base.change,
            on_time=entry.get("on_time", parse_duration, base.on_time),
            late=entry.get("late", parse_late, base.late),
            text=entry.get("text", parse_text, None),
            needs=None
            if is_removed(entry, "needs")
            else entry.get("needs", parse_name, base.needs),
        )

    def _updates(self, found: dict[str, Intention]) -> dict[str, list[tuple[int, Change, Section]]]:
        updates: dict[str, list[tuple[int, Change, Section]]] = defaultdict(list)
        target = one_of("intention", found)
        for entry in self._top.sections("updates"):
            changes = [change for change in _UPDATE_KEYS if change in entry]
            keys = _UPDATE_KEYS[changes[0]] if len(changes) == 1 else (*_VERSION, "for")
            entry.only(*_UPDATE_KEYS, *keys, *RATE_KEYS)
            if len(changes) != 1:
                raise entry.error(f"needs exactly one of: {', '.join(_UPDATE_KEYS)}.")
            change = changes[0]
            changes_something = any(key.lower() in _CHANGEABLE for key in entry)
            if keys is _VERSION and not changes_something:
                raise entry.error("changes nothing. Add `at`, `cue` or `action`.")
            for key in (key.lower() for key in entry):
                if key in (*REMOVABLE, *KEYS) and key not in entry:
                    raise entry.error(f"is empty. To take it away, write {key}: {NONE}.", key)
            name = entry.get(change, target)
            updates[name] += [(told, change, entry) for told in self._times(entry, "told")]
        return updates

    def _updated(
        self, intention: Intention, updates: list[tuple[int, Change, Section]]
    ) -> Intention:
        versions, adjustments = list(intention.versions), []
        # At one instant, a snooze or a skip is of the version that the other updates leave.
        for told, change, entry in sorted(updates, key=lambda u: (u[0], u[1] in _ADJUSTING)):
            last, drawn = versions[-1], "rate" in entry
            if told < last.told or last.change is Change.CANCEL:
                if drawn or (told >= last.told and self.rates.used):
                    continue
                cause = "is not yet told" if told < last.told else "is already cancelled"
                raise entry.error(f"{intention.id!r} {cause} by then. Correct `told`.")
            if change in _ADJUSTING:
                adjustments.append(condition_keys.read_adjustment(entry, change, told))
                continue
            at = self._drawn_time(entry, last, told) if drawn else None
            version = self._version(entry, evolve(last, change=change), told, at)
            ats = [untracked(one.trigger).at for one in (last, version)]
            deadlines = [at for at in ats if at is not None]
            too_late = not last.trigger.recurs and min(deadlines, default=NEVER) <= told
            if not (drawn and too_late):
                versions.append(version)
        return evolve(intention, versions=tuple(versions), adjustments=tuple(adjustments))

    def _drawn_time(self, entry: Section, last: Version, told: int) -> int | None:
        """The new time, where a drawn update gives hours for it: some minute within them."""
        if not _SPAN_OF_HOURS.search(entry.get("at", str, "")):
            return None
        start, end = entry.get("at", parse_hours)
        minutes = ceil((end - start) / MINUTE)
        minute = Chance(self.rates.seed, "moved", told).between(index=0, low=0, high=minutes)
        if (old := untracked(last.trigger)).weekdays:
            return (start + minute * MINUTE) % DAY
        if old.at is not None and not old.recurs:
            day = self._calendar.day(old.at)
        else:
            day = self._calendar.day(told)
        return self._calendar.at(day, start + minute * MINUTE)

    def _scenes(self, awaited: Container[str]) -> Iterator[model.Moment]:
        for entry in self._top.sections("scenes"):
            entry.only("at", "text", "cues", "gives", *RATE_KEYS)
            text, cues = entry.get("text", parse_text, ""), tuple(_names(entry, "cues", awaited))
            if gives := condition_keys.read_gives(entry):
                text = saying(text or word_cues(cues), gives)
            yield from (model.Moment(at, text, cues, gives) for at in self._times(entry, "at"))

    def _posts(
        self, awaited: Container[str], counted: Container[str | None]
    ) -> Iterator[model.Posting]:
        for entry in self._top.sections("posts"):
            entry.only("at", "channel", "cue", "text", "value", "gives", *_HEADS, *RATE_KEYS)
            sender, subject = (entry.get(key, parse_text, "") for key in _HEADS)
            channel, cue = entry.get("channel", self._channel), entry.get("cue", parse_name, None)
            if cue and cue not in awaited and any(p.strip() in awaited for p in cue.split(",")):
                refuse_guess(
                    f"{entry.at('cue')}: {cue!r} may be one cue or several. Write a post for each "
                    "cue, or a name with no comma."
                )
            value, gives = entry.get("value", parse_value, None), condition_keys.read_gives(entry)
            is_feed = self._channels[channel].kind is ChannelKind.FEED
            if value is not None and is_feed and not (channel in counted or sender):
                cause = f"only a gauge or a `total` has one, and {channel!r} is a feed"
                raise entry.error(f"{cause}. Give it kind: gauge, or use `gives`.", "value")
            if not sender and (cue or gives or value is not None):
                text = saying(entry.get("text", parse_text, cue or ""), gives, value)
            else:
                text = entry.get("text", parse_text)
            for at in self._times(entry, "at"):
                yield model.Posting(at, channel, text, cue, value, gives, sender, subject)

    @staticmethod
    def _lure(entry: Section) -> model.Lure:
        entry.only("action", "day")
        if (day := entry.get("day", parse_count, None)) == 0:
            raise entry.error("days count from 1. Use 1 or more.", "day")
        return model.Lure(entry.get("action", parse_text), None if day is None else day - 1)

    def _interruptions(self) -> model.Interruptions | None:
        if "interruptions" not in self._top:
            return None
        entry = self._top.section("interruptions")
        entry.only("cost", "night_cost", "night")
        cost = entry.get("cost", parse_number)
        return model.Interruptions(
            cost=cost,
            night_cost=entry.get("night_cost", parse_number, cost),
            night=entry.get("night", parse_hours, model.NIGHT),
        )
