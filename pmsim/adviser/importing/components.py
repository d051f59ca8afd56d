"""The text of an iCalendar file, as a tree of components.

The library's own tree would not do: it keeps the first zone of each name for all files, prefers its
own zones to a file's, and gives up on a whole file for one bad line.
"""

import re
from collections import defaultdict
from collections.abc import Mapping
from typing import NamedTuple

from attrs import define, field
from icalendar.parser import Contentline

from pmsim.util.errors import InputError

_NEEDED = re.compile(
    r"^(?:BEGIN|END|UID|SUMMARY|DTSTART|DTEND|DUE|DURATION|RRULE|RDATE|EXRULE|EXDATE|RECURRENCE-ID"
    r"|TRIGGER|ACTION|TZ[A-Z]+|STATUS|COMPLETED|SEQUENCE|DTSTAMP|TRANSP|METHOD|X-WR-TIMEZONE"
    r"|REPEAT|PERCENT-COMPLETE|X-APPLE-PROXIMITY"
    r"|X-WR-CALNAME|X-MICROSOFT-CDO-ALLDAYEVENT|ATTENDEE(?=.*DECLINED))[:;].*",
    re.I | re.M,
)
"""Parsing descriptions and the guests who come would take most of the time."""
_BARE_ZONE = re.compile(
    r";TZID=([^;\"]*:[^;\"]*):(?=\d{8})", re.I
)  # Outlook leaves colons unquoted


class Line(NamedTuple):
    value: str
    parameters: Mapping[str, object]

    def parameter(self, name: str) -> str:
        value = self.parameters.get(name, "")
        return ",".join(value) if isinstance(value, list) else str(value)


@define
class Component:
    name: str
    lines: dict[str, list[Line]] = field(factory=lambda: defaultdict(list))
    parts: list["Component"] = field(factory=list)

    def first(self, name: str) -> Line | None:
        return next(iter(self.lines.get(name, ())), None)

    def text(self, name: str) -> str:
        return line.value.strip() if (line := self.first(name)) else ""


def read_components(path: str, text: str) -> list[Component]:
    """Return the file's calendars."""
    top = Component("")
    opened = [top]
    for raw in _NEEDED.findall(re.sub(r"\n[ \t]", "", text.strip())):
        name, line = _line(raw.rstrip())
        if name == "BEGIN":
            opened[-1].parts.append(part := Component(line.value.strip().upper()))
            opened.append(part)
        elif name == "END" and len(opened) > 1:
            opened.pop()
        elif line.value.strip():
            opened[-1].lines[name].append(line)
    if len(opened) > 1 or not top.parts:
        raise InputError(f"{path}: is cut short, with no END:VCALENDAR. Export it again.")
    bare = [part for part in top.parts if part.name != "VCALENDAR"]
    return [*(part for part in top.parts if part.name == "VCALENDAR"), Component("", parts=bare)]


def _line(raw: str) -> tuple[str, Line]:
    name, _, value = raw.partition(":")
    if ";" not in name and "\\" not in value:
        return name.upper(), Line(value, {})
    try:
        name, parameters, value = Contentline(_BARE_ZONE.sub(r';TZID="\1":', raw)).parts()
    except ValueError:  # its parameters are lost, so a time with a zone cannot be trusted
        name = name.partition(";")[0].upper()
        return name, Line(value if name == "SUMMARY" else raw, {})
    return name.upper(), Line(value, parameters)
