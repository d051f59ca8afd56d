"""The tolerant match: which action some words name, when they are not exactly its words."""

import re
from collections.abc import Iterable
from functools import lru_cache

from pmsim.workload.timetable import normalise

_WORD = re.compile(r"[\u3040-\u30ff\u3400-\u9fff]|[^\s\u3040-\u30ff\u3400-\u9fff]+")
_SMALL = "a an the to for of at it is its s me my you your now please time reminder remember"
_NOT_TO_FORGET = re.compile(r"\b(?:don t|dont|do not|never) forget\b")
_REVERSING = re.compile(
    r"\b(?:not?|never|t|dont|cannot|without|off|out|already|later|instead)\b"  # t is from n't
    r"|\b(?:cancel|skip|stop|postpon|ignor|delay|avoid|forg[eo]t|miss|fail)|[不别没勿]|取消"
)
_ENDING = re.compile(r"(?<=[a-z]{3})(?:ing|ed|es|s|e)$")
_LEAST_KEPT = 0.75  # of an action's words, where some are left out and none is added
_LEAST_SHARE = 0.25  # of the text's words that are the action's
_CLOSE = 0.75  # a second candidate with this much of the best one's score is too close


def closest(text: str, actions: Iterable[str]) -> str | None:
    """The one action that the text adds words to or drops words from, if no other comes close.

    A text that does both may name another task: "pay the gas bill" is not "pay the water bill".
    """
    said = _words(text)
    scores = {
        action: len(said & own) / len(said | own) for action in actions if (own := _words(action))
    }
    ranked = sorted(scores, key=scores.__getitem__, reverse=True)
    if not ranked or any(scores[other] >= _CLOSE * scores[ranked[0]] for other in ranked[1:2]):
        return None
    own = _words(ranked[0])
    adds = own <= said and len(own) >= _LEAST_SHARE * len(said)
    drops = said <= own and len(said) >= _LEAST_KEPT * len(own)
    names_another = any(_words(other) <= said and not _words(other) <= own for other in ranked[1:])
    agrees = _reversals(text) == _reversals(ranked[0])
    return ranked[0] if (adds or drops) and agrees and not names_another else None


def _reversals(text: str) -> set[str]:
    """The words that could turn its meaning round."""
    return set(_REVERSING.findall(_NOT_TO_FORGET.sub("", normalise(text))))


@lru_cache(maxsize=4096)
def _words(text: str) -> frozenset[str]:
    words = set(_WORD.findall(_NOT_TO_FORGET.sub("", normalise(text)))).difference(_SMALL.split())
    return frozenset([_ENDING.sub("", word) for word in words])
