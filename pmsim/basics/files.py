"""Text files as people save them, and files that appear whole or not at all."""

import codecs
import os
import re
import unicodedata
from pathlib import Path
from uuid import uuid4

from pmsim.basics.errors import InputError

MAX_BYTES = 4 * 1024 * 1024
Location = str | os.PathLike[str]

_MARKS = (
    (codecs.BOM_UTF32_LE, "utf-32"),
    (codecs.BOM_UTF32_BE, "utf-32"),
    (codecs.BOM_UTF16_LE, "utf-16"),
    (codecs.BOM_UTF16_BE, "utf-16"),
)
_CONTROLS = re.compile("[\x00-\x08\x0b-\x1f\x7f-\x9f\u202a-\u202e\u2066-\u2069\ud800-\udfff]")


def read_text(path: Location, limit: int = MAX_BYTES) -> str:
    """The text of a UTF-8 or UTF-16 file, with no BOM, `\\n` line ends and composed accents."""
    try:
        with Path(path).open("rb") as file:
            data = file.read(limit + 1)
    except (OSError, ValueError) as error:
        reason = getattr(error, "strerror", None) or error
        raise InputError(f"{path}: cannot be read ({reason}). Check the path.") from None
    if len(data) > limit:
        raise InputError(f"{path}: is over the limit of {limit >> 20} MiB. Split or shorten it.")
    encoding = next((name for mark, name in _MARKS if data.startswith(mark)), "utf-8-sig")
    if encoding == "utf-8-sig" and 0 in data[:2]:
        encoding = "utf-16-be" if data[0] == 0 else "utf-16-le"
    try:
        text = data.decode(encoding)
    except UnicodeDecodeError as error:
        line = data.count(b"\n", 0, error.start) + 1
        raise InputError(
            f"{path}, line {line}: is not UTF-8 or UTF-16, so its accents are ambiguous. "
            "Save it as UTF-8."
        ) from None
    return unicodedata.normalize("NFC", text.replace("\r\n", "\n").replace("\r", "\n"))


def write_whole(path: Path, data: bytes, drafts: Path | None = None) -> None:
    """Write a file durably, so that a crash leaves the old content or the new."""
    draft = (drafts or path.parent) / f".draft-{uuid4().hex}"
    try:
        with draft.open("wb") as file:
            file.write(data)
            file.flush()
            os.fsync(file.fileno())
        draft.replace(path)
    finally:
        draft.unlink(missing_ok=True)


def write_output(path: Location, data: str | bytes, *, replace: bool = False) -> Path:
    """Write a file that the user named. Unless `replace`, another file there is left alone."""
    target = Path(path)
    content = data.encode() if isinstance(data, str) else data
    try:
        if not replace and target.exists() and target.read_bytes() != content:
            raise InputError(f"{path}: exists, with other content. Remove it or pick another name.")
        target.parent.mkdir(parents=True, exist_ok=True)
        write_whole(target, content)
    except OSError as error:
        raise InputError(f"{path}: cannot be written ({error.strerror}). Check the path.") from None
    return target


def printable(text: str) -> str:
    """Text with the characters that would steer a terminal written out as escapes."""
    return _CONTROLS.sub(lambda match: ascii(match[0])[1:-1], text)
