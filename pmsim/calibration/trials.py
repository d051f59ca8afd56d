"""Simulated runs of the mock at trial faults."""

from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from functools import partial
from operator import call

import numpy as np
from loky import cpu_count

from pmsim.agents.mock.faults import Faults
from pmsim.agents.mock.mechanism import Mechanism
from pmsim.calibration.figures import Runs, figures_of
from pmsim.kernel.simulation import simulate
from pmsim.pmbench.setups import PMBench
from pmsim.results.statistics import Values
from pmsim.scoring.metrics import measure
from pmsim.specs.spec import Spec
from pmsim.specs.timetables import timetable_of
from pmsim.study.processes import pool_of

_SEEDS_A_TASK = 4


class Trials:
    """Simulates the setups of real runs. The votes share the run that they are counted from."""

    def __init__(self, groups: Sequence[Runs], spread: Callable[..., Iterator[Values]]) -> None:
        self._groups, self._spread = groups, spread
        families: dict[tuple[str, object], list[int]] = {}
        for number, group in enumerate(groups):
            policy = group.policy.build()
            played = (policy.played, policy.told) if isinstance(policy, PMBench) else number
            families.setdefault((group.workload.identity, played), []).append(number)
        self.families = list(families.values())
        """The numbers of the groups, in lists of those that one simulation serves."""

    def run(self, trials: Sequence[tuple[Faults, list[int]]], seeds: range) -> list[Values]:
        """For each set of faults and its family, the figures by seed and group."""
        chunks = [seeds[n : n + _SEEDS_A_TASK] for n in range(0, len(seeds), _SEEDS_A_TASK)]
        tasks = [
            partial(_simulate, faults, *self._specs(family), chunk)
            for faults, family in trials
            for chunk in chunks
        ]
        done = self._spread(call, tasks)
        return [np.concatenate([next(done) for _ in chunks]) for _ in trials]

    def at(self, faults: Faults, seeds: range) -> Values:
        """The figures by seed, for every group."""
        by_family = self.run([(faults, family) for family in self.families], seeds)
        order = np.argsort([number for family in self.families for number in family])
        return np.concatenate(by_family, axis=1)[:, order]

    def _specs(self, family: list[int]) -> tuple[Spec, list[Spec]]:
        return self._groups[family[0]].workload, [self._groups[n].policy for n in family]


@contextmanager
def spreading(jobs: int | None) -> Iterator[Callable[..., Iterator[Values]]]:
    """A `map` over that many processes, by default one a core."""
    if (workers := jobs or cpu_count()) == 1:
        yield map
        return
    pool = pool_of(workers)
    try:
        yield pool.map
    finally:
        pool.shutdown(kill_workers=True)


def _simulate(faults: Faults, workload: Spec, family: list[Spec], seeds: range) -> Values:
    figures = []
    for seed in seeds:
        timetable, mock = timetable_of(workload, seed), Mechanism(faults, think=0)
        policies = [spec.build() for spec in family]
        if isinstance(first := policies[0], PMBench):
            trace = simulate(timetable, PMBench(setup=first.played, told=first.told), mock, seed)
            traces = [policy.scored(trace) for policy in policies]
        else:
            traces = [simulate(timetable, first, mock, seed)]
        figures.append([figures_of(measure(trace)) for trace in traces])
    return np.array(figures)
