"""The files of a results folder, which survive crashes and several writers.

A writer takes the lock, adds whole files, and then lists them in the manifest with their checksums.
"""

from collections.abc import Iterable, Iterator, Mapping
from contextlib import contextmanager
from hashlib import file_digest, sha256
from pathlib import Path
from uuid import uuid4

from attrs import evolve
from filelock import FileLock

from pmsim.storage.manifest import NEW_FOLDER, Manifest, list_files, read_manifest, write_manifest
from pmsim.util.errors import InputError, RunError, warn
from pmsim.util.files import read_text, write_whole
from pmsim.util.outputs import WRITTEN

MANIFEST = "manifest.json"
_MAX_MANIFEST_BYTES = 256 * 1024 * 1024
_ASIDE = "set-aside"
_CLUTTER = (".lock", WRITTEN, ".draft-", ".DS_Store", ".gitkeep", "Thumbs.db")


class Files:
    """A file's name is its path within the folder, such as `runs/part-0123.parquet`."""

    manifest: Manifest

    def __init__(self, path: Path) -> None:
        self.path = path
        self.revision = 0
        """It goes up whenever the list of files changes other than by `add` and `remove`."""
        self._on_disk: bytes | None = None  # the manifest as it was last read or written
        self._listing: bytes | None = None  # the manifest's files, once they have been written
        self._verified: set[str] = set()
        self._obsolete: list[str] = []
        self._unwanted: dict[str, list[str]] = {}  # the files to set aside, by the reason
        self._locked = False

    @property
    def exists(self) -> bool:
        return (self.path / MANIFEST).is_file()

    @property
    def is_current(self) -> bool:
        """Whether the manifest is as this object left it."""
        try:
            return (
                self._on_disk is not None and (self.path / MANIFEST).read_bytes() == self._on_disk
            )
        except OSError:
            return False

    def claim(self) -> None:
        """Make the folder, unless it is there already. Refuse one that holds a user's own files."""
        try:
            self.path.mkdir(parents=True, exist_ok=True)
            others = [path for path in self.path.iterdir() if not path.name.startswith(_CLUTTER)]
        except OSError as error:
            raise InputError(
                f"{self.path}: cannot be used ({error.strerror}). {NEW_FOLDER}"
            ) from None
        if self.exists:
            self.load()
        elif others:
            raise InputError(f"{self.path}: holds files that are not pmsim's results. {NEW_FOLDER}")

    def load(self) -> None:
        """Read the manifest, unless it is as this object left it."""
        if self.is_current:
            return
        path = self.path / MANIFEST
        try:
            data = path.read_bytes()  # first, so that a change between the two readings is noticed
        except OSError:
            data = None  # `read_text` says why
        self.adopt(read_manifest(read_text(path, _MAX_MANIFEST_BYTES), str(path)))
        self._on_disk = data

    def adopt(self, manifest: Manifest) -> None:
        self.manifest, self._listing = manifest, None
        self.revision += 1

    def save(self) -> None:
        if self._listing is None:
            self._listing = list_files(self.manifest.files)
        data = write_manifest(self.manifest, self._listing)
        if data != self._on_disk:
            write_whole(self.path / MANIFEST, data)
            self._on_disk = data

    @contextmanager
    def writing(self) -> Iterator[None]:
        """Hold the lock, with the manifest up to date, and save it at the end. This can nest."""
        if self._locked:
            yield
            return
        saved = False
        try:
            with FileLock(self.path / ".lock"):
                self._locked, self._obsolete, self._unwanted = True, [], {}
                if self.exists:
                    self.load()
                yield
                self.save()
                saved = True
                for name in self._obsolete:
                    (self.path / name).unlink(missing_ok=True)
                for reason, names in self._unwanted.items():
                    self._move_aside(names, reason)
        except OSError as error:
            raise RunError(
                f"{self.path}: cannot be written ({error.strerror}). What is stored is safe: "
                "make room, and run the same command again."
            ) from None
        finally:
            self._locked = False
            if not saved:
                self._on_disk = None  # what is in memory has changes that the disk lacks

    def add(self, name: str, data: bytes) -> None:
        """Drafts stay out of the datasets' folders, where a reader might pick them up."""
        (self.path / name).parent.mkdir(exist_ok=True)
        write_whole(self.path / name, data, drafts=self.path)
        self._list(name, sha256(data).hexdigest())

    def take_in(self, name: str) -> None:
        """List a file that is there already."""
        self._list(name, self._digest(name))

    def _list(self, name: str, digest: str) -> None:
        self.manifest.files[name] = digest
        self._verified.add(name)
        if self._listing is not None:
            self._listing += list_files({name: digest})

    def remove(self, name: str) -> None:
        """Take a file off the list. It is deleted once the manifest is saved without it."""
        self.manifest.files.pop(name, None)
        self._obsolete.append(name)
        self._listing = None

    def set_aside(self, names: Iterable[str], reason: str) -> None:
        """Move unlisted files out of the datasets, once the manifest is saved."""
        self._unwanted.setdefault(reason, []).extend(names)

    def replace(self, contents: Mapping[str, bytes]) -> None:
        """Rewrite files under their own names, so that no crash can leave a run there twice."""
        self.manifest.replacing = {name: sha256(d).hexdigest() for name, d in contents.items()}
        self.save()
        for name, data in contents.items():
            write_whole(self.path / name, data, drafts=self.path)
        self._settle()

    def input(self, digest: str) -> str:
        name = f"inputs/{digest}"
        if name not in self.manifest.files or not (self.path / name).is_file():
            raise InputError(f"{self.path}: lacks {name}. Restore it from a copy.")
        return (self.path / name).read_bytes().decode()

    def tidy(self) -> None:
        """Forget what was deleted, list the inputs that are whole, and remove a crash's drafts."""
        self._forget_missing()
        self._settle()
        for path in self.path.glob("inputs/*"):
            name = f"inputs/{path.name}"
            if (
                name not in self.manifest.files
                and path.is_file()
                and self._digest(name) == path.name
            ):
                self.take_in(name)
        for path in self.path.glob(".draft-*"):
            path.unlink(missing_ok=True)

    def verify(self) -> None:
        for name, digest in self.manifest.files.items():
            path = self.path / name
            if not path.is_file():
                raise InputError(f"{path}: is missing. Run the study again to replace it.")
            if name not in self._verified:
                if self._digest(name) not in (digest, self.manifest.replacing.get(name)):
                    raise InputError(
                        f"{path}: is damaged: its checksum is not the manifest's "
                        f"{digest[:12]}. Restore it, or delete it and run the study again."
                    )
                self._verified.add(name)

    def _digest(self, name: str) -> str:
        with (self.path / name).open("rb") as file:
            return file_digest(file, "sha256").hexdigest()

    def _settle(self) -> None:
        """Give each file that has been replaced its new checksum."""
        files = self.manifest.files
        for name, digest in self.manifest.replacing.items():
            if name in files and self._digest(name) == digest:
                files[name], self._listing = digest, None
        self.manifest.replacing = {}

    def _forget_missing(self) -> None:
        """A part that has lost a file is dropped whole, so that its runs are done again."""
        manifest = self.manifest
        lost = {Path(name).name for name in manifest.files if not (self.path / name).exists()}
        if lost:
            kept = {name: d for name, d in manifest.files.items() if Path(name).name not in lost}
            self.adopt(evolve(manifest, files=kept))

    def _move_aside(self, names: list[str], reason: str) -> None:
        target = self.path / _ASIDE / uuid4().hex[:8]
        for name in names:
            (target / name).parent.mkdir(parents=True, exist_ok=True)
            (self.path / name).rename(target / name)
        warn(f"{self.path}: {reason}. Their files have been moved to {target}.")
