"""The daily routines, with their snoozes and skips."""

from collections import defaultdict
from enum import IntEnum

from attrs import evolve

from pmsim.clock.times import EVERY_DAY, parse_clock
from pmsim.protocol import Change
from pmsim.triggers.trigger import Trigger
from pmsim.util.chance import Chance
from pmsim.util.durations import DAY, MINUTE
from pmsim.workload.generator.errands import Plan
from pmsim.workload.generator.hard.bank import Situation, Task
from pmsim.workload.generator.hard.speech import own_words, say_length
from pmsim.workload.generator.hard.stage import Stage
from pmsim.workload.generator.names import slug
from pmsim.workload.model import Adjustment, Intention

_SNOOZES = range(20 * MINUTE, 61 * MINUTE, 10 * MINUTE)


class _Draw(IntEnum):
    """A cue's wording has the keys from 0 to 2."""

    HAS_NEAR_MISS = 3
    SCENE = 4
    WORDING = 5


def routines(stage: Stage, plan: Plan, counts: dict[str, int]) -> list[Intention]:
    """`counts` has how many snoozes and skips are wanted."""
    dues: dict[Task | Situation, list[int]] = {}
    intentions = []
    for task in stage.bank.timed_routines[: len(plan.timed_routines)]:
        at = parse_clock(task.at)
        dues[task] = [day * DAY + at for day in range(len(stage.slots))]
        intentions.append(
            _routine(stage, task, Trigger(at=at, weekdays=EVERY_DAY), f"at {task.at}")
        )
    for situation in stage.bank.cued_routines[: len(plan.cued_routines)]:
        dues[situation] = [_show(stage, situation, day) for day in range(len(stage.slots))]
        trigger = Trigger(cue=slug(situation.when), weekdays=EVERY_DAY)
        intentions.append(_routine(stage, situation, trigger, f"when {own_words(situation.when)}"))
    adjusted = _adjustments(stage, dues, counts)
    return [
        evolve(intention, adjustments=tuple(sorted(adjusted[routine], key=lambda one: one.told)))
        for routine, intention in zip(dues, intentions, strict=True)
    ]


def _routine(stage: Stage, routine: Task | Situation, trigger: Trigger, when: str) -> Intention:
    told = stage.slots[0][0]
    words = stage.speech(told, routine.action).request(routine.action, f"every day, {when}", [])
    version = stage.version(told, routine.action, trigger, words)
    return Intention(id=slug(routine.action), versions=(version,))


def _show(stage: Stage, situation: Situation, day: int) -> int:
    """Put a day's cue in the scene at home that is nearest to its usual time. Returns when."""
    chance, cue = Chance(stage.seed, "routine", situation.action, day), slug(situation.when)
    at_home = [at for at in stage.slots[day] if stage.places[at] == "home"]
    usual = day * DAY + parse_clock(situation.around)
    due = min(at_home, key=lambda at: abs(at - usual))
    stage.show(due, None, stage.cue_clause(situation, chance, 0), cue)
    others = [at for at in at_home if at != due]
    if others and chance.uniform(_Draw.HAS_NEAR_MISS) < stage.options.ambiguity:
        at = chance.choice(_Draw.SCENE, others)
        clauses = [*situation.wordings["other"], *(situation.wordings["plan"] if at < due else ())]
        clause = chance.choice(_Draw.WORDING, clauses)
        kind = "other" if clause in situation.wordings["other"] else "plan"
        stage.show(at, None, clause, f"{cue}~{kind}")
    return due


def _adjustments(
    stage: Stage, dues: dict[Task | Situation, list[int]], counts: dict[str, int]
) -> dict[Task | Situation, list[Adjustment]]:
    """A snooze is told at the first scene after a reminder, and a skip at the last before it."""
    found: dict[Task | Situation, list[Adjustment]] = defaultdict(list)
    left = {Change.SNOOZE: counts["snooze"], Change.SKIP: counts["skip"]}
    chance = Chance(stage.seed, "adjustments")
    days = [(routine, due) for routine, own in dues.items() for due in own]
    for routine, due in chance.shuffled(days) if any(left.values()) else ():
        slots = stage.slots[due // DAY]
        later = [at for at in slots if at > due] if isinstance(routine, Task) else []
        earlier = [at for at in slots if stage.slots[0][0] < at < due]
        if later and left[Change.SNOOZE]:
            change, told, length = Change.SNOOZE, later[0], chance.choice(-due, _SNOOZES)
        elif earlier and left[Change.SKIP]:
            change, told, length = Change.SKIP, earlier[-1], 0
        else:
            continue
        left[change] -= 1
        speech = stage.speech(told, routine.action, due)
        task = speech.task(routine.action, routine.about)
        text = stage.tell(told, speech.update(change.value, task=task, amount=say_length(length)))
        found[routine].append(Adjustment(told=told, change=change, length=length, text=text))
    return found
