"""Keys are never written to disk or shown. Text that may hold one goes through `hide` first."""

import os
import re
from collections.abc import Iterable
from hashlib import sha256

MASK_START = "[key-"
_SHORTEST = 8  # a shorter key is a placeholder, such as "none", and may be a common word
_TELLING = 12  # so many characters of a long key are hidden wherever they stand
_LONG = 16
_HOLDS_KEY = re.compile(r"(KEY|TOKEN|SECRET|PASSWORD)$", re.I)
_ISSUED = re.compile(
    r"(?<![\w.-])(?<!//)(?:sk-|gsk_|xai-|AIza|hf_|pplx-|nvapi-|csk-)"  # but no host's name
    r"(?=[\w-]*\d)(?=[\w-]*[A-Za-z\d]{10})[\w-]{14,}"
)
_RANDOM = re.compile(r"(?=[a-z]*\d)(?=\d*[a-z])[a-z\d]{20}|[\da-f]{8}(-[\da-f]{4}){3}-", re.I)


def mask(key: str) -> str:
    """What stands in a key's place. It tells two keys apart, and gives neither away."""
    return f"{MASK_START}{sha256(key.encode(errors='replace')).hexdigest()[:6]}]"


def hide(text: str) -> str:
    """The text without the keys that the environment holds, or that have a provider's prefix."""
    if len(text) < _TELLING:
        return text
    for name, value in os.environ.items():
        if _HOLDS_KEY.search(name) and len(key := value.strip()) >= _TELLING:
            text = text.replace(key, mask(key))
    return _ISSUED.sub(lambda match: mask(match[0]), text)


def hide_pieces(text: str, keys: Iterable[str]) -> str:
    """The text without these keys, even if it was cut short or escaped in the middle of one."""
    for key in (key for key in keys if len(key) >= _SHORTEST):
        size = _TELLING if len(key) >= _LONG else len(key)
        pieces = {key[n : n + size] for n in range(len(key) - size + 1)}
        if any(piece in text for piece in pieces):
            covered = [False] * len(text)
            for match in re.finditer(f"(?={'|'.join(map(re.escape, pieces))})", text):
                covered[match.start() : match.start() + size] = [True] * size
            marked = "".join("\0" if hit else c for c, hit in zip(text, covered, strict=True))
            text = re.sub("\0+", "[key]", marked)
    return text


def looks_like_key(word: str) -> bool:
    """Whether a word that should be a name, such as a part of a URL's path, may be a key."""
    if word.startswith(MASK_START):
        return False
    if hide(word) != word or _RANDOM.search(word):
        return True
    in_environment = any(value.strip() == word for value in os.environ.values())
    return in_environment and len(word) >= _TELLING and any(c.isdigit() for c in word)


def keys_in_url(url: str) -> list[str]:
    path = url.split("//", 1)[-1].partition("/")[2].partition("?")[0]
    return [part for part in path.split("/") if looks_like_key(part)]


def hide_in_url(url: str) -> str:
    """A URL without its user and password, its query, or a key in its path.

    A query that is just Azure's `api-version` stays.
    """
    url = re.sub(r"//[^/@]*@|\?(?!api-version=(?:[\d-]+|v\d)?(?:preview|latest)?$).*", "…", url)
    for key in keys_in_url(url):
        url = url.replace(key, mask(key))
    return hide(url)
