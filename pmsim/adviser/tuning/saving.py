"""What `tune` writes into its folder, beside the runs, and the pick as it is read back."""

from functools import partial
from pathlib import Path

from attrs import evolve, frozen

from pmsim.adviser.hosts import FILES
from pmsim.adviser.tuning.outcome import Tuning, tables_of
from pmsim.adviser.tuning.question import Owner
from pmsim.adviser.tuning.rounds import Rounds, Trial
from pmsim.api.drawing import draw
from pmsim.reporting.charts import trade_offs
from pmsim.reporting.charts.files import save_beside_results
from pmsim.results.answer import Answer, Pick, load_answer, save_answer
from pmsim.storage.folder import Folder
from pmsim.study.plan import Cell
from pmsim.study.stored import restored_cell
from pmsim.util.errors import InputError
from pmsim.util.outputs import is_replaceable, write_beside_results, write_over_own


def check_script(owner: Owner, folder: Path) -> None:
    """Refuse, before any search, to write over settings that their owner has edited."""
    if not owner.host or is_replaceable(path := folder / FILES[owner.host].name):
        return
    answer = load_answer(folder)  # the last release listed no checksums
    if not (answer and answer.commands and answer.commands.encode() == path.read_bytes()):
        raise InputError(
            f"{path}: has been edited, and would be replaced. Move it out of the folder first."
        )


def save(tuning: Tuning, rounds: Rounds, pick: Trial | None, owner: Owner, folder: Path) -> None:
    if owner.host:
        check_script(owner, folder)
        (folder / FILES[owner.host].name).unlink(missing_ok=True)  # an earlier question's
        if tuning.commands:
            write_over_own(folder / FILES[owner.host].name, tuning.commands)
    tables = [table for table in reversed(tables_of(tuning).values()) if table]
    studies = len(Folder(folder).pinned().manifest.studies)
    answer = Answer(
        tuning.verdict, tuning.notes, tables, tuning.commands, studies, tried=tuning.tried
    )
    if pick:
        cells, needs = [cell.id for cell in pick.setting.cells], [n.text for n in rounds.needs]
        answer = evolve(answer, pick=Pick(cells, needs, rounds.cost, owner.to))
    save_answer(answer, folder)


def save_front(tuning: Tuning, folder: Path) -> None:
    if tried := tuning.tried:
        draw(partial(save_beside_results, trade_offs.tuning(tried), tried.source, folder / "front"))
    write_beside_results(folder / "front.csv", tuning.front.to_csv())


@frozen
class StoredPick:
    cells: tuple[Cell, ...]
    """One, or one for each member of the panel."""
    owner: Owner
    record: Pick


def load_pick(folder: Path) -> StoredPick:
    storage = Folder(folder).pinned()
    answer = load_answer(folder)
    if answer is None or not answer.commands:
        raise InputError(
            f"{folder}: holds no settings. Make some with pmsim tune --for HOST --out."
        )
    outlines = {cell.id: cell for study in storage.manifest.studies for cell in study.cells}
    # An answer of the last release names no pick. Its last study was of the pick alone.
    last = storage.manifest.studies[: answer.studies][-1]
    record = answer.pick or Pick([last.cells[0].id], [], None, None)
    if not set(record.cells) <= outlines.keys():
        raise InputError(f"{folder}: lacks the runs of its pick. Tune again.")
    cells = tuple(restored_cell(storage, outlines[name]) for name in record.cells)
    if code := [s.label for cell in cells for one in cell.specs for s in one.family() if s.is_code]:
        raise InputError(f"{folder}: its pick has the plug-in {code[0]}. Tune again with the mock.")
    written = [host for host, file in FILES.items() if (folder / file.name).exists()]
    host = cells[0].arm.policy.settings["host"] or next(iter(written), "openclaw")
    owner = Owner(host=host, to=record.to)
    hosted = (evolve(c, arm=evolve(c.arm, policy=owner.on_host(c.arm.policy))) for c in cells)
    return StoredPick(tuple(hosted), owner, record)
