"""The conditions of a monitor's notes. Code keeps them, and the judge is asked plain questions.

The judge only ever says whether a time or a cue has come. So it is shown a note without its delay,
and what calls it off as a note of its own. To learn when a cue came, it is shown posts one by one.
"""

from collections.abc import Iterable, Mapping, Sequence

from attrs import evolve

from pmsim.policies.notebook import Notebook
from pmsim.protocol import Act, Note, Reading, Scene
from pmsim.triggers import standing
from pmsim.triggers.trigger import Trigger

News = Scene | Reading


def channel_of(seen: News) -> str | None:
    return seen.channel if isinstance(seen, Reading) else None


def time_of(seen: News, now: int) -> int:
    """When a scene came, or a reading's last post. One that has no time is taken to be new."""
    at = seen.posts[-1].at if isinstance(seen, Reading) else seen.at
    return now if at is None else at


def post_by_post(reading: Reading) -> list[Reading]:
    return [evolve(reading, posts=(post,)) for post in reading.posts]


def pieces_of(seen: News) -> Sequence[News]:
    """Return a reading as one for each of its posts, or a scene as it is."""
    return post_by_post(seen) if isinstance(seen, Reading) else [seen]


def plain(note: Note) -> Note:
    """A note as the judge sees it. One that is tracked is shown as the time at which it is due."""
    if note.trigger.tracker:
        due = Trigger(at=note.trigger.next_time(note.since), calendar=note.trigger.calendar)
        return evolve(note, trigger=due, needs=None, value=None)
    if note.needs is None and standing.bare(note.trigger) is note.trigger:
        return note
    return evolve(note, trigger=standing.bare(note.trigger), needs=None, value=None)


def looks(note: Note) -> list[str]:
    """The channels that must be read just before a note is carried out."""
    return [*note.trigger.looks, *(note.needs.channels if note.needs else ())]


class Conditions:
    """`notes` is the live view of the book's conditional notes, by number."""

    def __init__(self, book: Notebook, notes: Mapping[int, Note]) -> None:
        self._book, self._notes = book, notes
        self.seen: list[News] = []
        """All that has come, since a value may come before its note."""
        self._searched: dict[int, int] = {}  # how much of that, for each note's value
        # Each threshold as it was last judged, with the day if it is a daily one.
        self._weighed: dict[int, tuple[Note, int]] = {}

    def remember(self, news: Iterable[News]) -> None:
        self.seen += news

    def one_by_one(self, news: Sequence[News], now: int) -> list[News]:
        """The news as single posts and scenes in order of time, if a note needs to know when."""
        timed = set()
        for note in self._notes.values():
            trigger = note.trigger
            if trigger.cue and (trigger.delay or trigger.skips):
                timed.add(trigger.channel)
            timed.update(watch.channels[0] for watch in trigger.watches if watch.calls_off)
        if timed.isdisjoint(map(channel_of, news)):
            return []
        pieces: list[News] = []
        for seen in news:
            pieces += pieces_of(seen) if channel_of(seen) in timed else [seen]
        return sorted(pieces, key=lambda piece: time_of(piece, now))

    def questions(self, news: Sequence[News], now: int) -> dict[Note, Note]:
        """A note that asks about each call-off that the news may hold, with the note it is of."""
        found: dict[Note, Note] = {}
        newest = {channel_of(seen): time_of(seen, now) for seen in news}
        for note in self._notes.values():
            for watch in note.trigger.watches:
                if watch.calls_off and newest.get(watch.channels[0], watch.after) > watch.after:
                    question = Note(
                        id=self._book.issued + len(found) + 1,
                        action=f"Call off: {note.action}",
                        trigger=Trigger(cue=watch.name, channel=watch.channels[0]),
                        ref=f"OFF{note.id}",
                        tag=note.tag and f"{note.tag} {watch.calls_off}",
                    )
                    found[question] = note
        return found

    def take_answers(self, acts: Sequence[Act], asked: dict[Note, Note], at: int) -> list[Act]:
        """Call off what the acts say is no longer needed as of `at`. Returns the other acts."""
        others, off = [], []
        for act in acts:
            answered = [note for question, note in asked.items() if answers(act, question)]
            off += answered[:1]
            others += [] if answered else [act]
        for action in dict.fromkeys(note.action for note in off):
            self._book.skip(action, at, among=[note.id for note in asked.values()])
        return others

    def weigh(self, reading: Reading, now: int) -> bool:
        """Take in a gauge's reading. True if a threshold has yet to be judged by it, new or not."""
        fresh = False
        for note in list(self._notes.values()):
            trigger = note.trigger
            if trigger.is_threshold and trigger.channel == reading.channel:
                value = reading.posts[-1].value
                if trigger.tripped and value is not None:
                    self._book.write(evolve(note, trigger=standing.having_read(trigger, value)))
                state = note, trigger.calendar.day(now) if trigger.weekdays else 0
                if trigger.armed(now) and note.since <= now and self._weighed.get(note.id) != state:
                    self._weighed[note.id], fresh = state, True
        return fresh

    def unsearched(self, note: Note, now: int) -> list[News]:
        """What has come where a note's value is given, since that was last looked for."""
        if (needs := note.needs) is None:
            return []
        places = {*needs.channels, None} if needs.in_scenes else set(needs.channels)
        since = self.seen[self._searched.get(note.id, 0) :]
        own = [seen for seen in since if channel_of(seen) in places]
        return sorted(own, key=lambda seen: time_of(seen, now))

    def found(self, note: Note, value: str | None) -> Note:
        """Keep what the judge has found in all that was unsearched."""
        self._searched[note.id] = len(self.seen)
        self._book.write(note := evolve(note, value=value or note.value))
        return note


def answers(act: Act, question: Note) -> bool:
    return question.id == act.note or question.ref == act.ref or question.action == act.text
