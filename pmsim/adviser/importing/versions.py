"""The latest version of each event, among all the files."""

from collections import Counter, defaultdict
from collections.abc import Sequence
from contextlib import suppress
from typing import NamedTuple

from pmsim.adviser.importing.events import Entry
from pmsim.util.errors import InputError

_SURELY_UNIQUE = 20  # characters in a UID. Simple programs number their events, or repeat one.


class _Rank(NamedTuple):
    sequence: int
    cancels: bool
    stamp: str


def latest(entries: Sequence[Entry]) -> list[Entry]:
    """Return those of the entries with one UID that no later version replaces."""
    if len(entries) == 1:
        return list(entries)
    versions = defaultdict(list)
    for entry in entries:
        instance: object = entry.part.text("RECURRENCE-ID")
        with suppress(InputError):  # reading it will say what is wrong
            instance = entry.instance()
        versions[instance].append(entry)
    return [entry for own in versions.values() for entry in _not_replaced(own)]


def _not_replaced(entries: Sequence[Entry]) -> list[Entry]:
    """Events that merely share a UID are all kept, so a version needs some other sign of it."""
    in_file = Counter(entry.path for entry in entries)
    is_reused = max(in_file.values()) > 1
    # An export stamps all with its own time, which says nothing between two people's calendars.
    with_stamp = not is_reused and len({entry.calendar_name for entry in entries}) == 1
    ranks = [_rank(entry, with_stamp=with_stamp) for entry in entries]
    best = max(ranks)
    newest = [entry for entry, rank in zip(entries, ranks, strict=True) if rank == best]
    titles, starts = {e.title for e in newest}, {e.part.text("DTSTART") for e in newest}
    is_sure = not is_reused and len(newest[0].part.text("UID")) >= _SURELY_UNIQUE
    if is_sure or any(entry.method in ("REQUEST", "CANCEL", "REPLY") for entry in newest):
        return newest
    return [
        entry
        for entry, rank in zip(entries, ranks, strict=True)
        if rank == best or not (entry.title in titles or entry.part.text("DTSTART") in starts)
    ]


def _rank(entry: Entry, *, with_stamp: bool) -> _Rank:
    stamp = entry.part.text("DTSTAMP") if with_stamp else ""
    return _Rank(entry.sequence, entry.method in ("CANCEL", "REPLY"), stamp)
