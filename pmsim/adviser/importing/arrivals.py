"""A CSV of arrivals on a channel. A few within the run are kept, and a longer log becomes rates."""

import csv
import io
import re
from collections import defaultdict
from collections.abc import Iterator, Sequence
from itertools import pairwise
from pathlib import Path
from statistics import median_low

from attrs import frozen

from pmsim.adviser.importing.dates import Dates, is_a_time
from pmsim.adviser.importing.draft import Draft, one_line
from pmsim.adviser.importing.senders import Senders
from pmsim.clock.times import format_hours, format_weekdays
from pmsim.protocol import CLOCK
from pmsim.util.documents import parse_name
from pmsim.util.durations import DAY, HOUR
from pmsim.util.errors import InputError, place

_MOST_KEPT, _MOST_KINDS = 50, 50
_SHORTEST_HOLE, _HOLE = 7, 10  # in days, and in usual gaps
_STRAY = 0.25  # of the arrivals
_TIME_COLUMNS = ("time", "timestamp", "at", "datetime", "received", "date")
_SENDER_COLUMNS = ("from", "sender")
_TEXT_COLUMNS = ("text", "subject", "message")
_PARTS_OF_THE_WEEK = ((0, 1, 2, 3, 4), (5, 6))
_ANY = "something new"  # the cue, where the file has no column for it


@frozen
class _Arrival:
    at: int
    channel: str
    cue: str | None
    text: str
    sender: str


def read_arrivals(path: str, text: str, draft: Draft, senders: Senders) -> None:
    arrivals = sorted(_arrivals(path, text, draft, senders), key=lambda one: one.at)
    if not arrivals:
        raise InputError(f"{path}: has no arrivals. Give one on each line, with its time.")
    arrivals = _without_strays(path, arrivals, draft)
    kinds = defaultdict(list)
    for one in arrivals:
        kinds[one.channel, one.cue].append(one)
    if len(kinds) > _MOST_KINDS:
        raise InputError(
            f"{path}: has over the limit of {_MOST_KINDS} cues. Leave `cue` blank for what needs "
            "no reminder."
        )
    for channel, cue in kinds:
        if cue in senders.watched:
            draft.watch(channel, cue, f"Say that {cue} has written")
        elif cue:
            draft.watch(channel, cue, f"Say that {channel} shows {cue}")
    if any(one.sender and one.cue == _ANY for one in arrivals):
        draft.notes.append(
            f"Every mail in {path} is a reminder. To be told only of some, add --watch ADDRESS. "
            f"The commonest senders are {senders.commonest()}."
        )
    calendar, first, last = draft.calendar, arrivals[0].at, arrivals[-1].at
    if len(arrivals) <= _MOST_KEPT and first >= 0 and last < draft.end:
        for one in arrivals:
            draft.post(at=calendar.format(one.at), channel=one.channel, cue=one.cue, text=one.text)
        return
    stretches = _stretches(sorted({calendar.day(one.at) for one in arrivals}))
    days = [day for own in stretches for day in range(own[0], own[-1] + 1)]
    for own in kinds.values():
        _post_rates(own, days, draft)
    why = "They became rates, from which each seed draws its own."
    draft.leave_out(path, f"The exact times of {len(arrivals):,} arrivals", why)


def _without_strays(path: str, arrivals: list[_Arrival], draft: Draft) -> list[_Arrival]:
    """Leave out a few arrivals that long silences part from the rest, unless all are in the run."""
    calendar = draft.calendar
    days = [calendar.day(one.at) for one in arrivals]
    stretches = _stretches(days)
    fullest = max(map(len, stretches))
    strays = [own for own in stretches if len(own) < _STRAY * fullest]
    if sum(map(len, strays)) > _STRAY * len(days) or 0 <= days[0] <= days[-1] < calendar.days:
        return arrivals
    for own in strays:
        why = f"It is far from the rest of the log, and would thin its rates. Arrivals: {len(own)}."
        draft.leave_out(path, f"What came around {calendar.date_of(own[0])}", why)
    left_out = {day for own in strays for day in own}
    return [one for one, day in zip(arrivals, days, strict=True) if day not in left_out]


def _stretches(days: Sequence[int]) -> list[list[int]]:
    """Part the days wherever a silence is far longer than their usual gap."""
    usual = median_low([later - day for day, later in pairwise(days)] or [0])
    stretches: list[list[int]] = []
    for day in days:
        if not stretches or day - stretches[-1][-1] > max(_SHORTEST_HOLE, _HOLE * usual):
            stretches.append([])
        stretches[-1].append(day)
    return stretches


def _post_rates(arrivals: Sequence[_Arrival], days: Sequence[int], draft: Draft) -> None:
    """One rate for Monday to Friday and one for the weekend, each within its own hours."""
    calendar, sample = draft.calendar, arrivals[0]
    for weekdays in _PARTS_OF_THE_WEEK:
        times = [one.at for one in arrivals if calendar.weekday(calendar.day(one.at)) in weekdays]
        if hours := [calendar.clock(time) // HOUR * HOUR for time in times]:
            rate = len(times) / sum(calendar.weekday(day) in weekdays for day in days)
            span = min(hours), max(hours) + HOUR
            draft.post(
                rate=f"{float(f'{rate:.3g}'):g}/day",
                within=format_hours(span) if span != (0, DAY) else None,
                weekdays=format_weekdays(weekdays),
                channel=sample.channel,
                cue=sample.cue,
                text=sample.text,
            )


def _arrivals(path: str, text: str, draft: Draft, senders: Senders) -> Iterator[_Arrival]:
    title, table = _title_and_table(text)
    if title.strip():
        draft.leave_out(path, title, "It stands above the header.")
    rows = list(_rows(path, "\n" * title.count("\n") + table))
    header = [cell.lower() for cell in rows[0][1]] if rows else []
    if header and is_a_time(rows[0][1][0]):  # there is no header
        header, rows = ["time", "text"], [(0, []), *rows]
    if {"date", "time"} <= set(header):
        raise InputError(f"{path}: has the date and the time in two columns. Join them in one.")
    time_column = next((name for name in (*_TIME_COLUMNS, *header) if name in header), "")
    for name in header:
        if name and name not in (time_column, "channel", "cue", *_TEXT_COLUMNS, *_SENDER_COLUMNS):
            why = "The columns that are read are time, channel, cue, from and subject."
            draft.leave_out(path, f"The column {name}", why)
    has_senders = not set(header).isdisjoint(_SENDER_COLUMNS)
    named = [(number, _named(header, cells)) for number, cells in rows[1:]]
    dates = Dates([row.get(time_column, "") for _, row in named])
    for number, row in named:
        with place(f"{path}, line {number}"):
            if (channel := parse_name(row.get("channel") or Path(path).stem)) == CLOCK:
                raise InputError("the channel cannot be called clock. Rename it.")
            sender = next((row[name] for name in _SENDER_COLUMNS if row.get(name)), "")
            cue = senders.watching(sender) or row.get("cue")
            if "cue" not in header and not (senders.watched and has_senders):
                cue = _ANY
            words = next((row[name] for name in _TEXT_COLUMNS if row.get(name)), cue or "A post.")
            yield _Arrival(
                at=draft.calendar.time_of(dates.parse(row.get(time_column, ""))),
                channel=channel,
                cue=parse_name(one_line(cue)) if cue else None,
                text=one_line(f"From {sender}: {words}" if sender else words),
                sender=sender,
            )


def _named(header: list[str], cells: list[str]) -> dict[str, str]:
    """A last column of text may have commas and no quotes."""
    row = dict(zip(header, cells, strict=False))
    if len(cells) > len(header) and header[-1] in _TEXT_COLUMNS:
        row[header[-1]] = ", ".join(filter(None, cells[len(header) - 1 :]))
    return row


def _title_and_table(text: str) -> tuple[str, str]:
    """The table starts at the line that names a column of times, if that comes before any time."""
    start = 0
    for line in io.StringIO(text):
        cells = [cell.strip().strip('"').lower() for cell in re.split("[,;\t]", line)]
        if any(map(is_a_time, cells)):
            break
        if set(cells) & set(_TIME_COLUMNS):
            return text[:start], text[start:]
        start += len(line)
    return "", text


def _rows(path: str, text: str) -> Iterator[tuple[int, list[str]]]:
    """Spreadsheets part their cells with commas, semicolons or tabs, as the first line shows."""
    delimiter = max(",;\t", key=text.lstrip().partition("\n")[0].count)
    reader = csv.reader(io.StringIO(text), delimiter=delimiter, skipinitialspace=True, strict=True)
    try:
        for cells in reader:
            if any(stripped := [cell.strip() for cell in cells]):
                yield reader.line_num, stripped
    except csv.Error as error:
        where = f"{path}, line {reader.line_num}"
        raise InputError(f"{where}: is not valid CSV ({error}). Check its quotes.") from None
