"""The `season` workload: stories are added until enough is pending, and then the noise."""

from collections.abc import Callable, Iterator
from itertools import count
from math import exp
from operator import attrgetter
from statistics import NormalDist
from typing import Annotated, Literal

from attrs import evolve

from pmsim.protocol import CLOCK
from pmsim.util.chance import Chance
from pmsim.util.durations import DAY
from pmsim.util.options import Between, Configurable, Duration, Share
from pmsim.workload.condition_keys import TokenBudget
from pmsim.workload.model import (
    Channel,
    ChannelKind,
    Intention,
    MenuKind,
    Workload,
)
from pmsim.workload.season.background import gauge_posts, noise, scenes
from pmsim.workload.season.life import AWAKE, FEEDS, Life, awake_time, real_time
from pmsim.workload.season.plots import ONE_OFF, RECURRING, Plot
from pmsim.workload.season.story import Story
from pmsim.workload.season.text import Dice, load_bank

_USUAL_DAYS = 28
_LARGEST_CAST = 10  # times the usual one
_SPREAD = 0.55  # of the logarithm of a wait
_WAITS = (0.25, 3)  # the shortest and the longest, as multiples of the median
_CANCELLED, _DECOYS = 0.1, 0.6  # shares


class Season(Configurable):
    """Weeks of a busy life for each seed, with long waits, and many posts of which few matter."""

    days: Annotated[int, Between(1, 366), "Length of a run; under 28, the first days of those"] = 28
    pending: Annotated[int, Between(10, 500), "Intentions that are pending, on average"] = 55
    wait: Annotated[
        Duration, Between(2 * DAY, 14 * DAY), "Median time from a request until it is due"
    ] = 8 * DAY
    posts: Annotated[int, Between(0, 2000), "Posts a day, or as many as the stories need"] = 150
    surprise: Annotated[Share, "Share of cues whose sender or words could not be foreseen"] = 0.15
    bank: Annotated[Literal["develop", "suite"], "Whose templates"] = "develop"
    token_budget: TokenBudget = None

    def generate(self, seed: int) -> Workload:
        scale = max(1, self.pending / Season.pending, self.posts / Season.posts)
        days = max(self.days, _USUAL_DAYS)
        life = Life(load_bank(self.bank), f"{self.bank} {seed}", days, min(scale, _LARGEST_CAST))
        self._add_stories(life)
        life.posts += gauge_posts(life)
        life.posts += noise(life, self.posts * life.days - len(life.posts))
        end, gauges = self.days * DAY, life.bank["gauges"]
        channels = {CLOCK: Channel(ChannelKind.GAUGE, cost=0)}
        channels |= dict.fromkeys(FEEDS, Channel(cost=0))
        for name, gauge in gauges.items():
            channels[name] = Channel(ChannelKind.GAUGE, cost=0, initial=str(gauge["usual"]))
        return Workload(
            name=life.bank["name"],
            days=self.days,
            calendar=evolve(life.calendar, days=self.days),
            intentions=tuple(_told_before(end, life.intentions)),
            scenes=tuple(scene for scene in scenes(life) if scene.at < end),
            posts=tuple(sorted((p for p in life.posts if p.at < end), key=attrgetter("at"))),
            channels=channels,
            clock_visible=True,
            menu=MenuKind.NONE,
            token_budget=self.token_budget,
        )

    def _add_stories(self, life: Life) -> None:
        waited = 0  # seconds, summed over all that is pending
        for number, write in enumerate(RECURRING):
            dice, told = Dice(life.seed, "recurring", number), life.scenes[number]
            waited += _keep(self._story(life, write, dice, told, life.end))
        for number, plot in enumerate(_plots(life.seed)):
            if waited >= self.pending * life.end:
                return
            dice = Dice(life.seed, "story", number)
            story = self._story(life, plot.write, dice, *self._span(life, dice))
            if story.intentions and dice.happens(_CANCELLED):
                _cancel(story)
            waited += _keep(story)
            if plot.has_decoys and dice.happens(_DECOYS):
                self._story(life, plot.write, dice, *self._span(life, dice), asked=False)

    def _span(self, life: Life, dice: Dice) -> tuple[int, int]:
        told, (shortest, longest) = dice.choice(life.scenes), _WAITS
        times = exp(_SPREAD * NormalDist().inv_cdf(dice.uniform()))
        days = self.wait / DAY * min(max(times, shortest), longest)
        return told, real_time(awake_time(told) + days * AWAKE)

    def _story(
        self,
        life: Life,
        write: Callable[[Story], None],
        dice: Dice,
        told: int,
        due: int,
        asked: bool = True,
    ) -> Story:
        story = Story(life, write.__name__, dice, told, due, self.surprise, asked)
        write(story)
        return story


def _plots(seed: str) -> Iterator[Plot]:
    """Deal them from a deck, so that every season has each in about its share."""
    deck = [plot for plot in ONE_OFF for _ in range(plot.weight)]
    for lap in count():
        yield from Chance(seed, "plots", lap).shuffled(deck)


def _cancel(story: Story) -> None:
    if not story.intentions[0].adjustments:
        for told in story.scenes_before(min(story.due, story.ends), most=1):
            story.cancel(told)


def _keep(story: Story) -> int:
    """Add its intentions to the season. Returns for how long they are pending in it."""
    story.life.intentions += story.intentions
    return len(story.intentions) * (min(story.ends, story.life.end) - story.told)


def _told_before(end: int, intentions: list[Intention]) -> Iterator[Intention]:
    for one in sorted(intentions, key=lambda one: one.versions[0].told):
        if versions := tuple(version for version in one.versions if version.told < end):
            adjustments = tuple(own for own in one.adjustments if own.told < end)
            yield evolve(one, versions=versions, adjustments=adjustments)
