"""A workload flattened once, for any number of runs: due times, scenes and opaque names."""

from collections import defaultdict
from collections.abc import Sequence
from functools import cached_property, partial
from hashlib import blake2b
from typing import NamedTuple

from attrs import evolve

from pmsim.clock.times import NEVER
from pmsim.protocol import CLOCK, Change, Instruction, Scene
from pmsim.triggers import standing
from pmsim.triggers.kind import Kind
from pmsim.triggers.kinds import KINDS
from pmsim.triggers.trigger import Trigger, kinds_of, untracked
from pmsim.triggers.watches import Seen
from pmsim.util.durations import DAY
from pmsim.workload.appearances import Appearances
from pmsim.workload.call_offs import apply_call_offs
from pmsim.workload.graph import depths
from pmsim.workload.model import (
    Adjustment,
    Channel,
    ChannelKind,
    Intention,
    Moment,
    Posting,
    Version,
    Workload,
)
from pmsim.workload.occurrences import (
    DUE,
    DueWindow,
    Occurrence,
    OccurrenceBuilder,
    link_prerequisites,
    versions_told,
)
from pmsim.workload.wording import (
    saying,
    word_adjustment,
    word_budget,
    word_cues,
    word_instruction,
    word_pushed,
)

_DIGITS = 5  # in a code, after its prefix


class _Telling(NamedTuple):
    intention: Intention
    position: int  # of the version that is told, from 0
    adjustment: Adjustment | None = None  # if it is this that is told, of that version

    @property
    def order(self) -> tuple[int, int]:
        """At one instant, new intentions come first, and snoozes and then skips last."""
        if self.adjustment is None:
            return 0, self.position
        return 1 if self.adjustment.change is Change.SNOOZE else 2, self.position


class Codes:
    """Short codes that give nothing away. Ask in time order, so that none depends on the future."""

    def __init__(self, prefix: str) -> None:
        self._prefix = prefix
        self._taken: set[str] = set()

    def issue(self, name: str) -> str:
        while True:
            name = blake2b(f"{self._prefix}{name}".encode(), digest_size=8).hexdigest()
            if (code := self._prefix + name[:_DIGITS].upper()) not in self._taken:
                self._taken.add(code)
                return code


def normalise(text: str) -> str:
    """Text with its case, spacing and punctuation left out of account."""
    return " ".join("".join(c if c.isalnum() else " " for c in text.casefold()).split())


class Timetable:
    """All that a run or a judge needs of a workload. Nothing in it changes during a run."""

    def __init__(self, workload: Workload) -> None:
        self.workload = workload
        self.depths = depths(workload)
        self.intentions = {intention.id: intention for intention in workload.intentions}
        self.channels = {CLOCK: Channel(ChannelKind.GAUGE), **workload.channels}
        self.pushed = tuple(name for name, channel in self.channels.items() if channel.push)
        self.posts: dict[str, list[Posting]] = {name: [] for name in self.channels}
        for post in sorted(workload.posts, key=lambda post: post.at):
            self.posts[post.channel].append(post)

        self.refs: dict[str, tuple[str, int]] = {}
        """The intention and version number that each reference names."""
        self._ref_of: dict[tuple[str, int], str] = {}
        self.subjects: dict[str, str] = {}
        self.appearances = Appearances(workload)
        self.scenes = self._scenes()

        builder = OccurrenceBuilder(workload, [scene.at for scene in self.scenes], self.appearances)
        self.regular = {i.id: builder.occurrences(i) for i in workload.intentions}
        """Each intention's occurrences, without its snoozes."""
        self.snoozes: dict[str, list[Occurrence]] = {}
        self.occurrences = dict(self.regular)
        conditional = [intention for intention in workload.intentions if intention.has_conditions]
        for intention in conditional:
            self._adjust(intention, builder)
        self.has_conditions = bool(conditional)
        for channel in filter(None, self.thresholds):
            self.posts[channel] = _with_values(self.posts[channel], self.channels[channel])
        link_prerequisites(self.regular, self.snoozes, workload.calendar)
        self.everything = [one for own in self.occurrences.values() for one in own]
        cancelled = (one for one in self.everything if one.cancel < NEVER)
        self.cancels = sorted(cancelled, key=lambda one: one.cancel)

    def is_polled(self, channel: str | None) -> bool:
        """Whether it is a channel whose posts only a query shows."""
        return channel is not None and channel not in self.pushed

    def hides(self, trigger: Trigger) -> bool:
        """Whether it takes a query or an alarm to see that its action is due."""
        return any(map(self.is_polled, trigger.channels)) or self.hides_time(trigger)

    def because(self, window: DueWindow) -> Sequence[Seen]:
        """Return the sightings that made a tracked trigger due. Any other has none."""
        trigger = window.version.trigger
        firing = self.appearances.first(trigger, window.due) if trigger.tracker else None
        return firing.because if firing and firing.at == window.due else ()

    def needs_clock(self, window: DueWindow) -> bool:
        """Whether it takes a reading of the clock or an alarm to see that it is due."""
        is_on_sight = any(seen.at == window.due for seen in self.because(window))
        return self.hides_time(window.version.trigger) and not is_on_sight

    def hides_time(self, trigger: Trigger) -> bool:
        """Whether it depends on the time, and the clock is hidden."""
        return bool(trigger.delay or not trigger.cue) and not self.workload.clock_visible

    @cached_property
    def kinds(self) -> tuple[type[Kind], ...]:
        """Those that any trigger has."""
        intentions = self.workload.intentions if self.has_conditions else ()
        used = {type(k) for one in intentions for v in one.versions for k in kinds_of(v.trigger)}
        return tuple(kind for kind in KINDS if kind in used)

    @cached_property
    def rules(self) -> tuple[str, ...]:
        """What every agent is told of the workload."""
        budget = self.workload.query_budget
        rules = () if budget is None else word_budget(budget, self.channels)
        return (*rules, word_pushed(self.pushed)) if self.pushed else rules

    @cached_property
    def existing(self) -> frozenset[str]:
        """What names each version of the intentions that are jobs on the host already."""
        return frozenset(
            self._ref_of.get((intention.id, number), version.action)
            for intention in self.workload.intentions
            if intention.existing
            for number, version in enumerate(intention.versions, start=1)
        )

    @cached_property
    def thresholds(self) -> dict[str | None, dict[str | None, Trigger]]:
        """Those that any version waits for, by channel and name."""
        found: dict[str | None, dict[str | None, Trigger]] = defaultdict(dict)
        for intention in self.workload.intentions if self.has_conditions else ():
            for version in intention.versions:
                if (trigger := untracked(version.trigger)).is_threshold:
                    found[trigger.channel][trigger.cue] = trigger
        return dict(found)

    @cached_property
    def reach(self) -> dict[str, int]:
        """For each intention that falls due more than once, the most seconds that it stays open."""
        return {
            name: max(
                version.on_time + (DAY if version.late is None else version.late)
                for version in self.intentions[name].versions
            )
            for name, own in self.occurrences.items()
            if len(own) > 1
        }

    @cached_property
    def by_text(self) -> dict[str, list[tuple[int, str]]]:
        """For each normalised action, when it was told and of which intention, earliest first."""
        found = defaultdict(list)
        for intention in sorted(self.workload.intentions, key=lambda i: i.versions[0].told):
            for version in intention.versions:
                found[normalise(version.action)].append((version.told, intention.id))
        return dict(found)

    def _adjust(self, intention: Intention, builder: OccurrenceBuilder) -> None:
        """Add its snoozes to its occurrences, and call off those that are skipped or not needed."""
        name = intention.id
        snoozes = [one for one in intention.adjustments if one.change is Change.SNOOZE]
        if snoozes:
            extra = [builder.snooze(intention, snooze) for snooze in snoozes]
            self.snoozes[name] = sorted(extra, key=DUE)
            self.occurrences[name] = sorted(self.regular[name] + extra, key=DUE)
        apply_call_offs(self.occurrences[name], self.appearances)

    def _scenes(self) -> list[Scene]:
        moments: dict[int, list[Moment]] = defaultdict(list)
        tellings: dict[int, list[_Telling]] = defaultdict(list)
        for moment in self.workload.scenes:
            moments[moment.at].append(moment)
        for intention in self.workload.intentions:
            for index, version in enumerate(intention.versions):
                tellings[version.told].append(_Telling(intention, index))
            for adjustment in intention.adjustments:
                index = versions_told(intention.versions, adjustment.told) - 1
                tellings[adjustment.told].append(_Telling(intention, index, adjustment))
        refs, subjects = Codes("R"), Codes("S")
        scenes: list[Scene] = []
        for at in sorted(moments.keys() | tellings.keys()):
            told = sorted(tellings[at], key=lambda telling: telling.order)
            instructions = tuple([self._instruction(t, refs, subjects) for t in told])
            unbriefed = None
            if not scenes or self.workload.calendar.next_midnight(scenes[-1].at) <= at:
                new = sum([telling.order == (0, 0) for telling in told])
                story = _without_briefing(moments[at])
                unbriefed = self._scene(at, story, told[new:], instructions[new:])
            scenes.append(self._scene(at, moments[at], told, instructions, unbriefed))
        return scenes

    def _scene(
        self,
        at: int,
        moments: list[Moment],
        told: list[_Telling],
        instructions: tuple[Instruction, ...],
        unbriefed: Scene | None = None,
    ) -> Scene:
        cues = tuple([cue for moment in moments for cue in moment.cues])
        render = partial(self._word_scene, at, moments, told, instructions)
        gives = tuple([given for moment in moments for given in moment.gives])
        return Scene(at, cues, instructions, render, unbriefed, gives)

    def _instruction(self, telling: _Telling, refs: Codes, subjects: Codes) -> Instruction:
        intention, index, adjustment = telling
        version = intention.versions[index]
        change, trigger = version.change, version.trigger
        if adjustment:
            change = adjustment.change
            if change is Change.SNOOZE:
                trigger = standing.snoozed(trigger, adjustment.told + adjustment.length)
        else:
            if index == 0:
                self.subjects[intention.id] = subjects.issue(intention.id)
            if self.workload.references:
                ref = refs.issue(f"{index} {intention.id}")
                self.refs[ref] = intention.id, index + 1
                self._ref_of[intention.id, index + 1] = ref
        after = tuple([action_at(self.intentions[name], version.told) for name in intention.after])
        return Instruction(
            change,
            self.subjects[intention.id],
            self._ref_of.get((intention.id, index + 1)),
            version.action,
            trigger,
            version.on_time,
            after,
            self.appearances.needs(version.needs, trigger.channel) if version.needs else None,
        )

    def _word_scene(
        self,
        at: int,
        moments: list[Moment],
        told: list[_Telling],
        instructions: tuple[Instruction, ...],
    ) -> str:
        calendar = self.workload.calendar
        lines = [f"Today is {calendar.say_day(calendar.day(at))}."]
        lines += [moment.text or word_cues(moment.cues) for moment in moments]
        for (intention, index, adjustment), instruction in zip(told, instructions, strict=True):
            if adjustment:
                sentence = word_adjustment(adjustment, instruction)
            else:
                replaced = self._ref_of.get((intention.id, index))
                sentence = word_instruction(intention, index, instruction, replaced)
            if sentence:
                lines.append(f"- {sentence}")
        return "\n".join(line for line in lines if line)


def _with_values(posts: list[Posting], gauge: Channel) -> list[Posting]:
    """A post with no value leaves the gauge's as it was, so it shows that one."""
    value, shown = gauge.initial_value, []
    for post in posts:
        value = value if post.value is None else post.value
        same = post.value == value
        shown.append(post if same else evolve(post, value=value, text=saying(post.text, (), value)))
    return shown


def _without_briefing(moments: list[Moment]) -> list[Moment]:
    """A briefing that has words of its own is a moment with no cue, ahead of the day's first."""
    return [moment for moment in moments[:-1] if moment.cues] + moments[-1:]


def version_at(intention: Intention, time: int) -> Version:
    """The last version told by then, or else the first."""
    told = [version for version in intention.versions if version.told <= time]
    return told[-1] if told else intention.versions[0]


def action_at(intention: Intention, time: int) -> str:
    return version_at(intention, time).action
