"""Whose some figures are, and what they rest on, in sentences that go wherever the figures go."""

from collections.abc import Iterator, Mapping

import numpy as np

from pmsim.results.frame import CellRuns, Frame
from pmsim.storage.manifest_schema import StoredSpec
from pmsim.util.errors import listing

FITTED = "a mock fitted to "
UNFITTED = "an unfitted mock"
PERFECT = f"{UNFITTED} (perfect)"
CHANGED = ", then changed"
_MARKS = {
    "hinted": "These are hinted, with channels named from the truth",
    "facts": "These policies read typed facts, so their figures are not their agent's alone",
    "replay": "These are replays of recorded runs, not live runs",
    "unmetered": "These were played from outside, with no token budget",
    "restored": "These were restored from a snapshot",
}


def whose(name: str, options: Mapping[str, object]) -> str:
    """As far as an agent's name and options tell, without building it."""
    if name == "<stand-in>" or {"profile", "fail_store"} <= options.keys():
        return UNFITTED
    if {"model", "base_url"} <= options.keys():
        return f"the model {options['model']}"
    return "an outside agent" if name == "<outside>" else f"the agent {name.split(':')[-1]}"


def sources(frame: Frame) -> list[str]:
    players = {cell: who for cell in frame.cells if (who := whose_of(frame, cell))}
    imitating = [
        cell
        for cell, who in players.items()
        if FITTED in who or (UNFITTED in who and who != PERFECT)
    ]
    guessing = {
        players[cell]
        for cell in imitating
        if has_lone_beats(frame, cell) and cell.agent.options.get("fitted_at_beats") != "true"
    }
    return [
        *_of_players(players),
        *_of_beats(len(guessing)),
        *_of_marks(frame),
        *_of_dropped(frame),
    ]


def _of_dropped(frame: Frame) -> Iterator[str]:
    lists = frame.texts("dropped", frame.rows)
    if names := sorted({name for listed in lists for name in listed.split(", ")}):
        yield f"The endpoint refused these settings, so they were not sent: {listing(names)}."


def _of_beats(mocks: int) -> Iterator[str]:
    if mocks:
        who = "the mock was" if mocks == 1 else f"{mocks} of the mocks were"
        yield f"This extrapolates: {who} fitted to no run in which a beat is a wake of its own."


def whose_of(frame: Frame, cell: CellRuns) -> str | None:
    """None if it never called an agent. Rows from before the column was added go by the specs."""
    if not np.nansum(frame.column("calls")[cell.rows]):
        return None
    if stored := frame.texts("whose", cell.rows):
        return stored[0]
    specs = frame.storage.manifest.specs
    agents = [one for spec in (cell.agent, cell.policy) for one in _innermost(spec, specs)]
    return " and ".join(dict.fromkeys(whose(agent.name, agent.options) for agent in agents))


def _innermost(spec: StoredSpec, specs: Mapping[str, StoredSpec]) -> Iterator[StoredSpec]:
    if spec.kind == "agent" and not spec.agents:
        yield spec
    for identity in spec.agents.values():
        yield from _innermost(specs[identity], specs)


def _of_players(players: Mapping[CellRuns, str]) -> Iterator[str]:
    who = list(dict.fromkeys(who for cell, who in players.items() if not cell.member))
    if members := {cell.member for cell in players if cell.member}:
        changed = any(cell.member and own.endswith(CHANGED) for cell, own in players.items())
        panel = f"a panel of {len(members)} mocks, each fitted to a real model"
        who.insert(0, f"{panel}{CHANGED}" if changed else panel)
    if who:
        caution = " An unfitted mock stands for no model." if UNFITTED in " ".join(who) else ""
        yield f"Figures are from {'; '.join(who)}.{caution}"


def has_lone_beats(frame: Frame, cell: CellRuns) -> bool:
    """Older rows do not say which beats came with a scene, so any beat counts."""
    lone, beats = (frame.column(key)[cell.rows] for key in ("lone_beats", "beats"))
    return bool(np.nansum(np.where(np.isnan(lone), beats, lone)))


def _of_marks(frame: Frame) -> Iterator[str]:
    marks = {cell: frame.texts("mark", cell.rows) for cell in frame.cells}
    for mark, meaning in _MARKS.items():
        if arms := list(dict.fromkeys(cell.arm for cell in marks if mark in marks[cell])):
            yield f"{meaning}: {listing(arms)}."
