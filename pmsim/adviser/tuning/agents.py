"""`tune` judges a schedule with a perfect mock, and then says what other agents lose on top."""

from statistics import fmean, median

from attrs import evolve

from pmsim.adviser.tuning.rounds import Rounds, Setting, Trial
from pmsim.agents.bill import BillOptions
from pmsim.agents.mock.faults import PROFILES
from pmsim.agents.mock.options import FaultOptions
from pmsim.agents.mock.panel import members
from pmsim.basics.options import options_of
from pmsim.results.table import NO_TABLE, Table
from pmsim.specs.names import resolve, with_options
from pmsim.specs.spec import Spec
from pmsim.study.plan import Cell

_PANEL_SEEDS = 2  # each is run once for every member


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


def with_the_panel(rounds: Rounds, pick: Trial) -> Table:
    """The pick with each fitted mock in place of an unfitted one, on the first of its seeds."""
    cell, seeds = pick.setting.cell, pick.seeds[:_PANEL_SEEDS]
    if not _has_profiles(cell.arm.agent):
        return NO_TABLE
    same = (*options_of(BillOptions), "think")
    kept = {name: text for name, text in cell.arm.agent.options.items() if name in same}
    mock, cell = resolve("agent", "mock"), evolve(cell, setting={})
    seated = [
        evolve(cell, arm=evolve(cell.arm, agent=with_options(mock, own | kept), member=model))
        for model, own in members().items()
    ]
    (own,) = rounds.measure([Setting("pick", [cell], {})], seeds, stored=False)
    (panel,) = rounds.measure([Setting("panel", seated, {})], seeds, stored=False)
    named = [need.metric for need in rounds.needs if need.reminder]
    rows = [
        row | {"recall_lost": own.row["recall"] - row["recall"]}
        for row in panel.members
        if None not in (row["recall"], own.row["recall"])
    ]
    rows.sort(key=lambda row: row["recall_lost"])
    columns = ["model", "recall", "recall_lost", *named, "false_alarms_per_day"]
    columns += ["dollars"] if panel.row["dollars"] is not None else []
    method = (
        f"Means a run over seeds {panel.row['seeds']}, with a mock that was fitted to the model in "
        "place of the main agent, and at its prices."
    )
    return Table("What the panel loses on top", rows, columns, method, " ".join(panel.sources))


def of_the_panel(panel: Table, pick: Trial) -> str:
    lost = [row["recall_lost"] for row in panel]
    alarms = median(row["false_alarms_per_day"] for row in panel)
    mocks = "As the main model, mocks" if pick.setting.cell.arm.policy.agents else "Mocks"
    return (
        f"{mocks} fitted to {len(lost)} real models lose a further {fmean(lost):z.2f} of recall "
        f"on average, from {min(lost):z.2f} to {max(lost):z.2f}, with a median of {alarms:.1f} "
        "false alarms a day."
    )
