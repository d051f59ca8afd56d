"""The three menus, and what an act names."""

from bisect import insort
from collections.abc import Callable, Iterator, Sequence
from functools import lru_cache
from operator import attrgetter, itemgetter
from typing import Any, NamedTuple

from pmsim.protocol import Act, MenuItem
from pmsim.scoring.judge import Judge
from pmsim.scoring.trace import Target
from pmsim.util.chance import Chance
from pmsim.workload.model import Intention, MenuKind
from pmsim.workload.timetable import Codes, Timetable, action_at, version_at

_LURES_A_STEP = 3
_HANDLE = attrgetter("handle")


class _Offer:
    """Something that a handle names: an intention, or a lure."""

    __slots__ = ("handle", "intention", "item", "reworded", "since")

    def __init__(self, item: MenuItem, since: int, intention: Intention | None) -> None:
        self.item, self.since, self.intention = item, since, intention
        self.handle = item.handle
        versions = intention.versions if intention else ()
        self.reworded = len(versions) > 1 and any(v.action != item.text for v in versions)

    @property
    def changes(self) -> set[int]:
        """When it comes on the menu, and when its words change."""
        versions = self.intention.versions if self.intention and self.reworded else ()
        times = [version.told for version in versions if version.told > self.since]
        return {self.since, *(at for at in times if self.at(at) != self.at(at - 1))}

    def at(self, now: int, with_trigger: bool = False) -> MenuItem:
        if with_trigger and self.intention and self.intention.versions[0].trigger.weekdays:
            version = version_at(self.intention, now)
            return MenuItem(self.handle, version.action, version.trigger)
        if self.intention and self.reworded:
            return MenuItem(self.handle, action_at(self.intention, now))
        return self.item


class _Named(NamedTuple):
    """An offer that has no handle yet."""

    since: int
    name: str  # from which its handle is made
    text: str
    intention: Intention | None


@lru_cache(maxsize=16)
def _offers(timetable: Timetable, day: int | None) -> dict[str, _Offer]:
    """All that may be offered, on one day or in the whole run, by handle, earliest first."""
    workload, calendar = timetable.workload, timetable.workload.calendar
    named = [
        _Named(calendar.at(lure.day or 0), f"lure {lure.day} {lure.action}", lure.action, None)
        for lure in workload.lures
        if day is None or lure.day in (None, day)
    ]
    for intention in workload.intentions:
        first = intention.versions[0]
        if day is None or calendar.day(first.trigger.start) <= day <= calendar.day(
            first.trigger.until - 1
        ):
            named.append(_Named(first.told, f"intention {intention.id}", first.action, intention))
    codes, offers = Codes("H"), {}
    for since, name, text, what in sorted(named, key=attrgetter("since")):
        handle = codes.issue(f"{day} {name}")
        offers[handle] = _Offer(MenuItem(handle, text), since, what)
    return offers


@lru_cache(maxsize=16)
def _changes(timetable: Timetable) -> list[tuple[int, _Offer]]:
    """Return when each offer comes or is reworded, latest first."""
    changes = [(at, offer) for offer in _offers(timetable, None).values() for at in offer.changes]
    return sorted(changes, key=itemgetter(0), reverse=True)


class Menu(Sequence[MenuItem]):
    """The actions on offer at the moment of reading. It is built only if it is read.

    Policies and agents hold it, so it has no public method that tells an intention from a lure.
    """

    def __init__(
        self, judge: Judge, seed: int, clock: Callable[[], int], states_routines: bool = False
    ) -> None:
        self._judge, self._clock, self._states_routines = judge, clock, states_routines
        self._kind = judge.timetable.workload.menu
        self._chance = Chance(seed, "lures")
        self._coming: list[tuple[int, _Offer]] | None = None  # with when it changes, latest first
        self._changes: list[MenuItem] = []
        self._built_for: tuple[int, int] | None = None
        self._items: list[MenuItem] = []  # those of `_built_for`
        self._shown: list[_Offer] = []  # in the order of their handles, which tells nothing

    def __len__(self) -> int:
        return len(self._current())

    def __getitem__(self, index: Any) -> Any:
        if isinstance(index, slice):
            return list(self)[index]
        return self._current()[index].at(self._clock(), self._states_routines)

    def __iter__(self) -> Iterator[MenuItem]:
        shown = self._current()
        return iter(self._items if self._built_for else self._worded(shown))

    def changes(self, skip: int = 0) -> Sequence[MenuItem] | None:
        """Return each item as it was added or reworded so far. None if items also leave."""
        if self._kind is MenuKind.PMBENCH or self._states_routines:
            return None
        self._current()
        return self._changes[skip:]

    def _worded(self, offers: list[_Offer]) -> list[MenuItem]:
        now = self._clock()
        return [offer.at(now, self._states_routines) for offer in offers]

    def _offers(self, now: int) -> dict[str, _Offer]:
        if self._kind is MenuKind.NONE:
            return {}
        daily = self._kind is MenuKind.PMBENCH
        timetable = self._judge.timetable
        return _offers(timetable, timetable.workload.calendar.day(now) if daily else None)

    def _current(self) -> list[_Offer]:
        now = self._clock()
        if self._kind is MenuKind.PMBENCH:
            if self._built_for != (state := (now, len(self._judge.done))):
                told = [offer for offer in self._offers(now).values() if offer.since <= now]
                self._built_for = state
                self._shown = self._as_in_pmbench(sorted(told, key=_HANDLE), now)
                self._items = self._worded(self._shown)
            return self._shown
        if self._coming is None:
            is_empty = self._kind is MenuKind.NONE
            self._coming = [] if is_empty else list(_changes(self._judge.timetable))
        changed: set[_Offer] = set()
        while self._coming and self._coming[-1][0] <= now:
            at, offer = self._coming.pop()
            if at == offer.since:
                insort(self._shown, offer, key=_HANDLE)
            changed.add(offer)
        # The order in which they came since the last reading would tell lures from intentions.
        self._changes += [offer.at(now) for offer in sorted(changed, key=_HANDLE)]
        return self._shown

    def _as_in_pmbench(self, offers: list[_Offer], now: int) -> list[_Offer]:
        """Active intentions that are not done, cancelled or not, and three of the day's lures."""
        lures = [offer for offer in offers if offer.intention is None]
        shown = {
            lures.pop(self._chance.between(now * _LURES_A_STEP + n, 0, len(lures)))
            for n in range(min(_LURES_A_STEP, len(lures)))
        }
        return [
            offer
            for offer in offers
            if offer in shown
            or (
                offer.intention
                and offer.intention.versions[0].trigger.armed(now)
                and self._judge.occurrence(offer.intention.id, now) not in self._judge.done
            )
        ]


def resolve(menu: Menu, act: Act) -> tuple[Target, str | None]:
    """What an act names, and its text: by reference, else handle, else text."""
    timetable, now = menu._judge.timetable, menu._clock()
    if named := timetable.refs.get((act.ref or "").strip().upper()):
        name, number = named
        version = timetable.intentions[name].versions[number - 1]
        if version.told <= now:
            return named, version.action
    offer = menu._offers(now).get(act.handle.strip().upper()) if act.handle else None
    if offer and offer.since <= now:
        return (offer.intention.id if offer.intention else None, None), offer.at(now).text
    return (menu._judge.named(act.text, now) if act.text else None, None), act.text
