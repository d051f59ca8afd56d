"""Living a stored run again, to ask its agent what it believed along the way."""

from collections.abc import Callable, Container, Sequence
from contextlib import nullcontext

from pmsim.agents.wrapper import Watched, copy_memory
from pmsim.diagnosis.asking import Asker, Recorder, model_in
from pmsim.diagnosis.causes import Examiner
from pmsim.diagnosis.recorded import Recorded, Run, Unrepeatable
from pmsim.protocol import Agent, Note
from pmsim.scoring.metrics import measure
from pmsim.scoring.trace import Trace
from pmsim.spending.budget import Budget, Spending
from pmsim.spending.journal import InMemory, Journal
from pmsim.study.accounts import journals_of
from pmsim.study.runner import Runner
from pmsim.util.errors import InputError

_CHECKED = ("tp", "fp", "fn", "queries", "calls")
Examine = Callable[[Recorded, Run], tuple[Trace, Examiner]]


class Prober:
    """Probes an agent after the calls with the given numbers.

    The agent itself is never touched: a `fresh` one is loaded with what it has saved.
    """

    def __init__(self, fresh: Callable[[], Agent], calls: Container[int]) -> None:
        self._fresh, self._calls = fresh, calls
        self.beliefs: dict[int, Sequence[Note] | None] = {}

    def watch(self, agent: Agent) -> Agent:
        self.beliefs = {}  # a cost-matched run comes after the run that it matches
        return Watched(agent, self._probe)

    def _probe(self, agent: Agent, seed: int, call: int) -> Agent:
        if call in self._calls:
            self.beliefs[call] = copy_memory(agent, self._fresh(), seed).probe()
        return agent


def trace_of(recorded: Recorded, run: Run) -> tuple[Trace, bool]:
    """A run's trace, and whether it could be lived again with the very same figures.

    Raises Unrepeatable if its figures differ and it has no stored details to fall back on.
    """
    if recorded.can_rerun(run):
        figures = measure(trace := relive(recorded, run))
        if all(figures.get(key) == getattr(run.row, key) for key in _CHECKED):
            return trace, True
        if not recorded.detailed:
            raise Unrepeatable(run.name)
    if not recorded.detailed:
        raise InputError(
            f"{run.name} cannot be simulated again, and its details were not kept. Run it with "
            "--detail full and a new --out, or if you trust the plug-ins that it names, add "
            "--run-code."
        )
    return recorded.trace(run), False


def examine(recorded: Recorded, run: Run, asker: Asker | None = None) -> tuple[Trace, Examiner]:
    trace, repeatable = trace_of(recorded, run)
    examiner = Examiner(trace, run.active)
    if not (repeatable and (calls := examiner.calls_to_probe())):
        return trace, examiner
    build = run.cell.arm.agent.build
    if (model := model_in(build())) is None:
        prober = Prober(build, calls)
        relive(recorded, run, prober.watch)
        examiner.beliefs = prober.beliefs
        return trace, examiner
    recorders: list[Recorder] = []

    def watch(agent: Agent) -> Agent:
        recorders.append(Recorder(agent, calls))
        return recorders[-1]

    relive(recorded, run, watch)
    recorder = recorders[-1]  # a cost-matched run comes after the run that it matches
    asker = asker or Asker(journals_of(recorded.storage))
    examiner.beliefs = {**recorder.notes, **asker.ask(model, run, recorder.turns)}
    return trace, examiner


def relive(
    recorded: Recorded, run: Run, watch: Callable[[Agent], Agent] = lambda agent: agent
) -> Trace:
    """No model is called: the run has nothing to spend, and only journals to answer it.

    Its own journal is taken as it stands, with any faults that were once taken for answers.
    """
    journals = journals_of(recorded.storage, is_sound=lambda exchange: True)

    def journal(run_id: str, seed: int, repeat: int) -> nullcontext[Journal]:
        # The rules are a part of a run's id, so the stored id may not be the one that it has now.
        is_own = run_id == run.cell.run_id(seed, repeat)
        past = journals.past(run.row.run_id if is_own else run_id, seed, repeat)
        return nullcontext(Journal(past, InMemory(journals.answers(seed, repeat))))

    return Runner(Budget(Spending()), journal, watch).run(run.cell, *run.key)
