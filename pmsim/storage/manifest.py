"""The manifest: what the stored rows are the rows of. It holds all that an analysis needs."""

import json
from collections.abc import Callable, Iterator, Mapping
from functools import cache
from hashlib import sha256
from importlib.metadata import version
from platform import python_version
from typing import Any, Literal, get_origin

from attrs import define, evolve, field, frozen
from cattrs import BaseConverter, BaseValidationError, Converter, transform_error
from cattrs.cols import list_structure_factory
from cattrs.gen import make_dict_unstructure_fn

from pmsim.storage.manifest_schema import CellOutline, Spans, StoredSpec, StudyOutline
from pmsim.storage.names import named
from pmsim.storage.soundness import flaws_of_files, flaws_of_specs, flaws_of_study
from pmsim.storage.tables import KEPT, Detail, Layout
from pmsim.util.documents import load_json
from pmsim.util.errors import InputError

FORMAT = 1
NEW_FOLDER = "Use a new folder for --out."
_LIBRARIES = ("pmsim", "simpy", "networkx", "numpy", "pyarrow")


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
    replacing: dict[str, str] = field(factory=dict)
    """While files are being replaced, the checksum that each will have. Either one is right."""

    @classmethod
    def empty(cls, layout: Layout) -> "Manifest":
        columns: Any = dict(layout.varied)
        return cls(
            detail=layout.detail, columns=columns, libraries=[], specs={}, studies=[], files={}
        )

    @property
    def layout(self) -> Layout:
        return Layout(self.detail, self.columns)

    def register(self, study: Registration) -> StudyOutline:
        """Add a study, or refuse one that does not fit the tables that are here.

        Returns its outline, with the names that it has here.
        """
        if not set(study.layout.kept) <= set(KEPT[self.detail]):
            raise InputError(f"keeps only --detail {self.detail}. {NEW_FOLDER}")
        if new := study.layout.varied.keys() - self.columns.keys():
            raise InputError(f"its runs have no column for {min(new)!r}. {NEW_FOLDER}")
        for identity, spec in study.specs.items():
            self.specs.setdefault(identity, spec)
        self.libraries = [*(one for one in self.libraries if one != _libraries()), _libraries()]
        *self.studies, outline = named([*self.studies, study.outline])
        while self.studies and (both := outline.absorbing(self.studies[-1])):
            outline = both
            self.studies.pop()
        self.studies = [*(one for one in self.studies if one != outline), outline]
        return outline

    def flaws(self) -> Iterator[str]:
        if not self.studies or not self.libraries:
            yield "it lists no studies, or no libraries"
        yield from flaws_of_files(self.files, self.layout)
        if not self.replacing.keys() <= self.files.keys():
            yield "it replaces a file that it does not list"
        yield from flaws_of_specs(self.specs)
        for study in self.studies:
            yield from flaws_of_study(study, self.specs)


def digest_of(text: str) -> str:
    return sha256(text.encode()).hexdigest()


def read_manifest(text: str, where: str) -> Manifest:
    top = load_json(text, where)
    if top.raw("tool") != "pmsim":
        raise InputError(f"{where}: is not pmsim's. {NEW_FOLDER}")
    top.check_format(FORMAT)
    try:
        manifest = _converter().structure({key: top.raw(key) for key in top}, Manifest)
        flaw = next(manifest.flaws(), None)
    except BaseValidationError as error:
        flaw = transform_error(error)[0]
    if flaw:
        raise InputError(f"{where}: is damaged ({flaw}). Restore it from a copy.")
    return manifest


def write_manifest(manifest: Manifest, listing: bytes | None = None) -> bytes:
    """The manifest as JSON. `listing` is its files as `list_files` gives them, if that is at hand.

    It is written again for each batch, and its files are the part that grows.
    """
    rest = _converter().unstructure(evolve(manifest, files={}))
    del rest["files"]
    if not manifest.replacing:
        del rest["replacing"]
    if listing is None:
        listing = list_files(manifest.files)
    head = json.dumps(rest, separators=(",\n", ": ")).removesuffix("}").encode()
    return b"".join([head, b',\n"files": {\n', listing.removesuffix(b",\n"), b"}}"])


def list_files(files: Mapping[str, str]) -> bytes:
    """The lines for these files. Their names and checksums hold nothing that JSON must escape."""
    return "".join(f'"{name}": "{digest}",\n' for name, digest in files.items()).encode()


def _exactly(value: object, kind: type) -> Any:
    """Unlike cattrs, which would take "3" for a number and "abc" for a list."""
    if type(value) is not kind:
        raise TypeError(value)
    return value


def _is_list(hint: Any) -> bool:
    return get_origin(hint) is list


def _list_reader(hint: Any, converter: BaseConverter) -> Callable[[object, Any], Any]:
    read = list_structure_factory(hint, converter)
    return lambda value, _: read(_exactly(value, list), hint)


@cache
def _converter() -> Converter:
    converter = Converter()
    for kind in (bool, int, str):
        converter.register_structure_hook(kind, _exactly)
    converter.register_structure_hook_factory(_is_list, _list_reader)
    converter.register_unstructure_hook_func(lambda hint: hint == Spans, list)
    for record in (StoredSpec, CellOutline):
        brief = make_dict_unstructure_fn(record, converter, _cattrs_omit_if_default=True)
        converter.register_unstructure_hook(record, brief)
    return converter


@cache
def _libraries() -> dict[str, str]:
    return {"python": python_version()} | {name: version(name) for name in _LIBRARIES}
