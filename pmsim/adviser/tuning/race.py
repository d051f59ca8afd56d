"""The search of designs: the cheapest that has hope gets more seeds, until one qualifies."""

from collections.abc import Callable, Iterator, Sequence
from math import inf

from pmsim.adviser.tuning.designs import Designs, Options, family_of
from pmsim.adviser.tuning.rounds import Rounds, Setting, Trial

_SEED_CHECKPOINTS = (1, 3)  # the numbers of seeds after which a design may be dropped
_RISE_WITH_BEATS = ("dollars", "calls", "tokens_in", "tokens_out", "queries", "query_cost", "wakes")


class Race:
    """Designs are ranked by their cost on the first seed, which they all share."""

    def __init__(self, designs: Designs, rounds: Rounds, advance: Callable[[int], None]) -> None:
        self._designs, self._rounds, self._advance = designs, rounds, advance
        self._first: dict[str, Trial] = {}
        self._settled: set[str] = set()
        self.lines: list[list[Setting]] = []
        self.trials: dict[str, Trial] = {}
        """Each design that was tried, on all the seeds that it got."""

    def qualifiers(self) -> Iterator[Trial]:
        """Those that qualify on all the seeds, cheapest first. It runs no more than it must."""
        everything = len(self._rounds.study.seeds)
        self.lines = [line for one in self._best_variants() for line in self._designs.lines(one)]
        while not self._rounds.problems:
            leader = self._leader()
            if challengers := self._challengers(leader):
                self._run(challengers, 1)
            elif leader is None:
                nearest = self.settle_nearest()  # it may have had a bad start
                if nearest.qualifies and nearest.setting.name not in self._settled:
                    yield nearest
                return
            elif len(leader.seeds) < everything:
                checkpoints = (count for count in _SEED_CHECKPOINTS if count > len(leader.seeds))
                self._run([leader.setting], next(checkpoints, everything))
            else:
                self._rounds.check_answerable([leader])
                self._settled.add(leader.setting.name)
                if leader.qualifies:
                    yield leader

    def _leader(self) -> Trial | None:
        """The cheapest that has hope, and has not had its verdict."""
        hopeful = [
            trial
            for name, trial in self.trials.items()
            if not trial.is_hopeless and name not in self._settled
        ]
        return min(hopeful, key=lambda trial: self._rank(trial.setting), default=None)

    def _rank(self, design: Setting) -> tuple[float, float]:
        return self._rounds.rank(self._first[design.name])

    def _challengers(self, leader: Trial | None) -> list[Setting]:
        to_beat = self._rank(leader.setting)[0] if leader else inf
        return [design for line in self.lines if (design := self._next_on(line, to_beat))]

    def settle_nearest(self) -> Trial:
        """Give the nearest design all the seeds, until the nearest is one that has had them."""
        everything = len(self._rounds.study.seeds)
        while True:
            nearest = self._rounds.nearest(list(self.trials.values()))
            if len(nearest.seeds) == everything:
                return nearest
            self._run([nearest.setting], everything)

    def _best_variants(self) -> list[Options]:
        """A variant is dropped if, at one timing, another is as cheap and as good.

        Only those of one family are compared: a cheaper model may be lucky on one seed.
        """
        variants = self._designs.variants()
        self._run([design for _, design in variants], 1)
        kept: list[tuple[Options, Trial]] = []
        for variant, design in sorted(variants, key=lambda pair: self._rank(pair[1])):
            rivals = [trial for other, trial in kept if family_of(other) == family_of(variant)]
            trial = self._first[design.name]
            if not any(self._rounds.is_as_good(rival, trial) for rival in rivals):
                kept.append((variant, trial))
        return [variant for variant, _ in kept]

    def _next_on(self, line: Sequence[Setting], to_beat: float) -> Setting | None:
        """The slowest that is untried, if it may still be cheaper than the leader."""
        for design in line:
            if design.name not in self._first:
                return design
            if self._least_cost_after(self._first[design.name]) >= to_beat:
                break
        return None

    def _least_cost_after(self, trial: Trial) -> float:
        """No design that beats more often costs less than this."""
        if self._rounds.cost in _RISE_WITH_BEATS:
            return trial.row[self._rounds.cost] or 0
        return (trial.row["dollars"] or 0) if self._rounds.cost == "total_cost" else -inf

    def _run(self, designs: Sequence[Setting], count: int) -> None:
        distinct = list({design.name: design for design in designs}.values())
        for trial in self._rounds.measure(distinct, self._rounds.study.seeds[:count], stored=False):
            name = trial.setting.name
            had = len(self.trials[name].seeds) if name in self.trials else 0
            self._advance((len(trial.seeds) - had) * len(trial.setting.cells))
            self._first.setdefault(name, trial)
            self.trials[name] = trial
