"""What a study of a model would spend, estimated by letting the mock take the model's place."""

import json
from typing import Annotated

from attrs import evolve

from pmsim.agents import LLM, Mock, ModelAgent
from pmsim.agents.bill import CHARACTERS_A_TOKEN
from pmsim.agents.llm.agent import prompt
from pmsim.agents.llm.replies import schema
from pmsim.basics.options import Codec
from pmsim.protocol import Decision, Turn, Usage
from pmsim.specs.spec import Spec
from pmsim.storage.tables import RUNS
from pmsim.study.batch import Batch, run_batch
from pmsim.study.plan import Cell, Study

_TOKENS = {"reply": 15, "query": 4, "act": 35, "edit": 80}


class StandIn(Mock):
    """The typical mock, billed for the prompts that `llm` would send, with nothing cached."""

    model: Annotated[Spec, Codec("agent", str, lambda spec: spec.identity)]

    def check(self) -> None:
        super().check()
        self._model: ModelAgent = self.model.build()
        self._prompter = self._model if isinstance(self._model, LLM) else LLM(model="any")

    def decide(self, turn: Turn) -> Decision:
        model, decision = self._model, super().decide(turn)
        messages = prompt(self._prompter, turn)
        size = sum(len(message["content"]) for message in messages) + len(json.dumps(schema(turn)))
        parts = 1, len(decision.queries), len(decision.acts), len(decision.edits)
        read = size // CHARACTERS_A_TOKEN
        written = sum(n * tokens for n, tokens in zip(parts, _TOKENS.values(), strict=True))
        dollars = None
        if model.price_in is not None and model.price_out is not None:
            dollars = (read * model.price_in + written * model.price_out) / 1e6
        return evolve(decision, usage=Usage(tokens_in=read, tokens_out=written, dollars=dollars))


def _stand_in(cell: Cell) -> Cell:
    spec = agent = cell.arm.agent
    if issubclass(agent.cls, ModelAgent):
        spec = Spec("agent", "<stand-in>", agent.label, {}, None, {"model": agent}, StandIn)
    base = ", ".join([cell.base, *(f"{key}={text}" for key, text in cell.setting.items())])
    return evolve(cell, arm=evolve(cell.arm, agent=spec), base=base, setting={})


def with_mock(study: Study, seeds: int) -> Study:
    """The study on a few seeds, with a billed mock in each model's place."""
    recorded = any(cell.recorded for cell in study.cells)
    chosen = study.seeds[:seeds] if recorded else range(seeds)
    return evolve(study, cells=tuple(map(_stand_in, study.cells)), seeds=chosen, repeats=1)


def per_seed(study: Study) -> tuple[float, float]:
    """The dollars and the calls that one seed would take of models."""
    trial = with_mock(study, 1)
    cells = [cell for cell in trial.distinct if cell.arm.agent.cls is StandIn]
    runs = [(seed, 0, n) for seed in trial.seeds for n, c in enumerate(cells) if c.covers(seed, 0)]
    rows = run_batch(Batch(cells, runs, "runs", ()))["runs"]
    dollars, calls = (
        study.repeats * sum(float(str(row[list(RUNS).index(key)] or 0)) for row in rows)
        for key in ("dollars", "calls")
    )
    return dollars, calls
