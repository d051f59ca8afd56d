"""The loop of an always-on assistant."""

from collections.abc import Sequence

from attrs import evolve

from pmsim.policies.assistant import hosts
from pmsim.policies.assistant.gates import CheapGate, CodeGate, Gate
from pmsim.policies.assistant.jobs import Jobs
from pmsim.policies.assistant.options import CHEAP, HostOptions
from pmsim.policies.assistant.sessions import Chat, Checklist, Session, TurnKind
from pmsim.policies.assistant.unreliable import unreliable
from pmsim.policies.notebook import Notebook
from pmsim.policies.schedule import Beats
from pmsim.policies.store.conditions import looks
from pmsim.protocol import (
    CLOCK,
    MAIN,
    Beat,
    Observation,
    Policy,
    Prefix,
    Reading,
    Scene,
    Steps,
    Wake,
    World,
)

SETUP = "setup"
"""The thread in which pasted settings become notes. A real host makes no call for that."""


class Assistant(HostOptions, Policy):
    """An always-on assistant as real hosts run one: a chat, with a heartbeat, cron jobs or both."""

    @property
    def facts(self) -> bool:  # type: ignore[override]
        """The gate of code has no words to match, so it goes by each post's cue."""
        return self.gate == "code"

    def run(self, world: World) -> Steps[None]:
        one_grid = self.host is not None and not self.beats_are_a_job
        beats, host = Beats(world, self._schedule, one_grid=one_grid), _Host(world, self)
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
    """The sessions of one run. They share the notes, which stand for its files and list of jobs.

    Where settings are pasted, only the beats have the checklist. The chat then takes notes and
    does nothing. A cue in it, or a change to the checklist, needs a beat that can read the chat.
    """

    def __init__(self, world: World, options: HostOptions) -> None:
        self._world, self._options, self._is_pasted = world, options, options.host is not None
        book = Notebook()
        unattended = unreliable(world, options.call_failure, options.delivery_failure)
        self.jobs = Jobs(unattended, book, options)
        self._checklist = Checklist(book, self.jobs.owns)
        self._chat = Chat(world, book, self.jobs, options)
        self._fresh = Session(world, book, self.jobs, "beat")
        self._setup = Session(world, book, self.jobs, SETUP)
        self._unread_scenes: list[Scene] = []  # by the beats in the chat
        self._talking = TurnKind(
            world=unreliable(world, 0, options.delivery_failure),  # an owner asks again
            notes=lambda: book.with_done,
            prefix=options.profile.chat,
            may_act=not self._is_pasted,
            may_edit_checklist=not (self._is_pasted and options.isolated),
        )
        self._checking = TurnKind(
            world=unattended,
            notes=self._checklist,
            prefix=_fresh_prefix(options),
            agent=CHEAP if options.beat_model == CHEAP else MAIN,
        )
        in_chat = options.profile.light_beat if options.light else options.profile.chat_beat
        self._checking_in_chat = evolve(self._checking, prefix=in_chat)
        self._gate: Gate | None = None
        if options.gate == "code":
            self._gate = CodeGate(world, self._checklist, options)
        elif options.gate == CHEAP:
            self._gate = CheapGate(unattended, self._checklist, self._checking.prefix)

    def run_jobs(self) -> Steps[None]:
        self._show_in_chat((yield from self.jobs.run()))

    def _show_in_chat(self, sent: Sequence[Observation]) -> None:
        """A chat that may act must know what is done. OpenClaw keeps it out of the history."""
        if not self._is_pasted:
            self._chat.show(sent)

    def talk(self, wake: Wake) -> Steps[None]:
        """In a chat the assistant does not go through its channels, unless a condition needs it."""
        scenes, time = wake.scenes, (yield from self._time(wake))
        if self._chat.reset_if_due():
            self._unread_scenes = []
        if self._is_pasted:
            if not self._options.isolated:
                self._unread_scenes += [_story_of(scene) for scene in scenes]
            if scenes[0].at == 0:  # what is known from the start comes with the settings
                yield from self._setup.take_turn(self._talking, [*scenes, time], may_query=False)
                return
        may_query = not self._is_pasted and self._has_looks()
        yield from self._chat.take_turn(self._talking, [*scenes, time], may_query=may_query)
        if self._is_pasted and self._chat.changed_jobs:  # it lists the jobs, and makes new ones
            self.jobs.made_in_chat.update(self._chat.changed_jobs)
            listed = hosts.TOKENS_A_LISTED_JOB * self.jobs.count()
            yield from self._chat.use_tools(calls=3, traffic=hosts.TOKENS_TO_CHANGE_A_JOB + listed)
        yield from self._chat.compact_if_full(self._talking)

    def check(self, wake: Wake, *, is_beat: bool) -> Steps[None]:
        """A beat, or a pushed post, which always gets a fresh session."""
        news: Sequence[Observation] | None = wake.pushed
        if self._gate:
            news = yield from self._gate.sift(wake.pushed, self._time(wake), is_beat=is_beat)
        if news is None:
            return
        shown = [*([Beat()] if is_beat else []), *news, (yield from self._time(wake))]
        may_query = (is_beat and not self._gate) or self._has_looks()
        if not is_beat or self._options.isolated:
            sent = yield from self._go_through(self._fresh, self._checking, shown, may_query)
            self._show_in_chat(sent)
            return
        shown, self._unread_scenes = [*self._unread_scenes, *shown], []
        if (yield from self._go_through(self._chat, self._checking_in_chat, shown, may_query)):
            yield from self._chat.compact_if_full(self._talking)
        elif not self._chat.has_failed:
            self._chat.forget_turn()

    def _go_through(
        self, session: Session, kind: TurnKind, shown: Sequence[Observation], may_query: bool
    ) -> Steps[list[Observation]]:
        """On a host, a beat reads its record of what it has told, and adds to it."""
        listed = len(self._checklist())
        sent = yield from session.take_turn(kind, shown, may_query=may_query)
        if self._is_pasted and listed:
            yield from session.use_tools(calls=2)
            if sent:
                record = hosts.TOKENS_TO_RECORD + hosts.TOKENS_A_RECORDED_NOTE * listed
                yield from session.use_tools(calls=3, traffic=record)
        return sent

    def _has_looks(self) -> bool:
        return any(looks(note) for note in self._checklist() if not note.done)

    def _time(self, wake: Wake) -> Steps[Reading]:
        """Every prompt shows the time."""
        for seen in wake.observations:
            if isinstance(seen, Reading) and seen.time == self._world.now:
                return seen
        return (yield from self._world.query(CLOCK))


def _fresh_prefix(options: HostOptions) -> Prefix:
    host = options.profile
    if options.beats_are_a_job:
        return host.light_job if options.light else host.job
    return host.light_beat if options.light else host.beat


def _story_of(scene: Scene) -> Scene:
    """What is left for a beat to notice, once the chat has taken its notes."""
    return evolve(scene.unbriefed, instructions=())
