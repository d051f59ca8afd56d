"""Random nestings of the kinds of trigger, and their answers by a second method: minute by minute.

It imports no pmsim. Everything happens at a time of its own, on a grid of 20 minutes.
"""

from random import Random

from tests.conditional_days import DAY, DAYS, clock

LEAVES = ("time", "daily", "scene", "feed", "each post", "each day", "below", "dips", "follows")


def nested_days(seed, early_times=True):
    """A workload as a mapping, and the (id, due minute, value) of all that must be done.

    With `early_times`, a time may be given before the intention that follows it is told.
    """
    random = Random(seed)
    free = random.sample(range(20, DAYS * DAY - 200, 20), 200)
    levels = {free.pop(): random.choice([70, 90]) for _ in range(8)}
    top = {
        "days": DAYS,
        "references": random.random() < 0.5,
        "channels": {"mail": {}, "chat": {}, "price": {"kind": "gauge", "initial": 90}},
        "intentions": [],
        "scenes": [],
        "posts": [{"at": clock(t), "channel": "price", "value": v} for t, v in levels.items()],
    }

    def show(count, channel, keys):
        """Returns what `keys` gives for each of so many times, by the time."""
        shown = {time: keys(time) for time in sorted(free.pop() for _ in range(count))}
        for time, own in shown.items():
            if channel:
                top["posts"].append({"at": clock(time), "channel": channel, **own})
            else:
                cues = {"cues": own["cue"]} if "cue" in own else own
                top["scenes"].append({"at": clock(time), **cues})
        return shown

    answers = []
    for name in "abc":
        entry, events = _intention(name, random, free, show, early_times)
        top["intentions"].append(entry)
        dues = list(_dues(entry, events, levels))
        told = events["told"]
        off = {min((d for d in dues if d >= t), default=None) for t in events["off"] if t > told}
        value = "7" if "needs" in entry else None
        answers += [(name, due, value) for due in dues if due not in off and due < DAYS * DAY]
        if value:
            top["scenes"].append({"at": clock(told), "gives": {f"{name}-code": value}})
    return top, sorted(answers)


def _intention(name, random, free, show, early_times):
    leaf, told = random.choice(LEAVES), random.choice([0, min(free.pop(), free.pop(), free.pop())])
    if leaf == "follows" and not early_times:
        told = 0
    entry = {"id": name, "action": f"Do task {name}", "told": clock(told)}
    events = {"told": told, "leaf": leaf, "cues": {}, "times": {}, "arms": {}, "off": {}}
    anywhere = [None, "mail", "chat"]
    if leaf == "time":
        events["at"] = min(told + random.randrange(10, 2 * DAY, 20), DAYS * DAY - 70)
        entry["at"] = clock(events["at"])
    elif leaf == "daily":
        events["at"] = random.randrange(10, DAY - 100, 20)
        entry |= {"at": clock(events["at"])[3:], "daily": True}
    elif leaf in ("below", "dips"):
        entry |= {"channel": "price", "below": 80}
    elif leaf == "follows":

        def gives(time):
            events["times"][time] = min(time + random.randrange(10, DAY, 20), DAYS * DAY - 70)
            return {"gives": {f"{name}-time": clock(events["times"][time])}}

        show(4, random.choice(anywhere), gives)
        entry |= {"follows": f"{name}-time", "lead": f"{random.choice([0, 120, 600])}m"}
    else:
        channel = None if leaf == "scene" else "mail"
        entry |= {"cue": f"{name}-cue", "channel": channel}
        sums = leaf in ("feed", "each post") and random.random() < 0.5
        if sums:
            entry["total"] = 50
        number = lambda: {"value": random.choice([10, 20, 30])} if sums else {}  # noqa: E731
        events["cues"] = show(8, channel, lambda _: {"cue": f"{name}-cue", **number()})
    entry |= {"daily": True} if leaf == "each day" else {}
    entry |= {"rearm": True} if leaf in ("each post", "dips") else {}
    may_count = leaf not in ("time", "daily", "each day", "follows") and "total" not in entry
    if may_count and random.random() < 0.7:
        entry["nth"] = random.randint(1, 3)
    if random.random() < 0.5 or entry.keys().isdisjoint({"nth", "total", "follows"}):
        entry["armed_by"] = {"cue": f"{name}-arm", "channel": random.choice(anywhere)}
        events["arms"] = show(3, entry["armed_by"]["channel"], lambda _: {"cue": f"{name}-arm"})
    if "at" not in entry and random.random() < 0.3:
        entry["delay"] = "45m"
    if random.random() < 0.3:
        entry["unless"] = {"cue": f"{name}-off", "channel": random.choice(anywhere)}
        events["off"] = show(1, entry["unless"]["channel"], lambda _: {"cue": f"{name}-off"})
    if random.random() < 0.2:
        entry["needs"] = f"{name}-code"
    return entry, events


def _dues(entry, events, levels):
    leaf, is_armed = events["leaf"], "armed_by" not in entry
    level, was_low, given, last_day, count, total = 90, False, None, None, 0, 0
    lead = int(entry.get("lead", "0m")[:-1])
    for minute in range(DAYS * DAY):
        level, given = levels.get(minute, level), events["times"].get(minute, given)
        is_armed |= minute >= events["told"] and minute in events["arms"]
        if minute < events["told"] or not is_armed:
            continue
        dips, was_low = level < 80 and not was_low, level < 80
        fires = {
            "time": minute == events.get("at"),
            "daily": minute % DAY == events.get("at"),
            "below": dips,
            "dips": dips,
            "follows": given is not None and minute >= given - lead,
        }.get(leaf, minute in events["cues"])
        if not fires or (leaf == "each day" and last_day == minute // DAY):
            continue
        count += 1
        total += events["cues"].get(minute, {}).get("value", 0)
        if count < entry.get("nth", 1) or total <= entry.get("total", -1):
            continue
        yield minute + (45 if "delay" in entry else 0)
        last_day, count, total = minute // DAY, 0, 0
        if not (entry.get("daily") or entry.get("rearm")):
            return
