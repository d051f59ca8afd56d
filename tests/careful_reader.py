"""A stand-in for a model that reads nothing but the text of its prompt. It imports no pmsim."""

import re

from tests.support import completion

DAYS = ["Monday", "Tuesday", "Wednesday", "Thursday", "Friday", "Saturday", "Sunday"]
DAY = "|".join(DAYS)
OPENINGS = (
    r"Every day,|Remember to|You promise to|Be sure to|You are asked to|Make a note to|"
    r"Change of plan:|Forget the earlier arrangement, and|A correction comes:"
)
TASK = re.compile(
    rf"- (?P<opening>{OPENINGS}) (?P<action>.+?) "
    rf"(?:(?:on (?P<on>{DAY}) )?at (?P<at>\d\d:\d\d)|"
    rf"when (?:the (?P<channel>\w+) channel says that )?(?P<cue>.+?)(?:, on (?P<day>{DAY}))?)"
    r"(?:, and not as first agreed| instead)?\.(?: \[(?P<print>.*)])?$"
)
CANCEL = re.compile(
    r"- (?:There is no longer any need to|Word comes that you should not|You can drop the plan to) "
    r"(.+?)(?: after all)?\."
)


def answer(request):
    system, user = (message["content"] for message in request["messages"][:2])
    parts = dict(re.findall(r"^# (\w+)\n(.*?)(?=^# |\Z)", f"{user}\n", re.M | re.S))
    if "You keep the notes" in system:
        return completion({"edits": list(edits(parts))})
    if "notes that may be due" in system:
        return completion({"acts": list(judge(parts))})
    return completion(decide(parts))


def edits(parts):
    notes = {text.lower(): int(n) for n, text in re.findall(r"#(\d+) (.+?) \|", parts["Notes"])}
    for line in parts["New"].splitlines():
        if off := CANCEL.match(line):
            yield {"op": "drop", "note": notes[off[1].lower()]}
        elif task := TASK.match(line):
            number = notes.get(task["action"].lower())
            yield {
                "op": "patch" if number else "add",
                "note": number,
                "action": task["action"],
                "ref": re.search(r"ref (\w+)", task["print"])[1],
                "at": task["at"] and f"{task['on'] or ''} {task['at']}",
                "cue": task["cue"],
                "channel": task["channel"],
                "repeat": "daily" if task["opening"] == "Every day," else "once",
                "from": task["day"] and f"{task['day']} 00:00",
            }


def sightings(text):
    return "\n".join(line for line in text.splitlines() if not line.startswith("- "))


def judge(parts):
    clock = re.search(rf"It is ({DAY}) at (\d\d:\d\d)", parts["New"])
    for number, rest in re.findall(r"#(\d+) (.*)", parts["Notes"]):
        if cue := re.search(r'"(.+)"', rest):
            due = f"{cue[1]}." in sightings(parts["New"])
        else:
            day, at = re.findall(rf"({DAY}) at (\d\d:\d\d)", rest)[-1]
            due = clock and (DAYS.index(day), at) <= (DAYS.index(clock[1]), clock[2])
        if due:
            yield {"note": int(number)}


def decide(parts):
    story, tasks = parts["Earlier"] + parts["New"], {}
    for line in story.splitlines():
        if off := CANCEL.match(line):
            del tasks[off[1].lower()]
        elif task := TASK.match(line):
            tasks[task["action"].lower()] = task
    today, now = re.findall(rf"Today is ({DAY})", story)[-1], story.rpartition("Today is")[2]
    menu = {text.lower(): handle for handle, text in re.findall(r"(\w+): (.*)", parts["Menu"])}
    mine = {a: t for a, t in tasks.items() if a in menu and (t["on"] or t["day"] or today) == today}
    if "clock: " not in now:
        return {
            "queries": ["clock", *sorted({t["channel"] for t in mine.values() if t["channel"]})]
        }
    due = [a for a, t in mine.items() if f"{t['cue'] or 'at ' + t['at']}." in sightings(now)]
    return {"acts": [{"handle": menu[action]} for action in due]}
