"""A page opens with its folder's own answer, if that is a card or what `tune` found."""

from pathlib import Path

from attrs import evolve

from pmsim.reporting.charts import trade_offs
from pmsim.reporting.page import Code, Page, Part
from pmsim.results import cards
from pmsim.results.answer import REHEARSALS, load_answer
from pmsim.results.card import card_files, read_card
from pmsim.storage.manifest import Manifest
from pmsim.util.words import capital


def with_cards(page: Page, folder: Path) -> Page:
    if not (found := cards.ranked(list(map(read_card, card_files(folder))))):
        return page
    chart, sections = trade_offs.cards(found), dict[str, list[Part]]()
    if len(found) > 1:
        table = cards.cards(*found)
        sections["Cards"] = [chart, table]
    else:
        table = found[0].table
        sections["The card"] = [table, chart]
    sections["Kinds of trigger"] = [
        evolve(card.recall, title=f"{card.recall.title}: {name}")
        for card, name in zip(found, cards.names_of(found), strict=True)
    ]
    return evolve(
        page,
        answer=cards.headline(found),
        source=table.source,
        notes=[*map(capital, cards.mismatches(found)), *page.notes],
        sections=sections | page.sections,
    )


def with_tuning(page: Page, folder: Path, manifest: Manifest) -> Page:
    """If the folder has had other studies since, the answer of `tune` is no longer its headline."""
    rehearsed = load_answer(folder / REHEARSALS)
    real: list[Part] = [rehearsed.verdict, *rehearsed.tables] if rehearsed else []
    if (tuned := load_answer(folder)) is None:
        return evolve(page, sections={"On the real host": real} | page.sections)
    first, *rest = tuned.verdict.split("\n")
    settings = Code(tuned.commands) if tuned.commands else None
    chart = trade_offs.tuning(tuned.tried) if tuned.tried else None
    if tuned.studies != len(manifest.studies):
        found = [first, *rest, settings, chart, *tuned.tables, *tuned.notes]
        return evolve(
            page, sections={**page.sections, "What tune found": found, "On the real host": real}
        )
    sections: dict[str, list[Part]] = {
        "The whole front": [chart],
        "What was found": [*rest, *tuned.tables, *tuned.notes],
        "On the real host": real[1:],
    }
    of_the_pick = {title: parts for title, parts in page.sections.items() if title != "Front"}
    return evolve(
        page, answer=first, opening=[settings, *real[:1]], sections=sections | of_the_pick
    )
