"""Whether the values of a manifest make sense together, once each has the right type."""

import re
from collections.abc import Iterator, Mapping
from graphlib import CycleError, TopologicalSorter

from pmsim.storage.manifest_schema import MAX_PLANNED, CellOutline, StoredSpec, StudyOutline
from pmsim.storage.parts import PART, parts_among
from pmsim.storage.runs import METRICS
from pmsim.storage.tables import TABLES, Layout

_DIGEST = re.compile("[0-9a-f]{64}")


def flaws_of_files(files: Mapping[str, str], layout: Layout) -> Iterator[str]:
    for key in layout.varied.keys() & TABLES["runs"]:
        yield f"{key!r} is no varied option"
    parts = filter(PART.fullmatch, parts_among(files))
    whole = {f"{table}/{part}" for part in parts for table in layout.kept}
    for name, digest in files.items():
        if not _DIGEST.fullmatch(digest):
            yield f"{name[:100]!r} has no checksum"
        if name not in whole and name != f"inputs/{digest}":
            yield f"{name[:100]!r} is neither an input nor a file of a part"
    for name in sorted(whole - files.keys()):
        yield f"{name} is not listed with the rest of its part"


def flaws_of_specs(specs: Mapping[str, StoredSpec]) -> Iterator[str]:
    for identity, spec in specs.items():
        if not spec.files.keys() | spec.agents.keys() <= spec.options.keys():
            yield f"the spec {identity} lacks an option"
        for agent in spec.agents.values():
            if agent not in specs or specs[agent].kind not in ("agent", "memory", "gate"):
                yield f"the spec {identity} names an agent that is missing"
    try:
        TopologicalSorter({key: spec.agents.values() for key, spec in specs.items()}).prepare()
    except CycleError:
        yield "its agents wrap each other in a ring"


def flaws_of_study(study: StudyOutline, specs: Mapping[str, StoredSpec]) -> Iterator[str]:
    if not study.cells:
        yield "a study has no cells"
    if study.metric not in METRICS:
        yield f"a study has the unknown metric {study.metric[:100]!r}"
    if not 1 <= study.repeats <= MAX_PLANNED:
        yield f"a study has {study.repeats} repeats"
    for spans in (study.seeds, *(cell.seeds or [] for cell in study.cells)):
        if not all(0 <= first <= last for first, last in spans):
            yield "a span of seeds is negative or runs backwards"
    if study.size > MAX_PLANNED:
        yield f"a study has more than {MAX_PLANNED:,} runs"
    for cell in study.cells:
        yield from _flaws_of_cell(cell, specs)


def _flaws_of_cell(cell: CellOutline, specs: Mapping[str, StoredSpec]) -> Iterator[str]:
    for kind, named in {
        "workload": cell.workload,
        "policy": cell.policy,
        "agent": cell.agent,
    }.items():
        if named.id not in specs:
            yield f"the cell {cell.id} names a {kind} that is missing"
        elif specs[named.id].kind != kind:
            yield f"the {kind} of the cell {cell.id} is of another kind"
    if not cell.has_a_count_for_each_seed:
        yield f"the repeats of the cell {cell.id} are not those of its seeds"
    nested = any(isinstance(value, list | dict) for value in cell.values.values())
    if nested or cell.values.keys() != cell.setting.keys():
        yield f"the values of the cell {cell.id} are not those of its setting"
