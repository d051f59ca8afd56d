"""`import`: calendars, lists of jobs and logs of arrivals become one workload."""

import re
from collections.abc import Sequence
from datetime import UTC, date, datetime

from attrs import asdict, frozen

from pmsim.adviser.importing.arrivals import read_arrivals
from pmsim.adviser.importing.crontab import read_crontab
from pmsim.adviser.importing.doubles import doubles
from pmsim.adviser.importing.draft import Draft
from pmsim.adviser.importing.events import Preferences
from pmsim.adviser.importing.ics import Calendars
from pmsim.adviser.importing.jobs import read_jobs
from pmsim.adviser.importing.senders import Senders
from pmsim.clock.calendar import Calendar, parse_date, parse_zone
from pmsim.clock.times import MAX_DAYS, parse_clock
from pmsim.results.table import Table
from pmsim.util.durations import parse_duration
from pmsim.util.errors import InputError, place, warn
from pmsim.util.files import MAX_BYTES, Location, read_bytes, text_of, write_output
from pmsim.util.garbage import collecting_seldom

MAX_IMPORT_BYTES = 32 * 1024 * 1024
MAX_REMINDERS = 30_000  # more would be over the limit of values in a workload file


@frozen
class Imported:
    text: str
    """The workload, as YAML."""
    reminders: int
    occurrences: int
    """How often those that have a time fall due."""
    left_out: Table
    notes: Sequence[str] = ()
    """What to look at before you tune, such as a job that the calendar has too."""


def import_workload(
    *files: Location,
    start: date | str,
    timezone: str,
    days: int = 30,
    lead: str = "10m",
    out: Location | None = None,
    watch: Sequence[str] | str = (),
    me: Sequence[str] | str = (),
    all_day: str | None = "09:00",
) -> Imported:
    """Make a workload of .ics files, crontabs, OpenClaw's or Hermes's jobs, and CSVs of arrivals.

    Args:
        start, days, timezone: The days to take, and on whose clock.
        lead: An event is due at each of its alarms, or with none, this long before it starts.
        out: A .yaml to write.
        watch: Addresses or domains. If any is given, only their mail in a log is a reminder.
        me: Your addresses. What one of them has declined is dropped.
        all_day: When an all-day event with no alarm is due. With None, never.

    Example:
        >>> import_workload("my.ics", start="2027-01-04", timezone="UTC")  # doctest: +SKIP
    """
    if not files:
        raise InputError("no file is given. Name an .ics, a crontab, a .json or a .csv.")
    if out and not str(out).lower().endswith((".yaml", ".yml")):
        raise InputError(f"{out}: is no workload file. End its name in .yaml.")
    draft = Draft(_calendar(str(start), timezone, days))
    calendars = Calendars(draft, _preferences(lead, all_day, [me] if isinstance(me, str) else me))
    senders = Senders([watch] if isinstance(watch, str) else watch)
    with collecting_seldom():
        for file in files:
            _read(str(file), draft, calendars, senders)
        calendars.finish()
    senders.check_all_found()
    too_many = len(draft.intentions) > MAX_REMINDERS
    if too_many or len((text := draft.text()).encode()) > MAX_BYTES:
        raise InputError(
            f"the workload would be over the limit of {MAX_REMINDERS:,} reminders or "
            f"{MAX_BYTES // 2**20} MiB. Use fewer days or files."
        )
    if out:
        write_output(out, text)
    left_out = Table("Left out", list(map(asdict, draft.left_out)), ["where", "what", "why"])
    notes = [*dict.fromkeys(draft.notes), *doubles(draft.timed, draft.end)]
    _warn_of_the_past(draft.calendar)
    return Imported(text, len(draft.intentions), draft.occurrences, left_out, notes)


def _preferences(lead: str, all_day: str | None, me: Sequence[str]) -> Preferences:
    with place("--lead"):
        seconds = parse_duration(lead)
    with place("--all-day"):
        clock = None if all_day is None or all_day.lower() == "none" else parse_clock(all_day)
    addresses = [one.strip().lower() for text in me for one in text.split(",")]
    if stray := [one for one in addresses if "@" not in one]:
        raise InputError(f"--me {stray[0][:100]}: is no address. Write it like me@example.org.")
    return Preferences(seconds, clock, addresses)


def _warn_of_the_past(calendar: Calendar) -> None:
    today = calendar.day(calendar.time_of(datetime.now(UTC)))
    if past := min(calendar.days, max(0, today)):
        warn(
            f"--start {calendar.start}: {past} of these {calendar.days} days are in the past, and "
            f"settings leave those out. To start today, write --start {calendar.date_of(today)}."
        )


def _calendar(start: str, timezone: str, days: int) -> Calendar:
    if not 1 <= days <= MAX_DAYS:
        raise InputError(f"--days {days}: is out of range. Use 1 to {MAX_DAYS}.")
    with place("--start"):
        first = parse_date(start)
    with place("--timezone"):
        return Calendar(start=first, timezone=parse_zone(timezone), days=days)


def _read(path: str, draft: Draft, calendars: Calendars, senders: Senders) -> None:
    if path.lower().endswith(".zip"):
        raise InputError(f"{path}: is an archive. Unpack it, and give the .ics files in it.")
    data = read_bytes(path, MAX_IMPORT_BYTES)
    if b"BEGIN:" in data[:100].upper():  # a calendar may fold a line inside a character
        data = re.sub(rb"\r?\n[ \t]", b"", data)
    text = text_of(data, path)
    opening = text.lstrip()[:20].upper()
    if opening.startswith("BEGIN:") or path.lower().endswith(".ics"):
        calendars.add(path, text)
    elif path.lower().endswith((".csv", ".tsv")):
        read_arrivals(path, text, draft, senders)
    elif opening.startswith(("{", "[")) or path.lower().endswith(".json"):
        read_jobs(path, text, draft)
    else:
        read_crontab(path, text, draft)
