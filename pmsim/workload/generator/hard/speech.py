"""What Sam says: requests and updates, on their own or inside conversation."""

import re
from collections.abc import Iterator
from enum import IntEnum
from functools import lru_cache

from pmsim.clock.calendar import PLAIN
from pmsim.clock.times import format_clock
from pmsim.util.chance import Chance
from pmsim.util.durations import DAY, HOUR, MINUTE, format_duration
from pmsim.util.words import capital
from pmsim.workload.generator.hard.bank import frames
from pmsim.workload.generator.options import WeekOptions

_NAME = re.compile(r"\bSam(?:'s| has)?\b")
_PRONOUNS = {"Sam": "me", "Sam's": "my", "Sam has": "I have"}
_FIRST_PERSON = re.compile(r"\b(?:me|my)\b")
_NEAR_DAYS = ("today", "tomorrow", "the day after tomorrow")


class _Draw(IntEnum):
    CONVERSATION = 0
    RELATIVE = 1
    FRAME = 2
    SETTING = 3
    CUE = 4
    HINT = 5


def lower(text: str) -> str:
    return text[0].lower() + text[1:]


def say_length(seconds: int) -> str:
    hours, minutes = divmod(seconds // MINUTE, 60)
    if seconds % MINUTE or not seconds:
        return format_duration(seconds)
    parts = [f"{hours} hours" if hours > 1 else "an hour"] if hours else []
    parts += [f"{minutes} minutes" if minutes > 1 else "a minute"] if minutes else []
    return " and ".join(parts)


@lru_cache(maxsize=1024)
def own_words(clause: str) -> str:
    """A clause about Sam, as Sam says it."""
    return _NAME.sub(lambda name: _PRONOUNS[name[0]], clause)


def posted(channel: str | None, clause: str) -> str:
    clause = own_words(clause)
    return f"a post on the {channel} channel shows that {clause}" if channel else clause


class Speech:
    """One thing that is said at the time `told`. All its draws come from `chance`."""

    def __init__(
        self, options: WeekOptions, small_talk: Iterator[str], chance: Chance, told: int
    ) -> None:
        self._small_talk, self._chance, self._told = small_talk, chance, told
        self.in_conversation = chance.uniform(_Draw.CONVERSATION) < options.conversation
        self.is_relative = chance.uniform(_Draw.RELATIVE) < options.relative

    def day(self, time: int) -> str:
        ahead = time // DAY - self._told // DAY
        if self.is_relative and ahead < len(_NEAR_DAYS):
            return _NEAR_DAYS[ahead]
        return f"on {PLAIN.say_day(time // DAY)}"

    def at(self, time: int) -> str:
        return f"{self.day(time)} at {format_clock(time)}"

    def on(self, clause: str, due: int, delay: int = 0) -> str:
        """When a cue's action is due. The day is given if it is not today."""
        when = self._frame("on_cue", _Draw.CUE).format(clause=clause)
        if delay:
            when = f"{say_length(delay)} after {clause}"
        return when if due // DAY == self._told // DAY else f"{self.day(due)}, {when}"

    def hint(self, start: int, end: int) -> str:
        hours = (end - start) // HOUR
        return self._frame("hint", _Draw.HINT).format(
            start=format_clock(start),
            end=format_clock(end),
            middle=format_clock((start + end) // 2),
            span=f"{hours} hours" if hours > 1 else "hour",
            half=say_length((end - start) // 2),
        )

    def request(self, action: str, when: str, more: list[str]) -> str:
        """`more` are whole sentences that qualify it."""
        words = {"action": lower(action), "when": when, "When": capital(when)}
        rest = "".join([f" {sentence}" for sentence in more])
        if self.in_conversation:
            return self._frame_for(action, "dialogue").format(
                **words, more=rest, chat=next(self._small_talk)
            )
        return f'Sam: "{self._frame("request").format(**words)}{rest}"'

    def task(self, action: str, about: str) -> str:
        """How an earlier request is referred to."""
        return about if self.is_relative else f"the task to {lower(action)}"

    def update(self, kind: str, more: list[str] | None = None, **words: str) -> str:
        """`kind` names a list of frames."""
        sentences = " ".join([self._frame(kind).format(**words), *(more or ())])
        if self.in_conversation:
            return self._frame("aside", _Draw.SETTING).format(
                words=sentences, chat=next(self._small_talk)
            )
        return f'Sam: "{sentences}"'

    def idle(self, lure: str | None) -> str:
        """Conversation that asks for nothing."""
        frame = self._frame_for(lure, "idle")
        return frame.format(chat=next(self._small_talk), action=lure and lower(lure))

    def _frame(self, kind: str, draw: _Draw = _Draw.FRAME) -> str:
        return self._chance.choice(draw, frames()[kind])

    def _frame_for(self, action: str | None, kind: str) -> str:
        """The assistant cannot offer to do an action whose words are Sam's own."""
        usable = frames()[kind]
        if action is None:
            usable = [frame for frame in usable if "{action}" not in frame]
        elif _FIRST_PERSON.search(action):
            usable = [frame for frame in usable if "Shall I {action}" not in frame]
        return self._chance.choice(_Draw.FRAME, usable)
