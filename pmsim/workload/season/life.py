"""What all the stories of a season share: its people and firms, its scenes and its gauges."""

from bisect import bisect_left, bisect_right
from collections import defaultdict
from collections.abc import Iterator, Sequence
from datetime import date
from itertools import count, cycle, islice, product
from math import ceil

from pmsim.clock.calendar import Calendar
from pmsim.util.chance import Chance
from pmsim.util.durations import DAY, HOUR, MINUTE
from pmsim.util.errors import InputError
from pmsim.workload.model import Intention, Moment, Posting
from pmsim.workload.season.text import Bank, Dice, Slots, Word

START = date(2027, 3, 1)
WAKES, AWAKE = 7 * HOUR, 15 * HOUR
MAIL, MESSAGES, BANK, WORK = FEEDS = ("mail", "messages", "bank", "work")
SCENES_A_DAY = 7
_LEVELS_A_DAY = 2
# How many of each a life of the usual size has. The first few come up again and again. Of the last
# three, each story has its own.
_CAST = {
    "friend": 16,
    "colleague": 8,
    "shop": 12,
    "client": 8,
    "project": 10,
    "acquaintance": 30,
    "merchant": 30,
    "band": 30,
}
_REST = 3 * DAY  # between two stories about the same thing


def awake_time(time: int) -> int:
    """The waking seconds up to a time. Stories are laid out in these, and so skip the nights."""
    day, clock = divmod(time, DAY)
    return day * AWAKE + min(max(clock - WAKES, 0), AWAKE)


def real_time(awake: float) -> int:
    """The reverse of `awake_time`, in whole minutes."""
    day, since_waking = divmod(int(awake) // MINUTE * MINUTE, AWAKE)
    return day * DAY + WAKES + since_waking


class Life:
    """Stories add to `intentions`, `moments` and `posts`. `scale` multiplies its cast."""

    def __init__(self, bank: Bank, seed: str, days: int, scale: float) -> None:
        self.bank, self.seed, self.days, self.end = bank, seed, days, days * DAY
        self.calendar = Calendar(start=START, days=days)
        self.intentions: list[Intention] = []
        self.moments: list[Moment] = []
        self.posts: list[Posting] = []
        self.pools: dict[str, Sequence[str]] = dict(bank["words"])
        self._cast(scale)
        self.scenes = list(self._scene_times())
        self.levels = {name: list(self._walk(name)) for name in bank["gauges"]}
        """Each gauge's posts, as a time and a value."""
        self._numbers = count(Dice(seed, "numbers").between(1000, 3000))
        self._decks: dict[tuple[str, ...], list[tuple[str, ...]]] = {}
        self._dealt: dict[tuple[str, ...], int] = defaultdict(int)
        self._in_use: dict[tuple[str, ...], list[tuple[int, int]]] = defaultdict(list)

    def _cast(self, scale: float) -> None:
        dice, taken = Dice(self.seed, "cast"), set[str]()
        for role, usual in _CAST.items():
            names: list[str] = []
            while len(names) < ceil(usual * scale):
                if (name := Slots(self.bank["words"], dice).fill(self.pools[role])) not in taken:
                    taken.add(name)
                    names.append(name)
            self.pools[role] = names

    def _scene_times(self) -> Iterator[int]:
        dice, part = Dice(self.seed, "scenes"), AWAKE / SCENES_A_DAY
        for number in range(self.days * SCENES_A_DAY):
            yield real_time((number + dice.uniform(0.1, 0.9)) * part)

    def _walk(self, name: str) -> Iterator[tuple[int, int]]:
        """It wanders, and is drawn gently back to its usual level."""
        gauge, dice = self.bank["gauges"][name], Dice(self.seed, "gauge", name)
        level, part = float(gauge["usual"]), AWAKE / _LEVELS_A_DAY
        for number in range(self.days * _LEVELS_A_DAY):
            yield real_time((number + dice.uniform(0.2, 0.8)) * part), round(level)
            level += gauge["step"] * dice.uniform(-1, 1) + (gauge["usual"] - level) / 30

    def scenes_between(self, start: int, end: int) -> Sequence[int]:
        """Both ends are excluded."""
        return self.scenes[bisect_right(self.scenes, start) : bisect_left(self.scenes, end)]

    def number(self) -> int:
        """One that nothing else in the season has."""
        return next(self._numbers)

    def deal(self, pools: tuple[str, ...], start: int, end: int) -> dict[str, str]:
        """Return a word from each pool. No other story has them all in that span, or near it."""
        if pools not in self._decks:
            everything = list(product(*(self.pools[name] for name in pools)))
            self._decks[pools] = Chance(self.seed, "deck", *pools).shuffled(everything)
        deck = self._decks[pools]
        first = self._dealt[pools] % len(deck)
        for words in islice(cycle(deck), first, first + len(deck)):
            self._dealt[pools] += 1
            if all(end + _REST < a or b + _REST < start for a, b in self._in_use[words]):
                self._in_use[words].append((start, end))
                return dict(zip(pools, map(Word, words), strict=True))
        raise InputError(f"every {' and '.join(pools)} is in a story already. Lower `pending`.")
