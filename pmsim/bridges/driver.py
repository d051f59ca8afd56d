"""A run, one step at a time, for a player that is outside the simulation."""

from collections.abc import Callable, Sequence
from copy import copy
from itertools import count
from math import ceil
from numbers import Real
from pathlib import Path
from typing import Any

from attrs import evolve, frozen

from pmsim.bridges import snapshots
from pmsim.bridges.snapshots import Snapshot
from pmsim.clock.times import NEVER
from pmsim.kernel.simulation import Simulation, agent_seed
from pmsim.kernel.world import value_text
from pmsim.protocol import MAIN, Act, Agent, MenuItem, Message, Observation, Steps, World
from pmsim.results.table import Row
from pmsim.scoring.trace import Trace
from pmsim.specs.names import Name, resolve
from pmsim.specs.spec import outsider
from pmsim.specs.timetables import timetable_of
from pmsim.storage.folder import Folder
from pmsim.storage.storage import Memory
from pmsim.study.batch import PlannedRun
from pmsim.study.execute import keep
from pmsim.study.plan import Arm, Cell, Study, checked_seed
from pmsim.study.stored import registration
from pmsim.util.documents import one_of
from pmsim.util.durations import parse_duration
from pmsim.util.errors import InputError, RunError, place, warn
from pmsim.util.files import Location, read_text, write_output


@frozen
class View:
    """What a player sees. It is text only, and never says whether an action was right.

    Attributes:
        new: What has been observed since the last wait began, each with a `kind` and a `text`.
        menu: The actions on offer, each with a `handle` and a `text`.
        channels: The names of those that can be queried.
        over: Whether the run has ended.
        rules: What the workload tells every player, such as its query budget.
        budget_left: What is left of today's query cost, if the workload has a budget.
    """

    new: Sequence[Message]
    menu: Sequence[MenuItem]
    channels: Sequence[str]
    over: bool
    rules: Sequence[str] = ()
    budget_left: float | None = None


def to_seconds(time: Any, parse: Callable[[str], int]) -> int:
    if isinstance(time, str):
        return parse(time)
    if not (isinstance(time, Real) and abs(float(time)) < NEVER):
        raise InputError(f"{time!r:.80} is no time in a run. Give seconds, or text.")
    return ceil(float(time))


class Driver:
    """Plays a workload step by step, with no threads. A refused step changes nothing.

    With `out`, each run that ends is stored there under `name`, like any other.

    Example:
        >>> view = Driver("week:days=1").reset(seed=0)
    """

    _agent: Agent | None = None  # for a bridge that lets the kernel call one

    def __init__(
        self, workload: Name = "week", *, name: str = "driver", out: Location | None = None
    ) -> None:
        self._workload, self._name = resolve("workload", workload).checked(), name
        tokens = timetable_of(self._workload, 0).workload.token_budget
        self._is_unmetered = self._agent is None and tokens is not None
        if self._is_unmetered:
            warn("pmsim cannot count an outside player's tokens, so the token budget is left out.")
        self._folder = Folder(out) if out else None
        if self._folder:  # so that a folder that will not do is refused before any play
            self._folder.begin(registration(Study((self._cell(restored=False),), ()), "full"))
        self.reset(0)

    def reset(self, seed: int) -> View:
        """Start afresh, at 00:00 of day 1. A run that was under way is dropped."""
        seed = checked_seed(seed)
        agents = {MAIN: self._agent} if self._agent else {}
        self._simulation = Simulation(timetable_of(self._workload, seed), agents, seed)
        self._seed, self._restored, self._over = seed, False, False
        self._steps: list[list[Any]] = []
        self._new: list[Observation] = []
        self._row: Row | None = None
        return self.observe()

    def observe(self) -> View:
        """The present view. It costs nothing, and takes no time."""
        world = self._simulation.world
        new = [Message(seen.kind, seen.text) for seen in self._new]
        menu = [] if self._over else list(world.menu)
        rules = self._simulation.trace.judge.timetable.rules
        return View(new, menu, list(world.channels), self._over, rules, world.budget_left)

    def wait(self, timeout: int | str | None = None) -> View:
        """Sleep until the next scene or alarm, or for `timeout`: seconds, or text such as `15m`."""
        seconds = None if timeout is None else to_seconds(timeout, parse_duration)
        if seconds is not None and seconds < 1:
            raise InputError("a timeout must let time pass. Use 1s or more, or give none.")
        self._step("wait", seconds)
        return self.observe()

    def query(self, channel: str) -> str:
        """Pay for a reading. It is empty if the run ends before it comes."""
        self._step("query", one_of("channel", self._simulation.world.channels)(channel))
        return "" if self._over else self._new[-1].text

    def act(
        self,
        *,
        ref: str | None = None,
        handle: str | None = None,
        text: str | None = None,
        value: str | float | None = None,
    ) -> None:
        """Do something, named by its reference, else its handle, else its words.

        `value` is for an intention that needs one.
        """
        names = [name for name in (ref, handle, text) if name]
        if not names or not all(isinstance(name, str) for name in names):
            raise InputError("an act names nothing. Give a ref, a handle or a text, as a string.")
        carried = [] if value is None else [value_text(value)]
        self._step("act", ref, handle, text, *carried)

    def alarm(self, at: int | str) -> None:
        """Set an alarm for a time: seconds, or text such as `Tue 14:05`.

        Where the days have dates, or names of their own, the text may use those.
        """
        self._step("alarm", to_seconds(at, self._simulation.world.calendar.parse))

    def score(self) -> Row:
        """End the run, letting what is left of it pass with no action, and return its row."""
        while not self._over:
            self._step("wait", None)
        return self._finish()

    def snapshot(self, path: Location | None = None, *, agent: Agent | None = None) -> str:
        """The run so far as JSON, with what `agent.save()` gives. With `path` it is written too."""
        specs = {"workload": self._workload.label, "identity": self._workload.identity}
        specs["name"] = self._name
        files = dict(agent.save()) if agent else None
        text = snapshots.dump(Snapshot(specs, self._seed, self._steps, files))
        if path:
            write_output(path, text, replace=snapshots.is_one(Path(path)))
        return text

    def restore(self, snapshot: Location, *, agent: Agent | None = None) -> View:
        """Go back to a snapshot, given as its text or its path. The run is marked as restored."""
        inline = isinstance(snapshot, str) and snapshot.lstrip().startswith("{")
        source = "the snapshot" if inline else str(snapshot)
        text = str(snapshot) if inline else read_text(Path(snapshot), snapshots.MAX_SNAPSHOT_BYTES)
        saved = snapshots.parse(text, source)
        if saved.specs.get("identity") != self._workload.identity:
            raise InputError(
                f"{source}: is of another workload ({saved.specs.get('workload')}), or of another "
                "version of this one. Open it with the workload that it was made on."
            )
        if agent and saved.files is None:
            raise InputError(f"{source}: holds no agent. Restore it without one.")
        trial = copy(self)
        trial._folder = None
        with place(source):
            trial._replay(saved)
        if agent:
            agent.reset(agent_seed(saved.seed, 0))
            agent.load(saved.files or {})
        vars(self).update(vars(trial), _folder=self._folder, _restored=True, _row=None)
        return self.observe()

    def _replay(self, saved: Snapshot) -> None:
        self.reset(saved.seed)
        try:
            for step in saved.steps:
                self._step(*step)
        except (TypeError, LookupError, AttributeError):
            raise InputError(
                "is damaged: it holds a step that cannot be taken. Use a copy."
            ) from None

    def _step(self, kind: str, *arguments: Any) -> None:
        if self._over:
            raise InputError("the run is over. Nothing more can be done in it.")
        self._perform(self._take(self._simulation.world, kind, arguments))
        self._steps.append([kind, *arguments])

    def _perform(self, steps: Steps[object]) -> None:
        try:
            self._over = not self._simulation.advance(steps)
        except RunError as error:
            raise InputError(str(error)) from None
        if self._over and self._folder:
            self._finish()

    def _take(self, world: World, kind: str, arguments: Sequence[Any]) -> Steps[None]:
        if kind == "wait":
            self._new, began = [], world.now
            while not self._new:  # a bare restart of the host wakes no player
                until = None if arguments[0] is None else began + arguments[0] - world.now
                self._new = list((yield world.wait(until)).observations)
        elif kind == "query":
            self._new.append((yield from world.query(*arguments)))
        elif kind == "act":
            value = arguments[3] if len(arguments) > 3 else None
            self._new.append(world.act(evolve(Act(*arguments[:3]), value=value)))
        else:
            {"alarm": world.alarm}[kind](*arguments)

    def _cell(self, *, restored: bool) -> Cell:
        arm = Arm(
            f"{self._name} (restored)" if restored else self._name,
            outsider("policy", "driver"),
            outsider("agent", self._name),
        )
        mark = "restored" if restored else "unmetered" if self._is_unmetered else None
        return Cell(arm, self._workload, self._workload.label, mark=mark, origin=self._name)

    def _finish(self) -> Row:
        """Store the run. A seed that this player has played before becomes its next repeat."""
        if self._row is None:
            storage, cell = self._folder or Memory(), self._cell(restored=self._restored)
            with storage.writing():
                runs = (PlannedRun(cell, self._seed, repeat) for repeat in count())
                run = next(run for run in runs if run.id not in storage.finished())
                study = Study((cell,), [run.seed], repeats=run.repeat + 1)
                tables = keep(storage, study, [(run, self._simulation.trace)])
            self._row = tables["runs"].to_pylist()[0]
        return self._row


def trace_of(driver: Driver) -> Trace:
    """For pmsim's own use, once a run is over: a player must not see it."""
    return driver._simulation.trace
