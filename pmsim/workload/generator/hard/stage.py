"""Where each scene is set, and what is said, seen and posted as the week is put together."""

from collections import defaultdict
from collections.abc import Sequence
from itertools import cycle, islice
from typing import NamedTuple

from pmsim.protocol import Gives
from pmsim.triggers.trigger import Trigger
from pmsim.util.chance import Chance
from pmsim.util.durations import DAY, HOUR, MINUTE
from pmsim.util.words import capital
from pmsim.workload import model
from pmsim.workload.generator.hard.bank import Bank, Situation, Wording, frames
from pmsim.workload.generator.hard.deck import Deck
from pmsim.workload.generator.hard.speech import Speech
from pmsim.workload.generator.options import WeekOptions
from pmsim.workload.model import Posting, Version

_LEAVES_HOME, _MOVES_ON, _COMES_HOME = 9 * HOUR, 13 * HOUR + 30 * MINUTE, 18 * HOUR + 30 * MINUTE
_WEEKDAYS = (("work", "outdoors"), ("work", "club"), ("outdoors", "work"), ("club", "work"))
_WEEKENDS = (("outdoors", "club"), ("club", "outdoors"))
_SATURDAY = 5
_DRAWS_A_WORDING = 3


class Sighting(NamedTuple):
    clause: str
    cue: str | None = None  # None for filler


class Stage:
    def __init__(self, options: WeekOptions, bank: Bank, seed: int, slots: list[list[int]]) -> None:
        self.options, self.bank, self.seed, self.slots = options, bank, seed, slots
        self.on_time = model.ON_TIME if options.on_time is None else options.on_time
        self.decks = {
            name: Deck(cards, Chance(seed, "deck", name)) for name, cards in bank.situations.items()
        }
        self.chores = Deck(bank.chores, Chance(seed, "deck", "chores"))
        self.gauges = Deck(bank.gauges, Chance(seed, "deck", "gauges"), share=1)
        self.places = self._places()
        """Of each scene, by its time."""
        self.said: dict[int, list[str]] = defaultdict(list)
        self.seen: dict[int, list[Sighting]] = defaultdict(list)
        self.posts: list[Posting] = []
        self._frames = Chance(seed, "frames")
        first = Chance(seed, "small talk").between(0, 0, len(bank.small_talk))
        self._small_talk = islice(cycle(bank.small_talk), first, None)

    def speech(self, told: int, *key: str | int) -> Speech:
        return Speech(self.options, self._small_talk, Chance(self.seed, "speech", *key), told)

    def tell(self, told: int, words: str) -> str:
        """The `text` of what is told. A reference must stand beside it, so then it stays apart."""
        if self.options.references:
            return words
        self.said[told].append(words)
        return ""

    def version(self, told: int, action: str, trigger: Trigger, words: str) -> Version:
        late = model.LATE if self.options.late is None else self.options.late
        text = self.tell(told, words)
        return Version(
            told=told, action=action, trigger=trigger, on_time=self.on_time, late=late, text=text
        )

    def cue_clause(self, situation: Situation, chance: Chance, key: int) -> str:
        """The words in which a cue appears. It takes the draws from `key` times three."""
        first = key * _DRAWS_A_WORDING
        if chance.uniform(first) >= self.options.paraphrase:
            return situation.when
        kind: Wording = (
            "inferred" if chance.uniform(first + 1) < self.options.inferred else "paraphrased"
        )
        return chance.choice(first + 2, situation.wordings[kind])

    def show(self, at: int, channel: str | None, clause: str, cue: str | None = None) -> None:
        """Put a sentence in the scene at that time, or post it."""
        if channel is None:
            self.seen[at].append(Sighting(clause, cue))
        else:
            self.post(at, channel, clause, cue=cue)

    def post(
        self,
        at: int,
        channel: str,
        clause: str,
        *,
        cue: str | None = None,
        value: float | None = None,
        gives: Gives = (),
    ) -> None:
        frame = self._frames.choice(at, frames()["post"])
        text = frame.format(clause=clause, Clause=capital(clause))
        self.posts.append(Posting(at, channel, text, cue, value, gives))

    def scenes_at(self, place: str, after: int, before: int) -> Sequence[int]:
        """The times of a place's scenes, with both ends excluded."""
        days = self.slots[after // DAY : before // DAY + 1]
        return [
            at for day in days for at in day if after < at < before and self.places[at] == place
        ]

    def _places(self) -> dict[int, str]:
        """Sam is at home early and late, and at two other places in between."""
        chance, places = Chance(self.seed, "places"), {}
        for day, slots in enumerate(self.slots):
            first, second = chance.choice(day, _WEEKDAYS if day % 7 < _SATURDAY else _WEEKENDS)
            for at in slots:
                is_out = _LEAVES_HOME <= at % DAY < _COMES_HOME
                places[at] = (first if at % DAY < _MOVES_ON else second) if is_out else "home"
        return places
