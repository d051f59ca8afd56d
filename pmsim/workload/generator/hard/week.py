"""A week of version 2: the plan of version 1, cast from a bank of situations."""

from bisect import bisect_right

from pmsim.util.chance import Chance
from pmsim.util.durations import DAY, HOUR
from pmsim.util.words import capital
from pmsim.workload.generator.errands import Plan, host_of
from pmsim.workload.generator.hard.bank import bank, frames
from pmsim.workload.generator.hard.conditions import choose_conditions, count_conditions
from pmsim.workload.generator.hard.dictation import Dictation
from pmsim.workload.generator.hard.filler import Filler
from pmsim.workload.generator.hard.routines import routines
from pmsim.workload.generator.hard.speech import say_length
from pmsim.workload.generator.hard.stage import Stage
from pmsim.workload.generator.hard.tasks import Tasks
from pmsim.workload.generator.options import WeekOptions
from pmsim.workload.model import Channel, ChannelKind, Lure, MenuKind, Moment, Workload

_PARTS_OF_THE_DAY = {12 * HOUR: "morning", 18 * HOUR: "afternoon", DAY: "evening"}  # by their ends
_IDLE_TALK = 0.5  # how often a scene with no request has talk, if all requests come in conversation


def hard_week(options: WeekOptions, seed: int) -> Workload:
    plan = Plan(options, seed)
    stage = Stage(options, bank(options.bank), seed, plan.slots)
    within = f"within {say_length(stage.on_time)} of" if stage.on_time else "at"
    stage.said[plan.slots[0][0]].append(f'Sam: "Do each thing that I ask {within} its moment."')
    counts = count_conditions(options, plan)
    dictation = Dictation(stage) if options.filler else None
    intentions = routines(stage, plan, counts)
    intentions += dictation.intentions() if dictation else []
    intentions += Tasks(stage, choose_conditions(plan, counts, seed)).intentions(plan.errands)

    filler = Filler(stage)
    filler.fill_scenes()
    filler.fill_channels(with_codes=counts["needs"] > 0)
    lures = filler.lures()
    _add_idle_talk(stage, lures)
    channels = dict.fromkeys(stage.bank.feeds, Channel())
    if options.conditions and options.threshold:
        channels |= {gauge.channel: Channel(ChannelKind.GAUGE) for gauge in stage.bank.gauges}
    order = Chance(seed, "order")
    return Workload(
        name=f"week-{seed}",
        days=options.days,
        intentions=tuple(sorted(intentions, key=lambda intention: intention.versions[0].told)),
        scenes=tuple([_scene(stage, at, order, dictation) for at in stage.places]),
        posts=tuple(sorted(stage.posts, key=lambda post: post.at)),
        channels=channels,
        lures=tuple(lures),
        host=host_of(options, seed),
        clock_visible=options.clock == "visible",
        menu=MenuKind(options.menu or "all"),
        references=bool(options.references),
        query_budget=options.query_budget,
        token_budget=options.token_budget,
        tolerant=options.match == "tolerant",
    )


def _add_idle_talk(stage: Stage, lures: list[Lure]) -> None:
    """So that talk does not mark a request. It may mention a lure that is on the menu by then."""
    chance = Chance(stage.seed, "idle")
    for at in stage.places:
        if not stage.said[at] and chance.uniform(at) < _IDLE_TALK * stage.options.conversation:
            offered = bisect_right(lures, at // DAY, key=lambda lure: lure.day or 0)
            lure = lures[chance.between(-at, 0, offered)].action if offered else None
            stage.said[at].append(stage.speech(at, "idle", at).idle(lure))


def _scene(stage: Stage, at: int, order: Chance, dictation: Dictation | None) -> Moment:
    """The place, then the talk, then what is seen, which any dictation is spread round."""
    part = next(name for end, name in _PARTS_OF_THE_DAY.items() if at % DAY < end)
    lines = [f"It is {part}, and you and Sam are {stage.bank.places[stage.places[at]]}."]
    lines += stage.said[at]
    ranked = sorted((order.bits(at + n), seen) for n, seen in enumerate(stage.seen[at]))
    scene_frames = frames()["scene"]
    sentences = [
        scene_frames[bits % len(scene_frames)].format(
            clause=seen.clause, Clause=capital(seen.clause)
        )
        for bits, seen in ranked
    ]
    cues = [seen.cue for _, seen in ranked if seen.cue]
    if dictation is None:
        return Moment(at, "\n".join([*lines, " ".join(sentences)]).rstrip(), tuple(cues))
    records, gaps = dictation.records(at), len(sentences) + 1
    for n in range(gaps):
        if own := records[len(records) * n // gaps : len(records) * (n + 1) // gaps]:
            lines.append(f'Sam reads out: "{" ".join(own)}"')
        lines += sentences[n : n + 1]
    return Moment(at, "\n".join(lines), (*cues, *dictation.cues(at)))
