"""`plot`: the main chart of some results, as a file."""

from collections.abc import Sequence
from pathlib import Path

from pmsim.reporting.charts import comparisons, files, trade_offs
from pmsim.reporting.charts.parts import Chart
from pmsim.reporting.charts.sweep import sweep
from pmsim.results.answer import Front, load_answer
from pmsim.results.card import Card, card_files, cards_in
from pmsim.results.cards import comparable, ranked, source_of
from pmsim.results.results import Results, load_results
from pmsim.storage.runs import known_metric
from pmsim.util.errors import InputError
from pmsim.util.files import Location
from pmsim.util.outputs import write_over_own

Source = Results | Card | Front | Location


def plot(*sources: Source, out: Location, metrics: Sequence[str] = ()) -> Path:
    """Write the main chart of a study, of `tune` or of some cards. Returns its path.

    Args:
        sources: Results, the `tried` of a tuning, or the folder of either; or some cards.
        out: A .pdf, .svg or .png.
        metrics: What a sweep shows. By default, that is its own metric and three more.

    Example:
        >>> results = sweep("heartbeat", vary={"every": "15m,1h"}, seeds=2)
        >>> plot(results, out="sweep.pdf", metrics=["set_f1", "calls"]).name
        'sweep.pdf'
    """
    files.check_plot(out)
    chart, source = _main_chart(sources, list(map(known_metric, metrics)))
    if chart is None:
        raise InputError(
            f"{out}: is not written, since no run has a figure to draw. See the notes."
        )
    return write_over_own(out, files.render(chart, source, Path(out).suffix.lower()))


def _main_chart(sources: Sequence[Source], metrics: Sequence[str]) -> tuple[Chart | None, str]:
    """Return it, and whose its figures are."""
    if len(sources) == 1:
        (source,) = sources
        if not isinstance(source, Results | Card | Front) and _is_a_study(Path(source)):
            answer = load_answer(Path(source))
            source = answer.tried if answer and answer.tried else load_results(source)
        if isinstance(source, Front):
            return trade_offs.tuning(source), source.source
        if isinstance(source, Results):
            return study_chart(source, metrics), source.summary().source
    if not sources or any(isinstance(one, Results | Front) for one in sources):
        raise InputError("a chart is of one study, or of some cards. Give one or the other.")
    found = [
        card for one in sources if not isinstance(one, Results | Front) for card in cards_in(one)
    ]
    return trade_offs.cards(ranked(found)), source_of(comparable(found))


def _is_a_study(path: Path) -> bool:
    return path.is_dir() and not card_files(path)


def study_chart(results: Results, metrics: Sequence[str] = ()) -> Chart | None:
    return (
        sweep(results, metrics)
        or comparisons.differences(results.comparisons())
        or comparisons.means(results.summary(), results.metric)
    )


def save_overview(results: Results, folder: Path) -> None:
    """Write the curves of a sweep, and the differences of a comparison."""
    compared = results.comparisons(pooled=results.crowded)
    charts = {"sweep": sweep(results), "differences": comparisons.differences(compared)}
    for stem, chart in charts.items():
        if chart:
            files.save_beside_results(chart, compared.source, folder / stem)
