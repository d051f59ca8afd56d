"""A study's reference runs, read beside its own."""

from collections.abc import Callable, Sequence
from functools import partial
from typing import Any

import numpy as np

from pmsim.results.frame import CellRuns, Frame
from pmsim.results.statistics import Values
from pmsim.storage.files import MANIFEST
from pmsim.storage.folder import Folder
from pmsim.storage.references import Reference
from pmsim.storage.storage import Storage
from pmsim.util.files import Location

Finder = Callable[[Reference], Storage | None]
"""Gives the reference runs of one kind, if there are any."""
Scores = Callable[[Sequence[CellRuns], str, Any], Values]
"""Like `Frame.per_seed`: from cells, a metric and seeds to a value for each seed."""


def stored_reference(results: Location, kind: Reference) -> Storage | None:
    folder = kind.folder(results)
    return Folder(folder) if (folder / MANIFEST).exists() else None


class References:
    def __init__(self, frame: Frame, find: Finder | None) -> None:
        self._frame, self._find = frame, find
        self._twins: dict[Reference, dict[str, tuple[Frame, CellRuns]]] = {}

    def twins(self, kind: Reference) -> dict[str, tuple[Frame, CellRuns]]:
        """Return the reference cells of one kind, by the id of the cell that each stands beside."""
        if kind not in self._twins:
            self._twins[kind] = {}
            if self._find and (storage := self._find(kind)):
                storage = storage.pinned()
                frame = Frame(storage, storage.manifest.studies)
                self._twins[kind] = {cell.arm: (frame, cell) for cell in frame.cells}
        return self._twins[kind]

    def per_seed(
        self, kind: Reference, cells: Sequence[CellRuns], metric: str, seeds: Any
    ) -> Values:
        """Return each seed's mean over the cells' twins. A cell with none stands for itself."""
        twins = [self.twins(kind).get(cell.outline.id, (self._frame, cell)) for cell in cells]
        means: Values = np.mean([f.per_seed([twin], metric, seeds) for f, twin in twins], axis=0)
        return means

    def at_beats(self) -> list[Scores]:
        """Return the scores as they are, and then with the least and the most heed of beats."""
        extremes = Reference.IGNORING, Reference.HEEDING
        return [self._frame.per_seed, *(partial(self.per_seed, kind) for kind in extremes)]
