"""A card: one system's figures on a suite, as a record, a small file and tables."""

import json
from collections.abc import Iterator, Mapping, Sequence
from pathlib import Path
from typing import Any

from attrs import asdict, evolve, field, frozen

from pmsim.results.table import Row, Table
from pmsim.util.chance import fingerprint
from pmsim.util.documents import Section, load_json, parse_count, parse_text, parse_value
from pmsim.util.errors import InputError
from pmsim.util.files import Location, read_text, write_output

FORMAT = 2
OVERALL = "overall"
SPENDING = (
    *("queries", "clock_queries", "calls", "invalid_calls", "calls_refused"),
    *("tokens_in", "tokens_out", "tokens_charged", "dollars"),
)
_TEXTS = ("suite", "hash", "policy", "agent", "source", "version")
_FOLDER = "cards"
_SCORE = ("set_f1", "set_f1_low", "set_f1_high")
_COUNTS = ("n", "fewest_queries", "budget", *SPENDING[:-1])
_ON_QUERIES = ("queries", "fewest_queries", "calls", "invalid_calls", "tokens_in", "tokens_out")
_ON_TOKENS = ("tokens_charged", "calls", "calls_refused", "invalid_calls")
_SATURATED = (
    "core-1 is saturated: a capable model scores 0.99 on it. Use it as a check, and season-1 to "
    "tell systems apart."
)


@frozen(kw_only=True)
class Card:
    """What `bench` gives: a row for each track, and last the overall one.

    Beside its figures, a row has `by_seed`, the Set-F1 on each of `seeds`, and `kinds`, which has
    the `hits` and the `occurrences` for each kind of trigger. A card of format 1 has neither.
    """

    suite: str
    hash: str
    """Of the suite's workloads and prompts. Only cards with the same hash can be compared."""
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
    seeds: Sequence[int] = field(factory=list)
    system: Mapping[str, Any] = field(factory=dict)
    """Its `parts`, with their options and the hashes of their code; `prompts`; who `served`."""

    @property
    def has_budgets(self) -> bool:
        """Whether its tracks are budgets of tokens."""
        return self.rows[0]["budget"] is not None

    @property
    def costs(self) -> tuple[str, ...]:
        """The columns that say what its score took."""
        return *(_ON_TOKENS if self.has_budgets else _ON_QUERIES), "dollars"

    @property
    def method(self) -> str:
        rest = "fewest_queries could have caught every post, with hindsight."
        return (
            "Set-F1 is a mean over seeds with its 95% t interval, cut to 0 and 1, and the overall "
            "one gives each track the same weight. The rest are totals. "
            + ("budget is in tokens a day." if self.has_budgets else rest)
        )

    @property
    def caveat(self) -> str:
        """What is known of its suite, however old the card is."""
        return _SATURATED if self.suite.startswith("core-1") else ""

    @property
    def table(self) -> Table:
        title = f"{self.policy} with {self.agent} on {self.suite} (hash {self.hash})"
        columns = ["track", *(["budget"] if self.has_budgets else []), "n", "set_f1", *self.costs]
        rows = [
            {key: row[key] for key in ("track", *_SCORE, *_COUNTS, "dollars")} for row in self.rows
        ]
        return Table(title, rows, columns, self.method, f"{self.source} {self.caveat}".strip())

    @property
    def recall(self) -> Table:
        """Recall by kind of trigger. It has no rows if the runs' details were not kept."""
        tracks = {row["track"]: row["kinds"] for row in self.rows}
        rows = [
            {"kind": kind, "occurrences": whole["occurrences"]}
            | {track: _share(kinds.get(kind)) for track, kinds in tracks.items()}
            for kind, whole in tracks[OVERALL].items()
        ]
        method = "An occurrence counts under time, scene or channel, and under its conditions."
        return Table("Recall by kind of trigger", rows, ["kind", "occurrences", *tracks], method)


def _share(counts: Mapping[str, int] | None) -> float | None:
    return counts["hits"] / counts["occurrences"] if counts and counts["occurrences"] else None


def as_a_share(figure: float | None) -> float | None:
    """Cut the end of an interval to what a score can be."""
    return None if figure is None else min(max(figure, 0.0), 1.0)


def save_card(card: Card, folder: Location) -> Path:
    """It replaces only a card of the very same runs."""
    name = f"{card.suite}-{fingerprint(card.hash, card.id, card.policy, card.agent)[:8]}.json"
    text = json.dumps({"format": FORMAT, **asdict(card)}, indent=1) + "\n"
    path = Path(folder, _FOLDER, name)
    old = read_card(path) if path.exists() else card
    is_the_same = evolve(old, source=card.source, version=card.version) == card
    return write_output(path, text, replace=is_the_same)


def card_files(folder: Path) -> list[Path]:
    return sorted((folder if folder.name == _FOLDER else folder / _FOLDER).glob("*.json"))


def required_card_files(folder: Path) -> list[Path]:
    if not (files := card_files(folder)):
        raise InputError(f"{folder}: holds no card. Name the --out of a finished pmsim bench.")
    return files


def cards_in(source: Card | Location) -> Iterator[Card]:
    if isinstance(source, Card):
        yield source
    elif not (path := Path(source)).is_dir():
        yield read_card(path)
    else:
        yield from map(read_card, required_card_files(path))


def read_card(path: Path) -> Card:
    top = load_json(read_text(path), str(path))
    if "suite" not in top:
        raise InputError(f"{path}: is no card. Give a file that pmsim bench wrote.")
    top.check_format(FORMAT)
    rows, seeds = list(map(_read_row, top.sections("rows"))), top.values("seeds", parse_count)
    if not rows or rows[-1]["track"] != OVERALL:
        raise top.error(f"must end with the track {OVERALL!r}. Use a copy of the card.", "rows")
    if any(len(row["by_seed"]) != len(seeds) for row in rows):
        raise top.error("must have a score for each of `seeds`. Use a copy of the card.", "rows")
    texts = {key: top.get(key, parse_text) for key in _TEXTS}
    rules, name = top.get("rules", parse_count, None), top.get("id", parse_text, None)
    system = {key: top.section("system").raw(key) for key in top.section("system")}
    return Card(rows=rows, rules=rules, id=name, seeds=seeds, system=system, **texts)


def _read_row(entry: Section) -> Row:
    row: Row = {"track": entry.get("track", parse_text)}
    row |= {key: as_a_share(entry.get(key, parse_value, None)) for key in _SCORE}
    row |= {key: entry.get(key, parse_count, None) for key in _COUNTS}
    row |= {"dollars": entry.get("dollars", parse_value, None)}
    kinds = entry.section("kinds")
    counts = {
        kind: {key: kinds.section(kind).get(key, parse_count) for key in ("hits", "occurrences")}
        for kind in kinds
    }
    return row | {"by_seed": entry.values("by_seed", parse_value), "kinds": counts}
