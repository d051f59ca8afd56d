"""The intention graph: versions as nodes, with `supersedes` and `after` edges."""

from collections.abc import Iterable

import networkx as nx

from pmsim.basics.errors import InputError, place, unknown
from pmsim.workload.model import Intention, Workload

Node = tuple[str, int]


def intention_graph(workload: Workload) -> "nx.DiGraph[Node]":
    """The workload's intentions as a networkx DAG.

    A node is `(id, version number)`, with `action`, `told`, `change` and its intention's `depth`:
    the length of the longest chain of prerequisites. An edge points at what came first, and its
    `kind` is `supersedes` (the version before) or `after` (a prerequisite's first version).
    """
    graph = _build(workload.intentions)
    depth: dict[str, int] = {}
    for name, number in reversed(list(nx.topological_sort(graph))):
        if number == 1:
            depth[name] = 1 + max((depth[first] for first, _ in graph[name, 1]), default=-1)
        graph.nodes[name, number]["depth"] = depth[name]
    return graph


def _build(intentions: Iterable[Intention]) -> "nx.DiGraph[Node]":
    graph: nx.DiGraph[Node] = nx.DiGraph()
    by_id = {intention.id: intention for intention in intentions}
    for name, intention in by_id.items():
        for number, version in enumerate(intention.versions, 1):
            graph.add_node(
                (name, number), action=version.action, told=version.told, change=version.change
            )
            if number > 1:
                graph.add_edge((name, number), (name, number - 1), kind="supersedes")
        for first in intention.after:
            if first not in by_id:
                with place(f"intention {name!r}, after"):
                    raise unknown("intention", first, by_id)
            graph.add_edge((name, 1), (first, 1), kind="after")
    if not nx.is_directed_acyclic_graph(graph):
        cycle = [edge[0][0] for edge in nx.find_cycle(graph)]
        raise InputError(
            f"the intentions wait for each other in a cycle: {' → '.join([*cycle, cycle[0]])}. "
            "Remove one of them from an `after`."
        )
    return graph


def depths(workload: Workload) -> dict[str, int]:
    """The depth of each intention that has a prerequisite. Raises InputError on a broken graph."""
    if not any(intention.after for intention in workload.intentions):
        return {}
    nodes = intention_graph(workload).nodes
    return {node[0]: depth for node in nodes if (depth := nodes[node]["depth"])}
