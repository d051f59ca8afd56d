"""Text that is composed from a bank's templates. banks/README.md describes them."""

import re
import tomllib
from collections.abc import Callable, Mapping, Sequence
from functools import cache
from importlib.resources import files
from itertools import count
from typing import Any, Self, TypeVar

from pmsim.clock.calendar import Calendar
from pmsim.clock.times import WEEKDAYS
from pmsim.util.chance import Chance
from pmsim.util.durations import DAY, HOUR, MINUTE
from pmsim.util.words import capital

T = TypeVar("T")
Bank = Mapping[str, Any]
_CHOICE = re.compile(r"<([^<>]*)>")
_MONTHS = "January February March April May June July August September October November December"


@cache
def load_bank(name: str) -> Bank:
    path = files("pmsim.workload.season") / "banks" / f"{name}.toml"
    return tomllib.loads(path.read_text(encoding="utf-8"))


class Dice:
    """The draws of one key, in turn."""

    def __init__(self, *key: str | int) -> None:
        self._chance, self._turns = Chance(*key), count()

    def uniform(self, low: float = 0, high: float = 1) -> float:
        return low + (high - low) * self._chance.uniform(next(self._turns))

    def between(self, low: int, high: int) -> int:
        """A whole number, with both ends included."""
        return self._chance.between(next(self._turns), low, high + 1)

    def happens(self, odds: float) -> bool:
        return self.uniform() < odds

    def choice(self, items: Sequence[T]) -> T:
        return self._chance.choice(next(self._turns), items)


class Word(str):
    """A name or a thing. A template may ask for its `first` word, or for `alt`, a synonym."""

    alt: str

    def __new__(cls, entry: str) -> Self:
        own, _, alt = entry.partition(" = ")
        word = super().__new__(cls, own)
        word.alt = alt or own
        return word

    @property
    def first(self) -> str:
        return self.partition(" ")[0]


_NUMBERS: dict[str, Callable[[Dice], str]] = {
    "few": lambda dice: str(dice.between(2, 9)),
    "percent": lambda dice: str(5 * dice.between(2, 10)),
    "digits": lambda dice: str(dice.between(1000, 9999)),
    "price": lambda dice: f"{dice.between(250, 6000) / 100:.2f}",
}


class Slots(dict[str, str]):
    """What fills templates. A slot that is not set is drawn from its pool, and then stays so."""

    def __init__(self, pools: Mapping[str, Sequence[str]], dice: Dice, **known: str) -> None:
        super().__init__(known)
        self._pools, self._dice = pools, dice

    def __missing__(self, name: str) -> str:
        if name[0].isupper():
            return capital(self[name.lower()])
        if name in _NUMBERS:
            self[name] = _NUMBERS[name](self._dice)
        else:
            self[name] = Word(self.fill(self._pools[name]))
        return self[name]

    def fill(self, templates: Sequence[str]) -> str:
        """Return one of the templates, with its choices made and its slots filled."""
        template = self._dice.choice(templates)
        return _CHOICE.sub(lambda m: self._dice.choice(m[1].split("|")), template).format_map(self)

    def adding(self, **more: str) -> "Slots":
        """Return a copy, so that what is set or drawn in it holds for one text alone."""
        return Slots(self._pools, self._dice, **(self | more))


def time_slots(time: int, calendar: Calendar) -> dict[str, str]:
    day, minutes = calendar.day(time), calendar.clock(time) // MINUTE
    date, (hour, minute) = calendar.date_of(day), divmod(minutes, 60)
    return {
        "weekday": WEEKDAYS[calendar.weekday(day)],
        "day": str(date.day),
        "month": _MONTHS.split()[date.month - 1],
        "clock": f"{hour:02}:{minute:02}",
        "clock12": f"{hour % 12 or 12}.{minute:02}{'am' if hour < 12 else 'pm'}",
    }


def say_length(seconds: int) -> str:
    """`2 days`, `an hour` or `90 minutes`."""
    for unit, one, name in ((DAY, "a day", "days"), (HOUR, "an hour", "hours")):
        if seconds % unit == 0:
            return one if seconds == unit else f"{seconds // unit} {name}"
    return f"{seconds // MINUTE} minutes"
