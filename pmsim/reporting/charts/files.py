"""Charts as files. Vega-Lite runs inside this process, and fetches nothing."""

from pathlib import Path
from textwrap import shorten, wrap

from pmsim.reporting.charts.parts import Chart, plain
from pmsim.util.errors import InputError
from pmsim.util.files import Location
from pmsim.util.outputs import check_replaceable, write_beside_results

_KINDS = (".pdf", ".svg", ".png")
_LONGEST_SOURCE = 600
_LETTERS_IN_A_TITLE, _LETTERS_IN_A_NOTE = 105, 145
_PIXELS_AN_INCH, _IN_A_TIMELINE = 200, 96  # which is many pages long


def check_plot(path: Location) -> None:
    if Path(path).suffix.lower() not in _KINDS:
        raise InputError(
            f"{path}: is no kind of chart that pmsim writes. End it in .pdf, .svg or .png."
        )
    check_replaceable(path)


def render(chart: Chart, source: str, suffix: str) -> bytes:
    """`source` says whose the figures are. It goes in the picture, which may travel alone."""
    import vl_convert  # its start-up is slow

    note = wrap(shorten(plain(source), _LONGEST_SOURCE, placeholder="…"), _LETTERS_IN_A_NOTE)
    title = {"text": wrap(chart.title, _LETTERS_IN_A_TITLE), "subtitle": note, "offset": 12}
    svg = vl_convert.vegalite_to_svg(chart.wide | {"title": title}, allowed_base_urls=[])
    if suffix == ".png":
        ppi = _IN_A_TIMELINE if "facet" in chart.wide else _PIXELS_AN_INCH
        return vl_convert.svg_to_png(svg, ppi=ppi)
    return vl_convert.svg_to_pdf(svg) if suffix == ".pdf" else svg.encode()


def save_beside_results(chart: Chart, source: str, stem: Path) -> None:
    for suffix in (".png", ".svg"):
        write_beside_results(stem.with_name(stem.name + suffix), render(chart, source, suffix))
