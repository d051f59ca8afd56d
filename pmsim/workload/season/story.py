"""One story, and the steps of which a plot is made."""

from collections.abc import Sequence

from attrs import evolve

from pmsim.protocol import Change
from pmsim.triggers.kind import Kind
from pmsim.triggers.trigger import Trigger, tracked
from pmsim.util.durations import HOUR, MINUTE
from pmsim.workload.model import Adjustment, Intention, Posting, Version
from pmsim.workload.season.life import Life, awake_time, real_time
from pmsim.workload.season.text import Dice, Slots, say_length, time_slots

_QUARTER = 15 * MINUTE
_NEAR_DAYS = 6  # up to this, a weekday's name is enough


def on_the_quarter(time: int) -> int:
    return time + -time % _QUARTER


class Story:
    """It is told at a scene, and comes to a head when it is `due`, which may be after the season.

    One that is not `asked` is a decoy: its posts come just the same, and nothing waits for them.
    """

    def __init__(
        self, life: Life, plot: str, dice: Dice, told: int, due: int, surprise: float, asked: bool
    ) -> None:
        self.life, self.dice, self.told, self.due = life, dice, told, due
        self._plot, self._surprise, self._asked = plot, surprise, asked
        self.texts = life.bank[plot]
        self.slots = Slots(life.pools, dice, number=str(life.number()))
        self.intentions: list[Intention] = []
        self.ends = due
        """When it stops being pending."""

    def is_about(self, *pools: str) -> None:
        """Give it a subject that no other story has meanwhile."""
        self.slots |= self.life.deal(pools, self.told, self.due)

    def casts(self, *pools: str) -> None:
        """Draw a word from each pool now, so that all its texts have the same one."""
        self.slots |= {name: self.slots[name] for name in pools}

    def name(self, template: str) -> str:
        """Return the name of a cue or a value. The mock searches for what is in [brackets]."""
        return template.format_map(self.slots).lower()

    def between(self, low: float, high: float) -> int:
        """Return a waking time, at between these shares of the way from `told` to `due`."""
        start, end = awake_time(self.told), awake_time(self.due)
        return real_time(start + (end - start) * self.dice.uniform(low, high))

    def soon(self) -> int:
        return self.told + self.dice.between(3, 40) * MINUTE

    def scenes_before(self, time: int, most: int) -> list[int]:
        """Return up to so many scenes since its last telling, which leave an hour before `time`."""
        scenes = self.life.scenes_between(self.intentions[0].versions[-1].told, time - HOUR)
        return sorted({self.dice.choice(scenes) for _ in range(most if scenes else 0)})

    def say_time(self, time: int, now: int | None = None) -> str:
        """Return a time as Sam says it `now`, or else as a firm writes it."""
        calendar, form = self.life.calendar, "written"
        if now is not None:
            ahead = calendar.day(time) - calendar.day(now)
            near = "near" if ahead <= _NEAR_DAYS else "far"
            form = {0: "today", 1: "tomorrow"}.get(ahead, near)
        return self.slots.adding(**time_slots(time, calendar)).fill(self.life.bank["times"][form])

    def ask(
        self,
        trigger: Trigger,
        *kinds: Kind,
        on_time: int,
        needs: str | None = None,
        step: str = "",
        **slots: str,
    ) -> None:
        """Have Sam ask for something. `step` names a later one, which comes after the first."""
        words = self._with_action(self.texts[f"{step}action"], slots)
        trigger = evolve(trigger, calendar=self.life.calendar)
        version = Version(
            told=self.told,
            action=words["Action"],
            trigger=tracked(trigger, kinds, self.told, Trigger()),
            on_time=on_time,
            needs=needs,
            text=words.fill(self.texts[f"{step}ask"]),
        )
        after = (self.intentions[0].id,) if step else ()
        name = f"{self._plot}-{step}{self.slots['number']}"
        self.intentions.append(Intention(id=name, versions=(version,), after=after))

    def _with_action(self, templates: Sequence[str], slots: dict[str, str]) -> Slots:
        self.slots["action"] = self.slots.fill(templates)
        return self.slots.adding(**slots)

    def reschedule(self, told: int, at: int) -> None:
        last = self.intentions[0].versions[-1]
        text = self._talk("reschedule", when=self.say_time(at, told))
        self._revise(Change.RESCHEDULE, told, text, evolve(last.trigger, at=at), last.action)

    def override(self, told: int) -> None:
        """Have Sam want something else done, on the same cue."""
        last = self.intentions[0].versions[-1]
        words = self.slots.adding()
        words["action"] = words.fill(self.texts["other_action"])
        if words["Action"] != last.action:
            text = self._talk("override", action=words["action"])
            self._revise(Change.OVERRIDE, told, text, last.trigger, words["Action"])

    def cancel(self, told: int) -> None:
        last, self.ends = self.intentions[0].versions[-1], told
        self._revise(Change.CANCEL, told, self._talk("cancel"), last.trigger, last.action)

    def adjust(self, change: Change, told: int, length: int = 0) -> None:
        """Have Sam snooze it or skip it."""
        text, first = self._talk(change.value, length=say_length(length)), self.intentions[0]
        adjustment = Adjustment(told=told, change=change, length=length, text=text)
        self.intentions[0] = evolve(first, adjustments=(*first.adjustments, adjustment))

    def _revise(self, change: Change, told: int, text: str, trigger: Trigger, action: str) -> None:
        first = self.intentions[0]
        version = evolve(
            first.versions[-1], told=told, change=change, text=text, trigger=trigger, action=action
        )
        self.intentions[0] = evolve(first, versions=(*first.versions, version))

    def _talk(self, kind: str, **slots: str) -> str:
        words = self.slots.adding(**slots)
        words["about"] = words.fill(self.texts["about"])
        return words.fill(self.life.bank["talk"][kind])

    def post(
        self,
        step: str,
        at: int,
        channel: str,
        cue: str | None = None,
        *,
        value: float | None = None,
        gives: dict[str, str] | None = None,
        **slots: str,
    ) -> None:
        sender, subject, body = self.slots.adding(**slots).fill(self.texts[step]).split(" :: ")
        facts = (cue, value, tuple((gives or {}).items())) if self._asked else (None, value, ())
        if at < self.life.end:
            self.life.posts.append(Posting(at, channel, body, *facts, sender, subject))

    def cue(self, step: str, at: int, channel: str, cue: str) -> None:
        """Post a cue. Now and then it comes from a sender, or in words, that Sam never named."""
        self.post("surprise" if self.dice.happens(self._surprise) else step, at, channel, cue)

    def near_misses(self, channel: str, cue: str, most: int = 2) -> None:
        """Post some that have the cue's words, and are not it."""
        for _ in range(self.dice.between(0, most)):
            self.post("near", self.between(0.1, 0.95), channel, f"{cue}~near")
