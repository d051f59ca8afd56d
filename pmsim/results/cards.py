"""Cards side by side."""

import numpy as np

from pmsim.results.card import SPENDING, Card, cards_in
from pmsim.results.statistics import estimate
from pmsim.results.table import Row, Table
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
    found = [card for source in sources for card in cards_in(source)]
    if not found:
        raise InputError("no card is given. Name a card's file, or the --out of pmsim bench.")
    found = [card for n, card in enumerate(found) if card not in found[:n]]
    found.sort(key=lambda one: (*footing(one), -(one.rows[-1]["set_f1"] or 0)))
    tracks = dict.fromkeys(row["track"] for card in found for row in card.rows[:-1])
    suites = list(dict.fromkeys(f"{card.suite} (hash {card.hash})" for card in found))
    apart = ["suite", "hash"] if len(suites) > 1 else []
    if apart:
        warn(f"these cards are of different suites, and cannot be compared: {', '.join(suites)}.")
    if len({card.rules for card in found}) > 1:
        warn(
            "these cards were made under different rules, and cannot be compared. Run bench again."
        )
        apart.append("rules")
    names = [(*footing(card), card.policy, card.agent) for card in found]
    ids = ["id"] if len(set(names)) < len(names) else []
    best = {footing(card): card for card in reversed(found)}
    paired = ["difference"] if len(best) < len(found) else []
    costs = dict.fromkeys(key for card in found for key in card.costs)
    notes = [f"{card.agent}: {card.source}" for card in found if card.source]
    return Table(
        f"Cards on {suites[0]}" if len(suites) == 1 else "Cards",
        [_as_row(card) | _difference(card, best[footing(card)]) for card in found],
        [*apart, "policy", "agent", *ids, *tracks, "overall", *paired, *costs],
        f"{found[0].method} {_DIFFERENCE}" if paired else found[0].method,
        " ".join(dict.fromkeys([*notes, *(card.caveat for card in found if card.caveat)])),
    )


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
