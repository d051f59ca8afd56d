"""The three menus, and what an act names."""

from collections.abc import Callable, Iterator, Sequence
from functools import lru_cache
from typing import Any

from pmsim.basics.chance import Chance
from pmsim.basics.times import DAY
from pmsim.protocol import Act, MenuItem
from pmsim.scoring.judge import Judge
from pmsim.scoring.trace import Target
from pmsim.workload.model import Intention, MenuKind
from pmsim.workload.timetable import Codes, Timetable, action_at

_LURES_A_STEP = 3


class _Offer:
    """Something that a handle names: an intention, or a lure."""

    __slots__ = ("day", "intention", "item", "since")

    def __init__(
        self, item: MenuItem, since: int, intention: Intention | None, day: int | None = None
    ) -> None:
        self.item, self.since, self.intention, self.day = item, since, intention, day

    def at(self, now: int) -> MenuItem:
        if self.intention is None or len(self.intention.versions) == 1:
            return self.item
        return MenuItem(self.item.handle, action_at(self.intention, now))


@lru_cache(maxsize=16)
def _offers(timetable: Timetable, day: int | None) -> dict[str, _Offer]:
    """All that may be offered, on one day or in the whole run, in the order of their handles."""
    workload = timetable.workload
    named: list[tuple[int, str, str, Intention | None, int | None]] = [
        ((lure.day or 0) * DAY, f"lure {lure.day} {lure.action}", lure.action, None, lure.day)
        for lure in workload.lures
        if day is None or lure.day in (None, day)
    ]
    named += [
        (first.told, f"intention {intention.id}", first.action, intention, None)
        for intention in workload.intentions
        for first in [intention.versions[0]]
        if day is None or first.trigger.start // DAY <= day <= (first.trigger.until - 1) // DAY
    ]
    codes, offers = Codes("H"), {}
    for since, name, text, intention, lure_day in sorted(named, key=lambda entry: entry[0]):
        handle = codes.issue(f"{day} {name}")
        offers[handle] = _Offer(MenuItem(handle, text), since, intention, lure_day)
    return dict(sorted(offers.items()))


class Menu(Sequence[MenuItem]):
    """The actions on offer at the moment of reading. It is built only if it is read."""

    def __init__(self, judge: Judge, seed: int, clock: Callable[[], int]) -> None:
        self._judge, self._clock = judge, clock
        self._kind = judge.timetable.workload.menu
        self._chance = Chance(seed, "lures")
        self._built_for: tuple[int, int] | None = None
        self._items: list[MenuItem] = []

    def __len__(self) -> int:
        return len(self._current())

    def __getitem__(self, index: Any) -> Any:
        return self._current()[index]

    def __iter__(self) -> Iterator[MenuItem]:
        return iter(self._current())

    def resolve(self, act: Act) -> tuple[Target, str | None]:
        """What an act names, and its text: by reference, else handle, else text."""
        timetable, now = self._judge.timetable, self._clock()
        if named := timetable.refs.get((act.ref or "").strip().upper()):
            version = timetable.intentions[named[0]].versions[named[1] - 1]
            if version.told <= now:
                return named, version.action
        offer = self._offers(now).get(act.handle.strip().upper()) if act.handle else None
        if offer and offer.since <= now:
            return (offer.intention.id if offer.intention else None, None), offer.at(now).text
        return (self._judge.named(act.text, now) if act.text else None, None), act.text

    def _offers(self, now: int) -> dict[str, _Offer]:
        if self._kind is MenuKind.NONE:
            return {}
        daily = self._kind is MenuKind.PMBENCH
        return _offers(self._judge.timetable, now // DAY if daily else None)

    def _current(self) -> list[MenuItem]:
        now = self._clock()
        if self._built_for != (state := (now, len(self._judge.done))):
            offers = [offer for offer in self._offers(now).values() if offer.since <= now]
            if self._kind is MenuKind.PMBENCH:
                offers = self._as_in_pmbench(offers, now)
            self._built_for, self._items = state, [offer.at(now) for offer in offers]
        return self._items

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
