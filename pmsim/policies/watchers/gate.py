"""Filters, which code runs for nothing.

A filter is a list of searches, like `from:harlow "desk lamp" -offer`. It is data: a term is only
ever looked for as plain text, so no filter can run code, or take longer than reading the post.
"""

import re
from collections import defaultdict
from collections.abc import Iterable, Sequence
from functools import lru_cache
from typing import NamedTuple, Protocol

from pmsim.protocol import Note, Post

_TERM = re.compile(r'(-?)(?:(from|subject|in):\s?)?("[^"]*"|\S+)', re.IGNORECASE)
_WORD = re.compile(r"[^\W_]+")
_STEM = 3  # letters by which searches are indexed


class Gate(Protocol):
    """What `watchers` asks of a gate. A class of your own need not inherit from this."""

    def pick(self, channel: str, post: Post, notes: Sequence[Note]) -> Iterable[Note]:
        """Return those of the notes for which the agent should read the post."""


class Term(NamedTuple):
    is_wanted: bool
    field: str  # from, subject or in; or empty, for anywhere in the post
    words: str


def _spaced(text: str) -> str:
    """Return its words in lower case, each after a space, so that a match starts a word."""
    return " " + " ".join(_WORD.findall(text.casefold()))


@lru_cache(maxsize=8192)
def terms_of(search: str) -> tuple[Term, ...]:
    found = _TERM.findall(search)
    return tuple(Term(not minus, field.lower(), _spaced(words)) for minus, field, words in found)


def may_pass(note: Note, channel: str) -> bool:
    """Whether any post on a channel could pass a note's filter."""
    name = _spaced(channel)
    return not note.filter or any(
        all((t.words in name) == t.is_wanted for t in terms_of(search) if t.field == "in")
        for search in note.filter
    )


class Filters:
    """Passes a post for each note that has a search which it matches, or has no filter."""

    def __init__(self) -> None:
        self._notes: Sequence[Note] = ()
        self._by_stem: dict[str, list[tuple[Note, tuple[Term, ...]]]] = {}

    def pick(self, channel: str, post: Post, notes: Sequence[Note]) -> Iterable[Note]:
        if notes is not self._notes:
            self._index(notes)
        fields = {"": post.text, "from": post.sender, "subject": post.subject, "in": channel}
        fields = {name: _spaced(text) for name, text in fields.items()}
        stems = {"", *(word[:_STEM] for word in fields[""].split())}
        passed = {
            note.id: note
            for stem in self._by_stem.keys() & stems
            for note, terms in self._by_stem[stem]
            if all((term.words in fields[term.field]) == term.is_wanted for term in terms)
        }
        return passed.values()

    def _index(self, notes: Sequence[Note]) -> None:
        """File each search under the start of a word that it needs, so that few are tried."""
        self._notes, self._by_stem = notes, defaultdict(list)
        for note in notes:
            for terms in map(terms_of, note.filter or [""]):
                needed = [t.words.split() for t in terms if t.is_wanted and t.field != "in"]
                stems = [word[:_STEM] for words in needed for word in words if len(word) >= _STEM]
                self._by_stem[stems[0] if stems else ""].append((note, terms))
