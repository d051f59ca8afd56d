"""`tune` judges a schedule with a perfect mock, and then says what other agents lose on top."""

from attrs import evolve

from pmsim.adviser.tuning.rounds import Rounds, Trial
from pmsim.agents.mock.faults import PROFILES
from pmsim.agents.mock.options import FaultOptions
from pmsim.results.table import NO_TABLE, Table
from pmsim.specs.names import with_options
from pmsim.specs.spec import Spec
from pmsim.study.plan import Cell
from pmsim.util.options import options_of


def _has_profiles(agent: Spec) -> bool:
    """Whether it takes the mock's profiles, whatever its class. A fitted mock does not."""
    if agent.settings.get("fitted_to") or agent.settings.get("like"):
        return False
    option = options_of(agent.cls).get("profile")
    return option is not None and set(PROFILES) <= set(option.codec.name.split("|"))


def perfect_by_default(cell: Cell) -> Cell:
    agent = cell.arm.agent
    if not _has_profiles(agent) or "profile" in agent.options:
        return cell
    own_default = agent.settings["profile"] != FaultOptions.profile
    return cell if own_default else _as_profile(cell, "perfect", cell.arm.name)


def _as_profile(cell: Cell, profile: str, arm_name: str) -> Cell:
    agent = with_options(cell.arm.agent, {"profile": profile})
    return evolve(cell, arm=evolve(cell.arm, name=arm_name, agent=agent))


def by_model(rounds: Rounds, trial: Trial) -> Table:
    """What a panel's row is made of. With no panel, it is empty."""
    title = f"Each fitted model at {trial.setting.name}"
    return rounds.table(title, trial.members, trial.sources, label="model")


def by_profile(rounds: Rounds, pick: Trial) -> Table:
    cell = pick.setting.cell
    if not _has_profiles(cell.arm.agent):
        return NO_TABLE
    settings = [evolve(pick.setting, cells=[_as_profile(cell, one, one)]) for one in PROFILES]
    trials = rounds.measure(settings, pick.seeds)
    rows = [trial.row | {"profile": trial.row["arm"]} for trial in trials]
    for row in rows:
        row["recall_lost"] = None if row["recall"] is None else rows[0]["recall"] - row["recall"]
    title = "What the agent loses on top"
    return rounds.table(title, rows, trials[0].sources, "recall_lost", label="profile")
