"""Probes of a model. It keeps no state, so it is shown a turn again and asked what is pending."""

from collections.abc import Container, Sequence

from attrs import evolve

from pmsim.agents.accounts import Accounts, NoAnswer, charging
from pmsim.agents.llm.agent import LLM
from pmsim.agents.llm.beliefs import believed
from pmsim.agents.wrapper import Wrapper
from pmsim.diagnosis.causes import Examiner
from pmsim.diagnosis.probing import examine, relive
from pmsim.diagnosis.recorded import Recorded, Run
from pmsim.protocol import Agent, Decision, Note, Role, Turn
from pmsim.scoring.trace import Trace
from pmsim.study.accounts import StudyAccounts


class Asker:
    """The answers have a journal of their own, so a run never changes, and none is paid twice."""

    def __init__(self, accounts: StudyAccounts) -> None:
        self._accounts = accounts
        self.answered = 0
        self.failures: list[str] = []

    def examine(self, recorded: Recorded, run: Run) -> tuple[Trace, Examiner]:
        trace, examiner = examine(recorded, run)
        was_relived = bool(examiner.beliefs)
        if not was_relived or (model := _model_in(run.cell.arm.agent.build())) is None:
            return trace, examiner
        recorders: list[_Recorder] = []

        def watch(agent: Agent) -> Agent:
            recorders.append(_Recorder(agent, examiner.calls_to_probe()))
            return recorders[-1]

        relive(recorded, run, watch)
        recorder = recorders[-1]  # a cost-matched run comes after the run that it matches
        run_id = f"{run.row.run_id}-asked"
        with (
            self._accounts.journals.open(run_id, *run.key) as journal,
            charging(Accounts(self._accounts.budget, journal, run_id)),
        ):
            asked = {call: self._ask(model, turn) for call, turn in recorder.turns.items()}
        examiner.beliefs = {**recorder.notes, **asked}
        return trace, examiner

    def _ask(self, model: LLM, turn: Turn) -> list[Note] | None:
        try:
            notes = believed(model, turn)
        except NoAnswer as error:
            self.failures.append(str(error))
            return None
        self.answered += 1
        return notes


def _model_in(agent: Agent) -> LLM | None:
    while isinstance(agent, Wrapper):
        agent = agent.agent
    return agent if isinstance(agent, LLM) else None


class _Recorder(Wrapper):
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
