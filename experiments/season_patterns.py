r"""An agent with no model, which reads `season` by regular expressions and word overlap.

It was written against the develop text alone, to show how far patterns get. It keeps no state: a
note's filter holds the names and things of its request, and a post that has them all counts if it
reports something as done.

    pmsim sweep watchers --workload season --agent experiments/season_patterns.py:Patterns \
        --vary every=10m --seeds 3 --jobs 1
"""

import calendar
import re
from datetime import date, timedelta

import pmsim
from pmsim.agents.llm.watching import read_reply
from pmsim.protocol import Decision, Fault

WEEKDAYS, MONTHS = list(calendar.day_name), list(calendar.month_name)
WEEKDAY, MONTH = "|".join(WEEKDAYS), "|".join(MONTHS[1:])
CLOCK = r"\b(\d\d?:\d\d)\b"
LENGTH = r"\b((?:an?|\d+) (?:minute|hour|day))"
REQUEST = re.compile(r'^- [^"]*"(.*)" \[(.*)\]$', re.MULTILINE)
NAME = re.compile(r"\b(?!The |If |When|Once )[A-Z][a-z]+(?: [A-Z][a-z]+)+")
NUMBER = r"(?<![£\d,])\b([A-Z]{0,2}\d{3,})\b"  # of an invoice, a flight, a booking or a parcel
THING = r"\bthe ((?:\w+ ){1,3}?)(?:for|from|back|is)\b|\bthe ((?:\w+ ){1,2}\w+)\."
CHANNELS = {"bank": r"\bbank\b", "work": r"\bwork\b", "mail": "mail", "messages": "messag"}
HEDGE = r"n't\b|'ll\b|\b(?:not|no|nothing|still|will|before|think|halfway|about to)\b"
DONE = (
    r"\b(?:attached|here is|arrived|received|paid|spent|gone through|checked|finished checking"
    r"|been through|in stock|on sale|can now|failed|error|yes|go ahead|code)\b"
)
MET = r"bumps? into|runs? into|hello|talking|meets"


def find(pattern, text):
    """Return the first group that matched, or else the whole match, or None."""
    match = re.search(pattern, text, re.IGNORECASE)
    return match and next(filter(None, match.groups()), match[0])


def length_in(text):
    length = find(LENGTH, text)
    return length and re.sub(r"(?i)^an?", "1", length)


def time_in(text, today):
    if not (clock := find(CLOCK, text)):
        return None
    if dated := re.search(rf"(\d+) ({MONTH})", text):
        day = date(today.year, MONTHS.index(dated[2]), int(dated[1]))
    elif weekday := find(WEEKDAY, text):
        day = today + timedelta((WEEKDAYS.index(weekday) - today.weekday()) % 7)
    else:
        day = today + timedelta("tomorrow" in text)
    return f"{day} {clock}"


def trigger_of(said, today):
    """Return the keys that say when a new request is due."""
    limit, length = find(r"£(\d+)", said), length_in(said)
    if find(CLOCK, said) and find(r"\b(?:every|each)\b", said):
        return {"at": find(CLOCK, said), "repeat": find(WEEKDAY, said) or "daily"}
    if at := time_in(said, today):
        return {"at": at, "unless": find(r"\b(?:unless|if)\b.*", said)}
    if limit and (gauge := find(r"(\w+) feed", said)):
        side = "below" if find(r"\b(?:less|under|below)\b", said) else "above"
        return {"channel": gauge, side: limit}
    if length and "before" in said:
        return {"follows": said, "lead": length}
    return {
        "cue": said,
        "delay": length,
        "total": limit,
        "channel": limit and "bank",
        "nth": find(r"(\d+) (?:more )?times", said),
        "armed_by": find(r"\byes\b", said),
        "repeat": find(r"whenever|(?:each|every) time", said) and "each time",
    }


def searches_for(said):
    """A number is enough. Otherwise a post needs the thing and the first two names."""
    channels = [name for name, pattern in CHANNELS.items() if find(pattern, said)]
    names, thing = NAME.findall(said)[:2], find(THING, said)
    if number := find(NUMBER, said):
        needed = [[number]]
    elif find(r"\byes\b", said):  # one of them agrees, and the other has it
        needed = [[name, thing] for name in names]
    else:
        needed = [[*names, thing]]
    if "courier" in said:
        channels.append("mail")  # where the shop gives the tracking number
    searches = [" ".join(f'"{term.strip()}"' for term in terms if term) for terms in needed]
    return [f"in:{channel} {search}" for channel in channels or ["scenes"] for search in searches]


def edit_for(said, terms, notes, today):
    """Return the edit that a request calls for. `terms` is what follows it in brackets."""
    ref = find(r"\bref (\w+)", terms)
    old_ref = find(r"(?:replaces|cancels) (\w+)", terms)
    old = next((note.id for note in notes if note.ref == (old_ref or ref)), None)
    keys, searches = {"ref": ref, "on_time": find(r"on time for (\w+)", terms)}, []
    if "cancels" in terms:
        op = "drop"
    elif old_ref:
        op, keys["at"] = "patch", time_in(said, today)
    elif keys["on_time"]:
        op, searches = "add", searches_for(said)
        keys |= {"action": said, "needs": find(r'latest "(.*?)"', terms), **trigger_of(said, today)}
    elif length := length_in(said):
        op, keys = "snooze", {"action": said, "ref": ref, "delay": length}
    else:
        op = "skip"
    if old is None and op not in ("add", "snooze"):
        return None
    lines = [f"{key}: {value}" for key, value in keys.items() if value]
    return {"op": op, "note": old, "set": lines, "filter": searches}


def read_scene(text, notes, today):
    edits = [edit_for(said, terms, notes, today) for said, terms in REQUEST.findall(text)]
    events = [part for part in re.split(r"[.\n]", REQUEST.sub("", text)) if find(MET, part)]
    met = {f'in:scenes "{name}"' for event in events for name in NAME.findall(event)}
    waiting = [note for note in notes if "cue" in note.awaited and not note.done]
    seen = [{"note": note.id, "key": "cue"} for note in waiting if met & set(note.filter)]
    return {"edits": list(filter(None, edits)), "seen": seen}


def shown_by(channel, body, note, today):
    """Return what a post shows of a note, as keys with their values."""
    if "follows" in note.awaited:
        time = time_in(body, today)
        return {"follows": time} if time else {}
    opening = re.split(r"[.!?] ", body)[0]
    if find(HEDGE, opening.replace("did not complete", "")):
        return {}
    if "needs" in note.awaited:
        code = find(r"\bcode\D*(\d+)", body)
        return {"needs": code, "cue": None} if code else {}
    if not find(f"{DONE}|did not complete", opening):
        return {}
    if "armed_by" in note.awaited and channel == "messages":
        return {"armed_by": None}
    return {"unless" if "unless" in note.awaited else "cue": None}


def read_post(text, notes, today):
    channel, body = text.partition(":")[0], text.rpartition(" | ")[2]
    tracking = find(r"tracking number \D*?(\w*\d+)", body)
    seen = [
        {"note": note.id, "key": key, "value": value}
        for note in notes
        for key, value in shown_by(channel, body, note, today).items()
    ]
    filters = [{"note": note.id, "filter": [tracking]} for note in notes if tracking and note.needs]
    return {"seen": seen, "filters": filters}


class Patterns(pmsim.Agent):
    def decide(self, turn):
        clock, shown = turn.new
        today = date.fromisoformat(find(r"\d{4}-\d\d-\d\d", clock.text))
        read = read_scene if shown.kind == "scene" else read_post
        try:
            return read_reply(read(shown.text, turn.notes, today), turn)
        except ValueError as error:
            return Decision(fault=Fault.INVALID, detail=str(error))
