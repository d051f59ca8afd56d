"""Snapshots: the specs, the seed, the decisions so far and an agent's files, as checked JSON."""

import json
from base64 import b64decode, b64encode
from collections.abc import Mapping, Sequence
from hashlib import sha256
from pathlib import Path
from typing import Any

from attrs import frozen

from pmsim.util.documents import load_json
from pmsim.util.errors import InputError
from pmsim.util.files import read_text

FORMAT = 1
MAX_SNAPSHOT_BYTES = 256 * 1024 * 1024
_PARTS = ("specs", "seed", "steps", "files")


@frozen
class Snapshot:
    specs: Mapping[str, str]
    seed: int
    steps: Sequence[Sequence[Any]]
    files: Mapping[str, bytes] | None


def _checksum(part: object) -> str:
    return sha256(json.dumps(part, sort_keys=True).encode()).hexdigest()


def dump(snapshot: Snapshot) -> str:
    files = None
    if snapshot.files is not None:
        files = {name: b64encode(data).decode() for name, data in snapshot.files.items()}
    parts = dict(zip(_PARTS, (snapshot.specs, snapshot.seed, snapshot.steps, files), strict=True))
    manifest = {name: _checksum(part) for name, part in parts.items()}
    return json.dumps({"format": FORMAT, "tool": "pmsim", "manifest": manifest, **parts})


def is_one(path: Path) -> bool:
    """Whether a file is a snapshot, as pmsim wrote it."""
    try:
        parse(read_text(path, MAX_SNAPSHOT_BYTES), str(path))
    except InputError:
        return False
    return True


def parse(text: str, source: str) -> Snapshot:
    top = load_json(text, source)
    if top.raw("tool") != "pmsim" or "manifest" not in top:
        raise InputError(f"{source}: is no snapshot. Give one that pmsim wrote.")
    top.check_format(FORMAT)
    for name in _PARTS:
        if top.section("manifest").raw(name) != _checksum(top.raw(name)):
            raise InputError(
                f"{source}: is damaged: the checksum of its {name} is wrong. Use a copy."
            )
    specs, seed, steps, files = map(top.raw, _PARTS)
    try:
        files = files and {name: b64decode(data) for name, data in files.items()}
        return Snapshot(dict(specs), int(seed), [list(step) for step in steps], files)
    except (TypeError, ValueError, AttributeError):
        raise InputError(f"{source}: is damaged: a part has the wrong form. Use a copy.") from None
