"""`bench`: one policy and agent on the frozen suite, and their card."""

from importlib.metadata import version
from pathlib import Path
from typing import Unpack

import numpy as np
from attrs import evolve, frozen

from pmsim.api.dry_run import rehearse
from pmsim.api.studies import results_of
from pmsim.benchmark import suite as suites
from pmsim.benchmark.cards import OVERALL, SPENDING, Card, save_card
from pmsim.benchmark.suite import TRACKS, Suite
from pmsim.results import statistics
from pmsim.results.frame import Frame
from pmsim.results.provenance import sources
from pmsim.results.results import Results, frame_of
from pmsim.results.statistics import Values, figure
from pmsim.results.table import Row, Table
from pmsim.specs.names import Name, resolve
from pmsim.study.accounts import with_folder
from pmsim.study.experiment import grid
from pmsim.study.options import RunOptions
from pmsim.study.plan import RULES, Arm, Study, plan
from pmsim.util.chance import fingerprint
from pmsim.util.errors import noting_warnings
from pmsim.util.tokens import CHARACTERS_A_TOKEN

_DRY_SEEDS = 3
_READS_FACTS = "The agent reads typed facts, so its score says nothing of how hard the text is."
_OWN_PROMPTS = "The agent has prompts of its own, in place of the suite's."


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
    policy: Name, *, agent: Name = "mock", quick: bool = False, **running: Unpack[RunOptions]
) -> Bench:
    """Run a frozen suite, and return its card. With `out`, the card is stored beside the runs.

    Args:
        policy, agent: As for `run`.
        quick: Run the suite's short form.

    Example:
        >>> bench("oracle", quick=True).card.rows[-1]["set_f1"]
        1.0
    """
    if running.get("dry_run"):
        return Bench(estimate=_estimate(policy, agent, running))
    suite = suites.QUICK if quick else suites.FULL
    study = _study(suite, policy, agent)
    running = with_folder(study, running)
    results = results_of(study, {**running, "detail": running.get("detail") or "full"})
    frame = frame_of(results)
    if frame.parted or not results.complete or len(frame.started(frame.cells)) < len(suite.seeds):
        return Bench(results=results)
    card = _card(suite, study, frame)
    return Bench(card, save_card(card, out) if (out := running.get("out")) else None, results)


def _study(suite: Suite, policy: Name, agent: Name) -> Study:
    with noting_warnings() as warnings:
        arms = grid([resolve("policy", policy)], [resolve("agent", agent)])
        study = plan(arms, list(map(suite.workload, TRACKS)), vary={}, seeds=suite.seeds)
    return evolve(study, notes=tuple(warnings))


def _card(suite: Suite, study: Study, frame: Frame) -> Card:
    seeds, contents = np.array(suite.seeds), suites.contents(suite)
    by_track = {}
    for track in TRACKS:
        own = suite.workload(track).identity
        cells = [cell for cell in frame.cells if cell.outline.workload.id == own]
        by_track[track] = {key: frame.per_seed(cells, key, seeds) for key in ("set_f1", *SPENDING)}
    overall = {key: np.sum([own[key] for own in by_track.values()], 0) for key in by_track["plain"]}
    overall["set_f1"] /= len(TRACKS)
    fewest = contents.fewest_queries | {OVERALL: sum(contents.fewest_queries.values())}
    arm, called = study.cells[0].arm, overall["calls"].any()
    agent = "panel" if arm.member else arm.agent.label
    return Card(
        suite=suite.name,
        hash=contents.hash,
        policy=arm.policy.label,
        agent=agent if called else "no agent",
        source=" ".join([*sources(frame), *(_cautions(arm) if called else ())]),
        version=version("pmsim"),
        rules=RULES,
        id=fingerprint(sorted(cell.outline.id for cell in frame.cells))[:8],
        rows=[
            _row(name, own, fewest[name]) for name, own in (by_track | {OVERALL: overall}).items()
        ],
    )


def _row(track: str, figures: dict[str, Values], fewest: int) -> Row:
    estimate = statistics.estimate(figures["set_f1"])
    row = {"track": track, "n": estimate.n, **figure("set_f1", estimate), "fewest_queries": fewest}
    for key in SPENDING:
        total = float(figures[key].sum())
        row[key] = None if np.isnan(total) else total if key == "dollars" else round(total)
    return row


def _cautions(arm: Arm) -> list[str]:
    agents = arm.agents
    own_prompts = any(
        one.settings.get(key) for one in agents for key in ("system_prompt", "turn_prompt")
    )
    reads_facts = any(agent.declares("facts") for agent in agents)
    return [*([_READS_FACTS] if reads_facts else []), *([_OWN_PROMPTS] if own_prompts else [])]


def _estimate(policy: Name, agent: Name, running: RunOptions) -> Table:
    rows, source = [], ""
    for suite in (suites.QUICK, suites.FULL):
        study = _study(suite, policy, agent)
        results, a_seed = rehearse(study, suite.seeds[:_DRY_SEEDS], running)
        totals = {key: float(amount * len(suite.seeds)) for key, amount in a_seed.items()}
        runs = len(TRACKS) * len(suite.seeds)
        rows.append({"suite": suite.name, "runs": runs, **totals, "dollars": totals.get("dollars")})
        source = " ".join(sources(frame_of(results)))
    method = (
        f"From the typical mock on {_DRY_SEEDS} seeds of each track, billed for the llm agent's "
        f"prompts at {CHARACTERS_A_TOKEN} characters a token, with no cache, repairs or reasoning."
    )
    return Table("Estimate", rows, list(rows[0]), method, source)
