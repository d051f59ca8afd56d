"""The intention graph: versions as nodes, with `supersedes` and `after` edges.

networkx is slow to import, and only a workload with prerequisites needs it, so it is imported late.
"""

from collections.abc import Iterable
from typing import TYPE_CHECKING

from pmsim.triggers.trigger import kinds_of, untracked
from pmsim.util.errors import InputError, place, unknown
from pmsim.workload.model import Intention, Version, Workload
from pmsim.workload.occurrences import versions_told

if TYPE_CHECKING:
    import networkx as nx

Node = tuple[str, int]


def intention_graph(workload: Workload) -> "nx.DiGraph[Node]":
    """The workload's intentions as a networkx DAG.

    A node is `(id, version number)`, with `action`, `told`, `change` and its intention's `depth`:
    the length of the longest chain of prerequisites. An edge points at what came first, and its
    `kind` is `supersedes` (the version before) or `after` (a prerequisite's first version).

    A version that has a `delay`, `below`, `above`, `unless` (a channel and a cue) or `needs` has it
    on its node, as it has `nth` and the like. `snooze` and `skip` list when those were told of it.
    """
    import networkx as nx

    graph = _build(workload.intentions)
    depth: dict[str, int] = {}
    for name, number in reversed(list(nx.topological_sort(graph))):
        if number == 1:
            prerequisites = graph.successors((name, 1))
            depth[name] = max((depth[first] + 1 for first, _ in prerequisites), default=0)
        graph.nodes[name, number]["depth"] = depth[name]
    return graph


def _build(intentions: Iterable[Intention]) -> "nx.DiGraph[Node]":
    import networkx as nx

    graph: nx.DiGraph[Node] = nx.DiGraph()
    by_id = {intention.id: intention for intention in intentions}
    for name, intention in by_id.items():
        for number, version in enumerate(intention.versions, 1):
            graph.add_node(
                (name, number), action=version.action, told=version.told, change=version.change
            )
            graph.nodes[name, number].update(_conditions(version))
            if number > 1:
                graph.add_edge((name, number), (name, number - 1), kind="supersedes")
        for adjustment in intention.adjustments:
            facts = graph.nodes[name, versions_told(intention.versions, adjustment.told)]
            facts.setdefault(adjustment.change.value, []).append(adjustment.told)
        for first in intention.after:
            if first not in by_id:
                with place(f"intention {name!r}, after"):
                    raise unknown("intention", first, by_id)
            graph.add_edge((name, 1), (first, 1), kind="after")
    if not nx.is_directed_acyclic_graph(graph):
        waiting = [edge[0] for edge in nx.find_cycle(graph)]
        cycle = [name for name, _ in waiting]
        raise InputError(
            f"the intentions wait for each other in a cycle: {' → '.join([*cycle, cycle[0]])}. "
            "Remove one of them from an `after`."
        )
    return graph


def _conditions(version: Version) -> dict[str, object]:
    trigger = untracked(version.trigger)
    found: dict[str, object] = {
        "delay": trigger.delay or None,
        "below": trigger.below,
        "above": trigger.above,
        "unless": trigger.unless and (trigger.unless.channel, trigger.unless.cue),
        "needs": version.needs,
    }
    for kind in kinds_of(version.trigger):
        found |= {key: getattr(value, "name", value) for key, value in kind.values().items()}
    return {key: value for key, value in found.items() if value is not None}


def depths(workload: Workload) -> dict[str, int]:
    """The depth of each intention that has a prerequisite. Raises InputError on a broken graph."""
    if not any(intention.after for intention in workload.intentions):
        return {}
    nodes = intention_graph(workload).nodes(data=True)
    return {name: facts["depth"] for (name, _), facts in nodes if facts["depth"]}
