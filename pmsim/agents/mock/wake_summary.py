"""What the wake in hand has shown, and how far its words fit an action's."""

import re
from collections.abc import Sequence
from functools import lru_cache

from attrs import define, field

from pmsim.protocol import Beat, Change, Hint, Observation, Reading, Scene

_WORD = re.compile(r"[^\W\d_]{3,}")
_STEM = 5  # letters, so that "confirm" meets "confirmation"
_COMMON = "the and for you your that this with when from about after before into out off take has"


@define(kw_only=True)
class WakeSummary:
    text: str = ""  # of its scenes, without a briefing
    cues: list[str] = field(factory=list)
    told: list[str] = field(factory=list)  # the actions of new intentions
    beat: bool = False
    hinted: list[str] = field(factory=list)
    read: list[str] = field(factory=list)  # channels

    def take_in(self, observations: Sequence[Observation]) -> None:
        for seen in observations:
            if type(seen) is Scene:
                self.text += seen.unbriefed.text
                self.cues += seen.cues
                self.told += [i.action for i in seen.instructions if i.change is Change.NEW]
            elif type(seen) is Reading:
                self.read.append(seen.channel)
            elif type(seen) is Beat:
                self.beat = True
            elif type(seen) is Hint:
                self.beat, self.hinted = True, list(seen.channels)


@lru_cache(maxsize=16384)
def resemblance(action: str, text: str) -> float:
    """From 0 to 1. It is 1 once two thirds of the action's words are in the text.

    It is a square, so that a single word in common counts for little.
    """
    own = stems(action)
    return min(1, len(own & stems(text)) / (len(own) * 2 / 3)) ** 2 if own else 0


@lru_cache(maxsize=4096)
def stems(text: str) -> frozenset[str]:
    words = set(_WORD.findall(text.lower())).difference(_COMMON.split())
    return frozenset([word.removesuffix("s")[:_STEM] for word in words])
