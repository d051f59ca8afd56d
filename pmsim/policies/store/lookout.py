"""Feeds the trackers of a store's notes. The judge is asked of one post or scene at a time."""

from collections.abc import Mapping, Sequence
from contextlib import suppress

from attrs import evolve

from pmsim.policies.notebook import Notebook
from pmsim.policies.store.conditions import News, answers, channel_of, pieces_of, time_of
from pmsim.policies.store.held_acts import ask_judge
from pmsim.protocol import CLOCK, Act, Needs, Note, Reading, Steps, World
from pmsim.triggers import standing
from pmsim.triggers.trigger import Trigger
from pmsim.triggers.watches import Reads, Seen, Watch
from pmsim.util.errors import InputError

_Wanted = tuple[int, Watch]  # with the number of its note


class Lookout:
    """`notes` and `news` are live views of the tracked notes, and of all that has come."""

    def __init__(
        self, world: World, book: Notebook, notes: Mapping[int, Note], news: Sequence[News]
    ) -> None:
        self._world, self._book, self._notes, self._news = world, book, notes, news
        self._pieces: list[tuple[int, News]] = []  # single posts and scenes, with their times
        self._split = self._asked = 0  # how much of the news, and of its pieces
        self._known: set[_Wanted] = set()
        self.advanced: set[int] = set()
        """The numbers of the notes that have had a sighting. Their user clears it."""

    def catch_up(self) -> Steps[bool]:
        """Tell each note what has come. False if a call failed, which the next time makes again."""
        self._split_news()
        wanted = [
            (number, watch)
            for number, note in self._notes.items()
            for watch in note.trigger.watches
            if not watch.calls_off
        ]
        for new in [one for one in wanted if one not in self._known]:
            if not (yield from self._look_back(new)):
                return False
            self._known.add(new)
        while self._asked < len(self._pieces):
            at, piece = self._pieces[self._asked]
            own = [(n, watch) for n, watch in wanted if channel_of(piece) in watch.channels]
            if not (yield from self._ask([piece], at, own)):
                return False
            self._asked += 1
        return True

    def _split_news(self) -> None:
        """What came before the first tracked note need not be asked about piece by piece."""
        pieces = [piece for seen in self._news[self._split :] for piece in pieces_of(seen)]
        timed = [(time_of(piece, self._world.now), piece) for piece in pieces]
        trackers = [note.trigger.tracker for note in self._notes.values()]
        first = min(tracker.told or 0 for tracker in trackers if tracker)
        early = [one for one in timed if one[0] < first]
        self._pieces[self._asked : self._asked] = early
        self._pieces += [one for one in timed if one[0] >= first]
        self._split, self._asked = len(self._news), self._asked + len(early)

    def _look_back(self, wanted: _Wanted) -> Steps[bool]:
        """A time or a level may stand from before its note was made."""
        watch = wanted[1]
        own = [one for one in self._pieces[: self._asked] if channel_of(one[1]) in watch.channels]
        if watch.reads is Reads.CUE or not own:
            return True
        return (yield from self._ask([piece for _, piece in own], own[-1][0], [wanted]))

    def _ask(self, shown: list[News], at: int, wanted: Sequence[_Wanted]) -> Steps[bool]:
        last = shown[-1]
        number = last.posts[-1].value if isinstance(last, Reading) else None
        questions = {
            self._question(one, index): one
            for index, one in enumerate(wanted, 1)
            if one[1].reads is not Reads.LEVEL
        }
        acts: Sequence[Act] = ()
        if questions:
            asks_a_time = any(question.needs for question in questions)
            clock = [Reading(CLOCK, time=self._world.now)] if asks_a_time else []
            decision = yield from ask_judge(self._world, [*shown, *clock], list(questions))
            if decision.fault:
                return False
            acts = decision.acts
        for question, one in questions.items():
            if act := next((act for act in acts if answers(act, question)), None):
                with suppress(InputError):  # what is no time says nothing
                    value = (
                        self._world.calendar.parse(act.value or "") if question.needs else number
                    )
                    self._record(one, at, channel_of(last), value)
        for one in wanted:
            if one[1].reads is Reads.LEVEL and number is not None:
                self._record(one, at, channel_of(last), number)
        return True

    def _question(self, wanted: _Wanted, index: int) -> Note:
        """Return a note that is due if the cue shows, or that is due now and needs the time."""
        note, watch = self._book.by_number[wanted[0]], wanted[1]
        question = Note(
            id=self._book.issued + index,
            action=f"Record {watch.name} for: {note.action}",
            trigger=Trigger(cue=watch.name, channel=watch.channels[0]),
            ref=f"SEEN{index}",
            tag=note.tag and f"{note.tag} {watch.name} {watch.reads} {watch.channels[0]}",
        )
        if watch.reads is Reads.CUE:
            return question
        needs = Needs(watch.name, tuple(filter(None, watch.channels)), None in watch.channels)
        return evolve(question, trigger=Trigger(at=self._world.now), needs=needs)

    def _record(self, wanted: _Wanted, at: int, channel: str | None, value: float | None) -> None:
        note, seen = self._book.by_number[wanted[0]], Seen(wanted[1], at, channel, value)
        self._book.write(evolve(note, trigger=standing.having_seen(note.trigger, seen)))
        self.advanced.add(note.id)
