"""The policies that are handed the run's record, and with it the truth."""

from abc import abstractmethod
from typing import ClassVar

from pmsim.protocol import Policy, Steps, World
from pmsim.scoring.trace import Trace
from pmsim.util.errors import RunError


class Privileged(Policy):
    """The kernel calls `play` in place of `run`. No plug-in can be one: the name is not public."""

    meets_host: ClassVar[bool] = True
    states_routines: ClassVar[bool] = False
    """Whether a routine's entry on the menu gives its trigger."""

    def run(self, world: World) -> Steps[None]:
        name = type(self).__name__.lower()
        raise RunError(f"{name} needs the judge, so it cannot run inside another policy.")

    @abstractmethod
    def play(self, world: World, trace: Trace) -> Steps[None]:
        """The SimPy process that lives the run."""

    def scored(self, trace: Trace) -> Trace:
        """The trace that counts, once the run is over."""
        return trace

    @property
    def needs_menu(self) -> bool:
        return False

    @property
    def mark(self) -> str | None:
        """What its rows say in the column `mark`."""
        return None
