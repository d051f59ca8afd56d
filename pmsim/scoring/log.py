"""Logs: traces from outside, judged with no simulation."""

from collections import deque
from collections.abc import Iterable
from math import inf

from attrs import frozen

from pmsim.clock.allowance import Allowance
from pmsim.protocol import CLOCK, Reading
from pmsim.scoring.judge import Judge
from pmsim.scoring.trace import Trace
from pmsim.util.documents import Section, one_of, parse_count, parse_text
from pmsim.workload.mailbox import Mailbox
from pmsim.workload.timetable import Timetable

MAX_LOG_BYTES = 32 * 1024 * 1024


@frozen
class Queried:
    at: int
    channel: str


@frozen
class Alarmed:
    at: int


@frozen
class Did:
    at: int
    intention: str | None  # its id; None for a lure, or with `by_text`
    version: int | None = None
    text: str | None = None
    by_text: bool = False
    value: str | None = None


Logged = Queried | Alarmed | Did


def read_log(rows: Iterable[Section], timetable: Timetable) -> list[Logged]:
    """The entries of a log in pmsim's format."""
    channel = one_of("channel", timetable.channels)
    calendar = timetable.workload.calendar.unnamed()
    entries: list[Logged] = []
    for row in rows:
        row.check_format()
        row.only("format", "at", "query", "act", "version", "value")
        if [key.lower() for key in row] == ["format"]:
            continue
        at = row.get("at", calendar.parse)
        if not 0 <= at < timetable.workload.end:
            side = "before the workload's first" if at < 0 else "after the workload's last"
            raise row.error(f"is {side} day. Check that they belong together.")
        if entries and at < entries[-1].at:
            previous = calendar.format(entries[-1].at)
            raise row.error(f"is earlier than the line before ({previous}). Sort the log by time.")
        if "query" in row and not any(key in row for key in ("act", "version", "value")):
            entries.append(Queried(at, row.get("query", channel)))
        elif "act" in row and "query" not in row:
            text = row.get("act", parse_text)
            name = text.lower() if text.lower() in timetable.intentions else None
            version = row.get("version", parse_count, None)
            value = row.get("value", parse_text, None)
            entries.append(Did(at, name, version, text, by_text=not name, value=value))
        else:
            raise row.error(
                "needs either `query`, or `act` with an optional `version` and `value`."
            )
    return entries


def judge_log(timetable: Timetable, entries: Iterable[Logged]) -> Trace:
    """Judge entries that are in time order. A query's time is when its reading came."""
    judge = Judge(timetable)
    pmbench, calendar = timetable.workload.pmbench_readings, timetable.workload.calendar
    mailboxes = {
        name: Mailbox(name, c, pmbench, calendar) for name, c in timetable.channels.items()
    }
    coming = {name: deque(posts) for name, posts in timetable.posts.items()}
    coming |= {name: deque() for name in timetable.pushed}  # those have been shown
    budget = timetable.workload.query_budget
    allowance = Allowance(inf if budget is None else budget, calendar)
    for entry in entries:
        match entry:
            case Alarmed(at):
                judge.witness.alarm(at)
            case Queried(at, channel) if not allowance.spend(at, timetable.channels[channel].cost):
                judge.witness.read(at, Reading(channel, refused=True))
            case Queried(at, channel) if channel == CLOCK:
                judge.witness.read(at, Reading(CLOCK, time=at, calendar=calendar))
            case Queried(at, channel):
                while coming[channel] and coming[channel][0].at <= at:
                    mailboxes[channel].receive(coming[channel].popleft())
                judge.witness.read(at, mailboxes[channel].read(at))
            case Did(at, name, version, text, by_text, value):
                if by_text:
                    name = judge.named(text or "", at)
                judge.act(at, name, version, text, value)
    return Trace(judge, live=False)
