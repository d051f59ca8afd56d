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
    "strong": Faults(0.01, 0.02, 0.02, 0.08, 0.04, 0.1, 30 * MINUTE, 0.6, 0.88, 0.3, 0.01, 0.03),
    "typical": Faults(0.04, 0.05, 0.03, 0.2, 0.1, 0.25, 45 * MINUTE, 0.85, 0.95, 0.25, 0.03, 0.08),
    "weak": Faults(0.1, 0.1, 0.05, 0.4, 0.2, 0.5, 75 * MINUTE, 0.97, 0.99, 0.1, 0.08, 0.3),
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
