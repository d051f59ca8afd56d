"""Asking a model what it believes is pending, after the run."""

from attrs import evolve

from pmsim.agents.llm.agent import LLM, prompt
from pmsim.agents.llm.replies import strict_object
from pmsim.protocol import Note, Role, Turn
from pmsim.triggers.trigger import Trigger
from pmsim.util.documents import Section, parse_text

REQUEST = (
    'List each task that you still have to do, as JSON: {"pending": [{"action": …, "ref": …}]}. '
    "Give its action in the words that you were told, and its latest ref, or null if it has none."
)
_TASK = {"action": {"type": "string"}, "ref": {"type": ["string", "null"]}}


def believed(model: LLM, turn: Turn) -> list[Note]:
    """It is shown what the turn showed, but for the menu, from which it could copy."""
    asked = evolve(turn, role=Role.SUMMARISE, request=REQUEST)
    schema = strict_object({"pending": {"type": "array", "items": strict_object(_TASK)}})
    return model.complete(prompt(model, asked), schema=schema, parse=_notes)


def _notes(data: object) -> list[Note]:
    reply = Section(data, "the reply")
    if "pending" not in reply:
        raise reply.error("it needs the key: pending.")
    return [
        Note(
            action=task.get("action", parse_text),
            trigger=Trigger(),
            ref=task.get("ref", str.strip, None),
        )
        for task in reply.sections("pending")
    ]
