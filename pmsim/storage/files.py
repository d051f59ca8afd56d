"""The files of a results folder, which survive crashes and several writers.

A writer takes the lock, adds whole files, and then lists them in the manifest with their checksums.
"""

import re
from collections.abc import Iterator
from contextlib import contextmanager
from hashlib import file_digest, sha256
from pathlib import Path

from attrs import evolve
from filelock import FileLock

from pmsim.basics.errors import InputError, RunError
from pmsim.basics.files import read_text, write_whole
from pmsim.storage.manifest import NEW_FOLDER, Manifest, list_files, read_manifest, write_manifest

MANIFEST = "manifest.json"
_MAX_MANIFEST_BYTES = 256 * 1024 * 1024
_OURS = re.compile(r"(?:[a-z]+/(?:part|unfinished)-[0-9a-f]{16}\.parquet|inputs/[0-9a-f]{64})")
_CLUTTER = (".lock", ".draft-", ".DS_Store", ".gitkeep", "Thumbs.db")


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
        self._locked = False

    @property
    def exists(self) -> bool:
        return (self.path / MANIFEST).is_file()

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
        path = self.path / MANIFEST
        if self._on_disk is not None and path.read_bytes() == self._on_disk:
            return
        text = read_text(path, _MAX_MANIFEST_BYTES)
        self.adopt(read_manifest(text, str(path)))
        if not all(map(_OURS.fullmatch, self.manifest.files)):
            raise InputError(f"{path}: is damaged. Restore it from a copy.")
        self._on_disk = text.encode()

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
                self._locked, self._obsolete = True, []
                if self.exists:
                    self.load()
                yield
                self.save()
                saved = True
                for name in self._obsolete:
                    (self.path / name).unlink(missing_ok=True)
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
        self.manifest.files[name] = sha256(data).hexdigest()
        self._verified.add(name)
        if self._listing is not None:
            self._listing += list_files({name: self.manifest.files[name]})

    def remove(self, name: str) -> None:
        """Take a file off the list. It is deleted once the manifest is saved without it."""
        self.manifest.files.pop(name, None)
        self._obsolete.append(name)
        self._listing = None

    def tidy(self) -> None:
        """Forget what was deleted, check the rest, and remove the remains of a crash."""
        self._forget_missing()
        self.verify()
        for path in [*self.path.glob("*/*"), *self.path.glob(".draft-*")]:
            name = path.relative_to(self.path).as_posix()
            unlisted = _OURS.fullmatch(name) and name not in self.manifest.files
            if unlisted or path.name.startswith(".draft-"):
                path.unlink()

    def verify(self) -> None:
        for name, digest in self.manifest.files.items():
            path = self.path / name
            if not path.exists():
                raise InputError(f"{path}: is missing. Run the study again to replace it.")
            if name not in self._verified:
                with path.open("rb") as file:
                    if file_digest(file, "sha256").hexdigest() != digest:
                        raise InputError(
                            f"{path}: is damaged: its checksum is not the manifest's "
                            f"{digest[:12]}. Restore it, or delete it and run the study again."
                        )
                self._verified.add(name)

    def _forget_missing(self) -> None:
        """A part that has lost a file is dropped whole, so that its runs are done again."""
        manifest = self.manifest
        lost = {Path(name).name for name in manifest.files if not (self.path / name).exists()}
        kept = {name: sha for name, sha in manifest.files.items() if Path(name).name not in lost}
        self.adopt(evolve(manifest, files=kept))
