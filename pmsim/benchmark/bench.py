"""`bench`: one policy and agent on a frozen suite, and their card."""

from pathlib import Path
from typing import Unpack

from attrs import evolve, frozen

from pmsim.api.dry_run import rehearse
from pmsim.api.studies import results_of
from pmsim.benchmark.scoring import card_of
from pmsim.benchmark.suite import Suite, suite_named
from pmsim.results.card import Card, save_card
from pmsim.results.provenance import sources
from pmsim.results.results import Results, frame_of
from pmsim.results.table import Table
from pmsim.specs.names import Name, resolve
from pmsim.study.accounts import with_folder
from pmsim.study.experiment import grid
from pmsim.study.options import RunOptions
from pmsim.study.plan import Study, plan
from pmsim.util.errors import noting_warnings
from pmsim.util.tokens import CHARACTERS_A_TOKEN

_DRY_SEEDS = 3


@frozen
class Bench:
    card: Card | None = None
    """None after a dry run, if any run is unfinished, or if several models served the runs."""
    path: Path | None = None
    """Where the card is stored, with `out`."""
    results: Results | None = None
    """The runs, as of any study. A dry run has none."""
    estimate: Table | None = None
    """After a dry run, what the quick suite and the full one would take."""


def bench(
    policy: Name,
    *,
    agent: Name = "mock",
    suite: str = "core-1",
    quick: bool = False,
    **running: Unpack[RunOptions],
) -> Bench:
    """Run a frozen suite, and return its card. With `out`, the card is stored beside the runs.

    Args:
        policy, agent: As for `run`.
        suite: `season-1`, which prices reliability, or `core-1`, which is a check.
        quick: Run the suite's short form.

    Example:
        >>> bench("oracle", quick=True).card.rows[-1]["set_f1"]
        1.0
    """
    chosen = suite_named(suite, quick=quick)
    if running.get("dry_run"):
        return Bench(estimate=_estimate(chosen.name.removesuffix("-quick"), policy, agent, running))
    study = _study(chosen, policy, agent)
    running = with_folder(study, running)
    results = results_of(study, {**running, "detail": running.get("detail") or "full"})
    frame = frame_of(results)
    if frame.parted or not results.complete or len(frame.started(frame.cells)) < len(chosen.seeds):
        return Bench(results=results)
    card = card_of(chosen, frame)
    return Bench(card, save_card(card, out) if (out := running.get("out")) else None, results)


def _study(suite: Suite, policy: Name, agent: Name) -> Study:
    with noting_warnings() as warnings:
        arms = grid([resolve("policy", policy)], [resolve("agent", agent)])
        study = plan(arms, list(map(suite.workload, suite.tracks)), vary={}, seeds=suite.seeds)
    return evolve(study, notes=tuple(warnings))


def _estimate(name: str, policy: Name, agent: Name, running: RunOptions) -> Table:
    rows, source = [], ""
    for suite in (suite_named(name, quick=True), suite_named(name, quick=False)):
        study = _study(suite, policy, agent)
        results, a_seed = rehearse(study, suite.seeds[:_DRY_SEEDS], running)
        totals = {key: float(amount * len(suite.seeds)) for key, amount in a_seed.items()}
        runs = len(suite.tracks) * len(suite.seeds)
        rows.append({"suite": suite.name, "runs": runs, **totals, "dollars": totals.get("dollars")})
        source = " ".join(sources(frame_of(results)))
    method = (
        f"From the typical mock on {_DRY_SEEDS} seeds of each track, billed for the llm agent's "
        f"prompts at {CHARACTERS_A_TOKEN} characters a token, with no cache, repairs or reasoning."
    )
    return Table("Estimate", rows, list(rows[0]), method, source)
