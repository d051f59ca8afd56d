"""The loop of an always-on assistant."""

from collections.abc import Sequence

from pmsim.policies.assistant.gates import CheapGate, CodeGate, Gate
from pmsim.policies.assistant.jobs import Jobs
from pmsim.policies.assistant.options import CHEAP, HostOptions
from pmsim.policies.assistant.sessions import Chat, Checklist, Session
from pmsim.policies.assistant.unreliable import unreliable
from pmsim.policies.conditions import looks
from pmsim.policies.notebook import Notebook
from pmsim.policies.schedule import Beats
from pmsim.protocol import CLOCK, MAIN, Beat, Observation, Policy, Reading, Steps, Wake, World


class Assistant(HostOptions, Policy):
    """An always-on assistant as real hosts run one: a chat, with a heartbeat, cron jobs or both."""

    @property
    def _reads_facts(self) -> bool:
        return self.gate == "code"

    def run(self, world: World) -> Steps[None]:
        beats, host = Beats(world, self._schedule), _Host(world, self)
        while True:
            wake = yield from beats.wait()
            beat = wake.beat
            overran = beat is not None and beat < world.now and not wake.held
            if beat is not None and overran and self.on_busy == "drop":
                world.skip(beat, "overrun")
                beat = None
            if wake.scenes:
                yield from host.talk(wake)
            yield from host.run_jobs()
            if wake.pushed or beat is not None:
                yield from host.check(wake, is_beat=beat is not None)
            host.jobs.set_alarm()


class _Host:
    """The sessions of one run. They share the notes, which stand for its files and list of jobs."""

    def __init__(self, world: World, options: HostOptions) -> None:
        self._options, self._book = options, Notebook()
        self._world = unreliable(world, 0, options.delivery_failure)  # an owner asks again
        self._unattended = unreliable(world, options.call_failure, options.delivery_failure)
        self.jobs = Jobs(self._unattended, self._book, options)
        self._checklist = Checklist(self._book, self.jobs.owns)
        self._chat = Chat(world, self._book, self.jobs, options)
        self._fresh = Session(world, self._book, self.jobs, "beat", self._checklist)
        self._gate: Gate | None = None
        if options.gate == "code":
            self._gate = CodeGate(world, self._checklist, options)
        elif options.gate == CHEAP:
            self._gate = CheapGate(self._unattended, self._checklist, options)

    def run_jobs(self) -> Steps[None]:
        self._chat.show((yield from self.jobs.run()))

    def talk(self, wake: Wake) -> Steps[None]:
        """In a chat the assistant does not go through its channels, unless a condition needs it."""
        shown: list[Observation] = [*wake.scenes, (yield from self._time(wake))]
        yield from self._chat.take_turn(self._world, shown, may_query=self._has_looks())

    def check(self, wake: Wake, *, is_beat: bool) -> Steps[None]:
        """A beat, or a pushed post, which always gets a fresh session."""
        options = self._options
        news: Sequence[Observation] | None = wake.pushed
        if self._gate:
            news = yield from self._gate.sift(wake.pushed, self._time(wake), is_beat=is_beat)
        if news is None:
            return
        session = self._chat if is_beat and not options.isolated else self._fresh
        seen = yield from session.take_turn(
            self._unattended,
            [*([Beat()] if is_beat else []), *news, (yield from self._time(wake))],
            may_query=(is_beat and not self._gate) or self._has_looks(),
            agent=CHEAP if options.beat_model == CHEAP else MAIN,
            light=options.light,
        )
        if session is not self._chat:
            self._chat.show(one for one in seen if one.kind == "act")  # as it is sent there

    def _has_looks(self) -> bool:
        return any(looks(note) for note in self._checklist() if not note.done)

    def _time(self, wake: Wake) -> Steps[Reading]:
        """Every prompt shows the time."""
        for seen in wake.observations:
            if isinstance(seen, Reading) and seen.time == self._world.now:
                return seen
        return (yield from self._world.query(CLOCK))
