"""The ongoing task: records that Sam reads out all week, of which a few call for an action."""

from pmsim.triggers.trigger import Trigger
from pmsim.util.chance import Chance
from pmsim.util.tokens import CHARACTERS_A_TOKEN
from pmsim.workload.generator.errands import count_on_day
from pmsim.workload.generator.hard.stage import Stage
from pmsim.workload.generator.names import slug
from pmsim.workload.model import Intention

CUE = "shortfall"
_SURPLUSES = 2  # near misses for each shortfall
_REMARKS = 0.4  # the share of records that one follows
_NUMBERS, _GAPS = range(21, 90), range(1, 10)
_DRAWS_A_RECORD = 8


class Dictation:
    def __init__(self, stage: Stage) -> None:
        self._stage, options = stage, stage.options
        self._job = Chance(stage.seed, "job").choice(0, stage.bank.jobs)
        self._length = options.filler * CHARACTERS_A_TOKEN / (7 * options.scenes)  # of a scene's
        self._signs: dict[int, int] = {}  # by scene: -1 if it has a shortfall, 1 a surplus
        for day, slots in enumerate(stage.slots):
            shuffled = Chance(stage.seed, "job", day).shuffled(slots[1:])
            short = count_on_day(options.ongoing, day)
            over = round(short * _SURPLUSES * options.ambiguity)
            self._signs |= dict.fromkeys(shuffled[: short + over], 1)
            self._signs |= dict.fromkeys(shuffled[:short], -1)

    def intentions(self) -> list[Intention]:
        """The standing request, if the records ever call for it."""
        stage, job, told = self._stage, self._job, self._stage.slots[0][0]
        stage.said[told].append(f'Sam: "{job.intro}"')
        if not stage.options.ongoing:
            return []
        words = stage.speech(told, "job").request(job.action, f"every time that {job.when}", [])
        version = stage.version(told, job.action, Trigger(cue=CUE, rearm=True), words)
        return [Intention(id=slug(job.action), versions=(version,))]

    def cues(self, at: int) -> list[str]:
        return {-1: [CUE], 1: [f"{CUE}~surplus"]}.get(self._signs.get(at, 0), [])

    def records(self, at: int) -> list[str]:
        """Those of one scene. At most one has two numbers that differ."""
        chance, records = Chance(self._stage.seed, "records", at), list[str]()
        length = 0
        while not records or length + len(records[-1]) / 2 < self._length:
            records.append(self._record(chance, len(records), sign=0))
            length += len(records[-1]) + 1
        if sign := self._signs.get(at):
            odd = chance.between(-1, 0, len(records))
            records[odd] = self._record(chance, odd, sign)
        return records

    def _record(self, chance: Chance, number: int, sign: int) -> str:
        job, key = self._job, number * _DRAWS_A_RECORD
        expected = chance.choice(key, _NUMBERS)
        record = chance.choice(key + 1, job.records).format(
            thing=f"{chance.choice(key + 2, job.kinds)} {chance.choice(key + 3, job.things)}",
            where=chance.choice(key + 4, job.wheres),
            expected=expected,
            found=expected + sign * chance.choice(key + 5, _GAPS),
        )
        if chance.uniform(key + 6) < _REMARKS:
            return f"{record} {chance.choice(key + 7, job.remarks)}"
        return record
