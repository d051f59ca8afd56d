"""What the mock's calls would cost if a model made them."""

from collections.abc import Iterable
from math import ceil
from typing import Annotated

from attrs import define, field

from pmsim.basics.options import Amount, Between, Configurable, Duration
from pmsim.protocol import Note, Observation, Turn, Usage

CHARACTERS_A_TOKEN = 4


class BillOptions(Configurable):
    """With neither a prompt size nor a price there is no bill, and usage is unknown."""

    prompt_tokens: Annotated[int | None, Between(0), "Fixed prefix of each call"] = None
    reply_tokens: Annotated[int, Between(0), "Length of each reply"] = 40
    price_in: Annotated[Amount | None, "Dollars per million input tokens"] = None
    price_out: Annotated[Amount | None, "Dollars per million output tokens"] = None
    cache_ttl: Annotated[Duration, "Life of the prompt cache, refreshed by use; 0s for none"] = 0
    cache_write: Annotated[Amount, "Multiplies price_in for tokens written to the cache"] = 1.25
    cache_read: Annotated[Amount, "Multiplies price_in for tokens read from it"] = 0.1


def count_tokens(shown: Iterable[Observation | Note]) -> int:
    return sum([ceil(len(item.text) / CHARACTERS_A_TOKEN) for item in shown])


@define
class _Thread:
    trimmed: int = -1
    shown: int = 0  # observations in the last call
    tokens: int = 0  # theirs
    called: int = 0


@define
class Bill:
    """A prompt is the prefix, the history, what is new, and the notes, in that order.

    The cache holds the prefix, and a thread's last observations too while none has been trimmed.
    """

    threads: dict[str, _Thread] = field(factory=dict)
    called: int | None = None

    def charge(self, turn: Turn, now: int, options: BillOptions, note_tokens: int) -> Usage:
        thread, prefix = self.threads.setdefault(turn.thread, _Thread()), options.prompt_tokens or 0
        grown = (turn.trimmed, len(turn.history)) == (thread.trimmed, thread.shown)
        history = thread.tokens if grown else count_tokens(turn.history)
        cached = 0
        if self.called is not None and now - self.called < options.cache_ttl:
            cached = prefix + history * (grown and now - thread.called < options.cache_ttl)
        thread.trimmed, thread.shown = turn.trimmed, len(turn.history) + len(turn.new)
        thread.tokens = history + count_tokens(turn.new)
        thread.called = self.called = now
        written = prefix + thread.tokens - cached
        dollars = None
        if options.price_in is not None or options.price_out is not None:
            paid = written * (options.cache_write if options.cache_ttl else 1)
            paid += cached * options.cache_read + note_tokens
            dollars = (
                paid * (options.price_in or 0) + options.reply_tokens * (options.price_out or 0)
            ) / 1e6
        return Usage(
            tokens_in=prefix + thread.tokens + note_tokens,
            tokens_cached=cached,
            tokens_out=options.reply_tokens,
            dollars=dollars,
        )
