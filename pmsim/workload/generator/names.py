"""The ids and cues of generated weeks."""

from functools import lru_cache


@lru_cache(maxsize=8192)
def slug(text: str) -> str:
    words = "".join(c for c in text.lower() if c.isalnum() or c in " -").split()
    return "-".join(word for word in words if word not in ("the", "a", "an"))
