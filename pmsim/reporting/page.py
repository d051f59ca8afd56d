"""The report as HTML. Users' text goes in as text, and only the page's own script may run."""

from base64 import b64encode
from collections.abc import Mapping, Sequence
from functools import cache
from hashlib import sha256
from importlib.resources import files
from typing import TypeVar

from attrs import evolve, frozen
from jinja2 import Environment
from markupsafe import Markup, escape
from vl_convert import javascript_bundle

from pmsim.reporting.charts.parts import Chart
from pmsim.reporting.explorer import as_json
from pmsim.results.table import Table
from pmsim.util.files import printable

T = TypeVar("T")

MAX_BYTES = 19_000_000
_MOST_CELLS, _MOST_NOTES = 2000, 50  # in a table; in a list
_LONGEST_TEXT = 1000
_LONGEST_WORD = 22  # in a cell; a longer one is broken
_SCRIPTS = ("charts.js", "timeline.js")


@frozen
class Code:
    """Text to paste, which is never cut short."""

    text: str

    @property
    def html(self) -> Markup:
        return escape(printable(self.text))


Part = Table | Chart | Code | str | None


@frozen(kw_only=True)
class Page:
    title: str
    answer: str
    source: str
    notes: Sequence[str]
    sections: dict[str, list[Part]]
    libraries: Mapping[str, str]
    opening: Sequence[Part] = ()
    """What comes straight after the answer."""

    def size(self) -> int:
        """In bytes, without the timeline."""
        return len(self.html({}, None, []).encode())

    def html(
        self, runs: Mapping[str, object], timeline: Chart | None, left_out: Sequence[str]
    ) -> str:
        scripts = [_vega(), "\n".join(map(_asset, _SCRIPTS))]
        digests = [b64encode(sha256(script.encode()).digest()).decode() for script in scripts]
        sections = {
            title: [_embedded(part) for part in _few(list(filter(None, parts)))]
            for title, parts in self.sections.items()
            if any(parts)
        }
        template = Environment(autoescape=True, finalize=_tidy).from_string(_asset("report.jinja"))
        template.globals.update(specs=_specs, width_of=_width_of)
        return template.render(
            page=evolve(self, notes=_few(self.notes)),
            opening=[_embedded(part) for part in self.opening if part],
            sections=sections,
            timeline=timeline,
            left_out=_few(left_out),
            style=Markup(_asset("report.css")),
            scripts=list(map(Markup, scripts)),
            digests=Markup(" ".join(f"'sha256-{digest}'" for digest in digests)),
            data=Markup(as_json(runs)),
        )


@cache
def _vega() -> str:
    """Vega, Vega-Lite and Vega-Embed, so that the page fetches nothing."""
    return javascript_bundle("Object.assign(window, {vegaEmbed});")


def _specs(chart: Chart) -> Markup:
    return Markup(as_json({"wide": chart.wide, "narrow": chart.narrow}))


def _width_of(table: Table) -> str:
    """Return the class by which a table becomes a card for each row, where it would not fit."""
    rows = [[column.replace("_", " ") for column in table.columns], *table.cells()]
    words = [" ".join(column).split() for column in zip(*rows, strict=True)]
    unbroken = [[len(word) for word in own if len(word) <= _LONGEST_WORD] for own in words]
    letters = sum(1 + max(own, default=0) for own in unbroken)
    return "narrow" if letters <= 42 else "usual" if len(table.columns) <= 14 else "wide"


def _asset(name: str) -> str:
    return files("pmsim.reporting").joinpath(name).read_text(encoding="utf-8")


def _few(parts: Sequence[T]) -> list[T | str]:
    rest = len(parts) - _MOST_NOTES
    return [*parts[:_MOST_NOTES], *([f"{rest:,} more notes are left out."] if rest > 0 else [])]


def _tidy(value: object) -> object:
    if isinstance(value, str) and not isinstance(value, Markup):
        return printable(value if len(value) <= _LONGEST_TEXT else f"{value[:_LONGEST_TEXT]}…")
    return value


def _embedded(part: Part) -> dict[str, object]:
    if isinstance(part, Table):
        known = [key for key in part.columns if any(row.get(key) is not None for row in part)]
        part = evolve(part, columns=known)
    if isinstance(part, Table) and len(part) > (most := _MOST_CELLS // len(part.columns)):
        cut = f"These are the first {most} of {len(part):,} rows."
        part = evolve(part, rows=part.rows[:most], method=f"{cut} {part.method}")
    return {type(part).__name__.lower(): part}
