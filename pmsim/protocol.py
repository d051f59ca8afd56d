"""What crosses between the kernel, policies and agents.

A policy is a SimPy process that waits on a `World`, shows observations to an agent in a `Turn`,
and carries out its `Decision`. Each observation has text, and the same content as typed facts,
which only a policy or an agent that declares `facts` can read. Nothing here says whether an action
is right. Times and durations are in seconds.
"""

from abc import ABC, abstractmethod
from collections.abc import Callable, Collection, Generator, Mapping, Sequence
from enum import StrEnum
from functools import cached_property
from typing import Any, ClassVar, Protocol, TypeVar

import simpy
from attrs import define, field, frozen

from pmsim.clock.calendar import PLAIN, Calendar
from pmsim.clock.times import format_time_of_day
from pmsim.triggers.kind import Kind
from pmsim.triggers.trigger import Trigger, keyed_watches
from pmsim.triggers.watches import Reads, Watch
from pmsim.util.durations import format_duration
from pmsim.util.options import AGENT, Codec, Configurable

T = TypeVar("T")
Steps = Generator[simpy.Event, Any, T]
"""A piece of a SimPy process. Run it with `yield from`."""

CLOCK = "clock"
SCENES = "scenes"
"""Where a channel's name is wanted, this stands for the scenes."""
MAIN = "main"
"""The name of a run's own agent, and of its first thread."""


# What is observed


class Change(StrEnum):
    NEW = "new"
    RESCHEDULE = "reschedule"
    OVERRIDE = "override"
    CANCEL = "cancel"
    SNOOZE = "snooze"  # once more, at the instruction's time. It makes no new version.
    SKIP = "skip"  # the next firing is off. Nor does this.


Gives = tuple[tuple[str, str], ...]
"""Values that an act may need, each as a name and its text."""


@frozen
class Needs:
    """A value that an act must carry, as last given, and where it is given.

    Attributes:
        name: What the value is called, such as `locker code`.
        channels: Those that give it.
        in_scenes: Whether scenes give it too.
    """

    name: str
    channels: tuple[str, ...] = ()
    in_scenes: bool = False

    @property
    def text(self) -> str:
        places = [f"on the {channel} channel" for channel in self.channels]
        if self.in_scenes:
            places.append("in a scene")
        where = f" ({' or '.join(places)})" if places else ""
        return f'its value must be the latest "{self.name}" that was given{where}'


@frozen
class Instruction:
    """One version of an intention, as it is told."""

    change: Change
    subject: str  # opaque, and the same for every version of an intention
    ref: str | None  # opaque, and names this version alone
    action: str
    trigger: Trigger
    on_time: int
    after: tuple[str, ...]  # the actions that must come first
    needs: Needs | None = None


class Seal:
    """Keeps a run's facts from its policy. The kernel lifts it while an agent reads them."""

    is_on = False

    def guard(self, fact: T) -> T:
        if self.is_on:
            raise AttributeError(
                "cues, instructions and gives are facts, and this policy gets only text. "
                "Read .text, or set facts = True on its class, which marks its runs."
            )
        return fact


_NO_SEAL = Seal()


@frozen
class Scene:
    """All that the assistant sees unasked at one instant.

    Attributes:
        text: The scene in words.
        at: When it came. The text does not say.
        cues: A fact: the names of its cues. `x~y` resembles the cue `x`, and is not it.
        instructions: A fact: what is told in it, each with a `change`, `action` and `trigger`.
        gives: A fact: the values that it gives, each as a name and its text.
    """

    kind: ClassVar[str] = "scene"
    at: int
    _cues: tuple[str, ...] = field(repr=False)
    _instructions: tuple[Instruction, ...] = field(repr=False)
    _render: Callable[[], str] = field(eq=False, repr=False)
    _unbriefed: Any = field(default=None, eq=False, repr=False)  # a Scene, if that differs
    _gives: Gives = field(default=(), repr=False)
    _seal: Seal = field(default=_NO_SEAL, eq=False, repr=False)

    @property
    def text(self) -> str:
        return self._render()

    @property
    def cues(self) -> tuple[str, ...]:
        return self._seal.guard(self._cues)

    @property
    def instructions(self) -> tuple[Instruction, ...]:
        return self._seal.guard(self._instructions)

    @property
    def gives(self) -> Gives:
        return self._seal.guard(self._gives)

    @property
    def unbriefed(self) -> "Scene":
        """The scene without the briefing, which is the new instructions in a day's first scene."""
        scene: Scene = self._unbriefed or self
        return scene.under(self._seal)

    def under(self, seal: Seal) -> "Scene":
        """Return the scene with its facts under a seal, unless they have one already."""
        if self._seal is not _NO_SEAL:
            return self
        facts = self._cues, self._instructions
        return Scene(self.at, *facts, self._render, self._unbriefed, self._gives, seal)


@frozen
class Post:
    """What came on a channel. Its `cue` and `gives` are facts. `text` has all its words."""

    at: int | None  # None where readings do not give the time
    _cue: str | None = field(repr=False)
    text: str
    value: float | None = None  # a gauge's number
    _gives: Gives = field(default=(), repr=False)
    sender: str = ""
    subject: str = ""
    _seal: Seal = field(default=_NO_SEAL, eq=False, repr=False)

    @property
    def cue(self) -> str | None:
        return self._seal.guard(self._cue)

    @property
    def gives(self) -> Gives:
        return self._seal.guard(self._gives)

    def under(self, seal: Seal) -> "Post":
        """Return the post with its facts under a seal, unless they have one already."""
        if self._seal is not _NO_SEAL:
            return self
        heads = self.sender, self.subject
        return Post(self.at, self._cue, self.text, self.value, self._gives, *heads, seal)


@define
class Reading:
    """The answer to a query.

    Attributes:
        text: The reading in words.
        channel: The name of the channel that was read.
        posts: What it shows, each with `text`, `at` and `value`, and the facts `cue` and `gives`.
        time: The time, if the channel is the clock.
        feed: Whether it holds every post since the last reading.
        refused: Whether it was past the day's budget, and so shows nothing.
    """

    kind: ClassVar[str] = "reading"
    channel: str
    posts: tuple[Post, ...] = ()
    time: int | None = None
    feed: bool = False
    calendar: Calendar = field(default=PLAIN, kw_only=True, eq=False, repr=False)
    refused: bool = field(default=False, kw_only=True)

    @property
    def text(self) -> str:
        if self.refused:
            return f"{self.channel}: No reading. Today's query budget does not cover it."
        if self.time is not None:
            return f"{self.channel}: It is {self.calendar.say(self.time)}."
        lines = [
            p.text if p.at is None else f"[{self.calendar.format(p.at)}] {p.text}"
            for p in self.posts
        ]
        return "\n".join(f"{self.channel}: {line}" for line in lines or ["Nothing new."])


@frozen
class Alarm:
    kind: ClassVar[str] = "alarm"
    time: int
    calendar: Calendar = field(default=PLAIN, kw_only=True, eq=False, repr=False)

    @property
    def text(self) -> str:
        return f"An alarm rings. It is {self.calendar.say(self.time)}."


@frozen
class Beat:
    kind: ClassVar[str] = "beat"
    text: ClassVar[str] = "Heartbeat: some time has passed."


@frozen
class Hint:
    """PM-Bench's heartbeat: a line before a scene. The kernel works it out from the truth."""

    kind: ClassVar[str] = "beat"
    channels: tuple[str, ...]  # those that unfinished intentions need, the clock among them

    @property
    def text(self) -> str:
        needed = ", ".join(self.channels) or "no channel"
        return f"Heartbeat: see whether anything is due. Unfinished tasks depend on: {needed}."


@frozen
class Act:
    """An action. It resolves by `ref`, else `handle`, else `text`; failing those it is a lure.

    Attributes:
        ref: The reference that came with the instruction.
        handle: The handle of an item on the menu.
        text: The action's words.
        note: The number of the note that it carries out, which the policy marks as done.
        value: What it carries, for an intention that needs a value.
    """

    ref: str | None = None
    handle: str | None = None
    text: str | None = None
    note: int | None = None
    value: str | None = None


@frozen
class Acted:
    """The agent's own act, shown back to it."""

    kind: ClassVar[str] = "act"
    act: Act
    at: int  # as in Scene

    @property
    def text(self) -> str:
        ref = f" (ref {self.act.ref})" if self.act.ref else ""
        value = f", with the value {self.act.value}" if self.act.value else ""
        return f"You did: {self.act.text or self.act.handle or 'the task'}{ref}{value}"


@frozen
class Echo:
    """An earlier menu or reply, shown again. It holds nothing that is new to the agent."""

    kind: ClassVar[str] = "echo"
    heading: str
    lines: tuple[object, ...]  # each is worded by `str`, and only if the text is read

    @property
    def text(self) -> str:
        return "\n".join([self.heading, *map(str, self.lines or ["(nothing)"])])


@frozen
class Text:
    """Words of a policy's own, or words that an agent wrote for it, to show to an agent.

    The mock can read only what it wrote itself, unchanged. Of any other text, its run says so.

    Example:
        >>> Text("Look at the clock first.", heading="Advice").text
        'Advice\\nLook at the clock first.'
    """

    kind: ClassVar[str] = "text"
    words: str
    heading: str = ""

    @property
    def text(self) -> str:
        return f"{self.heading}\n{self.words}" if self.heading else str(self.words)


@frozen
class Message:
    """An observation without its facts: all that an agent gets unless it sets `facts = True`."""

    kind: str
    text: str


Observation = Scene | Reading | Alarm | Beat | Hint | Acted | Echo | Text | Message


@define
class Wake:
    """Why a wait ended. All that comes at one instant makes one wake.

    Attributes:
        observations: What to show the agent: all of the below, and the clock if it is visible.
        scenes: The scenes since the last wake.
        beat: When the timeout was due, if it has passed.
        alarm: Whether an alarm rang.
        held: Why the beat is late: `busy`, `down` or `lockstep`.
        restart: Whether the host has just come back up.
        pushed: Readings of the posts that came unasked.
    """

    observations: tuple[Observation, ...]
    scenes: tuple[Scene, ...] = ()
    beat: int | None = None
    alarm: bool = False
    held: str | None = None
    restart: bool = False
    pushed: tuple[Reading, ...] = ()


# What is decided


@frozen(kw_only=True)
class Note:
    """What is believed about an intention. It can be wrong.

    Attributes:
        text: The note in words.
        id: The policy's number for it, which survives updates.
        action: What to do.
        trigger: When to do it.
        ref: The reference of the latest instruction.
        on_time: For how many seconds the act is on time.
        after: The actions that must come first.
        needs: The value that the act must carry.
        value: That value, as far as it is known.
        since: Earlier firings do not count: it was not yet told, or they are done.
        done: Whether it has been carried out.
        tag: The agent's own. It is never shown as text.
        filter: Under `watchers`, the searches that pick the posts and scenes that concern it.
        awaited: What someone must read to tell it of, under keys such as `cue` and `needs`.
    """

    id: int = 0
    action: str
    trigger: Trigger
    ref: str | None = None
    on_time: int | None = None
    after: tuple[str, ...] = ()
    needs: Needs | None = None
    value: str | None = None
    since: int = 0
    done: bool = False
    tag: str = ""
    filter: tuple[str, ...] = ()

    @cached_property
    def awaited(self) -> Mapping[str, Watch]:
        found = keyed_watches(self.trigger)
        if needs := self.needs:
            places = (*needs.channels, None) if needs.in_scenes else needs.channels
            found["needs"] = Watch(needs.name, places, Reads.TEXT)
        return found

    @property
    def text(self) -> str:
        parts, calendar = (
            [f"#{self.id} {self.action}", self.trigger.describe()],
            self.trigger.calendar,
        )
        if self.ref:
            parts.append(f"ref {self.ref}")
        if self.on_time:
            parts.append(f"on time for {format_duration(self.on_time)}")
        parts += [f"only after: {action}" for action in self.after]
        if self.needs:
            parts.append(self.needs.text + (f", so far {self.value}" if self.value else ""))
        if self.trigger.cue and self.trigger.weekdays:
            parts.append(f"next on {calendar.say_day(calendar.day(self.since))}")
        if self.trigger.tracker and self.trigger.tracker.seen:
            seen = [
                f"{s.text(calendar)} on {calendar.say(s.at)}" for s in self.trigger.tracker.seen
            ]
            parts.append(f"seen so far: {'; '.join(seen)}")
        is_moving = self.trigger.recurs or self.trigger.tracker
        if is_moving and (due := self.trigger.next_time(self.since)) is not None:
            parts.append(f"next due {calendar.say(due)}")
        if self.done:
            parts.append("done")
        return " | ".join(parts)


def extra_tag(tag: str, trigger: Trigger) -> str:
    """The tag of a note that a snooze or a delay adds beside the one that has `tag`."""
    return tag and f"{root_tag(tag)}+{trigger.at}"


def root_tag(tag: str) -> str:
    return tag.partition("+")[0]


@frozen
class Edit:
    """A change to the notes: add `note` (no `id`), patch number `id`, or drop it (no `note`).

    With `snooze`, note `id`, or else `note`, falls due once more, that long from now. With `skip`,
    the next firing of note `id` is off.

    Example:
        >>> add = Edit(note=Note(action="Call Sam", trigger=Trigger(at=9 * 3600)))
        >>> drop, snooze = Edit(id=3), Edit(id=4, snooze=1800)
    """

    id: int | None = None
    note: Note | None = None
    snooze: int | None = None
    skip: bool = False


@frozen
class Sighting:
    """Word that what an agent was shown holds something that a note awaits.

    Attributes:
        note: The note's number, or the action of one that the same decision adds.
        key: What it is, as a key of the note's `awaited`.
        value: The value, the time or the amount that it gives, if any.

    Example:
        >>> code = Sighting(note=12, key="needs", value="4417")
    """

    note: int | str
    key: str
    value: str | None = None


@frozen
class MenuItem:
    handle: str
    text: str
    trigger: Trigger | None = None  # only a routine's, and only in PM-Bench's setups

    def __str__(self) -> str:
        """Its line on the menu. The trigger is added if the text does not already give it."""
        line = f"{self.handle}: {self.text}"
        if self.trigger is None:
            return line
        when = self.trigger.cue or format_time_of_day(self.trigger.at or 0)
        return line if when in self.text.lower() else f"{line} ({self.trigger.describe()})"


@frozen
class Proposal:
    watcher: str
    act: Act


class Role(StrEnum):
    DECIDE = "decide"
    WATCH = "watch"
    COORDINATE = "coordinate"
    EDIT = "edit"
    JUDGE = "judge"
    SUGGEST = "suggest"  # name channels to read, and with no reading, what may be due
    CHOOSE = "choose"  # weigh the suggestions, and pick anything
    COMPILE = "compile"  # turn a scene into notes with filters, and say what it shows of others
    SCREEN = "screen"  # say what a post shows of the notes whose filters it has passed
    WRITE = "write"  # answer the turn's request, in free text
    SUMMARISE = "summarise"  # the same, where the answer will take the place of the history


WATCHING = frozenset({Role.COMPILE, Role.SCREEN})
"""The roles of `watchers`, whose calls show only the notes that they concern."""


@frozen(kw_only=True)
class May:
    """Which parts of a decision are wanted. Policies ignore the rest.

    Attributes:
        query, act, edit, beats: Whether each of these parts of a `Decision` is wanted.
        capacity: The most notes that will be kept.
        one_query: Only a reply's first query is made, and then the agent is asked again.
    """

    query: bool = True
    act: bool = True
    edit: bool = False
    beats: bool = False
    capacity: int | None = None
    one_query: bool = False


@frozen
class Prefix:
    """What a host sends ahead of the history: its own prompt and tools. The bill reads it."""

    kind: str = ""  # of session. Each kind has a cache of its own.
    tokens: int = 0
    varying: int = 0  # how many of the last differ from one session of the kind to the next
    shared: tuple[tuple[str, int], ...] = ()  # starts that other kinds have too, longest first
    traffic: int = 0  # tokens of tools' calls and results that the call leaves in the history
    is_light: bool = False
    has_notes: bool = True  # otherwise they are on the host, and no part of the prompt


@define
class Turn:
    """All that an agent is shown in one call. The kernel fills in what it knows, from `menu` on.

    Attributes:
        new: The observations that this thread has not been shown before.
        history: Older ones that the policy still shows.
        notes: The notes that the policy keeps for the agent.
        may: Which parts of a decision are wanted.
        trimmed: How many older observations are no longer shown.
        thread: The name of the memory to use. An agent keeps one for each.
        role: The kind of call, such as `decide`, `edit` or `judge`.
        proposals: What watchers have proposed, for a coordinator.
        menu: The actions on offer, each with a `handle` and a `text`.
        channels: The names of those that can be queried.
        now: The time. It is None unless the agent sets `facts`.
        agent: Who is called: the run's agent, or the one in the policy's option of this name.
        calendar: Which day a time falls on, and what the clock shows then.
        rules: The policy's and the workload's rules, in words.
        conditions: Whether the workload has a condition, a snooze or a skip.
        kinds: The kinds of trigger, such as `nth`, that the workload has.
        budget_left: What is left of today's query cost, if the workload has a budget.
        tokens_left: The balance, if the workload has a token budget.
        request: What to write in `Decision.text`, if the policy wants free text.
        picked: Whether the history is a selection, which may be another in the next call.
        pushed: The channels whose posts come unasked.
    """

    new: Sequence[Observation]
    history: Sequence[Observation] = ()
    notes: Sequence[Note] = ()
    may: May = May()
    trimmed: int = 0
    thread: str = MAIN
    role: Role = Role.DECIDE
    proposals: Sequence[Proposal] = ()
    menu: Sequence[MenuItem] = ()
    channels: Sequence[str] = ()
    now: int | None = None
    agent: str = MAIN
    calendar: Calendar = PLAIN
    rules: Sequence[str] = ()
    conditions: bool = False
    kinds: Sequence[type[Kind]] = ()
    budget_left: float | None = None
    request: str | None = None
    picked: bool = False
    pushed: Sequence[str] = ()
    tokens_left: int | None = None


@define(kw_only=True)
class HostTurn(Turn):
    """A turn in one of the sessions of an assistant's host, which share their notes."""

    prefix: Prefix
    noted: int = 0  # how many of the thread's observations the shared notes supersede


class Fault(StrEnum):
    """Why a call gave no decision."""

    INVALID = "invalid"
    TRUNCATED = "truncated"
    OVERFLOW = "overflow"
    REFUSED = "refused"
    TRANSPORT = "transport"
    BUDGET = "budget"
    NO_TOKENS = "no tokens"  # the workload's token budget had nothing left, so it was not sent
    CRASH = "crash"  # the simulated host went down while the agent was thinking

    @property
    def stops_run(self) -> bool:
        """Whether the fault is not the model's, so that the run cannot be scored."""
        return self in (Fault.TRANSPORT, Fault.BUDGET)


SIMULATED_FAULTS = (Fault.CRASH, Fault.NO_TOKENS)
"""They are part of the simulated world, so they do not degrade a run."""


@frozen(kw_only=True)
class Usage:
    """What one call cost, retries included. None is unknown.

    Attributes:
        tokens_in: All the input, cached or not.
        tokens_cached, tokens_cache_write: How much of it was read from a cache, and written to one.
        tokens_out: The output, thinking included.
        dollars: The cost by the agent's prices.
        provider_dollars: What the provider itself says that it cost.
        seconds, requests: How long it took by the real clock, and how many requests were sent.
    """

    tokens_in: int | None = None
    tokens_cached: int | None = None
    tokens_out: int | None = None
    dollars: float | None = None
    seconds: float | None = None
    requests: int | None = None
    tokens_cache_write: int | None = None
    provider_dollars: float | None = None


@frozen(kw_only=True)
class Decision:
    """An agent's answer. With a `fault`, nothing in it is carried out.

    Attributes:
        queries: The channels to read.
        acts: What to do now.
        edits: Changes to the notes.
        beats: Switches optional beats on or off.
        usage: What the call cost.
        fault: Why the call gave no decision, such as `invalid` or `truncated`.
        detail: What went wrong, in words.
        took: Simulated seconds spent thinking.
        text: The answer to `Turn.request`.
        unread: How many of the texts that it was shown the agent cannot read.
        sightings: In the roles `compile` and `screen`, what it has seen of what the notes await.
    """

    queries: Sequence[str] = ()
    acts: Sequence[Act] = ()
    edits: Sequence[Edit] = ()
    beats: bool | None = None
    usage: Usage | None = None
    fault: Fault | None = None
    detail: str | None = None
    took: int = 0
    text: str | None = None
    unread: int = 0
    sightings: Sequence[Sighting] = ()

    def __attrs_post_init__(self) -> None:
        if isinstance(self.queries, str):
            raise TypeError(f"queries is a list. Write queries=[{self.queries!r}].")


# Who decides


class Agent(Configurable, ABC):
    """What reads and decides. Annotated class attributes are its options.

    A class that sets `version = 1`, with no annotation, has its stored runs used again.

    Example:
        >>> class Eager(Agent):
        ...     def decide(self, turn):
        ...         return Decision(acts=[Act(handle=item.handle) for item in turn.menu])
    """

    facts: ClassVar[bool] = False
    """Set it to get typed observations, not just `Message`s. The results record this."""
    calls_model: ClassVar[bool] = False
    """Set it on an agent that passes its calls on to a model, so that a study knows in advance."""
    _codec: ClassVar[Codec] = AGENT  # so that an option of a policy or a wrapper can be an agent
    _needs_time: ClassVar[bool] = False  # it gets `Turn.now` even with no facts, as a bill must

    def reset(self, seed: int) -> None:
        """Start a run with an empty memory. `seed` differs between repeats."""

    @abstractmethod
    def decide(self, turn: Turn) -> Decision:
        """Answer one call."""

    def probe(self) -> Sequence[Note] | None:
        """What the agent believes is pending, or None if it cannot say. This changes nothing."""
        return None

    def save(self) -> Mapping[str, bytes]:
        """The agent's memory as named files."""
        return {}

    def load(self, data: Mapping[str, bytes]) -> None:
        """Take back what `save` gave. It is called after `reset`."""


class World(Protocol):
    """A policy's view of the run. It never says what was right, nor which channel matters."""

    @property
    def now(self) -> int:
        """The time. It is free to a policy, and is no evidence."""

    @property
    def calendar(self) -> Calendar:
        """Which day a time falls on, and what the clock shows then."""

    @property
    def pushed(self) -> Sequence[str]:
        """The channels whose posts wake the policy and are shown unasked, so need no query."""

    @property
    def existing(self) -> Collection[str]:
        """The intentions that are jobs on the host already: their references, or else words."""

    @property
    def channels(self) -> Mapping[str, float]:
        """Each channel that can be queried, the clock too, with the cost of a query."""

    @property
    def budget(self) -> float | None:
        """The query cost that each day allows, from midnight. Past it, a reading is `refused`."""

    @property
    def budget_left(self) -> float | None:
        """What is left of today's."""

    @property
    def tokens_left(self) -> int | None:
        """The balance, if the workload has a token budget. At 0 or less, calls are refused."""

    @property
    def menu(self) -> Sequence[MenuItem]:
        """The actions on offer now."""

    def wait(self, timeout: float | None = None) -> simpy.Event:
        """An event that gives the next `Wake`: a scene, a push, an alarm or the timeout (a beat).

        A timeout of 0 or less is already due. One process may wait at a time.
        """

    def sleep(self, seconds: float) -> simpy.Event:
        """An event that lets time pass, with no wake. Scenes keep for the next `wait`."""

    def alarm(self, at: int) -> Callable[[], None]:
        """Set an alarm for a time. Returns a function that takes it back."""

    def skip(self, at: int, reason: str | None = None) -> None:
        """Record that the beat due `at` is not run, whether or not a wake has just brought it.

        With no reason, it is put down to whatever held it up.
        """

    def fail(self, act: Act | None = None) -> None:
        """Record that the host has lost an act on its way, or with none, a call before it began."""

    def query(self, channel: str) -> Steps[Reading]:
        """Pay for a reading, and wait out the channel's latency."""

    def ask(self, turn: Turn) -> Steps[Decision]:
        """Call the agent, and wait while it thinks. A crash of the host loses the answer."""

    def act(self, act: Act) -> Acted:
        """Carry out an action. Returns the observation of having done so."""

    def random(self, *key: str | int) -> float:
        """A number between 0 and 1 that depends only on the seed and the key."""

    def spawn(self, process: Steps[None]) -> simpy.Process:
        """Start a child process."""


class Policy(Configurable, ABC):
    """When to wake, what to show the agent, and what to keep between turns.

    Annotated class attributes are its options. Each run gets a new instance. A class that sets
    `version = 1`, with no annotation, has its stored runs used again.

    Example:
        >>> class Hourly(Policy):
        ...     def run(self, world):
        ...         chat = Conversation(world)
        ...         while True:
        ...             yield from chat.turn((yield world.wait(3600)))
    """

    facts: ClassVar[bool] = False
    """Set it to read the cues, instructions and `gives` of what is seen. It marks the runs."""

    @abstractmethod
    def run(self, world: World) -> Steps[None]:
        """The SimPy process that lives the run."""
