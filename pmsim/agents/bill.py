"""What an agent's calls would cost if a model made them."""

import json
from collections import defaultdict, deque
from collections.abc import Iterable, Mapping, Sequence
from typing import Annotated

from attrs import asdict, define, evolve

from pmsim.agents.wrapper import Wrapper
from pmsim.basics.errors import RunError
from pmsim.basics.options import Amount, Between, Configurable, Duration
from pmsim.basics.tokens import tokens_in
from pmsim.protocol import Agent, Decision, Note, Observation, Turn, Usage

TOKENS_A_PRICE = 1_000_000
BILL_FILE = "bill.json"


class BillOptions(Configurable):
    """The sizes and prices of a call."""

    prompt_tokens: Annotated[int | None, Between(0), "Fixed prefix of each call"] = None
    light_tokens: Annotated[
        int | None, Between(0), "The short prefix, for assistant:light=true"
    ] = None
    reply_tokens: Annotated[int, Between(0), "Length of each reply"] = 40
    price_in: Annotated[Amount | None, "Dollars per million input tokens"] = None
    price_out: Annotated[Amount | None, "Dollars per million output tokens"] = None
    cache_ttl: Annotated[Duration, "Life of the prompt cache, refreshed by use; 0s for none"] = 0
    cache_write: Annotated[Amount, "Multiplies price_in for tokens written to the cache"] = 1.25
    cache_read: Annotated[Amount, "Multiplies price_in for tokens read from it"] = 0.1
    cache_min: Annotated[int, Between(0), "Fewest tokens that the provider will cache"] = 0


def count_tokens(shown: Iterable[Observation | Note]) -> int:
    return sum([tokens_in(item.text) for item in shown])


@define
class _LastCall:
    """What the last call in one thread was shown."""

    trimmed: int = -1
    shown: int = 0  # how many observations
    tokens: int = 0  # in those observations
    called: int = 0  # when
    light: bool = False


class _Replies:
    """A thread's replies. Each stays in its history as long as the observation that it followed."""

    def __init__(self, kept: Iterable[Sequence[int]] = ()) -> None:
        self.kept = deque((place, tokens) for place, tokens in kept)
        self.tokens = sum(tokens for _, tokens in self.kept)

    def add(self, place: int, tokens: int) -> None:
        self.kept.append((place, tokens))
        self.tokens += tokens

    def trim(self, turn: Turn) -> None:
        """A selection of the history has only the replies of the wake in hand."""
        picked_anew = turn.picked and any(seen.kind != "reading" for seen in turn.new)
        none_left = picked_anew or not turn.history
        while self.kept and (none_left or self.kept[0][0] <= turn.trimmed):
            self.tokens -= self.kept.popleft()[1]

    @property
    def last(self) -> int:
        return self.kept[-1][1] if self.kept else 0


class Billed(Wrapper, BillOptions):
    """Another agent, billed for each call as if a model had made it.

    A prompt is the prefix, the history with its replies, what is new, and the notes, in that order.
    The cache holds the prefix. It holds a thread's history too, while none of that is trimmed.
    """

    def __init__(self, agent: Annotated[Agent, "The agent to bill"], **options: object) -> None:
        super().__init__(agent, **options)
        vars(self).update(_needs_time=True)

    def reset(self, seed: int) -> None:
        super().reset(seed)
        self._threads: dict[str, _LastCall] = {}
        self._replies: dict[str, _Replies] = defaultdict(_Replies)
        self._called: dict[int, int] = {}  # when each prefix, by its size, was last sent
        self._notes: dict[str, tuple[tuple[Note, ...], int]] = {}  # by thread, with their tokens

    def decide(self, turn: Turn) -> Decision:
        if turn.now is None and self.cache_ttl:
            raise RunError("the cache needs the time. Set facts = True on the outermost agent.")
        may_know_time = self.agent.facts or self.agent._needs_time
        decision = self.agent.decide(turn if may_know_time else evolve(turn, now=None))
        replied = tokens_in(decision.text) if decision.text else self.reply_tokens
        return evolve(decision, usage=self._charge(turn, turn.now or 0, replied))

    def _charge(self, turn: Turn, now: int, replied: int) -> Usage:
        last, prefix = self._threads.get(turn.thread, _LastCall()), self._prefix(turn)
        same_start = (turn.trimmed, len(turn.history)) == (last.trimmed, last.shown)
        only_grown = same_start and not turn.picked
        history = last.tokens if only_grown else count_tokens(turn.history)
        replies = self._replies[turn.thread]
        replies.trim(turn)
        cached = 0
        if prefix in self._called and now - self._called[prefix] < self.cache_ttl:
            cached = prefix
            if only_grown and turn.light == last.light and now - last.called < self.cache_ttl:
                cached += history + replies.tokens - replies.last
        if cached < self.cache_min:
            cached = 0

        observed, notes = history + count_tokens(turn.new), self._note_tokens(turn)
        stable = prefix + observed + replies.tokens
        written = stable - cached if self.cache_ttl and stable >= self.cache_min else 0
        shown = len(turn.history) + len(turn.new)
        self._threads[turn.thread] = _LastCall(turn.trimmed, shown, observed, now, turn.light)
        self._called[prefix] = now
        if turn.request is None:
            replies.add(turn.trimmed + shown, replied)
        plain = stable + notes - cached - written
        return Usage(
            tokens_in=stable + notes,
            tokens_cached=cached,
            tokens_out=replied,
            dollars=self._dollars(written=written, cached=cached, plain=plain, replied=replied),
        )

    def _prefix(self, turn: Turn) -> int:
        if not turn.light:
            return self.prompt_tokens or 0
        if self.light_tokens is None:
            raise RunError("light=true needs the short prefix's size. Give the agent light_tokens.")
        return self.light_tokens

    def _note_tokens(self, turn: Turn) -> int:
        notes = tuple(turn.notes)
        counted, tokens = self._notes.get(turn.thread, ((), 0))
        if notes is not counted and notes != counted:
            tokens = count_tokens(notes)
        self._notes[turn.thread] = notes, tokens
        return tokens

    def _dollars(self, *, written: int, cached: int, plain: int, replied: int) -> float | None:
        if self.price_in is None and self.price_out is None:
            return None
        read = written * self.cache_write + cached * self.cache_read + plain
        paid = read * (self.price_in or 0) + replied * (self.price_out or 0)
        return paid / TOKENS_A_PRICE

    def save(self) -> Mapping[str, bytes]:
        threads = {name: asdict(last) for name, last in self._threads.items()}
        replies = {name: list(own.kept) for name, own in self._replies.items()}
        prefixes = list(self._called.items())
        bill = json.dumps({"threads": threads, "prefixes": prefixes, "replies": replies})
        return {**super().save(), BILL_FILE: bill.encode()}

    def load(self, data: Mapping[str, bytes]) -> None:
        super().load({name: file for name, file in data.items() if name != BILL_FILE})
        if BILL_FILE in data:
            bill = json.loads(data[BILL_FILE])
            self._threads = {name: _LastCall(**last) for name, last in bill["threads"].items()}
            self._called = dict(bill.get("prefixes", ()))
            if bill.get("called") is not None:  # the first release had one prefix
                self._called[self.prompt_tokens or 0] = bill["called"]
            self._replies |= {name: _Replies(own) for name, own in bill.get("replies", {}).items()}
