"""The time zones that one calendar file names."""

import io
import re
from contextlib import suppress
from datetime import datetime, timedelta, tzinfo
from functools import cache
from zoneinfo import ZoneInfo, available_timezones

from dateutil.tz import tzical
from icalendar.timezone.windows_to_olson import WINDOWS_TO_OLSON

from pmsim.adviser.importing.components import Component
from pmsim.clock.calendar import Calendar, parse_zone
from pmsim.util.errors import InputError

_AS_WINDOWS_SHOWS_IT = re.compile(r"\((?:UTC|GMT)(?:([+-]\d\d)[:.](\d\d))?\) *(.*)")
_OF_A_RULE = ("DTSTART", "TZOFFSETFROM", "TZOFFSETTO", "RRULE", "RDATE")


class Zones:
    def __init__(self, file: Component, calendar: Calendar) -> None:
        self._calendar, self._floating = calendar, file.text("X-WR-TIMEZONE")
        self._defined = {part.text("TZID"): part for part in file.parts if part.name == "VTIMEZONE"}
        self._find = cache(self._found)

    def named(self, name: str) -> tzinfo:
        """Return the zone of a time with this TZID. With none, it is the file's, or the owner's."""
        name = name or self._floating or str(self._calendar.timezone)
        if (zone := self._find(name)) is None:
            raise InputError(f"Its time zone, {name[:60]!r}, is unknown. Add the event by hand.")
        return zone

    def _found(self, name: str) -> tzinfo | None:
        """A file's own rules count, but for a name like Europe/Berlin, where they may be old."""
        known = _known(name)
        if name not in self._defined or (known and "/" in name):
            return known
        own = _defined_by(self._defined[name])
        return known if own is None or (known and self._agree(own, known)) else own

    def _agree(self, one: tzinfo, other: tzinfo) -> bool:
        noon = self._calendar.moment(0).replace(hour=12, tzinfo=None)
        days = (noon + timedelta(day) for day in range(self._calendar.days))
        return all(one.utcoffset(day) == other.utcoffset(day) for day in days)


def _defined_by(zone: Component) -> tzinfo | None:
    lines = ["BEGIN:VTIMEZONE", "TZID:own"]
    for part in zone.parts:
        rules = [(key, line.value) for key in _OF_A_RULE for line in part.lines[key]]
        if any(re.search("FREQ=(?!YEARLY)", value.upper()) for _, value in rules):
            return None
        # dateutil cannot compare an UNTIL in UTC with the local times here.
        texts = [f"{key}:{re.sub(r'(?<=[0-9])Z', '', value)}" for key, value in rules]
        lines += [f"BEGIN:{part.name}", *texts, f"END:{part.name}"]
    try:
        return tzical(io.StringIO("\n".join([*lines, "END:VTIMEZONE"]))).get()
    except (ValueError, IndexError):
        return None


def _known(name: str) -> ZoneInfo | None:
    """By its IANA name, even after a prefix, or by either of its names in Windows."""
    steps = name.split("/")
    for one in (WINDOWS_TO_OLSON.get(name, ""), *("/".join(steps[n:]) for n in range(len(steps)))):
        with suppress(InputError):
            return ZoneInfo(parse_zone(one))
    if not (shown := _AS_WINDOWS_SHOWS_IT.fullmatch(name)):
        return None
    hours, minutes, places = shown.groups(default="+00")
    offset = timedelta(hours=int(hours), minutes=int(hours[0] + minutes.lstrip("+")))
    return next((zone for zone in _called(places) if _standard_offset(zone) == offset), None)


def _called(places: str) -> list[ZoneInfo]:
    """Those that `Eastern Time (US & Canada)` or `Amsterdam, Berlin, Bern` may mean."""
    region = re.sub(r"( Time)?( \(.*)?$", " Standard Time", places, count=1)
    cities = {city.strip().replace(" ", "_") for city in re.split("[,:;]", places)}
    if places == "Coordinated Universal Time":
        cities = {"UTC"}
    names = [name for name in sorted(available_timezones()) if name.split("/")[-1] in cities]
    return [ZoneInfo(name) for name in (WINDOWS_TO_OLSON.get(region), *names) if name]


def _standard_offset(zone: ZoneInfo) -> timedelta:
    year = datetime.now().year
    return min(zone.utcoffset(datetime(year, month, 1)) or timedelta() for month in (1, 7))
