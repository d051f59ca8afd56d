"""What an agent's calls would cost if a model made them."""

import json
from collections.abc import Iterable, Mapping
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
    reply_tokens: Annotated[int, Between(0), "Length of each reply"] = 40
    price_in: Annotated[Amount | None, "Dollars per million input tokens"] = None
    price_out: Annotated[Amount | None, "Dollars per million output tokens"] = None
    cache_ttl: Annotated[Duration, "Life of the prompt cache, refreshed by use; 0s for none"] = 0
    cache_write: Annotated[Amount, "Multiplies price_in for tokens written to the cache"] = 1.25
    cache_read: Annotated[Amount, "Multiplies price_in for tokens read from it"] = 0.1


def count_tokens(shown: Iterable[Observation | Note]) -> int:
    return sum([tokens_in(item.text) for item in shown])


@define
class _LastCall:
    """What the last call in one thread was shown."""

    trimmed: int = -1
    shown: int = 0  # how many observations
    tokens: int = 0  # in those observations
    called: int = 0  # when


class Billed(Wrapper, BillOptions):
    """Another agent, billed for each call as if a model had made it.

    A prompt is the prefix, the history, what is new, and the notes, in that order. The cache holds
    the prefix. It holds a thread's history too, for as long as none of that has been trimmed.
    """

    def __init__(self, agent: Annotated[Agent, "The agent to bill"], **options: object) -> None:
        super().__init__(agent, **options)
        vars(self).update(_needs_time=True)

    def reset(self, seed: int) -> None:
        super().reset(seed)
        self._threads: dict[str, _LastCall] = {}
        self._called: int | None = None  # when any thread was last called
        self._notes: dict[str, tuple[tuple[Note, ...], int]] = {}  # by thread, with their tokens

    def decide(self, turn: Turn) -> Decision:
        if turn.now is None and self.cache_ttl:
            raise RunError("the cache needs the time. Set facts = True on the outermost agent.")
        may_know_time = self.agent.facts or self.agent._needs_time
        decision = self.agent.decide(turn if may_know_time else evolve(turn, now=None))
        replied = tokens_in(decision.text) if decision.text else self.reply_tokens
        return evolve(decision, usage=self._charge(turn, turn.now or 0, replied))

    def _charge(self, turn: Turn, now: int, replied: int) -> Usage:
        last, prefix = self._threads.get(turn.thread, _LastCall()), self.prompt_tokens or 0
        only_grown = (turn.trimmed, len(turn.history)) == (
            last.trimmed,
            last.shown,
        ) and not turn.picked
        history = last.tokens if only_grown else count_tokens(turn.history)
        cached = 0
        if self._called is not None and now - self._called < self.cache_ttl:
            cached = prefix
            if only_grown and now - last.called < self.cache_ttl:
                cached += history

        observed, notes = history + count_tokens(turn.new), self._note_tokens(turn)
        shown = len(turn.history) + len(turn.new)
        self._threads[turn.thread] = _LastCall(turn.trimmed, shown, observed, now)
        self._called = now
        return Usage(
            tokens_in=prefix + observed + notes,
            tokens_cached=cached,
            tokens_out=replied,
            dollars=self._dollars(
                written=prefix + observed - cached, cached=cached, plain=notes, replied=replied
            ),
        )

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
        read = written * (self.cache_write if self.cache_ttl else 1)
        read += cached * self.cache_read + plain
        paid = read * (self.price_in or 0) + replied * (self.price_out or 0)
        return paid / TOKENS_A_PRICE

    def save(self) -> Mapping[str, bytes]:
        threads = {name: asdict(last) for name, last in self._threads.items()}
        bill = json.dumps({"threads": threads, "called": self._called})
        return {**super().save(), BILL_FILE: bill.encode()}

    def load(self, data: Mapping[str, bytes]) -> None:
        super().load({name: file for name, file in data.items() if name != BILL_FILE})
        if BILL_FILE in data:
            bill = json.loads(data[BILL_FILE])
            self._threads = {name: _LastCall(**last) for name, last in bill["threads"].items()}
            self._called = bill["called"]
