"""A workload on its own: generate it, write it, and check that it can be solved."""

import json
from pathlib import Path
from typing import TYPE_CHECKING

from attrs import evolve, frozen

from pmsim.agents import Mock
from pmsim.clock.times import NEVER
from pmsim.kernel.oracle import Oracle
from pmsim.kernel.simulation import simulate
from pmsim.pmbench.exporter import export_week
from pmsim.pmbench.validator import breaches
from pmsim.pmbench.week import PMBenchWeek, read_week
from pmsim.scoring.judge import Outcome
from pmsim.scoring.metrics import measure
from pmsim.specs.names import Name, resolve
from pmsim.specs.spec import Spec
from pmsim.specs.timetables import is_seeded, source_of, timetable_of, warn_of_week
from pmsim.study.plan import checked_seed
from pmsim.util.documents import load_json
from pmsim.util.errors import InputError, holding_warnings, place, warn
from pmsim.util.files import MAX_BYTES, Location, write_output
from pmsim.workload import graph
from pmsim.workload.doubts import doubts_of
from pmsim.workload.occurrences import Occurrence
from pmsim.workload.season.generator import Season
from pmsim.workload.timetable import Timetable
from pmsim.workload.writer import write_workload

if TYPE_CHECKING:
    import networkx as nx

_SEEDS_TO_VALIDATE = 10


@frozen
class Validation:
    """Whether perfect play scores 1. For a workload that seeds change, the first ten are tried."""

    workload: str
    set_f1: float | None  # the lowest
    scored: int
    problems: tuple[str, ...]
    warnings: tuple[str, ...]

    @property
    def solvable(self) -> bool:
        return not self.problems


def generate(workload: Name = "week", *, seed: int = 0, out: Location | None = None) -> str:
    """Return a seed's workload as the text of a file.

    Args:
        workload: A preset with its options, or a file.
        out: Where to write it too. If that ends in .json, the text is a PM-Bench week.

    Example:
        >>> "days: 2" in generate("week:days=2", seed=3)
        True
    """
    suffix = Path(out).suffix.lower() if out else ".yaml"
    if suffix not in (".yaml", ".yml", ".json"):
        raise InputError(
            f"{out}: is no kind of workload file. End it in .yaml, or .json for PM-Bench."
        )
    timetable = week_of(resolve("workload", workload).checked(), seed)
    with place(out):
        if suffix == ".json":
            text = _as_json(timetable)
            for breach in breaches(json.loads(text)):
                warn(f"PM-Bench's validator will refuse this week, since {breach}")
        else:
            text = write_workload(timetable.workload)
    if out and len(text.encode()) > MAX_BYTES:
        raise InputError(
            f"{out}: would be over the {MAX_BYTES // 2**20} MiB that pmsim reads. Use fewer days."
        )
    if out:
        write_output(out, text)
    return text


def week_of(workload: Spec, seed: int) -> Timetable:
    """A seed's week, with its warnings, for a command that stores no run."""
    try:
        checked_seed(seed)
    except InputError as error:
        warn(f"{error} This week is made, but no policy can be run on that seed.")
    if workload.is_code:
        warn_of_week(workload, seed)
    return timetable_of(workload, seed)


def _as_json(timetable: Timetable) -> str:
    return json.dumps(export_week(timetable), indent=1) + "\n"


def pmbench_week(workload: Spec, seed: int) -> PMBenchWeek:
    """The PM-Bench week that a workload is, or that `generate` would write for it."""
    if week := getattr(source_of(workload), "week", None):
        assert isinstance(week, PMBenchWeek)
        return week
    return read_week(load_json(_as_json(timetable_of(workload, seed)), workload.label))


def intention_graph(workload: Name = "week", *, seed: int = 0) -> "nx.DiGraph[graph.Node]":
    """Return a workload's intentions as a networkx DAG.

    A node is `(id, version number)`, with `action`, `told`, `change` and `depth`. It also has each
    condition, `snooze` and `skip`, under its key in a workload file. An edge points at what came
    first, and its `kind` is `supersedes` or `after`.

    Example:
        >>> {kind for *_, kind in intention_graph("week").edges(data="kind")}
        {'supersedes'}
    """
    return graph.intention_graph(week_of(resolve("workload", workload).checked(), seed).workload)


def validate(workload: Name) -> Validation:
    """Check that perfect play scores 1 on a workload. A file that cannot be read raises InputError.

    Returns:
        `solvable`, with the `problems` that stand in the way. `warnings` are only listed.

    Example:
        >>> validate("week:days=1").solvable
        True
    """
    with holding_warnings() as doubts:
        spec = resolve("workload", workload).checked()
        found = _play_perfectly(spec)
    return evolve(found, warnings=(*doubts, *found.warnings))


def _play_perfectly(spec: Spec) -> Validation:
    seeded = is_seeded(spec)
    problems, rows, doubts = [], [], list[str]()
    falls_due: dict[str, bool] = {}
    for seed in range(_SEEDS_TO_VALIDATE if seeded else 1):
        timetable = timetable_of(spec, seed)
        warn_of_week(spec, seed)
        trace = simulate(timetable, Oracle(), Mock(), seed)
        rows.append(measure(trace))
        for occurrence in timetable.everything:
            name, term = occurrence.intention.id, occurrence.terms[-1]
            falls_due[name] = falls_due.get(name) or min(term.due, occurrence.cancel) < NEVER
            if trace.judge.outcome(occurrence) is Outcome.MISS:
                where = f"seed {seed}, {name}" if seeded else name
                problems.append(f"{where}: {_obstacle(occurrence, timetable)}")
        doubts += [f"seed {seed}, {doubt}" if seeded else doubt for doubt in doubts_of(timetable)]
    never_due = [
        f"{name}: never falls due, so it is not scored. Check its time, or its cue and channel."
        for name, due in falls_due.items()
        if not due and spec.cls is not Season  # which leaves much pending at its end
    ]
    return Validation(
        spec.label,
        min((row["set_f1"] for row in rows if row["set_f1"] is not None), default=None),
        rows[0]["tp"] + rows[0]["fn"],
        tuple(problems),
        (*never_due, *doubts),
    )


def _obstacle(occurrence: Occurrence, timetable: Timetable) -> str:
    term = occurrence.terms[-1]
    closes = timetable.workload.calendar.format(term.closes)
    if term.version.told > term.closes:
        return f"is told after its on-time window closes ({closes}). Tell it earlier."
    if (needs := term.version.needs) and timetable.appearances.value(needs, term.closes) is None:
        return f"needs {needs!r}, which is not given by {closes}. Add `gives` to a post or scene."
    if timetable.workload.lockstep and not any(
        term.due <= s.at <= term.closes for s in timetable.scenes
    ):
        return f"no scene falls in its on-time window (to {closes}). Add one, or widen on_time."
    firsts = ", ".join(occurrence.intention.after)
    return f"its prerequisite ({firsts}) cannot be done by {closes}. Move one, or widen on_time."
