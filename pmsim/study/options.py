"""How a study is run, as opposed to what it is."""

from typing import TypedDict

from pmsim.storage.tables import Detail
from pmsim.util.files import Location


class RunOptions(TypedDict, total=False):
    """How a study is run. None of this changes a result."""

    out: Location | None
    """A folder to store the rows in. Only the runs that it lacks are run."""
    detail: Detail | None
    """Which tables to keep. By default `runs`, and `full` for one run or for a model."""
    jobs: int | None
    """Runs at a time. By default one for each core, or 4 for a model."""
    scheduler: str | None
    """The address of a Dask scheduler."""
    shard: str | None
    """`I/N`: run only every Nth seed, starting with the Ith. I is from 1 to N."""
    max_dollars: float | None
    max_calls: int | None
    """Caps on all that the study spends on models, with all that `out` shows was spent before."""
    dry_run: bool
    """Call no model and store nothing: run the mock in its place, and fill in `estimate`."""
    progress: bool
    """Draw a progress bar on stderr, or in a notebook, where that is the default."""
