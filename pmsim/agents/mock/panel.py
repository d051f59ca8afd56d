"""The `panel` agent: all the fitted mocks."""

from typing import Annotated, Any, ClassVar

from pmsim.agents.mock.agent import Mock
from pmsim.agents.mock.fitted import fitted_mocks
from pmsim.agents.mock.options import FaultOverrides
from pmsim.agents.wrapper import AgentWrapper
from pmsim.spending.tariff import BillOptions
from pmsim.util.chance import Chance
from pmsim.util.options import Duration, options_of


def members() -> dict[str, dict[str, Any]]:
    """For each fitted model, the options of the mock that stands for it on the panel."""
    return {model: {"like": model, "loose": True} for model in fitted_mocks()}


class Panel(AgentWrapper, BillOptions, FaultOverrides):
    """All the mocks that were fitted to real models, side by side on paired seeds.

    A study runs each of them. Where only one agent can play, as inside a wrapper, the run's seed
    picks one. The options go to every member.
    """

    facts: ClassVar[bool] = True
    think: Annotated[Duration, "Simulated time that each call takes"] = 0

    def __init__(self, **options: object) -> None:
        super().__init__(Mock(), **options)

    def reset(self, seed: int) -> None:
        member = Chance(seed, "panel").choice(0, list(members().values()))
        self.agent = Mock(**member, **{name: getattr(self, name) for name in options_of(Panel)})
        super().reset(seed)
