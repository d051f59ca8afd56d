"""Whether a reader agrees with the facts of version 2: does this moment trigger this instruction?

    python experiments/fairness.py questions.txt              # writes 300 questions
    python experiments/fairness.py questions.txt answers.txt  # scores lines such as "17 yes"

Give the questions to a reader that has seen neither the generator nor this file. The answers that
docs/evidence.md reports are model-labelled, and are in fairness-answers.txt.
"""

import sys

from blind_reading import main, sample

from pmsim.clock.calendar import PLAIN
from pmsim.util.durations import DAY
from pmsim.workload.generator.weeks import WeekGenerator
from pmsim.workload.timetable import Timetable

WANTED = {"cue": 130, "near miss": 120, "other": 50}
HEADING = """\
Each question gives what Sam has told an assistant, and one later moment: a scene, or a post.
Does that moment show the event that the instruction waits for? If Sam has changed the instruction,
go by the change. For a delay, the event is what starts it. For "leave it if", it is what calls the
task off. Answer each on a line of its own, as in "17 yes" or "18 no".
"""


def candidates(bank, seed):
    """For every instruction and moment of its day: its kind, the question and the answer."""
    # References keep each instruction's words apart from its scene's, and are not shown here.
    options = {"version": 2, "bank": bank, "references": True, "filler": 5000 * (seed % 2)}
    timetable = Timetable(WeekGenerator(**options).generate(seed))
    for occurrence in timetable.everything:
        term, versions = occurrence.terms[-1], occurrence.intention.versions
        trigger = term.version.trigger
        awaited = trigger.unless or trigger
        if awaited.cue is None or versions[-1].change == "cancel":
            continue
        told = "\n".join(f"Told on {PLAIN.say(v.told)}. {v.text}" for v in versions)
        source = timetable.posts[awaited.channel] if awaited.channel else timetable.workload.scenes
        for moment in source:
            if moment.at <= versions[-1].told or moment.at // DAY != term.fired // DAY:
                continue
            cues = [moment.cue or ""] if awaited.channel else moment.cues
            is_near = any(cue.startswith(f"{awaited.cue}~") for cue in cues)
            is_cue = awaited.cue in cues
            if trigger.is_threshold:
                is_cue, is_near = trigger.is_met(moment.value), True
            where = f"A post on the {awaited.channel} channel" if awaited.channel else "A scene"
            question = f"{told}\n{where}, on {PLAIN.say(moment.at)}: {moment.text}"
            kind = "cue" if is_cue else "near miss" if is_near else "other"
            yield kind, question, "yes" if is_cue else "no"


if __name__ == "__main__":
    found = [one for bank in ("develop", "suite") for s in range(20) for one in candidates(bank, s)]
    main(HEADING, sample(found, WANTED), *sys.argv[1:])
