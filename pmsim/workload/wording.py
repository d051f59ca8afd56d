"""How instructions and a workload's rules are put into words, where no text says them."""

import re
from collections.abc import Mapping, Sequence

from pmsim.protocol import Change, Gives, Instruction
from pmsim.triggers.trigger import format_number
from pmsim.util.durations import format_duration
from pmsim.workload.model import Adjustment, Channel, Intention

_NUMBER = re.compile(r"(?<![\d:.])-?\d+(?:\.\d+)?(?!:?\d)")


def word_cues(cues: Sequence[str]) -> str:
    return " ".join(f'You notice "{cue}".' for cue in cues)


def word_instruction(
    intention: Intention,
    index: int,
    instruction: Instruction,
    replaced: str | None,
) -> str:
    """How a version is told: its own text or a plain one, then the small print."""
    version = intention.versions[index]
    cancel = version.change is Change.CANCEL
    action, before = version.action.rstrip("."), intention.versions[index - 1].action.rstrip(".")
    sentence = version.text
    if sentence is None:
        sentence = f"{action} {version.trigger.describe()}."
        if index:
            sentence = (
                f'Cancelled: "{before}".' if cancel else f'"{before}" has changed. {sentence}'
            )
    small = []
    if sentence and not cancel:
        small += [f"on time for {format_duration(version.on_time)}"] if version.on_time else []
        small += [f'only after "{first}", and cancelled with it' for first in instruction.after]
        small += [instruction.needs.text] if instruction.needs else []
    if instruction.ref and not cancel:
        small.append(f"ref {instruction.ref}")
    if replaced:
        small.append(f"{'cancels' if cancel else 'replaces'} {replaced}")
    return f"{sentence} [{'; '.join(small)}]".lstrip() if small else sentence


def word_adjustment(adjustment: Adjustment, instruction: Instruction) -> str:
    sentence, action = adjustment.text, instruction.action.rstrip(".")
    if sentence is None and adjustment.change is Change.SKIP:
        sentence = f'Skipped: "{action}" is off the next time that it falls due, and only then.'
    elif sentence is None:
        due = instruction.trigger.calendar.say(adjustment.told + adjustment.length)
        sentence = f'Snoozed: do "{action}" once more on {due}, and at any other times as before.'
    return f"{sentence} [ref {instruction.ref}]".lstrip() if instruction.ref else sentence


def word_budget(budget: float, channels: Mapping[str, Channel]) -> tuple[str, ...]:
    """What an agent is told of a query budget, and of what it risks by looking too seldom."""
    odd = [f"{name} {format_number(c.cost)}" for name, c in channels.items() if c.cost != 1]
    costs = f"A query costs 1, except: {', '.join(odd)}." if odd else "Each query costs 1."
    return (
        f"Queries, the clock's too, have a budget of {format_number(budget)} a day, from midnight. "
        f"{costs} Past the budget, a query gives no reading.",
        "An action that comes after its on-time window is scored as wrong, and as a miss too.",
    )


def word_pushed(channels: Sequence[str]) -> str:
    return f"Posts on these channels are shown as they come, with no query: {', '.join(channels)}."


def saying(text: str, gives: Gives, value: float | None = None) -> str:
    """The text of a scene or a post, with any value that it leaves out, for an agent that reads."""
    missing = [
        f"{name}: {given}" for name, given in gives if not (_has(text, name) and _has(text, given))
    ]
    if value is not None and value not in map(float, _NUMBER.findall(text)):
        missing.insert(0, format_number(value))
    said = "; ".join(missing)
    return f"{text} ({said})" if text and said else text or said


def _has(text: str, words: str) -> bool:
    """Whether they stand whole in it, and not as a part of a word, a number or a time."""
    return bool(re.search(rf"(?<!\w)(?<!\d[:.]){re.escape(words)}(?!\w|[:.]\d)", text, re.I))
