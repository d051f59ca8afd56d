"""Cards side by side."""

import re
from collections import Counter, defaultdict
from collections.abc import Iterator, Sequence

import numpy as np

from pmsim.results.card import SPENDING, Card, cards_in
from pmsim.results.labels import Labels
from pmsim.results.statistics import estimate
from pmsim.results.table import Row, Table, show
from pmsim.util.errors import InputError, warn
from pmsim.util.files import Location

_DIFFERENCE = "difference is from the best card's overall score, on paired seeds."


def cards(*sources: Card | Location) -> Table:
    """Set cards side by side, best first, each with its paired difference from the best.

    Args:
        sources: Each is a card, its file, or the `out` of `bench`.

    Example:
        >>> made = [bench(policy, quick=True).card for policy in ("idle", "oracle")]
        >>> [(row["policy"], row["difference"]) for row in cards(*made)]
        [('oracle', None), ('idle', -1.0)]
    """
    found = ranked([card for source in sources for card in cards_in(source)])
    if not found:
        raise InputError("no card is given. Name a card's file, or the --out of pmsim bench.")
    tracks = dict.fromkeys(row["track"] for card in found for row in card.rows[:-1])
    suites = _suites(found)
    apart = ["suite", "hash"] if len(suites) > 1 else []
    apart += ["rules"] if len({card.rules for card in found}) > 1 else []
    for words in mismatches(found):
        warn(words)
    names = [(*footing(card), card.policy, card.agent) for card in found]
    ids = ["id"] if len(set(names)) < len(names) else []
    best = {footing(card): card for card in reversed(found)}
    paired = ["difference"] if len(best) < len(found) else []
    costs = dict.fromkeys(key for card in found for key in card.costs)
    return Table(
        f"Cards on {suites[0]}" if len(suites) == 1 else "Cards",
        [_as_row(card) | _difference(card, best[footing(card)]) for card in found],
        [*apart, "policy", "agent", *ids, *tracks, "overall", *paired, *costs],
        f"{found[0].method} {_DIFFERENCE}" if paired else found[0].method,
        source_of(found),
        signs=dict.fromkeys([*tracks, "overall"], 1),
    )


def mismatches(found: Sequence[Card]) -> Iterator[str]:
    """Yield each reason for which some of them cannot be compared."""
    if len(suites := _suites(found)) > 1:
        yield f"these cards are of different suites, and cannot be compared: {', '.join(suites)}."
    if len({card.rules for card in found}) > 1:
        yield "these cards are under different rules, and cannot be compared. Run bench again."


def _suites(found: Sequence[Card]) -> list[str]:
    return list(dict.fromkeys(f"{card.suite} (hash {card.hash})" for card in found))


def source_of(found: Sequence[Card]) -> str:
    """Say whose their figures are. What several cards of an agent say is said once."""
    said: dict[str, list[str]] = defaultdict(list)
    for card in found:
        said[card.agent] += re.split(r"(?<=\.) ", card.source)
    notes = [
        f"{agent}: " * (len(said) > 1) + " ".join(dict.fromkeys(own)) for agent, own in said.items()
    ]
    return " ".join([*notes, *dict.fromkeys(card.caveat for card in found)]).strip()


def ranked(found: Sequence[Card]) -> list[Card]:
    """Return each once, with those that can be compared together, best first."""
    distinct = [card for n, card in enumerate(found) if card not in found[:n]]
    return sorted(distinct, key=lambda one: (*footing(one), -(one.rows[-1]["set_f1"] or 0)))


def comparable(found: Sequence[Card]) -> list[Card]:
    """Return the largest group of cards that can be compared."""
    commonest = Counter(map(footing, found)).most_common(1)[0][0]
    return [card for card in found if footing(card) == commonest]


def names_of(found: Sequence[Card]) -> list[str]:
    """Return a short name for each, which tells it from the others."""
    short = Labels(card.agent for card in found)
    names = [f"{card.policy} with {short(card.agent)}" for card in found]
    return [
        name if names.count(name) == 1 else f"{name} ({card.suite}, {card.id})"
        for name, card in zip(names, found, strict=True)
    ]


def headline(found: Sequence[Card]) -> str:
    """Say which of some ranked cards is best, and how surely."""
    best, *others = shown = comparable(found)
    name, *other_names = names_of(shown)
    overall = best.rows[-1]
    ends = overall["set_f1_low"], overall["set_f1_high"]
    interval = "" if None in ends else f"95% interval {show(ends[0])} to {show(ends[1])}; "
    score = show(overall["set_f1"])
    words = f"{name} scores {score} overall on {best.suite} ({interval}hash {best.hash})."
    if others and (gap := _difference(others[0], best))["high"] is not None:
        lead, low, high = (show(-gap[key]) for key in ("difference", "high", "low"))
        noise = "" if gap["high"] < 0 else ", which is within noise"
        words += f" It is ahead of the next, {other_names[0]}, by {lead} ({low} to {high}){noise}."
    elif others:
        words += f" That is the highest of {len(shown)} cards."
    if len(shown) < len(found):
        words += f" Cards that cannot be compared with it: {len(found) - len(shown)}."
    return words


def footing(card: Card) -> tuple[str, str, int]:
    """What two cards must share to be compared."""
    return card.suite, card.hash, -(card.rules or 0)


def _as_row(card: Card) -> Row:
    row: Row = {"suite": card.suite, "hash": card.hash, "rules": card.rules}
    row |= {"policy": card.policy, "agent": card.agent, "id": card.id}
    for own in card.rows:
        row |= {f"{own['track']}{end}": own[f"set_f1{end}"] for end in ("", "_low", "_high")}
    return row | {key: card.rows[-1][key] for key in ("fewest_queries", *SPENDING)}


def _difference(card: Card, best: Card) -> Row:
    """A card of format 1 has no scores by seed, and so no paired difference."""
    if card is best or not card.seeds or list(card.seeds) != list(best.seeds):
        return dict.fromkeys(("difference", "low", "high"))
    paired = estimate(np.subtract(card.rows[-1]["by_seed"], best.rows[-1]["by_seed"]))
    low, high = paired.low and max(paired.low, -1.0), paired.high and min(paired.high, 1.0)
    return {"difference": paired.mean, "low": low, "high": high}
