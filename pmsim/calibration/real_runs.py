"""The real runs that `calibrate` is given: stored results, logs, or published counts."""

import re
from collections import Counter
from collections.abc import Iterator, Sequence
from contextlib import suppress
from pathlib import Path

from attrs import asdict, frozen

from pmsim.api.logs import score
from pmsim.calibration.counts import Counted, read_counts
from pmsim.calibration.figures import Runs
from pmsim.diagnosis.recorded import Recorded, as_results
from pmsim.pmbench.setups import SETUPS, PMBench
from pmsim.policies import Assistant
from pmsim.policies.schedule import Scheduled
from pmsim.results.results import Results
from pmsim.specs.built_in import BUILT_IN
from pmsim.specs.names import Name, resolve
from pmsim.specs.spec import Spec
from pmsim.specs.timetables import timetable_of
from pmsim.storage.files import MANIFEST
from pmsim.util.errors import InputError, listing, place
from pmsim.util.files import Location

_STAND_IN_WEEK = "week:lockstep=true"
_NAMES_A_FILE = re.compile(r"\.(py|ya?ml|json)\b")  # which could make a table run code
_SIZE_SLACK = 1.5  # counts of a week that is so much larger or smaller are of another week

_Found = Iterator[tuple[tuple[str, ...], Runs | str]]
"""The names of a run's model, and the run, or else why it is left out."""


@frozen
class RealRun:
    names: tuple[str, ...]  # of its model
    run: Runs  # with one row


def gather(
    sources: Sequence[Results | Location], workload: Name | None, model: str | None
) -> tuple[list[RealRun], list[str]]:
    """The runs to fit, and notes on them."""
    found: list[tuple[tuple[str, ...], Runs | str]] = []
    notes, logs = [], []
    for source in sources:
        if isinstance(source, Results) or Path(source, MANIFEST).exists():
            found += _stored(as_results(source))
        elif Path(source).suffix.lower() == ".csv":
            counts = read_counts(source)
            found += _counted(counts, workload or _STAND_IN_WEEK, source)
            if workload is None and not all(one.workload for one in counts):
                notes.append(
                    f"{source}: with no --workload, generated weeks stand in for the one that the "
                    "counts are of. The fit is closer with that week."
                )
        else:
            logs.append(source)
    if logs:
        if workload is None:
            raise InputError(f"{logs[0]}: is no results folder. For logs, give their --workload.")
        found += _logged(logs, workload)

    left_out = Counter(run for _, run in found if isinstance(run, str))
    notes += [f"Runs left out ({why}): {count}." for why, count in left_out.items()]
    usable = [RealRun(names, run) for names, run in found if isinstance(run, Runs)]
    wanted = (model or "").lower()
    exact = [one for one in usable if wanted in map(str.lower, one.names)]
    real = exact or [one for one in usable if wanted in " ".join(one.names).lower()]
    if not real:
        everyone = list(dict.fromkeys(one.names[0] for one in usable))
        there = [f"The models are {listing(everyone)}."] if everyone else []
        cause = "no run is left to fit. Check the sources and --model."
        raise InputError(" ".join([cause, *there, *notes]))
    if len(models := {one.names[0] for one in real}) > 1:
        notes.append(f"One mock is fitted to {len(models)} agents together; --model picks one.")
    return real, notes


def _stored(results: Results) -> _Found:
    for run in Recorded(results).runs():
        workload, policy, names = run.cell.workload, run.cell.arm.policy, (run.row.agent,)
        if run.row.status == "degraded":
            yield names, "degraded"
        elif run.stored.outline.mark or run.cell.arm.matched:
            yield names, run.row.mark or ""
        elif workload.is_code or policy.is_code:
            yield names, "of a plug-in, which is not run"
        elif run.row.calls and run.row.set_f1 is not None:
            yield names, Runs(workload, policy, [asdict(run.row)])


def _logged(logs: Sequence[Location], workload: Name) -> _Found:
    scores, week = score(workload, *logs), resolve("workload", workload)
    yield from [((), "refused")] * len(scores.refused)
    for row in scores.rows:
        names = (row["model"] or "an unnamed model",)
        if row["warnings"]:
            yield names, "suspected fallback" if row.get("fallback_steps") else "doubtful"
        elif row["mark"] == "replay":
            yield names, "replay"
        elif not (policy := _policy_for(row["setup"])):
            yield names, "unknown setup"
        elif row["set_f1"] is not None:
            yield names, Runs(week, policy, [row])


def _counted(counts: Sequence[Counted], usual: Name, path: Location) -> _Found:
    weeks: dict[str | None, Spec] = {None: resolve("workload", usual).checked()}
    with place(path):
        named = {one.workload for one in counts if one.workload}
        weeks |= {name: resolve("workload", name).checked() for name in named}
    for one in counts:
        week = weeks[one.workload]
        size = len(timetable_of(week, 0).everything)
        if one.flaw or not (policy := _policy_for(one.setup)):
            yield one.names, one.flaw or f"unknown setup {one.setup[:40]!r}"
        elif not size / _SIZE_SLACK <= one.due <= size * _SIZE_SLACK:
            yield one.names, f"tp + fn is far from the {size} intentions of one run of the week"
        else:
            yield one.names, Runs(week, policy, [one.figures])


def _policy_for(setup: str) -> Spec | None:
    """One of the paper's setups, a typed store, or a built-in scaffold, as pmsim's logs name it."""
    name = setup.lower().removeprefix("pmsim ").removeprefix("typed-")
    name = f"pmbench:setup={name}" if name in SETUPS else name
    cls = BUILT_IN["policy"].get(name.partition(":")[0], object)
    if issubclass(cls, Scheduled | Assistant | PMBench) and not _NAMES_A_FILE.search(name):
        with suppress(InputError):
            return resolve("policy", name).checked()
    return None
