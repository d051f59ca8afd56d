"""What goes on beside a season's stories: gauges, posts that do not matter, and small talk."""

from collections import defaultdict
from collections.abc import Iterator

from pmsim.util.durations import DAY, MINUTE
from pmsim.workload.model import Moment, Posting
from pmsim.workload.season.life import AWAKE, BANK, MAIL, Life, real_time
from pmsim.workload.season.text import Dice, Slots, time_slots

_AT_NIGHT = 0.08  # of the posts that machines send
_TRIES = 4


def gauge_posts(life: Life) -> Iterator[Posting]:
    for name, levels in life.levels.items():
        dice, templates = Dice(life.seed, "levels", name), life.bank["gauges"][name]["post"]
        for at, level in levels:
            text = Slots(life.pools, dice, level=str(level)).fill(templates)
            sender, subject, body = text.split(" :: ")
            yield Posting(at, name, body, value=level, sender=sender, subject=subject)


def noise(life: Life, posts: int) -> Iterator[Posting]:
    """It comes from the same people and firms as the cues do."""
    dice = Dice(life.seed, "noise")
    kinds = [kind for kind in life.bank["noise"] for _ in range(kind["weight"])]
    had: set[tuple[int, str]] = set()  # on one day, a sender writes one mail, and nobody repeats
    for _ in range(posts):
        kind = dice.choice(kinds)
        if kind.get("at_night") and dice.happens(_AT_NIGHT):
            at = dice.between(0, life.end // MINUTE - 1) * MINUTE
        else:
            at = real_time(dice.uniform(0, life.days * AWAKE))
        for _ in range(_TRIES):
            slots = Slots(life.pools, dice)
            sender, subject, body = slots.fill(kind["posts"]).split(" :: ")
            if (key := (at // DAY, sender if kind["channel"] == MAIL else body[:24])) not in had:
                break
        had.add(key)
        # Every payment has a value, or that would tell a policy which of them count.
        value = float(slots["price"]) if kind["channel"] == BANK and "price" in slots else None
        yield Posting(at, kind["channel"], body, value=value, sender=sender, subject=subject)


def scenes(life: Life) -> Iterator[Moment]:
    """Each opens with the time. One with nothing else in it has small talk."""
    dice, talk = Dice(life.seed, "talk"), life.bank["talk"]
    told = {version.told for one in life.intentions for version in one.versions}
    told |= {adjustment.told for one in life.intentions for adjustment in one.adjustments}
    moments = defaultdict(list)
    for moment in life.moments:
        moments[moment.at].append(moment)
    for at in life.scenes:
        slots = Slots(life.pools, dice, **time_slots(at, life.calendar))
        lines = [slots.fill(talk["opening"]), *(moment.text for moment in moments[at])]
        if not (at in told or moments[at]) or dice.happens(0.3):
            lines.append(slots.fill(talk["small"]))
        yield Moment(at, " ".join(lines), tuple(cue for one in moments[at] for cue in one.cues))
