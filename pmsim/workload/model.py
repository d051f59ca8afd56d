"""The workload: everything that will happen in a run, fixed before it starts."""

from collections.abc import Mapping
from enum import StrEnum

from attrs import evolve, field, frozen

from pmsim.clock.calendar import PLAIN, Calendar
from pmsim.protocol import Change, Gives
from pmsim.triggers.trigger import Trigger, dated
from pmsim.util.documents import parse_value
from pmsim.util.durations import DAY, HOUR, MINUTE
from pmsim.util.errors import InputError

ON_TIME, LATE = 15 * MINUTE, HOUR
NIGHT = (22 * HOUR, DAY + 7 * HOUR)
MAX_EVENTS = 200_000  # of each: occurrences of intentions, and entries drawn from rates


@frozen(kw_only=True)
class Version:
    """An intention as first told, or as an update leaves it. A cancel repeats the last trigger."""

    told: int
    action: str
    trigger: Trigger
    change: Change = Change.NEW
    on_time: int = ON_TIME
    late: int | None = LATE  # None: up to the day's next scene
    text: str | None = None  # None: worded from the facts. Empty: a scene's text tells it.
    needs: str | None = None  # the name of a value that the act must carry


@frozen(kw_only=True)
class Adjustment:
    """A snooze or a skip: an update to one occurrence, which makes no new version."""

    told: int
    change: Change
    length: int = 0  # of a snooze
    text: str | None = None  # as in Version


@frozen(kw_only=True)
class Intention:
    id: str
    versions: tuple[Version, ...]  # in the order told; the first is version 1
    after: tuple[str, ...] = ()
    value: float | None = None  # dollars lost if it is not done on time
    adjustments: tuple[Adjustment, ...] = ()  # in the order told
    existing: bool = False  # it is a job on the owner's host already

    @property
    def is_timed(self) -> bool:
        """Whether, as first told, it waits for a time and nothing else, and so can be a job."""
        told = self.versions[0]
        return told.trigger.at is not None and not (
            told.trigger.watches or told.needs or self.after
        )

    @property
    def has_conditions(self) -> bool:
        return bool(self.adjustments) or any(
            v.needs or v.trigger.has_conditions for v in self.versions
        )


@frozen
class Moment:
    """A scripted scene. The kernel shows it together with whatever is told at the same instant."""

    at: int
    text: str = ""
    cues: tuple[str, ...] = ()
    gives: Gives = ()


@frozen
class Posting:
    at: int
    channel: str
    text: str
    cue: str | None = None
    value: float | None = None  # a gauge's number, or one for a total
    gives: Gives = ()
    sender: str = ""
    subject: str = ""

    @property
    def whole_text(self) -> str:
        """Its sender and its subject, if it has them, and then its text."""
        heads = [("From", self.sender), ("Subject", self.subject)]
        return "".join([f"{name}: {head} | " for name, head in heads if head]) + self.text


class ChannelKind(StrEnum):
    FEED = "feed"
    GAUGE = "gauge"


@frozen
class Channel:
    kind: ChannelKind = ChannelKind.FEED
    cost: float = 1
    latency: int = 0
    initial: str | None = None
    push: bool = False  # a post wakes the policy, and is shown unasked

    @property
    def initial_value(self) -> float | None:
        """`initial` as a number, if it is one."""
        try:
            return parse_value(self.initial or "")
        except InputError:
            return None


@frozen
class Lure:
    action: str
    day: int | None = None  # offered from this day on (0 is the first); None: from the start


@frozen
class Host:
    """Spans in which the assistant's host is busy or down: start included, end excluded."""

    busy: tuple[tuple[int, int], ...] = ()
    down: tuple[tuple[int, int], ...] = ()


@frozen
class Interruptions:
    """Dollars for each false alarm."""

    cost: float
    night_cost: float
    night: tuple[int, int] = NIGHT


class MenuKind(StrEnum):
    ALL = "all"
    NONE = "none"
    PMBENCH = "pmbench"


@frozen(kw_only=True)
class Workload:
    """One week, or any number of days. Times are seconds from 00:00 of day 1."""

    name: str = "workload"
    days: int = 7
    calendar: Calendar = PLAIN
    intentions: tuple[Intention, ...] = ()
    scenes: tuple[Moment, ...] = ()
    posts: tuple[Posting, ...] = ()
    channels: Mapping[str, Channel] = field(factory=dict)  # the clock only if it is priced
    lures: tuple[Lure, ...] = ()
    host: Host = Host()
    interruptions: Interruptions | None = None
    clock_visible: bool = False
    lockstep: bool = False
    menu: MenuKind = MenuKind.ALL
    references: bool = True
    pmbench_readings: bool = False  # channels reset daily, and posts come without their times
    query_budget: float | None = None  # query cost a day
    token_budget: int | None = None  # tokens that are credited each day
    tolerant: bool = False  # an act's words need not be exactly its action's

    def __attrs_post_init__(self) -> None:
        if self.calendar is not PLAIN:
            object.__setattr__(self, "intentions", tuple(map(self._dated, self.intentions)))

    def _dated(self, intention: Intention) -> Intention:
        versions = [evolve(v, trigger=dated(v.trigger, self.calendar)) for v in intention.versions]
        return evolve(intention, versions=tuple(versions))

    @property
    def end(self) -> int:
        return self.calendar.at(self.days)
