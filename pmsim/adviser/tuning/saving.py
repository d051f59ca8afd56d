"""What `tune` writes into its folder, beside the runs."""

from functools import partial
from pathlib import Path

from pmsim.adviser.hosts.program import Program
from pmsim.adviser.tuning.outcome import Tuning, tables_of
from pmsim.adviser.tuning.rounds import Rounds
from pmsim.api.drawing import draw
from pmsim.basics.files import write_output
from pmsim.results.answer import Answer, save_answer
from pmsim.results.table import Table
from pmsim.storage.folder import Folder


def save(tuning: Tuning, rounds: Rounds, program: Program | None, folder: Path) -> None:
    draw(partial(_save_front, tuning.front, rounds, folder))
    tuning.front.save(folder / "front.csv")
    if program and tuning.commands:
        write_output(folder / program.file, tuning.commands, replace=True)
    elif program:
        (folder / program.file).unlink(missing_ok=True)  # it would be an earlier question's
    tables = [table for table in reversed(tables_of(tuning).values()) if table]
    studies = len(Folder(folder).pinned().manifest.studies)
    save_answer(Answer(tuning.verdict, tuning.notes, tables, tuning.commands, studies), folder)


def _save_front(front: Table, rounds: Rounds, folder: Path) -> None:
    from pmsim.reporting import plots  # matplotlib is slow to import

    limits = {need.metric: need.limit for need in rounds.needs}
    plots.save(plots.tuning(front, rounds.cost, limits), folder / "front", front.source)
