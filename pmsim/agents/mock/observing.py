"""How a mind takes in each kind of observation."""

from collections.abc import Sequence

from pmsim.agents.mock import writing
from pmsim.agents.mock.learning import adjust, heeds, learn
from pmsim.agents.mock.mind import Mind
from pmsim.agents.mock.noticing import notice, take_values, weigh
from pmsim.protocol import Acted, Alarm, Beat, Change, Echo, Hint, Observation, Reading, Scene, Text


def observe(mind: Mind, observations: Sequence[Observation], now: int) -> None:
    mind.woke = mind.at_beat = mind.at_scene = False
    for observation in observations:
        if type(observation) is Beat or type(observation) is Hint:
            mind.woke = mind.at_beat = True
        elif type(observation) is Reading:
            if observation.time is not None:
                mind.clock, mind.clock_seen = observation.time, mind.seen
            elif observation.posts or mind.pending.maybe_due:
                _read(mind, observation, now)
        elif type(observation) is Scene:
            _watch(mind, observation)
        elif type(observation) is Acted:
            mind.recall(observation)
        elif type(observation) is Alarm:
            mind.woke, mind.clock, mind.clock_seen = True, observation.time, mind.seen
        elif type(observation) is Text and type(observation.words) is writing.Written:
            writing.read(mind, observation.words)
        elif type(observation) is not Echo:
            mind.unread += 1
        mind.seen += 1
    if now >= mind.pending.losses.first:
        mind.fade(now)


def _watch(mind: Mind, scene: Scene) -> None:
    mind.woke, mind.at_scene, mind.reached = True, True, scene.at
    if scene.at >= mind.pending.losses.first:
        mind.fade(scene.at)
    for instruction in scene.instructions if mind.learns else ():
        if instruction.change in (Change.SNOOZE, Change.SKIP):
            adjust(mind, instruction, scene.at)
        elif heeds(mind, instruction):
            learn(mind, instruction, scene.at)
    for cue in scene.cues:
        notice(mind, None, cue, scene.at)
    if scene.gives:
        take_values(mind, scene.gives, scene.at)


def _read(mind: Mind, reading: Reading, now: int) -> None:
    if reading.feed:  # it has the last word on what a scene said of it
        for belief in list(mind.pending.maybe_due):
            if belief.heard and belief.trigger.channel == reading.channel:
                belief.heard = False
                mind.pending.update(belief)
    for post in reading.posts:
        at = now if post.at is None else post.at
        if post.cue:
            notice(mind, reading.channel, post.cue, at, post.value, is_new=reading.feed)
        if post.gives:
            take_values(mind, post.gives, at)
        if post.value is not None:
            weigh(mind, reading.channel, post.value, post.at or 0, now)
