"""The manifest: what the stored rows are the rows of. It holds all that an analysis needs."""

import json
from collections.abc import Iterable, Mapping
from functools import cache
from hashlib import sha256
from importlib.metadata import version
from platform import python_version
from typing import Any, Literal

from attrs import define, evolve, field, frozen
from cattrs import BaseValidationError, Converter, override, transform_error
from cattrs.gen import make_dict_unstructure_fn

from pmsim.basics.documents import load_json
from pmsim.basics.errors import InputError
from pmsim.storage.tables import KEPT, Detail, Layout

FORMAT = 1
NEW_FOLDER = "Use a new folder for --out."
_LIBRARIES = ("pmsim", "simpy", "networkx", "numpy", "pyarrow")

Spans = list[tuple[int, int]]
"""Seeds, as the first and the last of each unbroken stretch."""


@frozen(kw_only=True)
class StoredSpec:
    """A policy, an agent or a workload. The texts of its files are kept apart, by their digests."""

    kind: Literal["policy", "agent", "workload"]
    name: str
    options: dict[str, str]  # all of them, as text
    sha256: str | None  # of the file in `name`
    files: dict[str, str]  # the digest for each option that names a file
    seeded: bool | None  # for a workload: whether seeds change it
    agents: dict[str, str] = field(factory=dict)  # the identity for each option that is an agent


@frozen
class Named:
    id: str  # the key of its spec
    label: str


@frozen(kw_only=True)
class CellOutline:
    id: str
    arm: str
    matched: str | None  # the arm whose queries this one spends at random
    mark: str | None
    base: str  # the workload's label before any option is varied
    seeds: Spans | None  # if it has only some of the study's
    setting: dict[str, str]  # the varied options, as text
    values: dict[str, Any]  # the same, as their columns hold them
    workload: Named
    policy: Named
    agent: Named


@frozen(kw_only=True)
class StudyOutline:
    name: str | None
    baseline: str | None
    metric: str
    seeds: Spans
    repeats: int
    notes: list[str]
    cells: list[CellOutline]

    def absorbing(self, earlier: "StudyOutline") -> "StudyOutline | None":
        """One outline for both, if they differ only in their extent and that can be said in one."""
        if evolve(earlier, seeds=self.seeds, repeats=self.repeats) != self:
            return None
        seeds = joined([*earlier.seeds, *self.seeds])
        covers = seeds == self.seeds and self.repeats >= earlier.repeats
        return evolve(self, seeds=seeds) if covers or self.repeats == earlier.repeats else None


@frozen(kw_only=True)
class Registration:
    """All that a study brings to the place where its rows will be kept."""

    outline: StudyOutline
    layout: Layout
    specs: dict[str, StoredSpec]  # by identity
    inputs: dict[str, str]  # the texts of their files, by digest


@define(kw_only=True)
class Manifest:
    format: int = FORMAT
    tool: str = "pmsim"
    detail: Detail
    columns: dict[str, Literal["bool", "int64", "double", "string"]]  # of the varied options
    libraries: list[dict[str, str]]
    specs: dict[str, StoredSpec]
    studies: list[StudyOutline]
    files: dict[str, str]  # the checksum of each file in the folder, by its path there

    @classmethod
    def empty(cls, layout: Layout) -> "Manifest":
        columns: Any = dict(layout.varied)
        return cls(
            detail=layout.detail, columns=columns, libraries=[], specs={}, studies=[], files={}
        )

    @property
    def layout(self) -> Layout:
        return Layout(self.detail, self.columns)

    def register(self, study: Registration) -> None:
        """Add a study, or refuse one that does not fit the tables that are here."""
        if not set(study.layout.kept) <= set(KEPT[self.detail]):
            raise InputError(f"keeps only --detail {self.detail}. {NEW_FOLDER}")
        if new := study.layout.varied.keys() - self.columns.keys():
            raise InputError(f"its runs have no column for {min(new)!r}. {NEW_FOLDER}")
        for identity, spec in study.specs.items():
            self.specs.setdefault(identity, spec)
        self.libraries = [*(one for one in self.libraries if one != _libraries()), _libraries()]
        outline = study.outline
        while self.studies and (both := outline.absorbing(self.studies[-1])):
            outline = both
            self.studies.pop()
        self.studies = [*(one for one in self.studies if one != outline), outline]


def digest_of(text: str) -> str:
    return sha256(text.encode()).hexdigest()


def joined(spans: Iterable[tuple[int, int]]) -> Spans:
    """The same seeds in as few spans as can be, in order."""
    found: Spans = []
    for first, last in sorted(spans):
        if found and first <= found[-1][1] + 1:
            found[-1] = found[-1][0], max(last, found[-1][1])
        else:
            found.append((first, last))
    return found


def read_manifest(text: str, where: str) -> Manifest:
    top = load_json(text, where)
    if top.raw("tool") != "pmsim":
        raise InputError(f"{where}: is not pmsim's. {NEW_FOLDER}")
    top.check_format(FORMAT)
    try:
        return _converter().structure({key: top.raw(key) for key in top}, Manifest)
    except BaseValidationError as error:
        cause = transform_error(error)[0]
        raise InputError(f"{where}: is damaged ({cause}). Restore it from a copy.") from None


def write_manifest(manifest: Manifest, listing: bytes | None = None) -> bytes:
    """The manifest as JSON. `listing` is its files as `list_files` gives them, if that is at hand.

    It is written again for each batch, and its files are the part that grows.
    """
    rest = _converter().unstructure(evolve(manifest, files={}))
    del rest["files"]
    if listing is None:
        listing = list_files(manifest.files)
    head = json.dumps(rest, separators=(",\n", ": ")).removesuffix("}").encode()
    return b"".join([head, b',\n"files": {\n', listing.removesuffix(b",\n"), b"}}"])


def list_files(files: Mapping[str, str]) -> bytes:
    """The lines for these files. Their names and checksums hold nothing that JSON must escape."""
    return "".join(f'"{name}": "{digest}",\n' for name, digest in files.items()).encode()


@cache
def _converter() -> Converter:
    converter = Converter()
    brief = make_dict_unstructure_fn(StoredSpec, converter, agents=override(omit_if_default=True))
    converter.register_unstructure_hook(StoredSpec, brief)
    converter.register_unstructure_hook_func(lambda hint: hint == Spans, list)
    return converter


@cache
def _libraries() -> dict[str, str]:
    return {"python": python_version()} | {name: version(name) for name in _LIBRARIES}
