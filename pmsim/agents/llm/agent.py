"""The `llm` agent: a turn goes into two templates, and JSON comes back."""

from functools import cache, partial
from importlib.resources import files
from typing import TYPE_CHECKING, Annotated, Any, Literal

from attrs import evolve

from pmsim.agents.llm import replies, watching
from pmsim.agents.llm.kind_fields import meanings
from pmsim.agents.llm.model import ModelAgent
from pmsim.protocol import WATCHING, Decision, Role, Turn
from pmsim.triggers.trigger import format_number
from pmsim.util.errors import InputError, unknown
from pmsim.util.options import FileText

if TYPE_CHECKING:
    from jinja2 import Template


class LLM(ModelAgent):
    """A language model at an OpenAI-compatible endpoint. It sees text only."""

    system_prompt: Annotated[FileText | None, "A Jinja template for the stable part"] = None
    turn_prompt: Annotated[FileText | None, "A Jinja template for the part that changes"] = None
    history: Annotated[
        Literal["text", "messages"],
        "Send it inside one message, or as a growing list of them under a fixed schema",
    ] = "text"

    def _check_options(self) -> None:
        super()._check_options()
        self._templates = [
            _compile(given or built_in(name))
            for name, given in (("system", self.system_prompt), ("turn", self.turn_prompt))
        ]

    def respond(self, turn: Turn) -> Decision:
        if turn.request is not None:
            return Decision(text=self.complete(prompt(self, turn)))
        # A provider's cache starts with the schema, which otherwise changes when queries end.
        fixed = self.history == "messages" and turn.role in (Role.DECIDE, Role.WATCH)
        asked = evolve(turn, may=evolve(turn.may, query=True)) if fixed else turn
        read = watching.read_reply if turn.role in WATCHING else replies.read_reply
        return self.complete(
            prompt(self, turn), schema=schema(asked), parse=partial(read, turn=turn)
        )


def schema(turn: Turn) -> dict[str, Any]:
    return watching.schema(turn) if turn.role in WATCHING else replies.schema(turn)


def _variables(turn: Turn) -> dict[str, object]:
    """Templates get words alone: no fact, and not the time."""
    return {
        "thread": turn.thread,
        "role": turn.role.value,
        "may": turn.may,
        "channels": list(turn.channels),
        "history": [seen.text for seen in turn.history],
        "new": [seen.text for seen in turn.new],
        "notes": [note.text for note in turn.notes],
        "menu": list(turn.menu) if turn.may.act else [],
        "proposals": turn.proposals,
        "rules": list(turn.rules),
        "listed": None,  # how many of the messages before are new, if the history is in messages
        "conditions": turn.conditions,
        "kinds": meanings(turn.kinds),
        "dated": turn.calendar.start is not None,
        "budget_left": None if turn.budget_left is None else format_number(turn.budget_left),
        "tokens_left": turn.tokens_left,
    }


def prompt(agent: LLM, turn: Turn) -> list[dict[str, str]]:
    if turn.role in WATCHING:
        system = _compile(built_in(turn.role.value)).render(_variables(evolve(turn, notes=())))
        last = watching.shown(turn)
        return [{"role": "system", "content": system.strip()}, {"role": "user", "content": last}]
    return _by_templates(agent, turn)


def _by_templates(agent: LLM, turn: Turn) -> list[dict[str, str]]:
    system, user = agent._templates
    shown, listed = _variables(turn), []
    if turn.request is not None:
        system = _compile(built_in("write"))
        shown["menu"] = list(turn.menu) if turn.role is Role.WRITE else []
    if agent.history == "messages":
        listed = [{"role": "user", "content": seen.text} for seen in (*turn.history, *turn.new)]
        shown |= {"history": [], "new": [], "listed": len(turn.new)}
    last = user.render(shown).strip()
    if turn.request is not None:
        last += f"\n\n# Request\n{turn.request}"
    first = {"role": "system", "content": system.render(shown).strip()}
    return [first, *listed, {"role": "user", "content": last}]


@cache
def built_in(name: str) -> FileText:
    path = files("pmsim.agents.llm") / "prompts" / f"{name}.jinja"
    return FileText(str(path), path.read_text(encoding="utf-8"))


@cache
def _compile(file: FileText) -> "Template":
    from jinja2 import StrictUndefined, TemplateSyntaxError
    from jinja2.meta import find_undeclared_variables
    from jinja2.sandbox import SandboxedEnvironment

    templates = SandboxedEnvironment(
        trim_blocks=True, lstrip_blocks=True, undefined=StrictUndefined
    )
    try:
        for name in sorted(find_undeclared_variables(templates.parse(file.text))):
            if name not in (known := _variables(Turn(()))):
                raise InputError(f"{file.path}: {unknown('variable', name, known)}")
        return templates.from_string(file.text)
    except TemplateSyntaxError as error:
        raise InputError(f"{file.path}, line {error.lineno}: {error.message} Correct it.") from None
