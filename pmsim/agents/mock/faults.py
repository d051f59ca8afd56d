"""The mock's faults, and the profiles that set them. Each but `nudge` is switched off by 0."""

from attrs import frozen

from pmsim.util.durations import MINUTE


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
    overnight: float = 0
    guess: float = 0
    skim: float = 0
    mention: float = 0
    restless: float = 0
    startle: float = 0
    suspect: float = 0
    watch_clock: float = 0
    let_pass: float = 0
    beats_off: float = 0
    miswrite: float = 0
    persistence: float = 0

    @property
    def has_hunches(self) -> bool:
        """Whether it ever goes by anything but its beliefs, its readings and its sense of time."""
        hunches = self.guess, self.mention, self.restless, self.startle
        return any(hunches) or bool(self.watch_clock or self.let_pass)


NO_FAULTS_AT_BEATS = {"nudge": 1.0, "startle": 0.0}
"""The only faults that strike afresh at a beat of its own, each at the value that is no fault."""

# Not fitted: set so that `reactive` on PM-Bench's week spans the paper's single baselines.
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
