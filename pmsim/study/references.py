"""The reference runs that go with a study."""

from collections.abc import Collection, Mapping

import pyarrow.compute as pc
from attrs import evolve

from pmsim.agents.mock.faults import NO_FAULTS_AT_BEATS
from pmsim.agents.mock.options import FaultOptions
from pmsim.specs.names import resolve, with_options
from pmsim.specs.spec import Spec
from pmsim.storage.references import Reference
from pmsim.storage.storage import Storage
from pmsim.study.execute import execute
from pmsim.study.options import RunOptions
from pmsim.study.plan import Cell, Study

MOST_PERFECT_SEEDS = 100
_AT_BEATS: dict[Reference, Mapping[str, float]] = {
    Reference.HEEDING: NO_FAULTS_AT_BEATS,
    Reference.IGNORING: {"nudge": 0},
}


def run_reference(
    study: Study, running: RunOptions, storage: Storage, kind: Reference
) -> Storage | None:
    """Make the reference runs of one kind for a study whose own runs are in `storage`.

    Returns where they are, or None if the study needs none. They never call a model.
    """
    runs = storage.read("runs", ["cell", "lone_beats"])
    beating = set(runs.filter(pc.field("lone_beats") > 0)["cell"].unique().to_pylist())
    if (reference := _reference_study(study, kind, beating)) is None:
        return None
    out = storage.path and kind.folder(storage.path)
    free: RunOptions = {"out": out, "detail": "runs", "max_dollars": None, "max_calls": 0}
    return execute(reference, running | free).storage


def _reference_study(study: Study, kind: Reference, beating: Collection[str]) -> Study | None:
    """`beating` holds the ids of the cells in whose runs a beat was a wake of its own."""
    live = [cell for cell in study.distinct if not cell.mark]
    if kind is Reference.PERFECT:
        perfect = resolve("agent", "mock:profile=perfect")
        agents = [(cell, perfect) for cell in live if _sweeps_a_schedule(cell)]
        study = evolve(study, seeds=study.seeds[:MOST_PERFECT_SEEDS], repeats=1)
    else:
        doubted = [cell for cell in live if cell.id in beating and _guesses_at_beats(cell)]
        agents = [(cell, _with_faults(cell.arm.agent, _AT_BEATS[kind])) for cell in doubted]
    cells = [
        evolve(cell, arm=evolve(cell.arm, name=cell.id, agent=agent, member=None), setting={})
        for cell, agent in agents
        if agent.identity != cell.arm.agent.identity
    ]
    return Study(tuple(cells), study.seeds, study.repeats) if cells else None


def _sweeps_a_schedule(cell: Cell) -> bool:
    """A policy that has code or agents of its own is left out, since its runs may not be free."""
    policy = cell.arm.policy
    varies_policy = any(cell.option(key)[0].kind == "policy" for key in cell.setting)
    return varies_policy and not (policy.is_code or policy.agents or cell.arm.matched)


def _guesses_at_beats(cell: Cell) -> bool:
    """Whether a verdict or some advice will rest on a fit that had no beats of their own."""
    agent = cell.arm.agent
    if not issubclass(agent.cls, FaultOptions) or agent.settings["fitted_at_beats"]:
        return False
    is_fitted = agent.settings["like"] or agent.settings["fitted_to"]
    return bool(cell.arm.member or (is_fitted and "every" in cell.setting))


def _with_faults(mock: Spec, faults: Mapping[str, float]) -> Spec:
    """A fault that the user has set on a shipped mock stays. A fit's own file sets them all."""
    given = mock.options if mock.settings["like"] else {}
    return with_options(mock, {name: one for name, one in faults.items() if name not in given})
