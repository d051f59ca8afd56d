"""An agent with a memory of its own. Try: pmsim run heartbeat --agent policies/diary.py:Diary"""

import json
import re

import pmsim

TASK = re.compile(r"- .* on (\w+ at \d\d:\d\d).*ref (\w+)")
DAYS = ["Monday", "Tuesday", "Wednesday", "Thursday", "Friday", "Saturday", "Sunday"]


class Diary(pmsim.Agent):
    """Reads deadlines out of the text, and checks the clock at every wake. It ignores cues."""

    def reset(self, seed):
        self.deadlines = {}  # ref: [day, "HH:MM"]

    def decide(self, turn):
        for seen in turn.new:
            for when, ref in TASK.findall(seen.text):
                self.deadlines[ref] = moment(when)
            for ref in re.findall(r"(?:cancels|replaces) (\w+)", seen.text):
                self.deadlines.pop(ref, None)
            if now := re.match(r"clock: It is (\w+ at \d\d:\d\d)", seen.text):
                due = [ref for ref, at in self.deadlines.items() if at <= moment(now[1])]
                self.deadlines = {r: at for r, at in self.deadlines.items() if r not in due}
                return pmsim.Decision(acts=[pmsim.Act(ref=ref) for ref in due])
        return pmsim.Decision(queries=["clock"] if self.deadlines and turn.may.query else [])

    def save(self):
        return {"diary.json": json.dumps(self.deadlines).encode()}

    def load(self, data):
        self.deadlines = json.loads(data["diary.json"])


def moment(text):
    day, time = text.split(" at ")
    return [DAYS.index(day), time]
