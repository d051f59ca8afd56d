"""The plots of a season's stories. A bank has the words for each, under the function's name."""

from collections.abc import Callable
from itertools import accumulate, pairwise
from typing import NamedTuple

from pmsim.protocol import Change
from pmsim.triggers.kinds.armed_by import ArmedBy
from pmsim.triggers.kinds.counting import Nth, Total
from pmsim.triggers.kinds.follows import Follows
from pmsim.triggers.trigger import Trigger, Unless
from pmsim.triggers.watches import Reads, Watch
from pmsim.util.durations import DAY, HOUR, MINUTE
from pmsim.workload.model import Moment
from pmsim.workload.season.life import BANK, MAIL, MESSAGES, WORK, awake_time, real_time
from pmsim.workload.season.story import Story, on_the_quarter
from pmsim.workload.season.text import say_length, time_slots

_AT_A_TIME, _ON_NEWS = 30 * MINUTE, 2 * HOUR  # on-time windows


def _in_office_hours(time: int, opens: int = 9, closes: int = 17) -> int:
    """Return it on the quarter, or a later time if it is outside those hours of a weekday."""
    while not (opens * HOUR <= time % DAY <= closes * HOUR and time // DAY % 7 < 5):
        time += 5 * HOUR
    return on_the_quarter(time)


def _deadline(story: Story, most_moves: int, unless: Unless | None = None) -> None:
    """Ask for something at a time, which Sam may move again and again before it is `due`."""
    story.due = story.ends = _in_office_hours(story.due)
    scenes = story.life.scenes_between(story.told, story.due - HOUR)
    count = story.dice.between(1, most_moves) if scenes and story.dice.happens(0.45) else 0
    moves = sorted({story.dice.choice(scenes) for _ in range(count)})
    given_up = [real_time(awake_time(at) + story.dice.uniform(4, 70) * HOUR) for at in moves]
    times = [*map(_in_office_hours, given_up), story.due]
    when = story.say_time(times[0], story.told)
    story.ask(Trigger(at=times[0], unless=unless), on_time=_AT_A_TIME, when=when)
    for told, (old, new) in zip(moves, pairwise(times), strict=True):
        if new != old:
            story.reschedule(told, new)


def errand(story: Story) -> None:
    _deadline(story, most_moves=6)
    later = story.life.scenes_between(story.due + _AT_A_TIME, story.due + 5 * HOUR)
    if later and story.dice.happens(0.15):
        story.adjust(Change.SNOOZE, later[0], story.dice.choice([30, 60, 120]) * MINUTE)


def two_steps(story: Story) -> None:
    story.due = story.ends = on_the_quarter(story.due)
    then = on_the_quarter(real_time(awake_time(story.due) + story.dice.uniform(1, 20) * HOUR))
    story.slots["first_action"], story.slots["then_action"] = story.slots.fill(
        story.texts["pairs"]
    ).split(" :: ")
    for step, at in (("", story.due), ("then_", then)):
        when = story.say_time(at, story.told)
        story.ask(Trigger(at=at), on_time=_AT_A_TIME, step=step, when=when)


def invoice(story: Story) -> None:
    """It is chased unless it is paid. In the end it is paid."""
    story.slots["sum"] = f"{10 * story.dice.between(25, 480):,}"
    story.slots["other"] = str(story.dice.between(600, 999))  # an older one than any story has
    story.slots["other_sum"] = str(5 + 10 * story.dice.between(9, 90))
    paid = story.name("[{client}] pays invoice {number}")
    _deadline(story, most_moves=2, unless=Unless(paid, BANK))
    last_told = story.intentions[0].versions[-1].told
    at = story.between(0.4, 0.95) if story.dice.happens(0.45) else story.between(1.15, 1.5)
    at = max(at, last_told + 20 * MINUTE)
    story.ends = min(story.ends, at)
    story.post("promise", story.between(0.1, 0.35), MAIL)
    story.post("near", story.between(0.1, 0.9), BANK, f"{paid}~near")
    story.cue("paid", at, BANK, paid)


def review(story: Story) -> None:
    """A colleague is nudged, unless they have done it."""
    story.is_about("paper", "project")
    done = story.name("[{colleague}] has checked the {paper} for {project}")
    _deadline(story, most_moves=2, unless=Unless(done, WORK))
    story.near_misses(WORK, done)
    if story.dice.happens(0.5):
        last_told = story.intentions[0].versions[-1].told
        story.ends = max(story.between(0.5, 0.95), last_told + 20 * MINUTE)
        story.cue("done", story.ends, WORK, done)


def parcel(story: Story) -> None:
    """The shop gives a tracking number, and the courier knows the parcel by that alone."""
    story.is_about("finish", "ware")
    goods = story.name("the {finish} {ware} from [{shop}]")
    tracking = story.dice.choice(["JX", "QD", "RV"]) + str(story.dice.between(10**7, 10**8 - 1))
    story.slots["tracking"] = tracking
    story.casts("courier")
    ready, code = f"{goods} is in the locker", story.name("locker code for the {finish} {ware}")
    story.ask(Trigger(cue=ready, channel=MESSAGES), on_time=_ON_NEWS, needs=code)
    story.post("ordered", story.soon(), MAIL)
    story.post("shipped", story.between(0.3, 0.6), MAIL, gives={f"number of {goods}": tracking})
    story.post("near", story.between(0.65, 0.95), MESSAGES, f"{ready}~near")
    digits = str(story.dice.between(100_000, 999_999))
    story.post("ready", story.due, MESSAGES, ready, gives={code: digits}, code=digits)


def refund(story: Story) -> None:
    story.is_about("finish", "ware")
    back = story.name("[{shop}] has got the {finish} {ware} back")
    delay = story.dice.choice([1, 2, 3]) * DAY
    story.ask(
        Trigger(cue=back, channel=MAIL, delay=delay), on_time=_ON_NEWS, length=say_length(delay)
    )
    story.post("label", story.soon(), MAIL)
    story.near_misses(MAIL, back, most=1)
    story.cue("received", story.due, MAIL, back)
    story.ends += delay


def restock(story: Story) -> None:
    """The shop has it now and then, but that counts only once a friend has said yes."""
    story.is_about("finish", "ware")
    stocked = story.name("[{shop}] has the {finish} {ware} in stock")
    agreed = story.name("[{friend}] says yes to the {finish} {ware}")
    arming = ArmedBy(Watch(agreed, (MESSAGES,)))
    story.ask(Trigger(cue=stocked, channel=MAIL), arming, on_time=_ON_NEWS)
    if story.dice.happens(0.7):
        story.post("stocked", story.between(0.15, 0.4), MAIL, stocked)
    story.post("near", story.between(0.1, 0.45), MESSAGES, f"{agreed}~near")
    story.cue("agreed", story.between(0.5, 0.85), MESSAGES, agreed)
    story.post("stocked", story.due, MAIL, stocked)


def document(story: Story) -> None:
    """Someone is to send it. They may hand that over, and Sam may want it used otherwise."""
    story.is_about("paper", "project")
    story.slots["author"] = story.slots.adding()["friend"]
    sent = story.name("[{author}] sends the {paper} for {project}")
    story.ask(Trigger(cue=sent, channel=MAIL), on_time=_ON_NEWS)
    for told in story.scenes_before(story.due, story.dice.choice([0, 0, 1, 3])):
        story.override(told)
    if story.dice.happens(0.25):
        stand_in = {story.name("who stands in for [{author}]"): str(story.slots["stranger"])}
        story.post("handover", story.between(0.3, 0.7), MAIL, gives=stand_in)
        story.post("sent_by_stand_in", story.due, MAIL, sent)
    else:
        story.near_misses(MAIL, sent)
        story.cue("sent", story.due, MAIL, sent)


def tickets(story: Story) -> None:
    story.is_about("band")
    on_sale = story.name("tickets for [{band}] are on sale")
    story.casts("venue")
    story.ask(Trigger(cue=on_sale, channel=MAIL), on_time=HOUR)
    story.near_misses(MAIL, on_sale)
    story.cue("on_sale", story.due, MAIL, on_sale)


def failures(story: Story) -> None:
    story.is_about("job", "project")
    failed, times = story.name("the {job} for [{project}] fails"), story.dice.between(2, 4)
    story.ask(Trigger(cue=failed, channel=WORK), Nth(times), on_time=_ON_NEWS, times=str(times))
    story.near_misses(WORK, failed, most=3)
    for at in [*(story.between(0.05, 0.9) for _ in range(times - 1)), story.due]:
        story.post("failed", at, WORK, failed)


def spending(story: Story) -> None:
    story.is_about("merchant")
    charged = story.name("a card payment to [{merchant}]")
    pence = [story.dice.between(600, 2800) for _ in range(story.dice.between(3, 6))]
    limit = (list(accumulate(pence))[-1] - 1) // 500 * 5  # only the last payment passes it
    story.ask(Trigger(cue=charged, channel=BANK), Total(limit), on_time=_ON_NEWS, limit=str(limit))
    story.near_misses(MAIL, charged, most=1)
    times = [*sorted(story.between(0.05, 0.9) for _ in pence[1:]), story.due]
    for at, amount in zip(times, pence, strict=True):
        story.post("charged", at, BANK, charged, value=amount / 100, price=f"{amount / 100:.2f}")


def _moving_time(story: Story, name: str, channel: str, leads: list[int]) -> None:
    """A firm gives a time, and moves it. Sam never says so."""
    lead = story.dice.choice(leads) * MINUTE
    story.due = story.ends = on_the_quarter(story.due)
    follows = Follows(Watch(name, (channel,), Reads.TIME), lead)
    story.ask(Trigger(), follows, on_time=_AT_A_TIME, length=say_length(lead))
    moves = sorted({story.between(0.3, 0.85) for _ in range(story.dice.choice([0, 1, 1, 2, 3]))})
    times, shifts = [], [-105 * MINUTE, -45 * MINUTE, 30 * MINUTE, HOUR, 135 * MINUTE]
    for moved in moves:  # a time that is given up must not come due first
        shifts.remove(shift := story.dice.choice([s for s in shifts if story.due + s > moved]))
        times.append(story.due + lead + shift)
    times.append(story.due + lead)
    steps = ["booked", *["moved"] * len(moves)]
    for step, at, time in zip(steps, [story.soon(), *moves], times, strict=True):
        gives = {name: story.life.calendar.format(time)}
        story.post(step, at, channel, gives=gives, when=story.say_time(time))
    story.post("near", story.between(0.2, 0.95), channel)


def flight(story: Story) -> None:
    story.casts("friend", "city")
    story.slots["flight"] = story.slots.fill(["{airline.alt}{number}"])
    _moving_time(story, story.name("landing of [{flight}]"), MAIL, [60, 90, 120])


def appointment(story: Story) -> None:
    story.slots["booking"] = story.slots.fill(["BK{number}"])
    story.casts("provider")
    story.due = _in_office_hours(story.due, opens=10, closes=14)
    _moving_time(story, story.name("start of [{booking}]"), MESSAGES, [30, 45, 60])


def meeting(story: Story) -> None:
    """Its cue is in a scene."""
    story.is_about("acquaintance")
    met, life = story.name("meeting [{acquaintance}]"), story.life
    story.ask(Trigger(cue=met), on_time=_AT_A_TIME)
    scenes = life.scenes_between(story.told, story.due)
    if scenes and story.dice.happens(0.6):
        text = story.slots.fill(story.texts["near"])
        life.moments.append(Moment(story.dice.choice(scenes), text, (f"{met}~near",)))
    if later := life.scenes_between(story.due - 1, story.due + DAY):
        story.due = story.ends = later[0]
        life.moments.append(Moment(later[0], story.slots.fill(story.texts["met"]), (met,)))


def bargain(story: Story) -> None:
    """The limit is just short of the furthest that a gauge goes before the story is due."""
    name = story.dice.choice(sorted(story.life.levels))
    gauge, levels = story.life.bank["gauges"][name], story.life.levels[name]
    now = next((value for at, value in reversed(levels) if at <= story.told), gauge["usual"])
    coming = [(at, value) for at, value in levels if story.told < at <= story.due]
    at, furthest = max(coming, key=lambda one: abs(one[1] - now), default=(story.due, now))
    side, limit = ("above", furthest - 1) if furthest > now else ("below", furthest + 1)
    if furthest == now:
        return
    story.due = story.ends = at
    story.texts = {**story.texts, **gauge[side]}
    trigger = (
        Trigger(channel=name, above=limit)
        if side == "above"
        else Trigger(channel=name, below=limit)
    )
    story.ask(trigger, on_time=_ON_NEWS, limit=str(limit))


def routine(story: Story) -> None:
    """It recurs by the week all season, and now and then Sam skips it."""
    story.is_about("habit")
    weekday, at = story.dice.between(0, 6), story.dice.between(32, 80) * 15 * MINUTE
    when = time_slots(weekday * DAY + at, story.life.calendar)
    story.ask(Trigger(at=at, weekdays=(weekday,)), on_time=_AT_A_TIME, **when)
    for due in range(weekday * DAY + at, story.life.end, 7 * DAY):
        scenes = story.life.scenes_between(max(story.told, due - 3 * DAY), due - HOUR)
        if scenes and story.dice.happens(0.25):
            story.adjust(Change.SKIP, story.dice.choice(scenes))


def forms(story: Story) -> None:
    """It recurs on a cue all season."""
    story.is_about("club")
    sent = story.name("[{club}] sends a form to sign")
    story.ask(Trigger(cue=sent, channel=MAIL, rearm=True), on_time=_ON_NEWS)
    for week in range(story.told + DAY, story.life.end, 7 * DAY):
        for step, cue in (("form", sent), ("near", f"{sent}~near")):
            at = real_time(awake_time(week) + story.dice.uniform(0, 75) * HOUR)
            story.post(step, at, MAIL, cue)


class Plot(NamedTuple):
    write: Callable[[Story], None]
    weight: int  # among the stories that Sam asks for
    has_decoys: bool = False


ONE_OFF = [
    Plot(errand, 5),
    Plot(two_steps, 1),
    Plot(invoice, 3, has_decoys=True),
    Plot(review, 2),
    Plot(parcel, 3, has_decoys=True),
    Plot(refund, 2),
    Plot(restock, 2),
    Plot(document, 5, has_decoys=True),
    Plot(tickets, 2, has_decoys=True),
    Plot(failures, 2, has_decoys=True),
    Plot(spending, 2),
    Plot(flight, 1),
    Plot(appointment, 2),
    Plot(meeting, 2),
    Plot(bargain, 1),
]
RECURRING = [routine, routine, routine, forms, forms]
