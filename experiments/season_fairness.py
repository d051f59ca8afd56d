"""Whether a reader agrees with the facts of `season`.

    python experiments/season_fairness.py questions.txt              # writes 200 questions
    python experiments/season_fairness.py questions.txt answers.txt  # scores their answers

Give the questions to a reader that has seen neither the generator nor this file. The answers that
docs/evidence.md reports are model-labelled, and are in season-fairness-answers.txt.
"""

import re
import sys

from blind_reading import main, sample

from pmsim.triggers.trigger import keyed_watches
from pmsim.triggers.watches import Reads
from pmsim.workload.season.generator import Season
from pmsim.workload.timetable import Timetable

WANTED = {"cue": 85, "near miss": 45, "other": 35, "time": 35}
HEADING = """\
Each question gives what Sam has told an assistant, and perhaps some posts that came afterwards.
Answer each on a line of its own, as in "17 yes", "18 no" or "19 2027-03-09 14:05".
"""
ASKED = {
    "cue": "Is this an instance of the news or event that Sam's request waits for, or counts?",
    "unless": "Is this the news that calls Sam's request off?",
    "armed_by": "Is this the go-ahead that Sam said must come first?",
}


def names(text):
    return set(re.findall(r"\[(.+?)\]", text))


def shown(post, calendar):
    return f"On {calendar.say(post.at)}, on the {post.channel} channel: {post.whole_text}"


def of_news(workload, told, span, key, watch):
    """A question comes with the earlier posts that give a lead, such as a tracking number."""
    calendar, own = workload.calendar, names(watch.name)
    leads = [p for p in workload.posts if any(names(name) & own for name, _ in p.gives)]
    for scene in workload.scenes if watch.channels == (None,) else ():
        if alike := [cue for cue in scene.cues if cue.partition("~")[0] == watch.name]:
            question = f"{told}\nLater: {scene.text}\n{ASKED[key]}"
            yield ("cue", question, "yes") if watch.name in alike else ("near miss", question, "no")
    for post in workload.posts:
        is_alike = (post.cue or "").partition("~")[0] == watch.name
        is_named = any(name in post.whole_text.lower() for name in own)
        if post.at in span and post.channel in watch.channels and (is_alike or is_named):
            before = [shown(lead, calendar) for lead in leads if span.start <= lead.at < post.at]
            lines = [told, *before, f"The post in question. {shown(post, calendar)}", ASKED[key]]
            kind = "cue" if post.cue == watch.name else "near miss" if is_alike else "other"
            yield kind, "\n".join(lines), "yes" if kind == "cue" else "no"


def candidates(bank, seed):
    """Yield the kind of each question that could be asked, the question, and its answer."""
    timetable = Timetable(workload := Season(bank=bank).generate(seed))
    calendar = workload.calendar
    for intention in workload.intentions:
        versions, due = intention.versions, timetable.regular[intention.id][0].terms[-1].due
        if versions[-1].change == "cancel" or due >= workload.end:
            continue
        told = "\n".join(f"On {calendar.say(one.told)}: {one.text}" for one in versions)
        watches = keyed_watches(versions[-1].trigger)
        for key, watch in watches.items():
            if watch.reads is Reads.CUE:
                yield from of_news(workload, told, range(versions[0].told + 1, due + 1), key, watch)
        if "cue" not in watches and versions[-1].trigger.at is not None:
            followed = watches["follows"].name if "follows" in watches else None
            posts = [shown(p, calendar) for p in workload.posts if followed in dict(p.gives)]
            question = "When is the reminder first due, if nothing calls it off?"
            yield "time", "\n".join([told, *posts, question]), calendar.format(due)


if __name__ == "__main__":
    found = [one for bank in ("develop", "suite") for s in range(4) for one in candidates(bank, s)]
    main(HEADING, sample(found, WANTED), *sys.argv[1:])
