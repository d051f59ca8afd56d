"""Files that a command writes again and again. It replaces only its own, as it left them.

A hidden file in each folder lists the checksum of all that was written there in this way.
"""

from hashlib import file_digest, sha256
from itertools import count
from pathlib import Path

from pmsim.util.errors import InputError, warn
from pmsim.util.files import Location, write_output

WRITTEN = ".pmsim-written"


def is_replaceable(path: Path) -> bool:
    """Whether nothing is there, or only what pmsim wrote and nobody has changed."""
    if not path.is_file():
        return True  # if it is a folder, the writing says so
    try:
        with path.open("rb") as file:
            return file_digest(file, "sha256").hexdigest() in _digests(path.parent)
    except OSError:
        return False


def check_replaceable(path: Location) -> None:
    if not is_replaceable(Path(path)):
        raise InputError(
            f"{path}: exists, and is not as pmsim wrote it. Move it, or pick another name."
        )


def write_over_own(path: Location, data: str | bytes) -> Path:
    """Write a file that the user named, or refuse if that would lose anything."""
    target, content = Path(path), data.encode() if isinstance(data, str) else data
    if not _holds(target, content):
        check_replaceable(target)
    _list(target.parent, content)
    return write_output(target, content, replace=True)


def write_beside_results(path: Path, data: str | bytes) -> Path:
    """Write a file that pmsim names. One that is in its way is kept under another name."""
    if not (is_replaceable(path) or _holds(path, data.encode() if isinstance(data, str) else data)):
        names = (path.with_name(f"{path.name}.kept-{number}") for number in count(1))
        kept = path.rename(next(name for name in names if not name.exists()))
        warn(f"{path}: was not as pmsim wrote it, so it is kept as {kept.name}.")
    return write_over_own(path, data)


def _holds(path: Path, content: bytes) -> bool:
    return path.is_file() and path.stat().st_size == len(content) and path.read_bytes() == content


def _digests(folder: Path) -> list[str]:
    listing = folder / WRITTEN
    return listing.read_text(errors="replace").split() if listing.exists() else []


def _list(folder: Path, content: bytes) -> None:
    """It only grows, so that several commands can write at once."""
    try:
        if (digest := sha256(content).hexdigest()) not in _digests(folder):
            folder.mkdir(parents=True, exist_ok=True)
            with (folder / WRITTEN).open("a") as listing:
                listing.write(f"{digest}\n")
    except OSError as error:
        raise InputError(
            f"{folder}: cannot be written ({error.strerror}). Check the path."
        ) from None
