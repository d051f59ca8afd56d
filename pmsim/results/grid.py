"""The arms of a study as policies by agents."""

from collections import defaultdict
from collections.abc import Mapping

from pmsim.results.frame import CellRuns
from pmsim.results.labels import Labels

Cells = list[CellRuns]


def crossed(
    arms: Mapping[str, Cells], baseline: CellRuns
) -> dict[str, dict[str, tuple[Cells, Cells]]]:
    """By policy and agent, an arm's cells and those of the same agent under the baseline's policy.

    That policy comes first. It is empty unless there are at least two policies and two agents.
    """
    found: dict[str, dict[str, Cells]] = defaultdict(dict, {baseline.outline.policy.label: {}})
    for cells in arms.values():
        if not (outline := cells[0].outline).matched:
            agent = "panel" if outline.member else outline.agent.label
            found[outline.policy.label].setdefault(agent, cells)
    standards = found[baseline.outline.policy.label]
    short = Labels(standards)
    grid = {
        policy: {
            short(agent): (own[agent], first) for agent, first in standards.items() if agent in own
        }
        for policy, own in found.items()
    }
    is_grid = sum(len(row) > 1 for row in grid.values()) > 1
    return {policy: row for policy, row in grid.items() if row} if is_grid else {}
