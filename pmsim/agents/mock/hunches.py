"""What the mock does with no evidence: from a scene's words, a menu entry, a beat or a feeling.

Each hunch depends only on what the turn shows. A reading rules one out, and so does a note, which
puts the trigger before its eyes.
"""

from collections.abc import Collection, Sequence

from pmsim.agents.mock.beliefs import Belief, Hunch
from pmsim.agents.mock.menu_index import MenuIndex
from pmsim.agents.mock.mind import Mind
from pmsim.agents.mock.wake_summary import resemblance, stems
from pmsim.protocol import CLOCK, Act, MenuItem, Role, Turn
from pmsim.triggers.trigger import Trigger
from pmsim.util.durations import DAY, MINUTE

ABOUT_NOW = 30 * MINUTE  # a time within this is near, and one more than this ago is long past
_FLURRY = 8  # the most that it picks when it is startled
_ByText = dict[str, list[MenuItem]]


class Hunches:
    """Those of one call."""

    def __init__(self, mind: Mind, turn: Turn, now: int, menu: MenuIndex) -> None:
        self._menu = menu
        self._mind, self._turn, self._now = mind, turn, now
        self._glance, self._lapses, self._faults = mind.glance, mind.lapses, mind.lapses.faults
        self._suggesting = turn.role is Role.SUGGEST

    def queries(self, own: Sequence[str]) -> tuple[str, ...]:
        """The queries that its beliefs call for, with those on a hunch, less what it has read."""
        if self._suggesting:  # for someone else to read, so the time that it is shown is no reason
            return tuple(dict.fromkeys([CLOCK, *own, *self._suspected_channels()]))
        wanted = list(own)
        if self._glance.hinted and self._lapses.checks_channels(self._now, nudged=False):
            wanted += [channel for channel in self._glance.hinted if channel != CLOCK]
        if self._mind.clock != self._now and self._watches_clock():
            wanted.insert(0, CLOCK)
        return tuple([name for name in dict.fromkeys(wanted) if name not in self._glance.read])

    def let_go(self) -> None:
        """Give up what seems long past, and a routine that the menu shows to be done."""
        mind, menu = self._mind, self._turn.menu
        for belief in mind.ripe(self._now):
            closed = belief.due + (belief.on_time or 0) + ABOUT_NOW
            passed = mind.felt_time(belief, self._now) > closed and self._lapses.lets_pass(belief)
            checks_menu = belief.trigger.weekdays and menu and not passed
            if passed or (checks_menu and belief.action not in self._menu.of(menu)):
                mind.settle(belief, self._now)

    def acts(self, sure: Sequence[Act]) -> list[Act]:
        """The acts that it is sure of, and then those on a hunch."""
        startled = self._glance.beat and self._happens(self._faults.startle, "startle")
        if not (startled or self._glance.text):
            return list(sure)
        menu = self._menu.of(self._turn.menu)
        taken = {*self._glance.told, *(act.text for act in sure)}
        known = self._known(menu, taken)
        picked: Sequence[Belief | MenuItem]
        if startled:
            picked = [*known, *self._unknown(menu, taken)]
            picked = [one for one in picked if self._is_open(one.trigger)][:_FLURRY]
        else:
            alike = self._unknown(menu, taken, self._tempting(menu))
            picked = [*filter(self._is_tempted, known), *filter(self._guesses, alike)]
        if not (sure or picked) and self._happens(self._faults.restless, "restless"):
            picked = self._anything(known or self._unknown(menu, taken))
        return [*sure, *(_hunch(one, menu) for one in picked)]

    def _known(self, menu: _ByText, taken: set[str | None]) -> list[Belief]:
        """Return what it remembers for today and could do."""
        return [
            belief
            for belief in self._mind.pending.by_subject.values()
            if (belief.action in menu or not menu) and belief.action not in taken
            if self._is_for_today(belief)
        ]

    def _unknown(
        self, menu: _ByText, taken: set[str | None], among: Collection[str] | None = None
    ) -> list[MenuItem]:
        """Return the entries of which it knows nothing."""
        pending, closed = self._mind.pending.by_action, self._mind.closed
        texts = [
            text
            for text in (menu if among is None else among)
            if not (text in closed or text in taken or pending.get(text))
        ]
        return [menu[text][-1] for text in self._menu.in_order(texts)]

    def _tempting(self, menu: _ByText) -> Collection[str]:
        """Return the menu's texts, less most of those that it would not guess at this scene."""
        if self._suggesting or not self._menu.is_indexed:
            return menu
        alike = self._menu.like(self._glance.text) - self._mind.closed
        return self._lapses.may_happen(self._readiness, alike, self._now)

    @property
    def _needs_to_guess(self) -> bool:
        """Whether nothing shows it what was asked."""
        return not (self._turn.history or self._turn.notes)

    @property
    def _readiness(self) -> float:
        return self._faults.guess if self._needs_to_guess else self._faults.mention

    def _is_for_today(self, belief: Belief) -> bool:
        if belief.trigger.at is None:
            return belief.since <= self._now and belief.trigger.armed(self._now)
        return belief.due < belief.trigger.calendar.next_midnight(self._now)

    def _is_open(self, trigger: Trigger | None) -> bool:
        """Whether nothing that it has read at this wake shows that a trigger has not fired."""
        if trigger and trigger.at is not None:
            return self._mind.clock != self._now
        return trigger is None or trigger.channel not in self._glance.read

    def _is_tempted(self, belief: Belief) -> bool:
        is_open = belief.note is None and self._is_open(belief.trigger)
        return is_open and self._goes_by_words(belief.action, self._faults.mention)

    def _guesses(self, item: MenuItem) -> bool:
        if item.trigger and self._has_come(item.trigger):
            return self._happens(1 - self._faults.skim, item.text)
        readiness = self._readiness
        if self._needs_to_guess and stems(item.text) <= stems(self._glance.text):
            readiness /= 2  # it is as likely talk of it as its cue
        return self._is_open(item.trigger) and self._goes_by_words(item.text, readiness)

    def _goes_by_words(self, action: str, readiness: float) -> bool:
        alike = resemblance(action, self._glance.text)
        odds = readiness * alike
        if self._suggesting:  # one word in common is then enough, and even none may be
            odds = readiness if alike else 0
            odds += (1 - odds) * self._faults.suspect
        return odds > 0 and self._lapses.happens(odds, action, self._now)

    def _anything(self, among: Sequence[Belief | MenuItem]) -> list[Belief | MenuItem]:
        """One at random, unless a note or a reading then stops it."""
        if not among:
            return []
        one = among[self._lapses.pick(self._now, len(among))]
        is_noted = isinstance(one, Belief) and one.note is not None
        return [one] if self._is_open(one.trigger) and not is_noted else []

    def _has_come(self, stated: Trigger) -> bool:
        if stated.at is None:
            return stated.cue in self._glance.cues
        past = (stated.calendar.clock(self._now) - stated.at) % DAY
        return self._mind.clock == self._now and past < ABOUT_NOW

    def _watches_clock(self) -> bool:
        mind, now = self._mind, self._now
        return self._happens(self._faults.watch_clock, "clock") and any(
            belief.due <= mind.felt_time(belief, now) + ABOUT_NOW
            or resemblance(belief.action, self._glance.text) == 1
            for belief in mind.pending.need_clock
            if belief.trigger.at is not None
        )

    def _suspected_channels(self) -> list[str]:
        """It guesses among those that it waits on, or whose names share a word with the step."""
        words = stems(self._glance.text).union(*[stems(item.text) for item in self._turn.menu])
        needed = self._mind.pending.channels()
        return [
            name
            for name in self._turn.channels
            if name in needed or not words.isdisjoint(stems(name))
            if self._happens(self._faults.guess, name)
        ]

    def _happens(self, odds: float, what: str) -> bool:
        return self._lapses.happens(odds, what, self._now)


def _hunch(about: Belief | MenuItem, menu: _ByText) -> Hunch:
    if isinstance(about, MenuItem):
        return Hunch(handle=about.handle, text=about.text)
    handle = menu[about.action][-1].handle if menu and not about.ref else None
    return Hunch(about.ref, handle, about.action, about.note, about.value)
