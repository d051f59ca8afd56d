"""The journals of a folder: `journal/RUN_ID.jsonl` holds each model call of one run.

`accounts/seeds/SEED-REPEAT/` has an empty file for each run that has called a model on that seed
and repeat. That is how a run finds the journals whose answers it may share.
"""

from collections.abc import Callable, Iterator, Mapping
from contextlib import contextmanager, suppress
from functools import lru_cache
from pathlib import Path
from threading import Lock

from filelock import FileLock

from pmsim.spending.journal import Exchange, Journal, Request, Slot
from pmsim.spending.journal_format import ExchangeReader, Line, LineWriter, RequestReader
from pmsim.spending.lines import Tail, append_line
from pmsim.util.chance import fingerprint

_REMEDY = "Delete that line; its call will be made again."
_SEEDS_KEPT = 64  # whose answers stay in memory


def run_id_of(cell_id: str, seed: int, repeat: int) -> str:
    return fingerprint(cell_id, seed, repeat)


def journal_path(root: Path, run_id: str) -> Path:
    return root / "journal" / f"{run_id}.jsonl"


def read_calls(root: Path, run_id: str) -> Iterator[Line]:
    """The lines of a run's journal, each with its whole request."""
    return Tail(journal_path(root, run_id), RequestReader(), _REMEDY).news()


def drop_if_unpaid(root: Path, run_id: str) -> None:
    """Delete the journal of a run that is not kept, if every answer in it is in another too."""
    if all(line.get("reused") for line in read_calls(root, run_id)):
        journal_path(root, run_id).unlink(missing_ok=True)


class Journals:
    """Format 1 knew no `accounts/`, so its journals are found through the manifest's cells.

    `endpoints` has the endpoint of each cell's agent, and `is_sound` tells the answers in those
    journals from the provider's faults.
    """

    def __init__(
        self, root: Path, endpoints: Mapping[str, str], is_sound: Callable[[Exchange], bool]
    ) -> None:
        self._root, self._endpoints, self._is_sound = root, endpoints, is_sound
        self._on_seed = lru_cache(maxsize=_SEEDS_KEPT)(self._gather)

    def everything(self) -> Iterator[tuple[str, Exchange]]:
        """Every exchange in the folder, with the id of its run."""
        for path in self._root.glob("journal/*.jsonl"):
            yield from ((path.stem, exchange) for exchange in self.tail(path.stem).news())

    def past(self, run_id: str, seed: int, repeat: int) -> list[Exchange]:
        """One run's own exchanges."""
        return list(self.tail(run_id, self._on_seed(seed, repeat).endpoints.get(run_id, "")).news())

    def answers(self, seed: int, repeat: int) -> dict[Slot, Exchange]:
        """What any run on this seed and repeat may have without paying."""
        return dict(self._on_seed(seed, repeat).up_to_date())

    @contextmanager
    def open(self, run_id: str, seed: int, repeat: int) -> Iterator[Journal]:
        """The journal of a run that is starting. A second command waits for the first to end it."""
        answers = self._on_seed(seed, repeat)
        with FileLock(answers.folder / f".{run_id}.lock"):
            yield Journal(self.past(run_id, seed, repeat), _RunFile(self, answers, run_id))

    def enrol(self, run_id: str, seed: int, repeat: int) -> Path:
        """Make a run's journal, if it has none, and return its path."""
        path, folder = journal_path(self._root, run_id), self._on_seed(seed, repeat).folder
        for file in (folder / run_id, path):
            file.parent.mkdir(parents=True, exist_ok=True)
            file.open("ab").close()
        return path

    def tail(self, run_id: str, endpoint: str = "") -> Tail[Exchange]:
        reader = ExchangeReader(endpoint, self._is_sound)
        return Tail(journal_path(self._root, run_id), reader, _REMEDY)

    def _gather(self, seed: int, repeat: int) -> "_SeedAnswers":
        known = {run_id_of(cell, seed, repeat): one for cell, one in self._endpoints.items()}
        folder = self._root / "accounts" / "seeds" / f"{seed}-{repeat}"
        return _SeedAnswers(self, (seed, repeat), folder, known)


class _SeedAnswers:
    """The answers in all the journals of one seed and repeat."""

    def __init__(
        self, journals: Journals, key: tuple[int, int], folder: Path, endpoints: Mapping[str, str]
    ) -> None:
        self.key, self.folder, self.endpoints = key, folder, endpoints
        self._journals = journals
        self._tails = {run: journals.tail(run, endpoint) for run, endpoint in endpoints.items()}
        self._answers: dict[Slot, Exchange] = {}
        self._reading = Lock()

    def up_to_date(self) -> Mapping[Slot, Exchange]:
        with self._reading:
            for path in self.folder.glob("[!.]*"):
                if path.name not in self._tails:
                    self._tails[path.name] = self._journals.tail(path.name)
            for tail in self._tails.values():
                for exchange in tail.news():
                    if exchange.is_worth_sharing:
                        self._answers.setdefault(exchange.slot, exchange)
        return self._answers


class _RunFile:
    """The keeper of one run's journal."""

    def __init__(self, journals: Journals, answers: _SeedAnswers, run_id: str) -> None:
        self._journals, self._answers, self._run_id = journals, answers, run_id
        self._writer, self._writing = LineWriter(), Lock()

    @contextmanager
    def claim(self, slot: Slot) -> Iterator[None]:
        """This also finds out, before anything is paid, whether the journal can be written."""
        self._path = self._journals.enrol(self._run_id, *self._answers.key)
        lock = self._answers.folder / f".{slot.endpoint}-{slot.key}-{slot.nth}.lock"
        with FileLock(lock):
            yield
            with suppress(OSError):  # whoever comes next looks for the answer first
                lock.unlink()

    def find(self, slot: Slot) -> Exchange | None:
        return self._answers.up_to_date().get(slot)

    def record(self, exchange: Exchange, request: Request) -> None:
        with self._writing:
            append_line(self._path, self._writer.line(exchange, request))
