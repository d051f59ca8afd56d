"""A workload flattened once, for any number of runs: due times, scenes and opaque names."""

from collections import defaultdict
from collections.abc import Sequence
from functools import cached_property, partial
from hashlib import blake2b
from typing import NamedTuple

from pmsim.basics.times import DAY, NEVER, format_duration, say_day
from pmsim.basics.triggers import Trigger
from pmsim.protocol import CLOCK, Change, Instruction, Scene
from pmsim.workload.graph import depths
from pmsim.workload.model import Channel, ChannelKind, Intention, Moment, Posting, Version, Workload
from pmsim.workload.occurrences import Calendar, link_prerequisites

_DIGITS = 5  # in a code, after its prefix


class _Telling(NamedTuple):
    intention: Intention
    position: int  # of the version that is told, from 0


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
        self.posts: dict[str, list[Posting]] = {name: [] for name in self.channels}
        for post in sorted(workload.posts, key=lambda post: post.at):
            self.posts[post.channel].append(post)

        self.refs: dict[str, tuple[str, int]] = {}
        """The intention and version number that each reference names."""
        self.subjects: dict[str, str] = {}
        self.scenes = self._scenes()

        calendar = Calendar(workload, [scene.at for scene in self.scenes])
        self.appearances = calendar.appearances
        self.occurrences = {i.id: calendar.occurrences(i) for i in workload.intentions}
        link_prerequisites(self.occurrences)
        self.everything = [one for own in self.occurrences.values() for one in own]
        cancelled = (one for one in self.everything if one.cancel < NEVER)
        self.cancels = sorted(cancelled, key=lambda one: one.cancel)

    def hides(self, trigger: Trigger) -> bool:
        """Whether it takes a query or an alarm to see that the trigger has fired."""
        return trigger.channel is not None or not (trigger.cue or self.workload.clock_visible)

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

    def _scenes(self) -> list[Scene]:
        moments: dict[int, list[Moment]] = defaultdict(list)
        tellings: dict[int, list[_Telling]] = defaultdict(list)
        for moment in self.workload.scenes:
            moments[moment.at].append(moment)
        for intention in self.workload.intentions:
            for index, version in enumerate(intention.versions):
                tellings[version.told].append(_Telling(intention, index))
        refs, subjects = Codes("R"), Codes("S")
        scenes: list[Scene] = []
        for at in sorted(moments.keys() | tellings.keys()):
            told = sorted(tellings[at], key=lambda telling: telling.position)
            instructions = tuple([self._instruction(*t, refs, subjects) for t in told])
            unbriefed = None
            if not scenes or scenes[-1].at // DAY < at // DAY:
                new = sum([telling.position == 0 for telling in told])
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
        return Scene(at, cues, instructions, render, unbriefed)

    def _instruction(
        self, intention: Intention, index: int, refs: Codes, subjects: Codes
    ) -> Instruction:
        version, ref = intention.versions[index], None
        if index == 0:
            self.subjects[intention.id] = subjects.issue(intention.id)
        if self.workload.references:
            ref = refs.issue(f"{index} {intention.id}")
            self.refs[ref] = intention.id, index + 1
        after = tuple([action_at(self.intentions[name], version.told) for name in intention.after])
        return Instruction(
            version.change,
            self.subjects[intention.id],
            ref,
            version.action,
            version.trigger,
            version.on_time,
            after,
        )

    @cached_property
    def _ref_of(self) -> dict[tuple[str, int], str]:
        return {named: ref for ref, named in self.refs.items()}

    def _word_scene(
        self,
        at: int,
        moments: list[Moment],
        told: list[_Telling],
        instructions: tuple[Instruction, ...],
    ) -> str:
        day_names = self.workload.day_names
        lines = [f"Today is {say_day(at, day_names)}."]
        lines += [m.text or " ".join(f'You notice "{cue}".' for cue in m.cues) for m in moments]
        for (intention, index), instruction in zip(told, instructions, strict=True):
            replaced = self._ref_of.get((intention.id, index))
            if sentence := word_instruction(intention, index, instruction, replaced, day_names):
                lines.append(f"- {sentence}")
        return "\n".join(line for line in lines if line)


def _without_briefing(moments: list[Moment]) -> list[Moment]:
    """A briefing that has words of its own is a moment with no cue, ahead of the day's first."""
    return [moment for moment in moments[:-1] if moment.cues] + moments[-1:]


def version_at(intention: Intention, time: int) -> Version:
    """The last version told by then, or else the first."""
    told = [version for version in intention.versions if version.told <= time]
    return told[-1] if told else intention.versions[0]


def action_at(intention: Intention, time: int) -> str:
    return version_at(intention, time).action


def word_instruction(
    intention: Intention,
    index: int,
    instruction: Instruction,
    replaced: str | None,
    day_names: Sequence[str],
) -> str:
    """How a version is told: its own text or a plain one, then the small print."""
    version = intention.versions[index]
    cancel = version.change is Change.CANCEL
    action, before = version.action.rstrip("."), intention.versions[index - 1].action.rstrip(".")
    sentence = version.text
    if sentence is None:
        sentence = f"{action} {version.trigger.describe(day_names)}."
        if index:
            sentence = (
                f'Cancelled: "{before}".' if cancel else f'"{before}" has changed. {sentence}'
            )
    small = []
    if sentence and not cancel:
        small += [f"on time for {format_duration(version.on_time)}"] if version.on_time else []
        small += [f'only after "{first}", and cancelled with it' for first in instruction.after]
    if instruction.ref and not cancel:
        small.append(f"ref {instruction.ref}")
    if replaced:
        small.append(f"{'cancels' if cancel else 'replaces'} {replaced}")
    return f"{sentence} [{'; '.join(small)}]".lstrip() if small else sentence
