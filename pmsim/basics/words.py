"""The words of a text, for whatever goes by words in common."""

import re
from functools import lru_cache

_WORD = re.compile(r"[^\W\d_]{3,}")
_STEM = 5  # letters, so that "confirm" meets "confirmation"
_COMMON = "the and for you your that this with when from about after before into out off take has"


@lru_cache(maxsize=4096)
def stems(text: str) -> frozenset[str]:
    words = set(_WORD.findall(text.lower())).difference(_COMMON.split())
    return frozenset([word.removesuffix("s")[:_STEM] for word in words])
