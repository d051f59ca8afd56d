"""Filler and lures. Both are made of what the week's tasks have left unused in the bank.

So a sentence that is filler in one week is a cue or a near miss in another, and no word marks it.
"""

from collections import Counter

from pmsim.util.chance import Chance
from pmsim.util.durations import DAY, HOUR, MINUTE
from pmsim.workload.generator.errands import count_on_day
from pmsim.workload.generator.hard.bank import Situation
from pmsim.workload.generator.hard.stage import Stage
from pmsim.workload.model import Lure

_POST_TIMES = range(7 * HOUR, 22 * HOUR, MINUTE)
_CODES = range(1000, 10_000)
_POSTS_A_CODE = 8  # where tasks need values, one post in this many gives one that nothing needs
_TURNS = 4  # a situation comes round as its plan, its cue, the other event, and its cue again


class Filler:
    """Make it only when every task has been dealt its situation."""

    def __init__(self, stage: Stage) -> None:
        self._stage = stage
        self._pools = {name: deck.unused for name, deck in stage.decks.items()}
        self._chances = {name: Chance(stage.seed, "filler", name) for name in stage.decks}
        self._taken: Counter[str] = Counter()

    def fill_scenes(self) -> None:
        """Bring each scene up to a drawn number of sentences, whatever cues it has."""
        stage, chance = self._stage, Chance(self._stage.seed, "sentences")
        for at, place in stage.places.items():
            wanted = stage.options.sentences + chance.between(at, -1, 2)
            for _ in range(min(wanted - len(stage.seen[at]), len(self._pools[place]))):
                stage.show(at, None, self._next(place)[1])

    def fill_channels(self, with_codes: bool) -> None:
        stage = self._stage
        for day in range(len(stage.slots)):
            chance = Chance(stage.seed, "noise", day)
            for n in range(count_on_day(stage.options.noise, day)):
                situation, clause = self._next("posts")
                if with_codes and self._taken["posts"] % _POSTS_A_CODE == 0:
                    verb = (
                        "is" if self._taken["posts"] // _POSTS_A_CODE % 2 else "has been changed to"
                    )
                    clause = f"the {situation.needs} {verb} {chance.choice(-1 - n, _CODES)}"
                stage.show(day * DAY + chance.choice(n, _POST_TIMES), situation.channel, clause)

    def lures(self) -> list[Lure]:
        options, stage = self._stage.options, self._stage
        actions = [card.action for pool in self._pools.values() for card in pool]
        actions += [post.chase for post in self._pools["posts"]]
        actions += [chore.action for chore in stage.chores.unused]
        actions = Chance(stage.seed, "deck", "lures").shuffled(actions)
        count, lures = round(options.lures * options.days), []
        for n in range(count):
            lap, index = divmod(n, len(actions))
            suffix = f" (no. {lap + 1})" if lap else ""
            lures.append(Lure(actions[index] + suffix, n * options.days // count))
        return lures

    def _next(self, name: str) -> tuple[Situation, str]:
        pool, taken = self._pools[name], self._taken[name]
        self._taken[name] += 1
        lap, index = divmod(taken, len(pool))
        situation, turn = pool[index], (lap + index) % _TURNS
        if turn % 2:
            return situation, self._stage.cue_clause(situation, self._chances[name], taken)
        return situation, situation.wordings["other" if turn else "plan"][0]
