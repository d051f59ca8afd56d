"""The indexes give what a scan of every note would, and leave waiting notes alone."""

from itertools import product

from pmsim.clock.times import NEVER
from pmsim.policies.notebook import Notebook, window
from pmsim.policies.store import agenda as agenda_module
from pmsim.policies.store.agenda import Agenda, Watch, is_armed
from pmsim.policies.store.alarms import Alarms, alarm_time
from pmsim.protocol import Act, Edit, Note
from pmsim.triggers.trigger import Trigger
from pmsim.util.durations import DAY, HOUR

KINDS = [
    {"at": 30 * HOUR},
    {"at": 9 * HOUR, "weekdays": (0, 2)},
    {"at": 5 * HOUR, "every": 7 * HOUR},
    {"cue": "door"},
    {"cue": "bill", "channel": "mail", "rearm": True},
    {"cue": "build", "channel": "ci", "weekdays": (1, 3)},
]


def notebook(notes):
    book = Notebook()
    book.apply([Edit(note=note) for note in notes], now=0)
    return book


def every_kind_of_note():
    return notebook(
        Note(action="Act", trigger=Trigger(**kind, start=start, until=until), on_time=on_time)
        for kind, start, until, on_time in product(
            KINDS, [0, 26 * HOUR], [80 * HOUR, NEVER], [None, 3 * HOUR, 30 * HOUR]
        )
    )


def moments(book):
    """The seconds around each hour of five days. One note is done at each hour."""
    for hour in range(1, 5 * 24):
        yield from (hour * HOUR - 1, hour * HOUR)
        book.mark_done(Act(note=hour * 7 % 100), hour * HOUR)
        yield hour * HOUR + 1


def test_the_agenda_agrees_with_a_scan_at_every_moment():
    book = every_kind_of_note()
    agenda = Agenda(book)
    for now in moments(book):
        agenda.advance(now)
        notes = book.notes
        times = {note.id: note.trigger.next_time(note.since) for note in notes}
        assert agenda.due == {n for n, time in times.items() if time is not None and time <= now}
        assert agenda.run_out == {n.id for n in notes if n.trigger.until + window(n) <= now}
        assert {number for own in agenda.armed.values() for number in own} == {
            note.id for note in notes if note.trigger.cue and is_armed(note, now)
        }


class AlarmClock:
    """As much of a world as `Alarms` uses."""

    def __init__(self):
        self.times = []

    def alarm(self, at):
        self.times.append(at)
        return lambda: self.times.remove(at)


def test_one_alarm_is_set_for_each_time_that_a_note_wants():
    book, clock = every_kind_of_note(), AlarmClock()
    alarms = Alarms(clock, book)
    for now in moments(book):
        alarms.update(now)
        assert sorted(clock.times) == sorted({alarm_time(n, now) for n in book.notes} - {None})


def test_channels_come_in_the_order_of_their_first_note_that_is_not_left_out():
    agenda = Agenda(
        notebook(
            Note(action="Act", trigger=Trigger(cue="news", channel=channel), on_time=on_time)
            for channel, on_time in [("mail", 60), ("ci", 600), ("mail", 900)]
        )
    )
    agenda.advance(0)
    assert list(agenda.watches(set()).items()) == [("mail", Watch(2, 60)), ("ci", Watch(1, 600))]
    assert list(agenda.watches({1}).items()) == [("ci", Watch(1, 600)), ("mail", Watch(1, 900))]


def test_a_note_that_only_waits_is_not_looked_at_again(monkeypatch):
    agenda = Agenda(notebook([Note(action="Act", trigger=Trigger(cue="bill", channel="mail"))]))
    agenda.advance(HOUR)
    looks = []
    monkeypatch.setattr(agenda_module, "is_armed", lambda note, now: looks.append(now))
    agenda.advance(100 * DAY)
    assert looks == []
    assert list(agenda.watches(set())) == ["mail"]


def test_a_patch_that_names_no_start_keeps_a_firing_that_is_still_on_time():
    daily = Trigger(at=9 * HOUR, weekdays=(0, 1))
    for now, due in [(10 * HOUR, 9 * HOUR), (12 * HOUR, DAY + 9 * HOUR)]:
        book = notebook([Note(action="Old", trigger=daily, on_time=2 * HOUR)])
        book.apply([Edit(1, Note(action="New", trigger=daily))], now)
        assert daily.next_time(book.notes[0].since) == due
