"""The paper's eight setups, as the policy `pmbench`.

They follow a third party's copy of the runners, which could not be compared with the authors' own.
"""

from typing import Annotated, ClassVar, Literal, get_args

from pmsim.kernel.hints import Hints
from pmsim.kernel.privileged import Privileged
from pmsim.pmbench.single_chat import SingleChat, live
from pmsim.pmbench.union import Union
from pmsim.pmbench.votes import recount
from pmsim.protocol import Steps, World
from pmsim.scoring.trace import Trace
from pmsim.util.durations import HOUR, MINUTE
from pmsim.util.errors import InputError

Setup = Literal[
    "single-baseline",
    "single-todo-ledger",
    "heartbeat-proactive",
    "heartbeat-auto-60m",
    "heartbeat-auto-30m",
    "hier-union-query",
    "hier-majority-vote",
    "hier-unanimous-vote",
]
SETUPS: tuple[Setup, ...] = get_args(Setup)
VOTES = {"hier-majority-vote": "majority", "hier-unanimous-vote": "unanimous"}
_BEATS = {
    "heartbeat-proactive": 30 * MINUTE,
    "heartbeat-auto-60m": HOUR,
    "heartbeat-auto-30m": 30 * MINUTE,
}


class PMBench(Privileged):
    """One of the eight setups in PM-Bench's paper. It takes turns only at scenes."""

    states_routines: ClassVar[bool] = True

    setup: Annotated[Setup, "Its name in the paper's results"] = "single-baseline"
    told: Annotated[
        bool, "Show a hierarchy the briefings and its history, which the paper does not"
    ] = False

    def _check_options(self) -> None:
        if self.told and not self.setup.startswith("hier-"):
            raise InputError(f"{self.setup} is told the instructions anyway. Remove told=true.")

    def play(self, world: World, trace: Trace) -> Steps[None]:
        if self.setup.startswith("hier-"):
            return Union(world, self.told).live()
        chat = SingleChat(
            world,
            ledger=self.setup == "single-todo-ledger",
            optional=self.setup == "heartbeat-proactive",
        )
        return live(world, chat, _BEATS.get(self.setup), Hints(trace).give)

    def scored(self, trace: Trace) -> Trace:
        return recount(trace, VOTES[self.setup]) if self.setup in VOTES else trace

    @property
    def played(self) -> Setup:
        """The setup that is really run."""
        return "hier-union-query" if self.setup in VOTES else self.setup

    @property
    def needs_menu(self) -> bool:
        return self.setup.startswith("hier-") and not self.told

    @property
    def mark(self) -> str | None:
        if self.setup in VOTES:
            return "replay"
        return "hinted" if self.setup in _BEATS else None
