"""Specs, cells and studies, as the manifest keeps them."""

from collections.abc import Iterable
from typing import Any, Literal

from attrs import evolve, field, frozen

MAX_PLANNED = 20_000_000  # seeds in all the cells of one outline; no study has more runs

Spans = list[tuple[int, int]]
"""Seeds, as the first and the last of each unbroken stretch."""


@frozen
class StoredModule:
    path: str
    sha256: str


@frozen(kw_only=True)
class StoredSpec:
    """A policy, an agent or a workload. The texts of its files are kept apart, by their digests."""

    kind: Literal["policy", "agent", "workload", "memory", "gate"]
    name: str
    options: dict[str, str]  # as text; all but those that pmsim may drop and nobody has set
    sha256: str | None  # of the file in `name`
    files: dict[str, str]  # the digest for each option that names a file
    seeded: bool | None  # for a workload: whether seeds change it
    agents: dict[str, str] = field(factory=dict)  # the identity for each agent or memory in it
    modules: dict[str, StoredModule] = field(factory=dict)  # the local ones that a plug-in imports


@frozen
class Named:
    id: str  # the key of its spec
    label: str


@frozen(kw_only=True)
class CellOutline:
    id: str
    arm: str
    matched: str | None  # the arm whose queries this one spends at random
    mark: str | None
    base: str  # the workload's label before any option is varied
    seeds: Spans | None  # if it has only some of the study's
    setting: dict[str, str]  # the varied options, as text
    values: dict[str, Any]  # the same, as their columns hold them
    workload: Named
    policy: Named
    agent: Named
    given_arm: str | None = None  # the name that its study gave, if the folder has marked it
    given_workload: str | None = None  # the same, for its workload's label
    member: str | None = None  # in a panel, which has a cell for each of its models
    edition: int = 0  # how often its plug-in had come out otherwise, with the same files
    repeats: list[int] | None = None  # of a replay: how many runs each of its seeds has

    @property
    def has_a_count_for_each_seed(self) -> bool:
        return self.repeats is None or len(self.repeats) == _count(self.seeds or [])

    @property
    def place(self) -> tuple[str, ...]:
        """Cells with the same place differ only in their arm, and can be compared."""
        return self.base, *(f"{key}={text}" for key, text in self.setting.items())


@frozen(kw_only=True)
class StudyOutline:
    name: str | None
    baseline: str | None
    metric: str
    seeds: Spans
    repeats: int
    notes: list[str]
    cells: list[CellOutline]

    @property
    def size(self) -> int:
        """The number of seeds, summed over its cells."""
        own = [cell.seeds for cell in self.cells if cell.seeds is not None]
        return sum(map(_count, own)) + _count(self.seeds) * (len(self.cells) - len(own))

    def absorbing(self, earlier: "StudyOutline") -> "StudyOutline | None":
        """One outline for both, if they differ only in their extent and that can be said in one."""
        if evolve(earlier, seeds=self.seeds, repeats=self.repeats) != self:
            return None
        seeds = joined([*earlier.seeds, *self.seeds])
        covers = seeds == self.seeds and self.repeats >= earlier.repeats
        both = evolve(self, seeds=seeds)
        fits = (covers or self.repeats == earlier.repeats) and both.size <= MAX_PLANNED
        return both if fits else None


def _count(spans: Spans) -> int:
    return sum(last - first + 1 for first, last in spans)


def joined(spans: Iterable[tuple[int, int]]) -> Spans:
    """The same seeds in as few spans as can be, in order."""
    found: Spans = []
    for first, last in sorted(spans):
        if found and first <= found[-1][1] + 1:
            found[-1] = found[-1][0], max(last, found[-1][1])
        else:
            found.append((first, last))
    return found
