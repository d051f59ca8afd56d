"""Experiment files, read into a study."""

import os
import re
from pathlib import Path

from attrs import evolve

from pmsim.specs.built_in import Kind
from pmsim.specs.names import Name, resolve
from pmsim.specs.spec import Spec
from pmsim.storage.runs import METRICS
from pmsim.study.plan import (
    MAX_CELLS,
    Arm,
    Seeds,
    Study,
    check_size,
    checked_seed,
    parse_seeds,
    plan,
    refuse_thousands,
)
from pmsim.util.documents import Section, load_yaml, one_of, parse_count, parse_flag, parse_text
from pmsim.util.errors import InputError, noting_warnings, place
from pmsim.util.files import Location, read_text
from pmsim.util.options import Blank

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


def _named_arms(name: str, policy: Spec, agents: list[Spec]) -> list[Arm]:
    """An entry of `arms` with each of its agents. With several, each arm says which it has."""
    distinct = {agent.label: agent for agent in agents}
    if len(distinct) == 1:
        return [Arm(name, policy, agents[0])]
    return [Arm(f"{name} with {label}", policy, agent) for label, agent in distinct.items()]


def _parse_seed(text: str) -> int:
    return checked_seed(int(text) if re.fullmatch(r"\d{1,99}", text) else parse_count(text))


def _seeds(top: Section) -> Seeds | None:
    if not isinstance(top.raw("seeds"), list):
        return top.get("seeds", parse_seeds, None)
    with place(top.at("seeds")):
        refuse_thousands([str(item) for item in top.items("seeds")])
    return top.values("seeds", _parse_seed)


def _values(varied: Section, key: str) -> list[str]:
    """The values to try for an option. A null in the list leaves it unset."""
    values, listed = varied.values(key, parse_text), varied.raw(key)
    for position, item in enumerate(listed if isinstance(listed, list) else ()):
        if item is None:
            values.insert(position, Blank.NONE)
    return values


def read_experiment(
    path: Location,
    *,
    workload: Name | None = None,
    agent: Name | None = None,
    seeds: Seeds | None = None,
    repeats: int | None = None,
) -> Study:
    """The study in a file. The arguments stand in for its keys; its paths start from its folder."""
    with noting_warnings() as warnings:
        study = _read(path, workload, agent, seeds, repeats)
    return evolve(study, notes=(*warnings, *study.notes))


def _read(
    path: Location,
    workload: Name | None,
    agent: Name | None,
    seeds: Seeds | None,
    repeats: int | None,
) -> Study:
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
    if "agents" in crossed and "policies" not in crossed:
        raise InputError(
            f"{crossed.at('agents')}: has no `policies` to be crossed with. Add those to `grid`. "
            "To run `arms` with several agents, list them under `agent`."
        )
    entries: dict[str, list[Arm]] = {}
    for name in listed:
        given = listed.raw(name) or name
        entry = Section({"policy": given} if isinstance(given, str) else given, listed.at(name))
        entry.only("policy", "agent")
        policy = entry.get("policy", lambda name: resolve("policy", name, folder))
        entries[name] = _named_arms(name, policy, specs(entry, "agent", "agent") or agents)
    arms = [arm for own in entries.values() for arm in own]
    arms += grid(specs(crossed, "policies", "policy"), specs(crossed, "agents", "agent") or agents)
    names = [arm.name for arm in arms]
    if not arms or len(set(names)) < len(names):
        raise top.error(
            "needs arms with names of their own. Give `arms`, or `grid` with `policies`."
        )
    called = {arm.name: [arm] for arm in arms} | entries  # an entry's name stands for all its arms
    baseline = called[top.get("baseline", one_of("arm", called), names[0])][0].name
    if isinstance(top.raw("cost_matched"), list):
        chosen = top.values("cost_matched", one_of("arm", called))
        matched = [arm.name for name in chosen for arm in called[name]]
    else:
        matched = names if top.get("cost_matched", parse_flag, False) else []
    arms += [arm.cost_matched() for arm in arms if arm.name in matched]
    anchors = {
        name: folder / os.path.expandvars(name) for name in top.values("anchors", parse_text)
    }
    varied = top.section("vary")
    settings = {
        "vary": {key: _values(varied, key) for key in varied},
        "seeds": _seeds(top) if seeds is None else seeds,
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
