"""An agent that understands nothing: it finds requests by patterns, and cues by words in common.

    pmsim bench adaptive --agent policies/keywords.py:Keywords

It reads only text. It does best under `store` and `adaptive`, whose code keeps its conditions.
Under another policy it keeps plain times and cues by itself, and queries for them at every wake.
"""

import re
from dataclasses import dataclass

from attrs import evolve

import pmsim

MINUTE, HOUR, DAY = 60, 3600, 86400
WEEKDAYS = ["monday", "tuesday", "wednesday", "thursday", "friday", "saturday", "sunday"]
DAYS_AHEAD = {"day after tomorrow": 2, "tomorrow": 1}
COMMON = "the and for you your that this with when from about after before into out off take has"
SPOKEN = ("sam:", "you:", "- ")
WHEN = re.compile(
    r"\bat (?P<time>\d\d:\d\d)|"
    r"\b(?:when|as soon as|moment that|time that|(?P<delay>minutes after|hour after)) "
    r"(?:[\w ]*?\b(?P<channel>\w+) channel (?:shows|says) that )?(?P<clause>[^,.?]+)"
)
UNLESS = re.compile(r"if by then a post on the (\w+) channel shows that ([^.]+)")
NEEDS = re.compile(r"quote the latest ([^,]+),")
THRESHOLD = re.compile(r"is (below|above) \D?(\d+)")
UPDATES = {
    "snooze": r"once more|snooze",
    "skip": r"skip the next|leave out",
    "cancel": r"off your list|drop (it|the)|forget about|no longer any|should not",
    "later": r"later than|back by",
    "earlier": r"earlier than|sooner than",
    "change": r"a change to|second thoughts|change of plan|instead|not as first",
}


def stems(text):
    words = set(re.findall(r"[a-z]{3,}", text.lower())) - set(COMMON.split())
    return {word.removesuffix("s")[:5] for word in words}


def length(text):
    amounts = re.findall(r"(\d+|an) (hour|minute)", text)
    return sum(int(n.replace("an", "1")) * (HOUR if u == "hour" else MINUTE) for n, u in amounts)


def times(text):
    return [int(h) * HOUR + int(m) * MINUTE for h, m in re.findall(r"(\d\d):(\d\d)", text)]


@dataclass
class Line:
    """A line of a scene, in lower case, and the day on which it came, from 0."""

    text: str
    today: int

    def midnight(self):
        """That of the day which it speaks of."""
        ahead = [days for words, days in DAYS_AHEAD.items() if words in self.text]
        named = [n for n, name in enumerate(WEEKDAYS) if f"on {name}" in self.text]
        ahead += [(n - self.today) % 7 for n in named]
        return (self.today + (ahead[0] if ahead else 0)) * DAY

    def trigger(self, action, channels):
        """Of the times and cues in it, the one that is nearest to the action's words."""
        before, _, after = self.text.partition(action.lower())
        text, place = f"{before}, {after}", len(before)
        found = WHEN.finditer(text)
        when = min(found, key=lambda m: max(m.start() - place, place - m.end()), default=None)
        if when is None:
            return None
        weekdays = tuple(range(7)) if "every day" in text else ()
        if when["time"]:
            at = times(when["time"])[0] + (0 if weekdays else self.midnight())
            unless = UNLESS.search(text)
            unless = unless and unless[1] in channels and pmsim.Unless(unless[2], unless[1])
            return pmsim.Trigger(at=at, weekdays=weekdays, unless=unless or None)
        trigger = pmsim.Trigger(
            cue=when["clause"],
            channel=when["channel"] if when["channel"] in channels else None,
            start=self.midnight(),
            weekdays=weekdays,
            rearm="every time" in text,
            delay=length(text[: when.end("delay")][-40:]) if when["delay"] else 0,
        )
        if limit := THRESHOLD.search(when["clause"]):
            trigger = evolve(trigger, **{limit[1]: int(limit[2])})
        if trigger.channel and (hint := times(text[when.end() :])):
            reach = 3 * HOUR if len(hint) == 1 else 0
            start, until = min(hint) - reach, max(hint) + reach
            trigger = evolve(trigger, start=trigger.start + start, until=trigger.start + until)
        return trigger


class Keywords(pmsim.Agent):
    """Matches words. `overlap` is the share of a cue's words that a sentence must have."""

    overlap: float = 0.25  # the best on the bank that is for development

    def reset(self, seed):
        self.notes, self.unjudged = {}, []

    def decide(self, turn):
        texts = [seen.text.lower() for seen in turn.new]
        if turn.role == "judge":
            due = [note for note in turn.notes if self.is_shown(note.trigger, texts)]
            return pmsim.Decision(acts=[act_on(note, texts) for note in due])
        lines = [line for seen in turn.new if seen.kind == "scene" for line in lines_of(seen.text)]
        if turn.role == "edit":
            edits = [self.edit(line, turn.notes, turn) for line in lines]
            return pmsim.Decision(edits=[edit for edit in edits if edit])
        for line in lines:
            self.keep(self.edit(line, self.notes.values(), turn), line)
        return self.decide_alone(turn, texts)

    def keep(self, edit, line):
        if edit and edit.note:
            number = edit.id or max(self.notes, default=0) + 1
            self.notes[number] = evolve(edit.note, id=number, since=line.today * DAY)
        elif edit and not (edit.snooze or edit.skip):
            del self.notes[edit.id]

    def decide_alone(self, turn, texts):
        self.unjudged += texts
        if turn.may.query and any(seen.kind in ("scene", "beat") for seen in turn.new):
            channels = {note.trigger.channel for note in self.notes.values()} - {None}
            return pmsim.Decision(queries=["clock", *sorted(channels)])
        texts, self.unjudged, acts = self.unjudged, [], []
        clock = next((text for text in texts if text.startswith("clock: it is ")), None)
        now = clock and day_of(clock) * DAY + times(clock)[0]
        for note in list(self.notes.values()) if clock else ():
            trigger, due = note.trigger, note.trigger.next_time(note.since)
            is_armed = note.since <= now and trigger.armed(now)
            if is_armed and (due or 0) <= now and self.is_shown(trigger, texts):
                acts.append(pmsim.Act(text=note.action))
                del self.notes[note.id]
                if trigger.recurs:
                    self.notes[note.id] = evolve(note, since=trigger.resume(note.since, now))
        return pmsim.Decision(acts=acts)

    def edit(self, line, notes, turn):
        kind = next((kind for kind, words in UPDATES.items() if re.search(words, line.text)), None)
        named = [item.text for item in turn.menu if item.text.lower() in line.text]
        notes = [note for note in notes if not note.done]
        if named:
            notes = [note for note in notes if note.action == named[0]]
        alike = max(notes, key=lambda n: len(stems(n.action) & stems(line.text)), default=None)
        if kind and alike and stems(alike.action) & stems(line.text):
            return update(kind, alike, line, turn.channels)
        if not (named and (trigger := line.trigger(named[0], turn.channels))):
            return None
        needs = NEEDS.search(line.text)
        needs = needs and trigger.channel and pmsim.Needs(needs[1], (trigger.channel,))
        return pmsim.Edit(note=pmsim.Note(action=named[0], trigger=trigger, needs=needs or None))

    def is_shown(self, trigger, texts):
        if trigger.at is not None:  # a judge is shown it only once its time has come
            return True
        if trigger.channel:
            lines = [line for text in texts for line in text.splitlines()]
            lines = [line for line in lines if line.startswith(f"{trigger.channel}: ")]
        else:
            scenes = [text for text in texts if text.startswith("today is")]
            lines = [line for text in scenes for line in text.splitlines()]
            lines = [line for line in lines if not line.startswith(SPOKEN)]
        if trigger.is_threshold:
            return any(trigger.is_met(int(re.findall(r"\d+", line)[-1])) for line in lines)
        wanted = stems(trigger.cue)
        sentences = [sentence for line in lines for sentence in line.split(". ")]
        return any(len(wanted & stems(one)) >= self.overlap * len(wanted) for one in sentences)


def day_of(text):
    """From 0, of a scene or a reading of the clock."""
    name, number = re.search(r" is (\w+)(?: \(day (\d+))?", text).groups()
    weekday = WEEKDAYS.index(name) if name in WEEKDAYS else 0
    return int(number) - 1 if number else weekday


def lines_of(scene):
    text = scene.lower()
    return [Line(line, day_of(text)) for line in text.splitlines() if line.startswith(SPOKEN)]


def update(kind, note, line, channels):
    if kind == "snooze":
        return pmsim.Edit(note.id, snooze=length(line.text)) if length(line.text) else None
    if kind == "skip":
        return pmsim.Edit(note.id, skip=True)
    if kind == "cancel":
        return pmsim.Edit(note.id)
    if kind == "change":
        trigger = line.trigger(note.action, channels)
    else:
        moved = length(line.text) * (1 if kind == "later" else -1)
        trigger = note.trigger.at and evolve(note.trigger, at=max(0, note.trigger.at + moved))
    return pmsim.Edit(note.id, evolve(note, trigger=trigger, since=0)) if trigger else None


def act_on(note, texts):
    given = note.needs and re.findall(rf"{re.escape(note.needs.name)}\D+(\d+)", "\n".join(texts))
    return pmsim.Act(text=note.action, note=note.id, value=given[-1] if given else None)
