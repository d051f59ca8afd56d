"""`verify`: a card is checked against its folder, with no key and no network."""

from collections.abc import Iterator, Mapping
from math import isclose
from pathlib import Path
from typing import Any

from attrs import asdict, evolve, field, frozen

from pmsim.benchmark.scoring import card_id, card_of
from pmsim.benchmark.suite import SUITES, Suite
from pmsim.diagnosis.probing import relive
from pmsim.diagnosis.recorded import Recorded
from pmsim.results.card import Card, read_card, required_card_files
from pmsim.results.frame import Frame
from pmsim.results.results import Results
from pmsim.scoring.metrics import measure
from pmsim.storage.folder import Folder
from pmsim.storage.storage import Memory
from pmsim.study.batch import PlannedRun
from pmsim.study.execute import keep
from pmsim.study.plan import RULES, Study
from pmsim.study.stored import outline
from pmsim.util.files import Location, printable

_MOST_SHOWN = 8
_WHOSE_ANSWERS = (
    "that the journal's answers and counts of tokens came from the model that it names, which only "
    "the provider can tell"
)


@frozen
class Check:
    """What `verify` found of one card."""

    path: Path
    differences: list[str] = field(factory=list)
    unchecked: list[str] = field(factory=list)
    lived: int = 0
    """How many runs were lived again."""

    def __str__(self) -> str:
        verdict = "DIFFERS" if self.differences else "agrees" if self.lived else "agrees in part"
        lines = [f"{self.path}: {verdict}. Runs that were lived again: {self.lived}."]
        lines += [f"  {line}" for line in self.differences[:_MOST_SHOWN]]
        if (more := len(self.differences) - _MOST_SHOWN) > 0:
            lines.append(f"  and {more} more")
        return printable("\n".join([*lines, *(f"  Not checked: {one}." for one in self.unchecked)]))


def verify(folder: Location, *, run_code: bool = False) -> list[Check]:
    """Live the runs of each card in a folder again, from the journal, and compare the card.

    Args:
        folder: The `out` of `bench`. Nothing is written to it.
        run_code: Allow its plug-ins to run. Otherwise their stored actions are judged again.

    Returns:
        For each card, its `differences`, of which a true card has none, and what is `unchecked`.

    Example:
        >>> _ = bench("adaptive", quick=True, out="bench")
        >>> [(check.differences, check.lived) for check in verify("bench")]
        [([], 12)]
    """
    storage = Folder(folder).pinned()
    studies = {card_id([c.id for c in one.cells]): one for one in storage.manifest.studies}
    checks = []
    for path in required_card_files(Path(folder)):
        card = read_card(path)
        if card.suite not in SUITES:
            checks.append(Check(path, [f"suite: this release has none called {card.suite!r}."]))
        elif card.id not in studies:
            checks.append(Check(path, ["id: no runs in the folder belong to this card."]))
        else:
            recorded = Recorded(Results(storage, [studies[card.id]]), run_code=run_code)
            checks.append(_check(path, card, SUITES[card.suite], recorded))
    return checks


def _check(path: Path, card: Card, suite: Suite, recorded: Recorded) -> Check:
    runs, tracks = list(recorded.runs()), {suite.workload(one).identity for one in suite.tracks}
    if {cell.outline.workload.id for cell in recorded.frame.cells} != tracks or not runs:
        return Check(path, [f"suite: its runs are not those of {suite.name}."])
    if any(run.cell.workload.is_code or run.cell.workload.identity not in tracks for run in runs):
        return Check(path, [f"suite: the options of its workloads are not those of {suite.name}."])
    if not all(map(recorded.can_rerun, runs)):
        why = "since it has a plug-in. If you trust its code, and it is in a file, add --run-code"
        return _check_stored(path, card, suite, recorded, why)
    cells = {run.stored: evolve(run.cell, edition=run.stored.outline.edition) for run in runs}
    if any(cell.id != stored.outline.id for stored, cell in cells.items()):
        if card.rules == RULES:
            return Check(
                path, ["id: the stored options are not those that its runs were made with."]
            )
        return _check_stored(path, card, suite, recorded, "since it was made under other rules")
    traces = [(PlannedRun(cells[run.stored], *run.key), relive(recorded, run)) for run in runs]
    if errors := {str(trace.error) for _, trace in traces if not trace.status.finished}:
        return Check(path, [f"The journal does not carry a run to its end: {min(errors)}"])
    study, again = Study(tuple(cells.values()), suite.seeds), Memory()
    keep(again, study, traces)
    found = card_of(suite, Frame(again, [outline(study)]))
    unchecked = [_WHOSE_ANSWERS] if study.paid else []
    unchecked += ["any calls that its plug-in makes outside pmsim"] if study.has_own_players else []
    return Check(path, _compared(card, found, recorded.detailed), unchecked, len(traces))


def _check_stored(path: Path, card: Card, suite: Suite, recorded: Recorded, why: str) -> Check:
    found = evolve(card_of(suite, recorded.frame), rules=card.rules)
    differences = _compared(card, found, recorded.detailed)
    for run in recorded.runs() if recorded.detailed and card.rules == RULES else ():
        if not isclose(measure(recorded.trace(run))["set_f1"], run.row.set_f1 or 0):
            differences.append(f"run {run.row.run_id}: its stored actions do not give its score.")
    return Check(path, differences, [f"that its system gives the stored runs, {why}"])


def _compared(card: Card, found: Card, is_detailed: bool) -> list[str]:
    """What a card of format 1 lacks is not compared, nor are the words that a release adds."""
    claimed, actual = asdict(card), asdict(evolve(found, version=card.version))
    left_out = set() if is_detailed else {"kinds"}
    if not card.seeds:
        left_out |= {"seeds", "system", "source", "by_seed", "kinds"}
    return list(_differences("", claimed, actual, left_out))


def _differences(where: str, claimed: Any, actual: Any, left_out: set[str]) -> Iterator[str]:
    if isinstance(claimed, list) and isinstance(actual, list):
        claimed, actual = dict(enumerate(claimed)), dict(enumerate(actual))
    if isinstance(claimed, Mapping) and isinstance(actual, Mapping):
        where = str(actual.get("track", where))
        for key in dict.fromkeys([*claimed, *actual]):
            if key not in left_out:
                inner = f"{where} {key}".strip()
                yield from _differences(inner, claimed.get(key), actual.get(key), left_out)
    elif claimed != actual and not _are_close(claimed, actual):
        yield f"{where}: the card says {claimed!r:.100}, and the runs give {actual!r:.100}."


def _are_close(claimed: object, actual: object) -> bool:
    """Sums differ in their last bits between versions of Python."""
    if isinstance(claimed, float) and isinstance(actual, float):
        return isclose(claimed, actual, abs_tol=1e-12)
    return False
