"""The `mock` agent: the mechanism, wearing a bill if it is given sizes or prices."""

import json
from collections.abc import Mapping, Sequence
from typing import Annotated, ClassVar

from pmsim.agents.bill import BILL_FILE, Billed
from pmsim.agents.mock.mechanism import Mechanism
from pmsim.agents.mock.options import FaultOptions
from pmsim.agents.mock.saving import MOCK_FILE
from pmsim.protocol import Agent, Decision, Note, Turn
from pmsim.spending.tariff import BillOptions
from pmsim.util.options import Duration, options_of


class Mock(BillOptions, FaultOptions, Agent):
    """A mechanism with settable faults. It knows only what each turn shows it."""

    facts: ClassVar[bool] = True
    think: Annotated[Duration, "Simulated time that each call takes"] = 0

    def reset(self, seed: int) -> None:
        self._agent: Agent = Mechanism(self._faults_for(seed), self.think, self.summary_loss)
        if self.is_billed:
            bill = {name: getattr(self, name) for name in options_of(BillOptions)}
            self._agent = Billed(self._agent, **bill)
        self._agent.reset(seed)

    def decide(self, turn: Turn) -> Decision:
        return self._agent.decide(turn)

    def probe(self) -> Sequence[Note]:
        return self._agent.probe() or []

    def save(self) -> Mapping[str, bytes]:
        return self._agent.save()

    def load(self, data: Mapping[str, bytes]) -> None:
        self._agent.load(_upgraded(data))


def _upgraded(data: Mapping[str, bytes]) -> Mapping[str, bytes]:
    """The first release saved one file, which held a list of the minds and the bill."""
    saved = json.loads(data[MOCK_FILE])
    if not isinstance(saved, list):
        return data
    minds, bill = saved
    files = {MOCK_FILE: {"minds": minds}} | ({BILL_FILE: bill} if bill else {})
    return {name: json.dumps(content).encode() for name, content in files.items()}
