"""A study as the manifest keeps it, and a stored spec as one that can be run again."""

from collections import Counter
from collections.abc import Iterable

from pmsim.specs.spec import Spec
from pmsim.specs.timetables import is_seeded
from pmsim.storage.manifest import Registration, digest_of
from pmsim.storage.manifest_schema import (
    CellOutline,
    Named,
    Spans,
    StoredModule,
    StoredSpec,
    StudyOutline,
    joined,
)
from pmsim.storage.storage import Storage
from pmsim.storage.tables import Detail, Layout
from pmsim.study.plan import Arm, Cell, Study
from pmsim.util.errors import InputError
from pmsim.util.options import QUOTED_NONE, Blank, FileText, options_of
from pmsim.util.secrets import hide

_COLUMN_TYPES = {str: "string", float: "double", int: "int64", bool: "bool"}  # the widest first
_GIVEN_AS = {"none": Blank.NONE, QUOTED_NONE: "none"}  # how stored texts are given to an option


def registration(study: Study, detail: Detail) -> Registration:
    specs = {s.identity: s for cell in study.cells for own in cell.specs for s in own.family()}
    texts = [_kept_source(spec) for spec in specs.values() if spec.source]
    texts += [file.text for spec in specs.values() for file in _files(spec).values()]
    texts += [hide(file.text) for spec in specs.values() for file in spec.modules.values()]
    varied = dict.fromkeys(key for cell in study.cells for key in cell.setting)
    return Registration(
        outline=outline(study),
        layout=Layout(detail, {key: _column_type(study, key) for key in varied}),
        specs={identity: _stored(spec) for identity, spec in specs.items()},
        inputs={digest_of(text): text for text in texts},
    )


def outline(study: Study) -> StudyOutline:
    return StudyOutline(
        name=study.name,
        baseline=study.baseline,
        metric=study.metric,
        seeds=_spans(study.seeds),
        repeats=study.repeats,
        notes=list(study.notes),
        cells=[_cell_outline(cell, study) for cell in study.cells],
    )


def restored(storage: Storage, named: Named) -> Spec:
    """A stored spec, as data. Nothing that it names is run."""
    stored = storage.manifest.specs[named.id]
    files = {
        name: FileText(stored.options[name], storage.input(digest))
        for name, digest in stored.files.items()
    }
    agents = {
        name: restored(storage, Named(identity, stored.options[name]))
        for name, identity in stored.agents.items()
    }
    source = storage.input(stored.sha256) if stored.sha256 else None
    modules = {n: FileText(m.path, storage.input(m.sha256)) for n, m in stored.modules.items()}
    options = {name: _GIVEN_AS.get(text, text) for name, text in stored.options.items()}
    parts = stored.kind, stored.name, named.label, options, source, files | agents
    return Spec(*parts, is_stored=True, modules=modules)


def _cell_outline(cell: Cell, study: Study) -> CellOutline:
    workload, policy, agent = (Named(spec.identity, spec.label) for spec in cell.specs)
    seeds = counts = None
    if cell.recorded:
        repeats = Counter(seed for seed, _ in cell.recorded if seed in study.seeds)
        seeds, counts = _spans(repeats), [repeats[seed] for seed in sorted(repeats)]
    return CellOutline(
        id=cell.id,
        arm=cell.arm.name,
        matched=cell.arm.matched,
        mark=cell.mark,
        base=cell.base,
        seeds=seeds,
        repeats=counts,
        setting=dict(cell.setting),
        values={key: cell.value(key) for key in cell.setting},
        workload=workload,
        policy=policy,
        agent=agent,
        member=cell.arm.member,
        edition=cell.edition,
    )


def _stored(spec: Spec) -> StoredSpec:
    declared = options_of(spec.cls)
    return StoredSpec(
        kind=spec.kind,
        name=spec.name,
        options={
            name: declared[name].store(value)
            for name, value in spec.settings.items()
            if name in spec.options or not declared[name].is_negotiable
        },
        sha256=digest_of(_kept_source(spec)) if spec.source else None,
        files={name: digest_of(file.text) for name, file in _files(spec).items()},
        seeded=is_seeded(spec) if spec.kind == "workload" else None,
        agents={name: agent.identity for name, agent in spec.agents.items()},
        modules={n: StoredModule(m.path, digest_of(hide(m.text))) for n, m in spec.modules.items()},
    )


def _kept_source(spec: Spec) -> str:
    """A plug-in's file may hold a key. A run is lived again from its journal, so it needs none."""
    source = spec.source or ""
    return hide(source) if spec.is_code else source


def _files(spec: Spec) -> dict[str, FileText]:
    return {name: value for name, value in spec.settings.items() if isinstance(value, FileText)}


def _column_type(study: Study, key: str) -> str:
    kinds = {type(cell.value(key)) for cell in study.cells}
    return next((name for kind, name in _COLUMN_TYPES.items() if kind in kinds), "string")


def _spans(seeds: Iterable[int]) -> Spans:
    if isinstance(seeds, range) and seeds.step == 1 and seeds:
        return [(seeds[0], seeds[-1])]
    return joined((seed, seed) for seed in seeds)


def restored_cell(storage: Storage, outline: CellOutline) -> Cell:
    policy, agent = restored(storage, outline.policy), restored(storage, outline.agent)
    arm = Arm(outline.arm, policy, agent, outline.matched, outline.member)
    return Cell(arm, restored(storage, outline.workload), outline.base, outline.setting)


def restored_study(storage: Storage, stored: StudyOutline, *, run_code: bool) -> Study:
    """A stored study, to run again. Its files come from the storage, wherever they once were."""
    cells = tuple(restored_cell(storage, outline) for outline in stored.cells)
    specs = [spec for cell in cells for own in cell.specs for spec in own.family()]
    if any(cell.mark for cell in stored.cells) or any(s.name.startswith("<") for s in specs):
        raise InputError(
            "was replayed, played from outside, or run with a class that is in no file, so the "
            "folder does not hold all that it takes. Run it as it was first run."
        )
    if not run_code and (code := [spec.label for spec in specs if spec.is_code]):
        raise InputError(f"has the plug-in {code[0]}. If you trust its code, add --run-code.")
    seeds = [seed for first, last in stored.seeds for seed in range(first, last + 1)]
    for spec in specs:
        spec.checked()
    return Study(
        cells,
        seeds,
        stored.repeats,
        stored.baseline,
        stored.metric,
        stored.name,
        tuple(stored.notes),
    )
