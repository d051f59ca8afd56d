"""Workload files as sources of workloads, beside the generator."""

import json
from functools import cached_property
from typing import Annotated, Any, Literal

from pmsim.clock.times import MAX_DAYS
from pmsim.pmbench.importer import import_week
from pmsim.pmbench.week import PMBenchWeek, read_week
from pmsim.util.documents import Section, load_json, load_yaml
from pmsim.util.errors import InputError, as_stored, place
from pmsim.util.options import Between, Configurable, Duration, options_of
from pmsim.workload.condition_keys import BUDGET, TokenBudget
from pmsim.workload.model import Workload
from pmsim.workload.reader import read_workload
from pmsim.workload.writer import write_workload


class WorkloadFile(Configurable):
    """A scripted week (.yaml) or PM-Bench's (.json). Options replace its top-level keys."""

    days: Annotated[int | None, Between(1, MAX_DAYS), "Length of a run"] = None
    on_time: Annotated[Duration | None, "On-time window, where an intention sets none"] = None
    late: Annotated[Duration | None, "Late window, where an intention sets none"] = None
    clock: Annotated[Literal["hidden", "visible"] | None, "Whether wakes show the time"] = None
    lockstep: Annotated[bool | None, "Turns happen only at scenes"] = None
    menu: Annotated[
        Literal["all", "none", "pmbench"] | None, "What is on offer; give none for free recall"
    ] = None
    references: Annotated[bool | None, "Whether instructions carry references"] = None
    query_budget: Annotated[float | None, BUDGET, Between(0), "Query cost that each day allows"] = (
        None
    )
    token_budget: TokenBudget = None
    match: Annotated[
        Literal["exact", "tolerant"] | None, "How closely an act's words must fit its action's"
    ] = None
    start: Annotated[str | None, "The date of day 1"] = None
    timezone: Annotated[str | None, "The time zone of its times"] = None

    def open(self, path: str, text: str, *, is_stored: bool) -> None:
        self._path, self._text, self._is_stored = path, text, is_stored
        self._settings = {
            name: option.show(value)
            for name, option in options_of(WorkloadFile).items()
            if (value := getattr(self, name)) is not None
        }
        self._first, self.seeded = self._read(0)

    @cached_property
    def week(self) -> PMBenchWeek | None:
        """The file in PM-Bench's terms, if it is one of theirs."""
        if not self._path.lower().endswith(".json"):
            return None
        top = load_json(self._text, self._path)
        return read_week(top) if isinstance(top.raw("days"), list) or "days" not in top else None

    def generate(self, seed: int) -> Workload:
        return self._read(seed)[0] if self.seeded and seed else self._first

    @cached_property
    def _document(self) -> Section:
        if self.week is None:
            return load_yaml(self._text, self._path)
        with place(self._path):
            imported = import_week(self.week)
        return load_yaml(write_workload(imported), self._path)

    def _read(self, seed: int) -> tuple[Workload, bool]:
        if self.week is None or self._settings:
            if self.week and self._settings.keys() & {"on_time", "late"}:
                raise InputError("a PM-Bench week's windows are fixed. Convert it with generate.")
            with as_stored(self._is_stored):
                return read_workload(self._document, seed, self._settings)
        with place(self._path):
            return import_week(self.week), False


def source_content(path: str, text: str | None) -> str:
    """What a workload file says, without its comments and layout."""
    top = (load_json if path.lower().endswith(".json") else load_yaml)(text or "", path)
    return json.dumps([(key, top.raw(key)) for key in top])


def generate_from(source: Any, seed: int) -> Workload:
    """A source's workload. A plug-in gives a mapping with the keys of a workload file."""
    made = source.generate(seed)
    if isinstance(made, Workload):
        return made
    return read_workload(Section(made, f"{type(source).__name__}.generate()"), seed)[0]
