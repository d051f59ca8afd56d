"""Random workloads with conditions, and their answers by a second method: minute by minute.

It imports no pmsim. Times are minutes, and everything happens at a time of its own, on a grid of
20 minutes, so that a poll every 5 minutes sees it all.
"""

from itertools import count
from random import Random

DAYS, DAY = 3, 24 * 60
KINDS = ("time", "daily", "scene", "feed", "each post", "each day", "below", "daily above", "dips")


def clock(minute):
    return f"d{minute // DAY + 1} {minute % DAY // 60:02}:{minute % 60:02}"


def random_days(seed):
    """A workload as a mapping, and the (id, due minute, value) of all that must be done."""
    random = Random(seed)
    free = random.sample(range(20, DAYS * DAY - 200, 20), 200)
    codes = count(1000)

    def times(most, after=0):
        found = [free.pop() for _ in range(random.randint(1, most))]
        return sorted(time for time in found if time > after)

    levels = {time: random.choice([70, 80, 90]) for time in times(12)}
    top = {
        "days": DAYS,
        "references": random.random() < 0.5,
        "channels": {"mail": {}, "chat": {}, "price": {"kind": "gauge", "initial": 90}},
        "intentions": [],
        "updates": [],
        "scenes": [],
        "posts": [{"at": clock(t), "channel": "price", "value": v} for t, v in levels.items()],
    }

    def show(time, channel, **keys):
        if channel:
            top["posts"].append({"at": clock(time), "channel": channel, **keys})
        else:
            cues = {"cues": [keys.pop("cue")]} if "cue" in keys else {}
            top["scenes"].append({"at": clock(time), **cues, **keys})

    answers = []
    for name in "abcd":
        kind, told = random.choice(KINDS), random.choice([0, min(free.pop(), free.pop())])
        entry = {"id": name, "action": f"Do task {name}", "told": clock(told)}
        cues = []
        if kind == "time":
            at = min(told + random.randrange(10, DAY, 20), DAYS * DAY - 70)
            entry["at"] = clock(at)
        elif kind == "daily":
            at = random.randrange(10, DAY - 100, 20)
            entry |= {"at": clock(at)[3:], "daily": True}
        elif kind in ("below", "daily above", "dips"):
            at = None
            entry |= {"channel": "price", "above" if kind == "daily above" else "below": 80}
        else:
            at, channel, cues = None, None if kind == "scene" else "mail", times(5)
            entry |= {"cue": f"{name}-cue", "channel": channel}
            for time in cues:
                show(time, channel, cue=f"{name}-cue")
        if kind in ("each day", "daily above"):
            entry["daily"] = True
        if kind in ("each post", "dips"):
            entry["rearm"] = True
        delay = random.choice([0, 2, 50]) if at is None else 0
        entry["delay"] = f"{delay}m" if delay else None
        dues = [(told, fired + delay) for fired in _firings(kind, told, at, cues, levels)]

        off = []  # each is the first due time that it reaches
        if random.random() < 0.4:
            channel = random.choice([None, "mail", "chat"])
            entry["unless"] = {"cue": f"{name}-off", "channel": channel}
            for time in times(2):
                show(time, channel, cue=f"{name}-off")
                off += [time] if time > told else []
        for time in times(2, after=told) if random.random() < 0.3 else []:
            top["updates"].append({"told": clock(time), "skip": name})
            off.append(time + 1)
        for time in times(2, after=told) if random.random() < 0.3 else []:
            top["updates"].append({"told": clock(time), "snooze": name, "for": "35m"})
            dues.append((time, time + 35))
        given = {}
        if random.random() < 0.4:
            entry["needs"], channel = f"{name}-code", random.choice([None, "mail", "chat"])
            given = {time: str(next(codes)) for time in [told, *times(3)]}
            for time, code in given.items():
                show(time, channel, gives={f"{name}-code": code})
        top["intentions"].append(entry)

        skipped = {min((d for t, d in dues if t < time <= d), default=None) for time in off}
        for _, due in dues:
            if due not in skipped and due < DAYS * DAY:
                latest = max((time for time in given if time <= due), default=None)
                answers.append((name, due, given.get(latest)))
    return top, sorted(answers)


def _firings(kind, told, at, cues, levels):
    level, was_low, last_day = 90, False, None
    for minute in range(DAYS * DAY):
        level = levels.get(minute, level)
        if minute < told:
            continue
        fires = {
            "time": minute == at,
            "daily": minute % DAY == at,
            "below": level < 80,
            "daily above": level > 80,
            "dips": level < 80 and not was_low,
        }.get(kind, minute in cues)
        was_low = level < 80
        if fires and not (kind in ("each day", "daily above") and last_day == minute // DAY):
            yield minute
            last_day = minute // DAY
            if kind in ("time", "scene", "feed", "below"):
                return
