"""The two ways to search: the whole grid, and a race of designs. Both confirm on fresh seeds."""

from collections.abc import Iterable, Sequence
from itertools import groupby, islice
from operator import attrgetter
from typing import NamedTuple

from attrs import evolve

from pmsim.adviser.tuning.designs import Designs
from pmsim.adviser.tuning.question import Owner
from pmsim.adviser.tuning.race import Race
from pmsim.adviser.tuning.rounds import Rounds, Setting, Trial
from pmsim.study.options import RunOptions
from pmsim.study.progress import progress
from pmsim.util.errors import InputError

TRIES = 3


class Search(NamedTuple):
    trials: list[Trial]  # on the first seeds, cheapest first
    confirmations: list[Trial]
    candidates: Sequence[Setting]  # among which a pick may lie at the edge
    notes: Sequence[str]
    is_race: bool

    @property
    def pick(self) -> Trial | None:
        return next((trial for trial in self.confirmations if trial.qualifies), None)


def whole_grid(rounds: Rounds, owner: Owner) -> Search:
    cells = rounds.study.cells
    several = len({cell.arm.name for cell in cells}) > 1
    settings, objections = [], []
    for (arm, options), own in groupby(cells, attrgetter("arm.name", "setting")):
        names = [*([arm] if several else []), *(f"{k}={v}" for k, v in options.items())]
        try:
            hosted = [evolve(c, arm=evolve(c.arm, policy=owner.on_host(c.arm.policy))) for c in own]
        except InputError as error:
            objections.append(str(error).partition(": ")[2])
        else:
            settings.append(Setting(", ".join(names) or arm, hosted, dict(options)))
    if not settings:
        raise InputError(objections[0])
    trials = rounds.measure(settings, rounds.study.seeds)
    rounds.check_answerable(trials)
    trials.sort(key=rounds.rank)
    confirmations = _confirm(rounds, (trial for trial in trials if trial.qualifies))
    notes = [f"Some settings are left out: {objection}" for objection in dict.fromkeys(objections)]
    return Search(trials, confirmations, settings, notes, is_race=False)


def race_of_designs(rounds: Rounds, owner: Owner, running: RunOptions) -> Search:
    if running.get("shard"):
        raise InputError("a search of designs cannot be split. Leave out shard.")
    designs = Designs(rounds.study, rounds.needs, owner)
    with progress(None, running.get("progress")) as advance:
        race = Race(designs, rounds, advance)
        confirmations = _confirm(rounds, race.qualifiers())
        if not any(trial.qualifies for trial in confirmations):
            race.settle_nearest()
    trials = sorted(race.trials.values(), key=rounds.rank)
    for trial in trials:
        if len(trial.seeds) < len(rounds.study.seeds) and not trial.is_hopeless:
            trial.row["qualifies"] = None  # it was too dear to be worth more seeds
    candidates = [design for line in race.lines for design in line]
    return Search(trials, confirmations, candidates, list(designs.untried()), is_race=True)


def _confirm(rounds: Rounds, qualifiers: Iterable[Trial]) -> list[Trial]:
    """Try each on fresh seeds of its own, until one holds up."""
    tried: list[Trial] = []
    for round_, trial in enumerate(islice(qualifiers, TRIES), start=1):
        tried += rounds.measure([trial.setting], rounds.fresh_seeds(round_))
        if tried[-1].qualifies:
            trial.row["chosen"] = True
            break
    return tried
