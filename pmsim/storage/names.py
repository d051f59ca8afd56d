"""In one folder a name means one thing. An arm or a workload whose meaning has changed is marked.

The manifest keeps the marked names. A cell gives up its name only to a later edition of itself.
"""

import re
from collections import defaultdict
from collections.abc import Container, Iterable, Iterator, Sequence
from itertools import chain, count

from attrs import evolve

from pmsim.storage.manifest_schema import CellOutline, StudyOutline

Place = tuple[str, ...]
_EARLIER = re.compile(r" \(earlier( \d+)?\)$")


def named(studies: Iterable[StudyOutline]) -> list[StudyOutline]:
    """The studies, with a mark on each name to which an earlier one gave another meaning."""
    workloads, arms = _Workloads(), _Arms()
    return [arms.name(workloads.name(study)) for study in studies]


def with_earlier(studies: Sequence[StudyOutline], ids: Container[str]) -> list[StudyOutline]:
    """Return the studies, with the arms of these cells marked, so that their names are free."""
    cells = [cell for study in studies for cell in study.cells]
    taken = {cell.arm for cell in cells}
    arms = {cell.arm for cell in cells if cell.id in ids and not _EARLIER.search(cell.arm)}
    marks = chain([" (earlier)"], (f" (earlier {number})" for number in count(2)))
    mark = next(mark for mark in marks if taken.isdisjoint(arm + mark for arm in arms))

    def marked(study: StudyOutline) -> StudyOutline:
        own = {cell.arm for cell in study.cells if cell.id in ids} & arms
        names: dict[str | None, str] = {arm: arm + mark for arm in own}
        renamed = [
            evolve(c, arm=c.arm + mark, given_arm=None, matched=names.get(c.matched, c.matched))
            if c.id in ids and c.arm in own
            else c
            for c in study.cells
        ]
        return evolve(study, cells=renamed, baseline=names.get(study.baseline, study.baseline))

    return [marked(study) for study in studies]


def _changes() -> Iterator[str]:
    yield "changed"
    yield from (f"changed {number}" for number in count(2))


def _suffixes(hint: str = "") -> Iterator[str]:
    """What may follow a name, from the most wanted on. `hint` says what is different."""
    yield ""
    if hint:
        yield f" ({hint})"
    yield from (f" ({hint}, {change})" if hint else f" ({change})" for change in _changes())


class _Workloads:
    def __init__(self) -> None:
        self._by_label: dict[str, str] = {}  # the identity that each label stands for
        self._by_place: dict[Place, str] = {}
        self._labels: dict[tuple[str, str], str] = {}  # by the given label and the identity

    def name(self, study: StudyOutline) -> StudyOutline:
        families = defaultdict(list)
        for cell in study.cells:
            families[cell.base].append(cell)
        suffixes = {base: self._free(cells) for base, cells in families.items()}
        return evolve(study, cells=[self._claim(c, suffixes[c.base]) for c in study.cells])

    def _free(self, cells: Sequence[CellOutline]) -> str:
        """One suffix for all the settings of a workload, so that they stay together."""
        workloads = {cell.workload for cell in cells}
        return next(
            suffix
            for suffix in _suffixes()
            if all(self._by_label.get(w.label + suffix, w.id) == w.id for w in workloads)
        )

    def _claim(self, cell: CellOutline, suffix: str) -> CellOutline:
        given, identity = cell.workload.label, cell.workload.id
        label = self._labels.setdefault((given, identity), given + suffix)
        if label != given:
            base = cell.base + label.removeprefix(given)
            workload = evolve(cell.workload, label=label)
            cell = evolve(cell, base=base, workload=workload, given_workload=given)
        self._by_label[label] = identity
        self._labels.setdefault((cell.given_workload or label, identity), label)
        while self._by_place.setdefault(cell.place, identity) != identity:
            cell = evolve(cell, base=f"{cell.base} (changed)")
        return cell


def _panels_as_one(cells: Iterable[CellOutline]) -> Iterator[CellOutline]:
    """The cells of a panel share an arm and a place, so they are named together."""
    panels = defaultdict(list)
    for cell in cells:
        if cell.member:
            panels[cell.arm, cell.place].append(cell)
        else:
            yield cell
    for first, *rest in panels.values():
        together = " ".join(cell.id for cell in (first, *rest))
        yield evolve(first, id=together, agent=evolve(first.agent, label="panel"))


class _Arms:
    def __init__(self) -> None:
        self._holders: dict[tuple[str, Place], CellOutline] = {}  # by the arm's name
        self._names: dict[tuple[str, Place, str], str] = {}  # by the given name and the cell's id

    def name(self, study: StudyOutline) -> StudyOutline:
        arms = defaultdict(list)
        for cell in _panels_as_one(study.cells):
            arms[cell.arm].append(cell)
        names: dict[tuple[str | None, Place], str] = {}
        for arm, cells in arms.items():
            free = self._free(arm, cells)
            names |= {(arm, cell.place): self._claim(cell, free) for cell in cells}
        if all(given == name for (given, _), name in names.items()):
            return study
        baselines = (name for (given, _), name in names.items() if given == study.baseline)
        cells = [
            evolve(
                cell,
                arm=names[cell.arm, cell.place],
                given_arm=cell.given_arm if names[cell.arm, cell.place] == cell.arm else cell.arm,
                matched=names.get((cell.matched, cell.place), cell.matched),
            )
            for cell in study.cells
        ]
        return evolve(study, cells=cells, baseline=next(baselines, study.baseline))

    def _free(self, arm: str, cells: Sequence[CellOutline]) -> str:
        """One name for all the cells of an arm, so that they stay together."""
        known = [self._names.get((arm, cell.place, cell.id)) for cell in cells]
        marked = (arm + suffix for suffix in _suffixes(self._hint(arm, cells)))
        return next(
            name
            for name in chain(filter(None, known), marked)
            if all(self._holders.get((name, cell.place), cell).id == cell.id for cell in cells)
        )

    def _hint(self, arm: str, cells: Sequence[CellOutline]) -> str:
        """The labels that tell the arm from the one that has its name, if all its cells agree."""
        hints = set()
        for cell in cells:
            if holder := self._holders.get((arm, cell.place)):
                pairs = (holder.policy, cell.policy), (holder.agent, cell.agent)
                hints.add(", ".join(now.label for then, now in pairs if now.label != then.label))
        return hints.pop() if len(hints) == 1 else ""

    def _claim(self, cell: CellOutline, free: str) -> str:
        name = self._names.setdefault((cell.arm, cell.place, cell.id), free)
        self._names.setdefault((cell.given_arm or name, cell.place, cell.id), name)
        self._holders.setdefault((name, cell.place), cell)
        return name
