"""Probes of a model. It keeps no state, so it is shown a turn again and asked what is pending."""

from collections.abc import Container, Mapping, Sequence
from contextlib import AbstractContextManager, nullcontext

from attrs import evolve

from pmsim.agents.accounts import Accounts, NoAnswer, charging
from pmsim.agents.llm.agent import LLM
from pmsim.agents.llm.beliefs import believed
from pmsim.agents.wrapper import AgentWrapper
from pmsim.diagnosis.recorded import Run
from pmsim.protocol import Agent, Decision, Note, Role, Turn
from pmsim.spending.budget import Budget, Spending
from pmsim.spending.journal import Journal
from pmsim.spending.journal_files import Journals


class Asker:
    """The answers have a journal of their own, so a run never changes, and none is paid twice.

    With no budget it sends nothing, and gives only the answers that are already there.
    """

    def __init__(self, journals: Journals, budget: Budget | None = None) -> None:
        self._journals, self._budget = journals, budget
        self.answered = 0
        self.failures: list[str] = []

    def ask(self, model: LLM, run: Run, turns: Mapping[int, Turn]) -> dict[int, list[Note] | None]:
        run_id = f"{run.row.run_id}-asked"
        opened: AbstractContextManager[Journal]
        if self._budget:
            opened = self._journals.open(run_id, *run.key)
        elif past := self._journals.past(run_id, *run.key):
            opened = nullcontext(Journal(past))
        else:
            return {}
        budget = self._budget or Budget(Spending())
        with opened as journal, charging(Accounts(budget, journal, run_id)):
            return {call: self._ask(model, turn) for call, turn in turns.items()}

    def _ask(self, model: LLM, turn: Turn) -> list[Note] | None:
        try:
            notes = believed(model, turn)
        except NoAnswer as error:
            self.failures.append(str(error))
            return None
        self.answered += 1
        return notes


def model_in(agent: Agent) -> LLM | None:
    while isinstance(agent, AgentWrapper):
        agent = agent.agent
    return agent if isinstance(agent, LLM) else None


class Recorder(AgentWrapper):
    """Keeps the turns of some calls. Where notes are the whole memory, it keeps those instead."""

    def __init__(self, agent: Agent, calls: Container[int]) -> None:
        super().__init__(agent)
        self._wanted, self._calls = calls, 0
        self._kept: Sequence[Note] = ()
        self.turns: dict[int, Turn] = {}
        self.notes: dict[int, Sequence[Note]] = {}

    def decide(self, turn: Turn) -> Decision:
        decision, call = super().decide(turn), self._calls
        self._calls += 1
        if turn.role is Role.EDIT:
            changed = {edit.id for edit in decision.edits if not (edit.snooze or edit.skip)}
            self._kept = [note for note in turn.notes if note.id not in changed]
            self._kept += [edit.note for edit in decision.edits if edit.note]
        if call in self._wanted and turn.role in (Role.EDIT, Role.JUDGE):
            self.notes[call] = self._kept
        elif call in self._wanted:
            self.turns[call] = evolve(turn, history=list(turn.history), menu=())
        return decision
