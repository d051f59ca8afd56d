"""What an agent's calls would cost if a model made them."""

import json
from collections import defaultdict, deque
from collections.abc import Iterable, Mapping
from typing import Annotated, Any

from attrs import define, evolve, field

from pmsim.agents.wrapper import AgentWrapper
from pmsim.protocol import Agent, Decision, HostTurn, Note, Observation, Prefix, Turn, Usage
from pmsim.spending.tariff import BillOptions
from pmsim.util.errors import RunError
from pmsim.util.tokens import tokens_in

BILL_FILE = "bill.json"


@define
class _Thread:
    """The tokens of a thread's history, and how much of it the cache may hold."""

    trimmed: int = -1
    shown: int = 0
    """How many observations the last call had."""
    replies: deque[tuple[int, int]] = field(factory=deque, converter=deque)
    """Each as its place and its tokens. It stays as long as the observation that it followed."""
    sent: dict[str, tuple[int, int]] = field(factory=dict)
    """For each kind of prefix, the tokens of history that last followed it, and when."""
    _replied: int = field(init=False)
    _sums: list[int] = field(init=False, factory=lambda: [0])  # in the first n observations

    def __attrs_post_init__(self) -> None:
        self._replied = sum(tokens for _, tokens in self.replies)

    def take_in(self, turn: Turn) -> int:
        """Follow what the policy has done to the history. Returns its tokens, with what is new."""
        kept = len(turn.history)
        has_same_start = turn.trimmed == self.trimmed and kept <= self.shown and not turn.picked
        if has_same_start and kept < len(self._sums):
            del self._sums[kept + 1 :]
        else:
            self._sums = [0]
            self._add(turn.history)
        self._trim_replies(turn)
        if not has_same_start:
            self.sent = {}
        elif kept < self.shown:  # its end was dropped
            left = self._sums[-1] + self._replied
            self.sent = {kind: (min(tokens, left), at) for kind, (tokens, at) in self.sent.items()}
        self._add(turn.new)
        self.trimmed, self.shown = turn.trimmed, len(self._sums) - 1
        return self._sums[-1] + self._replied

    def add_reply(self, tokens: int) -> None:
        self.replies.append((self.trimmed + self.shown, tokens))
        self._replied += tokens

    def _add(self, observations: Iterable[Observation]) -> None:
        for seen in observations:
            self._sums.append(self._sums[-1] + tokens_in(seen.text))

    def _trim_replies(self, turn: Turn) -> None:
        """A selection of the history has only the replies of the wake in hand."""
        picked_anew = turn.picked and any(seen.kind != "reading" for seen in turn.new)
        none_left = picked_anew or not turn.history
        while self.replies and (none_left or self.replies[0][0] <= turn.trimmed):
            self._replied -= self.replies.popleft()[1]
        end = turn.trimmed + len(turn.history)
        while self.replies and self.replies[-1][0] > end and not turn.picked:
            self._replied -= self.replies.pop()[1]


class Billed(AgentWrapper, BillOptions):
    """Another agent, billed for each call as if a model had made it.

    A prompt is the prefix, the history with its replies, what is new, and the notes, in that order.
    The cache holds the prefix. It holds a thread's history too, while none of that is trimmed.
    """

    def __init__(self, agent: Annotated[Agent, "The agent to bill"], **options: object) -> None:
        super().__init__(agent, **options)
        vars(self).update(_needs_time=True)

    def reset(self, seed: int) -> None:
        super().reset(seed)
        self._threads: dict[str, _Thread] = defaultdict(_Thread)
        self._last_sent: dict[str, int] = {}  # when each kind of prefix, or shared part, was
        self._notes: dict[str, tuple[tuple[Note, ...], list[int]]] = {}  # by thread, with tokens

    def decide(self, turn: Turn) -> Decision:
        if turn.now is None and self.cache_ttl:
            raise RunError("the cache needs the time. Set facts = True on the outermost agent.")
        may_know_time = self.agent.facts or self.agent._needs_time
        decision = self.agent.decide(turn if may_know_time else evolve(turn, now=None))
        replied = tokens_in(decision.text) if decision.text else self.reply_tokens
        return evolve(decision, usage=self._charge(turn, turn.now or 0, replied))

    def _charge(self, turn: Turn, now: int, replied: int) -> Usage:
        thread = self._threads[turn.thread]
        prefix = turn.prefix if isinstance(turn, HostTurn) else Prefix()
        history, size = thread.take_in(turn), self._size(prefix)
        cached = self._cached(prefix, size, thread, now)
        if cached < self.cache_min:
            cached = 0
        stable, notes = size + history, self._note_tokens(turn) if prefix.has_notes else 0
        written = stable - cached if self.cache_ttl and stable >= self.cache_min else 0

        thread.sent[prefix.kind] = history, now
        self._last_sent[prefix.kind] = now
        for part, _ in prefix.shared:
            self._last_sent[part] = now
        if turn.request is None:
            thread.add_reply(replied + prefix.traffic)
        plain, out = stable + notes - cached - written, replied + self.thinking_tokens
        return Usage(
            tokens_in=stable + notes,
            tokens_cached=cached,
            tokens_out=out,
            dollars=self.dollars(written=written, cached=cached, plain=plain, replied=out),
        )

    def _size(self, prefix: Prefix) -> int:
        """A size that is typed stands for every kind of session. A short prefix is no longer."""
        size = prefix.tokens if self.prompt_tokens is None else self.prompt_tokens
        if prefix.is_light:
            size = min(size, prefix.tokens) if self.light_tokens is None else self.light_tokens
        return max(0, size + self.extra_tokens)

    def _cached(self, prefix: Prefix, size: int, thread: _Thread, now: int) -> int:
        """The longest start of the prompt that was sent within the cache's life."""
        expired = now - (self.cache_ttl or 0)
        history, sent = thread.sent.get(prefix.kind, (0, expired))
        steady = size - prefix.varying if self.prompt_tokens is None else size
        if history and sent > expired:
            return history + (size if sent == now else steady)
        for part, tokens in ((prefix.kind, steady), *prefix.shared):
            if self._last_sent.get(part, expired) > expired:
                return max(0, min(tokens, size))
        return 0

    def _note_tokens(self, turn: Turn) -> int:
        """Most notes are as they were in the last call, and wording one is slow."""
        notes = tuple(turn.notes)
        counted, tokens = self._notes.get(turn.thread, ((), []))
        if notes is not counted:
            known = dict(zip(map(id, counted), tokens, strict=True))
            tokens = [known.get(id(note)) or tokens_in(note.text) for note in notes]
            self._notes[turn.thread] = notes, tokens
        return sum(tokens)

    def save(self) -> Mapping[str, bytes]:
        threads = {
            name: [one.trimmed, one.shown, list(one.replies), one.sent]
            for name, one in self._threads.items()
        }
        bill = json.dumps({"threads": threads, "last_sent": self._last_sent})
        return {**super().save(), BILL_FILE: bill.encode()}

    def load(self, data: Mapping[str, bytes]) -> None:
        super().load({name: file for name, file in data.items() if name != BILL_FILE})
        if BILL_FILE in data:
            bill = _upgraded(json.loads(data[BILL_FILE]))
            self._threads.update({name: _Thread(*one) for name, one in bill["threads"].items()})
            self._last_sent = bill["last_sent"]


def _upgraded(bill: dict[str, Any]) -> dict[str, Any]:
    """Earlier releases saved each thread's last call, and had no kinds of prefix."""
    if "last_sent" in bill:
        return bill
    threads, kind = {}, Prefix().kind
    for name, last in bill["threads"].items():
        replies = bill.get("replies", {}).get(name, [])
        history = last["tokens"] + sum(tokens for _, tokens in replies[:-1])
        threads[name] = [last["trimmed"], last["shown"], replies, {kind: [history, last["called"]]}]
    times = [last["called"] for last in bill["threads"].values()]
    return {"threads": threads, "last_sent": {kind: max(times)} if times else {}}
