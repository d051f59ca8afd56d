"""Cards: one policy's and agent's figures on a suite, as a small file and as tables."""

import json
from collections.abc import Iterator, Sequence
from pathlib import Path

from attrs import asdict, evolve, frozen

from pmsim.results.table import Row, Table
from pmsim.util.chance import fingerprint
from pmsim.util.documents import Section, load_json, parse_count, parse_text, parse_value
from pmsim.util.errors import InputError, warn
from pmsim.util.files import Location, read_text, write_output

FORMAT = 1
OVERALL = "overall"
SPENDING = (
    "queries",
    "clock_queries",
    "calls",
    "invalid_calls",
    "tokens_in",
    "tokens_out",
    "dollars",
)
_TEXTS = ("suite", "hash", "policy", "agent", "source", "version")
_FOLDER = "cards"
_FIGURES = ("n", "set_f1", "set_f1_low", "set_f1_high", "fewest_queries", *SPENDING)
_SHOWN = (
    "queries",
    "fewest_queries",
    "calls",
    "invalid_calls",
    "tokens_in",
    "tokens_out",
    "dollars",
)
_METHOD = (
    "Set-F1 is a mean over seeds ± its 95% t interval, and the overall one gives each track the "
    "same weight. The rest are totals. fewest_queries could have caught every post, with hindsight."
)


@frozen(kw_only=True)
class Card:
    """What `bench` gives: a row for each track, and last the overall one."""

    suite: str
    hash: str
    """Of the suite's weeks and prompts. Only cards with the same hash can be compared."""
    policy: str
    agent: str
    source: str
    """Whose the figures are."""
    version: str
    """Of pmsim."""
    rows: Sequence[Row]
    rules: int | None = None
    """Those of the simulation. Only cards with the same can be compared. Old ones do not say."""
    id: str | None = None
    """A hash of all that decided its runs, which tells apart two agents of the same name."""

    @property
    def table(self) -> Table:
        title = f"{self.policy} with {self.agent} on {self.suite} (hash {self.hash})"
        return Table(title, self.rows, ["track", "n", "set_f1", *_SHOWN], _METHOD, self.source)


def save_card(card: Card, folder: Location) -> Path:
    """It replaces only a card of the very same runs."""
    name = f"{card.suite}-{fingerprint(card.hash, card.id, card.policy, card.agent)[:8]}.json"
    text = json.dumps({"format": FORMAT, **asdict(card)}, indent=1) + "\n"
    path = Path(folder, _FOLDER, name)
    old = _read(path) if path.exists() else card
    is_the_same = evolve(old, source=card.source, version=card.version) == card
    return write_output(path, text, replace=is_the_same)


def cards(*sources: Card | Location) -> Table:
    """Set cards side by side, best first.

    Args:
        sources: Each is a card, its file, or the `out` of `bench`.

    Example:
        >>> made = [bench(policy, quick=True).card for policy in ("idle", "oracle")]
        >>> [row["policy"] for row in cards(*made)]
        ['oracle', 'idle']
    """
    found = [card for source in sources for card in _cards_in(source)]
    if not found:
        raise InputError("no card is given. Name a card's file, or the --out of pmsim bench.")
    found = [card for n, card in enumerate(found) if card not in found[:n]]
    found.sort(key=lambda one: (*_footing(one), -(one.rows[-1]["set_f1"] or 0)))
    tracks = list(dict.fromkeys(row["track"] for card in found for row in card.rows))
    suites = list(dict.fromkeys(f"{card.suite} (hash {card.hash})" for card in found))
    apart = ["suite", "hash"] if len(suites) > 1 else []
    if apart:
        warn(f"these cards are of different suites, and cannot be compared: {', '.join(suites)}.")
    if len({card.rules for card in found}) > 1:
        warn(
            "these cards were made under different rules, and cannot be compared. Run bench again."
        )
        apart.append("rules")
    names = [(*_footing(card), card.policy, card.agent) for card in found]
    ids = ["id"] if len(set(names)) < len(names) else []
    return Table(
        f"Cards on {suites[0]}" if len(suites) == 1 else "Cards",
        list(map(_as_row, found)),
        [*apart, "policy", "agent", *ids, *tracks, *_SHOWN],
        _METHOD,
        " ".join(dict.fromkeys(f"{card.agent}: {card.source}" for card in found if card.source)),
    )


def _footing(card: Card) -> tuple[str, str, int]:
    """What two cards must share to be compared."""
    return card.suite, card.hash, -(card.rules or 0)


def _as_row(card: Card) -> Row:
    row: Row = {"suite": card.suite, "hash": card.hash, "rules": card.rules}
    row |= {"policy": card.policy, "agent": card.agent, "id": card.id}
    for own in card.rows:
        row |= {f"{own['track']}{end}": own[f"set_f1{end}"] for end in ("", "_low", "_high")}
    return row | {key: card.rows[-1][key] for key in ("fewest_queries", *SPENDING)}


def _cards_in(source: Card | Location) -> Iterator[Card]:
    if isinstance(source, Card):
        yield source
    elif not (path := Path(source)).is_dir():
        yield _read(path)
    elif files := sorted((path if path.name == _FOLDER else path / _FOLDER).glob("*.json")):
        yield from map(_read, files)
    else:
        raise InputError(f"{path}: holds no card. Name the --out of a finished pmsim bench.")


def _read(path: Path) -> Card:
    top = load_json(read_text(path), str(path))
    if "suite" not in top:
        raise InputError(f"{path}: is no card. Give a file that pmsim bench wrote.")
    top.check_format(FORMAT)
    rows = list(map(_read_row, top.sections("rows")))
    if not rows or rows[-1]["track"] != OVERALL:
        raise top.error(f"must end with the track {OVERALL!r}. Use a copy of the card.", "rows")
    texts = {key: top.get(key, parse_text) for key in _TEXTS}
    rules, name = top.get("rules", parse_count, None), top.get("id", parse_text, None)
    return Card(rows=rows, rules=rules, id=name, **texts)


def _read_row(entry: Section) -> Row:
    row: Row = {"track": entry.get("track", parse_text)}
    for key in _FIGURES:
        value = entry.get(key, parse_value, None)
        is_count = value is not None and not key.startswith(("set_f1", "dollars"))
        row[key] = round(value or 0) if is_count else value
    return row
