"""The cost-matched baseline."""

from collections import defaultdict
from collections.abc import Mapping

from pmsim.policies.conversation import Conversation
from pmsim.protocol import Policy, Steps, Wake, World
from pmsim.util.durations import DAY

_TRIES = 100  # to draw a time within the hours


class RandomQueries(Policy):
    """Turns at scenes, and a given number of queries of each channel at random times."""

    def __init__(self, counts: Mapping[str, int], end: int, hours: tuple[int, int] | None) -> None:
        self._counts, self._end, self._hours = counts, end, hours or (0, DAY)

    def run(self, world: World) -> Steps[None]:
        plan: dict[int, list[str]] = defaultdict(list)
        for channel, count in self._counts.items():
            draw = 0
            for _ in range(count):
                for _ in range(_TRIES):
                    at, draw = int(world.random("query", channel, draw) * self._end), draw + 1
                    if world.calendar.within(self._hours, at):
                        break
                plan[at].append(channel)
        chat, times = Conversation(world), sorted(plan, reverse=True)
        while True:
            wake: Wake = yield world.wait(times[-1] - world.now if times else None)
            chat.begin(wake)
            while times and times[-1] <= world.now:
                for channel in plan[times.pop()]:
                    chat.show([(yield from world.query(channel))])
            yield from chat.decide()
