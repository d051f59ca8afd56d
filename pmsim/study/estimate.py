"""What a study of a model would spend, estimated by letting the mock take the model's place."""

import json
from typing import ClassVar

from attrs import evolve

from pmsim.agents import LLM, Mock
from pmsim.agents.llm.agent import schema
from pmsim.agents.llm.sizes import usage_as_a_model
from pmsim.agents.wrapper import AgentWrapper
from pmsim.protocol import Decision, Turn, Usage
from pmsim.specs.spec import Spec
from pmsim.spending.budget import UNLIMITED, Budget, Spending
from pmsim.spending.tariff import TOKENS_A_PRICE
from pmsim.storage.tables import Layout
from pmsim.study.batch import Batch, PlannedRun, run_batch
from pmsim.study.plan import Cell, Study
from pmsim.util.options import FileText, options_of


class StandIn(AgentWrapper):
    """The typical mock, billed for the prompts that `llm` would send, with nothing cached."""

    facts: ClassVar[bool] = True

    stands_for: str  # the model's identity, so that two models' runs stay apart
    price_in: float | None = None
    price_out: float | None = None
    system_prompt: FileText | None = None
    turn_prompt: FileText | None = None

    def __init__(self, **options: object) -> None:
        super().__init__(Mock(), **options)
        self._prompter = LLM(
            model="any",
            base_url="http://localhost",
            system_prompt=self.system_prompt,
            turn_prompt=self.turn_prompt,
        )

    def decide(self, turn: Turn) -> Decision:
        decision = super().decide(turn)
        read, written = usage_as_a_model(turn, decision, self._prompter, json.dumps(schema(turn)))
        dollars = None
        if self.price_in is not None and self.price_out is not None:
            dollars = (read * self.price_in + written * self.price_out) / TOKENS_A_PRICE
        return evolve(decision, usage=Usage(tokens_in=read, tokens_out=written, dollars=dollars))


def with_mock(study: Study, seeds: int) -> Study:
    """The study on a few seeds, with a billed mock in each model's place."""
    recorded = any(cell.recorded for cell in study.cells)
    chosen = study.seeds[:seeds] if recorded else range(seeds)
    return evolve(study, cells=tuple(map(_rehearsed, study.cells)), seeds=chosen, repeats=1)


def stood_in(trial: Study) -> list[Cell]:
    """The cells of `with_mock` in which the mock takes a model's place."""
    return [c for c in trial.distinct if any(a.name == "<stand-in>" for a in c.arm.agents)]


def per_seed(study: Study) -> Spending:
    """What one seed would take of models. A plug-in is not run to find out, so it may take all."""
    trial = with_mock(study, 1)
    if trial.has_own_players:
        return UNLIMITED
    runs = [
        PlannedRun(cell, seed, repeat=0)
        for seed in trial.seeds
        for cell in stood_in(trial)
        if cell.covers(seed, 0)
    ]
    rows = run_batch(Batch(runs, Layout("runs")), Budget(Spending()))["runs"].to_pylist()
    one_repeat = Spending(
        dollars=sum(row["dollars"] or 0 for row in rows),
        calls=sum(row["calls"] or 0 for row in rows),
    )
    return one_repeat.times(study.repeats)


def _rehearsed(cell: Cell) -> Cell:
    """The setting moves into the label, since a stand-in may lack the options that were varied."""
    arm = evolve(
        cell.arm, policy=_without_models(cell.arm.policy), agent=_without_models(cell.arm.agent)
    )
    base = ", ".join([cell.base, *(f"{key}={text}" for key, text in cell.setting.items())])
    return evolve(cell, arm=arm, base=base, setting={})


def _without_models(spec: Spec) -> Spec:
    if spec.declares("calls_model"):
        own = options_of(spec.cls)
        shared = {
            name: spec.settings[name]
            for name, option in options_of(StandIn).items()
            if name in own and own[name].codec is option.codec
        }
        values = shared | {"stands_for": spec.identity}
        return Spec("agent", "<stand-in>", spec.label, objects=values, given_class=StandIn)
    agents = {name: _without_models(agent) for name, agent in spec.agents.items()}
    return evolve(spec, objects={**spec.objects, **agents}) if agents else spec
