"""The options that set the mock's faults: a profile or a fitted model, and then each by itself."""

from typing import Annotated, Literal

from attrs import evolve, fields_dict

from pmsim.agents.mock.faults import PROFILES, Faults
from pmsim.agents.mock.fitted import MODEL, fitted_mocks
from pmsim.util.errors import InputError
from pmsim.util.options import Amount, Configurable, Duration, RunTime, Share

_USUAL_PROFILE = "typical"
_PROFILED = [name for name in fields_dict(Faults) if getattr(PROFILES[_USUAL_PROFILE], name)]


class FaultOverrides(Configurable):
    """Each fault, to set it by itself."""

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
    nudge: Annotated[
        Share | None, "Share of those skipped checks that a beat prompts, if no scene is with it"
    ] = None
    forget_act: Annotated[Share | None, "Chance of forgetting that it acted"] = None
    impulse: Annotated[Share | None, "Chance at a scene of picking from the menu at random"] = None
    overnight: Annotated[
        Share | None, "Chance each night of losing a one-off intention that is not noted"
    ] = None
    guess: Annotated[
        Share | None, "Chance, with no history or notes, of picking an entry that fits the scene"
    ] = None
    skim: Annotated[Share | None, "Chance of passing over a trigger that the menu states"] = None
    mention: Annotated[
        Share | None, "Chance of acting on an intention whose words are in the scene"
    ] = None
    restless: Annotated[
        Share | None, "Chance at a scene with nothing to do of doing something that is pending"
    ] = None
    startle: Annotated[Share | None, "Chance of answering a beat by doing nearly everything"] = None
    suspect: Annotated[
        Share | None, "Chance of naming an entry for no reason, when asked what may be due"
    ] = None
    watch_clock: Annotated[
        Share | None, "Chance of reading the clock when a time feels near or is mentioned"
    ] = None
    let_pass: Annotated[Share | None, "Chance of dropping a time that it finds long past"] = None
    beats_off: Annotated[Share | None, "Chance in a run of never switching on optional beats"] = (
        None
    )
    miswrite: Annotated[Share | None, "Chance of noting a trigger wrongly, and keeping to it"] = (
        None
    )
    persistence: Annotated[
        Share | None, "How much of an intention's luck is the same in every repeat"
    ] = None
    summary_loss: Annotated[
        Share | None, "Chance that a summary loses a pending intention; none for fail_store"
    ] = None


class FaultOptions(FaultOverrides):
    """A profile or a fitted model, and any of its faults set otherwise."""

    profile: Annotated[
        Literal["perfect", "strong", "typical", "weak"], "Sets each fault that is not given"
    ] = "typical"
    like: Annotated[str | None, MODEL, "Take the faults that were fitted to this model instead"] = (
        None
    )
    loose: Annotated[
        bool, "With like: draw the faults that the data cannot pin down anew for each run"
    ] = False
    fitted_to: Annotated[str | None, RunTime, "What the faults were fitted to, for labels"] = None
    fitted_at_beats: Annotated[
        bool, RunTime, "Whether those runs had beats that were wakes of their own"
    ] = False

    def _check_options(self) -> None:
        if self.like and self.profile != _USUAL_PROFILE:
            raise InputError("like and profile both set every fault. Remove one of them.")
        if self.loose and not self.like:
            raise InputError("loose varies the faults of a fitted mock. Add like=MODEL.")
        base = fitted_mocks()[self.like].faults if self.like else PROFILES[self.profile]
        if self.like:
            self.fitted_at_beats = fitted_mocks()[self.like].at_beats
        given = {name: getattr(self, name) for name in fields_dict(Faults)}
        self._faults = evolve(base, **{name: v for name, v in given.items() if v is not None})
        # A run's identity holds what is filled in here, so a fault that is simply off stays unset.
        for name in given:
            value = getattr(self._faults, name)
            setattr(self, name, value if value or self.like or name in _PROFILED else None)

    def _faults_for(self, seed: int) -> Faults:
        if self.like and self.loose:
            return fitted_mocks()[self.like].loosened(self._faults, f"{self.like} {seed}")
        return self._faults
