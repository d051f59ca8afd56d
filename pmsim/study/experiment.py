"""Experiment files, read into a study."""

import os
from pathlib import Path

from attrs import evolve

from pmsim.basics.documents import Section, load_yaml, one_of, parse_count, parse_flag, parse_text
from pmsim.basics.errors import place
from pmsim.basics.files import Location, read_text
from pmsim.specs.built_in import Kind
from pmsim.specs.names import Name, resolve
from pmsim.specs.spec import Spec
from pmsim.storage.runs import METRICS
from pmsim.study.plan import MAX_CELLS, Arm, Seeds, Study, check_size, parse_seeds, plan

_KEYS = (
    "format",
    "name",
    "arms",
    "grid",
    "agent",
    "workloads",
    "anchors",
    "vary",
    "design",
    "seeds",
    "repeats",
    "baseline",
    "metric",
    "cost_matched",
)


def grid(policies: list[Spec], agents: list[Spec]) -> list[Arm]:
    """Every policy with every agent. An arm is named by whichever of the two differ."""
    check_size(len(policies) * len(agents), MAX_CELLS, "arms")
    arms: dict[str, Arm] = {}
    for policy in policies:
        for agent in agents:
            if len(agents) == 1:
                stem = policy.label
            else:
                stem = agent.label if len(policies) == 1 else f"{policy.label} with {agent.label}"
            name = stem
            while name in arms:
                name = f"{stem} ({len(arms) + 1})"
            arms[name] = Arm(name, policy, agent)
    return list(arms.values())


def read_experiment(
    path: Location,
    *,
    workload: Name | None = None,
    agent: Name | None = None,
    seeds: Seeds | None = None,
    repeats: int | None = None,
) -> Study:
    """The study in a file. The arguments stand in for its keys; its paths start from its folder."""
    top = load_yaml(read_text(path), str(path))
    top.check_format()
    top.only(*_KEYS)
    folder = Path(path).parent

    def specs(section: Section, key: str, kind: Kind) -> list[Spec]:
        with place(section.at(key)):
            check_size(len(section.items(key)), MAX_CELLS, "names")
        return section.values(key, lambda name: resolve(kind, os.path.expandvars(name), folder))

    agents = [resolve("agent", agent)] if agent else specs(top, "agent", "agent")
    agents = agents or [resolve("agent", "mock")]
    listed, crossed = top.section("arms"), top.section("grid")
    crossed.only("policies", "agents")
    with place(listed.where):
        check_size(len(list(listed)), MAX_CELLS, "arms")
    arms = []
    for name in listed:
        given = listed.raw(name) or name
        entry = Section({"policy": given} if isinstance(given, str) else given, listed.at(name))
        entry.only("policy", "agent")
        policy = entry.get("policy", lambda name: resolve("policy", name, folder))
        arms.append(Arm(name, policy, (specs(entry, "agent", "agent") or agents)[0]))
    arms += grid(specs(crossed, "policies", "policy"), specs(crossed, "agents", "agent") or agents)
    names = [arm.name for arm in arms]
    if not arms or len(set(names)) < len(names):
        raise top.error(
            "needs arms with names of their own. Give `arms`, or `grid` with `policies`."
        )
    baseline = top.get("baseline", one_of("arm", names), names[0])
    if isinstance(top.raw("cost_matched"), list):
        matched = top.values("cost_matched", one_of("arm", names))
    else:
        matched = names if top.get("cost_matched", parse_flag, False) else []
    arms += [arm.cost_matched() for arm in arms if arm.name in matched]
    anchors = {
        name: folder / os.path.expandvars(name) for name in top.values("anchors", parse_text)
    }
    varied = top.section("vary")
    if isinstance(top.raw("seeds"), list):
        seeds = top.values("seeds", parse_count) if seeds is None else seeds
    settings = {
        "vary": {key: varied.values(key, parse_text) for key in varied},
        "seeds": top.get("seeds", parse_seeds, None) if seeds is None else seeds,
        "repeats": top.get("repeats", parse_count, 1) if repeats is None else repeats,
        "metric": top.get("metric", one_of("metric", METRICS), "set_f1"),
        "design": top.get("design", one_of("design", ("full", "fractional")), "full"),
    }
    workloads = [resolve("workload", workload)] if workload else specs(top, "workloads", "workload")
    with place(path):
        study = plan(
            arms,
            workloads or [resolve("workload", "week")],
            baseline=baseline,
            anchors=[
                evolve(resolve("workload", at), label=at.name)
                for at in anchors.values()
                if at.is_file()
            ],
            **settings,  # type: ignore[arg-type]
        )
    absent = [
        f"The anchor {name} is not there, and is left out."
        for name in anchors
        if not anchors[name].is_file()
    ]
    return evolve(study, name=top.get("name", parse_text, Path(path).stem), notes=tuple(absent))
