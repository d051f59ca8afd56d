"""Text files as people save them, and files that appear whole or not at all."""

import json
import os
import re
import unicodedata
from pathlib import Path
from uuid import uuid4

from pmsim.util.errors import InputError

_MIB = 1024 * 1024
MAX_BYTES = 4 * _MIB
Location = str | os.PathLike[str]

_CONTROLS = re.compile("[\x00-\x08\x0b-\x1f\x7f-\x9f\u202a-\u202e\u2066-\u2069\ud800-\udfff]")


def read_text(path: Location, limit: int = MAX_BYTES) -> str:
    """The text of a file, with no BOM, `\\n` line ends and composed accents."""
    return text_of(read_bytes(path, limit), path)


def read_bytes(path: Location, limit: int) -> bytes:
    try:
        with Path(path).open("rb") as file:
            data = file.read(limit + 1)
    except (OSError, ValueError) as error:
        reason = getattr(error, "strerror", None) or error
        raise InputError(f"{path}: cannot be read ({reason}). Check the path.") from None
    if len(data) > limit:
        raise InputError(f"{path}: is over the limit of {limit // _MIB} MiB. Split or shorten it.")
    return data


def text_of(data: bytes, path: Location) -> str:
    from bs4.dammit import UnicodeDammit  # it is slow to import

    # They are tried in order. Left to a guess, a short text in either is often taken for the other.
    encodings = [json.detect_encoding(data), "windows-1252"]
    decoded = UnicodeDammit(data, encodings)
    if data and (
        decoded.original_encoding not in encodings or decoded.contains_replacement_characters
    ):
        raise InputError(f"{path}: is not UTF-8, UTF-16 or Windows-1252. Save it as UTF-8.")
    text = decoded.unicode_markup or ""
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
    """Write a file. Unless `replace`, another file there is left alone."""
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
