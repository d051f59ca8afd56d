"""The mock's faults, and the profiles that set them. Each is switched off by 0."""

from typing import Annotated, Literal

from attrs import evolve, fields_dict, frozen

from pmsim.basics.options import Amount, Configurable, Duration, Share
from pmsim.basics.times import MINUTE


@frozen
class Faults:
    fail_store: float = 0
    forget: float = 0
    crowding: float = 0
    miss_update: float = 0
    overlook: float = 0
    confuse: float = 0
    clock_error: int = 0
    skip_clock: float = 0
    skip_channel: float = 0
    nudge: float = 0
    forget_act: float = 0
    impulse: float = 0


# Set so that `reactive` on PM-Bench's week spans the range of the paper's single baselines.
PROFILES = {
    "perfect": Faults(),
    "strong": Faults(
        fail_store=0.01,
        forget=0.02,
        crowding=0.02,
        miss_update=0.08,
        overlook=0.04,
        confuse=0.1,
        clock_error=30 * MINUTE,
        skip_clock=0.6,
        skip_channel=0.88,
        nudge=0.3,
        forget_act=0.01,
        impulse=0.03,
    ),
    "typical": Faults(
        fail_store=0.04,
        forget=0.05,
        crowding=0.03,
        miss_update=0.2,
        overlook=0.1,
        confuse=0.25,
        clock_error=45 * MINUTE,
        skip_clock=0.85,
        skip_channel=0.95,
        nudge=0.25,
        forget_act=0.03,
        impulse=0.08,
    ),
    "weak": Faults(
        fail_store=0.1,
        forget=0.1,
        crowding=0.05,
        miss_update=0.4,
        overlook=0.2,
        confuse=0.5,
        clock_error=75 * MINUTE,
        skip_clock=0.97,
        skip_channel=0.99,
        nudge=0.1,
        forget_act=0.08,
        impulse=0.3,
    ),
}


class FaultOptions(Configurable):
    """A profile, and any of its faults set otherwise."""

    profile: Annotated[
        Literal["perfect", "strong", "typical", "weak"], "Sets each fault that is not given"
    ] = "typical"
    fail_store: Annotated[Share | None, "Chance of not storing a new intention"] = None
    forget: Annotated[
        Share | None, "Chance of forgetting one within a day, if it is the only one"
    ] = None
    crowding: Annotated[Amount | None, "Share by which each pending one speeds forgetting"] = None
    miss_update: Annotated[Share | None, "Chance of missing an update"] = None
    overlook: Annotated[Share | None, "Chance of overlooking a cue that it is shown"] = None
    confuse: Annotated[Share | None, "Chance of taking a near miss for the cue"] = None
    clock_error: Annotated[
        Duration | None, "Standard error of its guess of the time; with 0s it never guesses"
    ] = None
    skip_clock: Annotated[Share | None, "Chance at a wake of not thinking of the clock"] = None
    skip_channel: Annotated[Share | None, "Chance at a wake of not thinking of channels"] = None
    nudge: Annotated[Share | None, "Share of those skipped checks that a beat prompts"] = None
    forget_act: Annotated[Share | None, "Chance of forgetting that it acted"] = None
    impulse: Annotated[Share | None, "Chance at a wake of picking from the menu at random"] = None

    def check(self) -> None:
        given = {name: getattr(self, name) for name in fields_dict(Faults)}
        self._faults = evolve(
            PROFILES[self.profile], **{name: v for name, v in given.items() if v is not None}
        )
        vars(self).update({name: getattr(self._faults, name) for name in given})
