"""The report as HTML. Users' text goes in as text, and only the page's own script may run."""

from base64 import b64encode
from collections.abc import Mapping, Sequence
from hashlib import sha256
from importlib.resources import files
from typing import TypeVar

from attrs import evolve, frozen
from jinja2 import Environment
from markupsafe import Markup, escape
from matplotlib.figure import Figure

from pmsim.reporting import plots
from pmsim.reporting.charts import Chart
from pmsim.reporting.explorer import as_json
from pmsim.results.table import Table
from pmsim.util.files import printable

T = TypeVar("T")

MAX_BYTES = 19_000_000
_MOST_CELLS, _MOST_NOTES = 2000, 50  # in a table; in a list
_LONGEST_TEXT = 1000


@frozen
class Picture:
    """A plot as SVG images, in which nothing that a user wrote can be markup."""

    wide: bytes
    narrow: bytes

    @classmethod
    def of(cls, wide: Figure | None, narrow: Figure | None) -> "Picture | None":
        if not (wide and narrow):
            return None
        return cls(b64encode(plots.render(wide, "svg")), b64encode(plots.render(narrow, "svg")))


@frozen
class Code:
    """Text to paste, which is never cut short."""

    text: str

    @property
    def html(self) -> Markup:
        return escape(printable(self.text))


Part = Table | Chart | Picture | Code | str | None


@frozen(kw_only=True)
class Page:
    title: str
    answer: str
    source: str
    notes: Sequence[str]
    sections: Mapping[str, Sequence[Part]]
    libraries: Mapping[str, str]

    def size(self) -> int:
        """In bytes, without the timeline's data."""
        return len(self.html({}, []).encode())

    def html(self, data: Mapping[str, object], left_out: Sequence[str]) -> str:
        script = _asset("report.js")
        sections = {
            title: [_embedded(part) for part in _few(list(filter(None, parts)))]
            for title, parts in self.sections.items()
            if any(parts)
        }
        template = Environment(autoescape=True, finalize=_tidy).from_string(_asset("report.jinja"))
        return template.render(
            page=evolve(self, notes=_few(self.notes)),
            sections=sections,
            left_out=_few(left_out),
            style=Markup(_asset("report.css")),
            script=Markup(script),
            digest=Markup(b64encode(sha256(script.encode()).digest()).decode()),
            data=Markup(as_json(data)),
        )


def _asset(name: str) -> str:
    return files("pmsim.reporting").joinpath(name).read_text(encoding="utf-8")


def _few(parts: Sequence[T]) -> list[T | str]:
    rest = len(parts) - _MOST_NOTES
    return [*parts[:_MOST_NOTES], *([f"{rest:,} more notes are left out."] if rest > 0 else [])]


def _tidy(value: object) -> object:
    if isinstance(value, bytes):
        return value.decode()
    if isinstance(value, str) and not isinstance(value, Markup):
        return printable(value if len(value) <= _LONGEST_TEXT else f"{value[:_LONGEST_TEXT]}…")
    return value


def _embedded(part: Part) -> dict[str, object]:
    if isinstance(part, Table) and len(part) > (most := _MOST_CELLS // len(part.columns)):
        cut = f"These are the first {most} of {len(part):,} rows."
        part = evolve(part, rows=part.rows[:most], method=f"{cut} {part.method}")
    return {type(part).__name__.lower(): part}
