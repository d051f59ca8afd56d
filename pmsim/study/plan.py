"""A study: arms on workloads at settings of the varied options, over seeds and repeats."""

import re
from collections.abc import Iterable, Iterator, Mapping, Sequence
from contextlib import suppress
from functools import cached_property
from itertools import pairwise, product
from math import prod
from operator import index
from typing import Any

from attrs import evolve, field, frozen

from pmsim.agents.mock.panel import Panel, members
from pmsim.kernel.privileged import Privileged
from pmsim.kernel.world import MAX_WAKES
from pmsim.policies import Adaptive, Assistant
from pmsim.policies.replay import Script
from pmsim.policies.schedule import Scheduled
from pmsim.specs.local_modules import check_late_imports
from pmsim.specs.names import resolve, with_options
from pmsim.specs.spec import Spec
from pmsim.specs.timetables import timetable_of, warn_of_week
from pmsim.spending.journal_files import run_id_of
from pmsim.storage.runs import known_metric
from pmsim.storage.tables import TABLES
from pmsim.study.players import player
from pmsim.util.chance import fingerprint
from pmsim.util.durations import DAY
from pmsim.util.errors import InputError, place, unknown, warn
from pmsim.util.options import options_of
from pmsim.workload.model import MenuKind

RULES = 4
"""Part of every run's id. Raise it when a correction changes what a run gives."""
MAX_VARIED, MAX_CELLS, MAX_RUNS = 64, 5_000, 20_000_000
DEFAULT_SEEDS = 100
PANEL_SEEDS = 20  # by default; each is run once for every member
MAX_SEED = 2**63 - 1  # the most that the column of seeds holds
Seeds = int | str | Iterable[int]


@frozen
class Arm:
    name: str
    policy: Spec
    agent: Spec
    matched: str | None = None  # the arm whose queries this one spends at random
    member: str | None = None  # in a panel, the model that its agent was fitted to

    @property
    def agents(self) -> list[Spec]:
        """Its agent, those that this wraps, and those that its policy holds."""
        return [s for own in (self.agent, self.policy) for s in own.family() if s.kind == "agent"]

    def cost_matched(self) -> "Arm":
        return evolve(self, name=f"random, as {self.name}", matched=self.name)


@frozen(slots=False)
class Cell:
    """One arm on one workload at one setting: what is run once for each seed and repeat."""

    arm: Arm
    workload: Spec
    base: str  # the workload's label before any option is varied
    setting: Mapping[str, str] = field(factory=dict)  # the varied options, as text
    mark: str | None = None  # "replay" or "restored"
    origin: str | None = None  # a hash of what else decides it, if it is played from outside
    recorded: Mapping[tuple[int, int], Script] | None = None
    """For a replay: its runs by seed and repeat, with a script if an agent is to live them."""
    recorded_by: str | None = None  # whose decisions those are, unless another agent lives them
    edition: int = 0  # how often its plug-in has come out otherwise, with the same files

    def covers(self, seed: int, repeat: int) -> bool:
        return self.recorded is None or (seed, repeat) in self.recorded

    @property
    def specs(self) -> tuple[Spec, Spec, Spec]:
        return self.workload, self.arm.policy, self.arm.agent

    @cached_property
    def unmatched(self) -> "Cell":
        """For a cost-matched cell, the one whose queries it spends."""
        return evolve(self, arm=evolve(self.arm, matched=None))

    @cached_property
    def id(self) -> str:
        identities = [spec.identity for spec in self.specs]
        first = fingerprint(RULES, identities, bool(self.arm.matched), self.mark, self.origin)
        return fingerprint(first, self.edition) if self.edition else first

    @property
    def plug_ins(self) -> list[Spec]:
        return [spec for own in self.specs for spec in own.family() if spec.is_plug_in]

    @cached_property
    def row_mark(self) -> str | None:
        """Its own mark, or else what its arm or its policy calls for."""
        if self.arm.matched:
            return "cost-matched"
        if self.mark is None and issubclass(self.arm.policy.cls, Privileged):
            policy: Privileged = self.arm.policy.build()
            return policy.mark
        return self.mark

    @cached_property
    def agent_has_facts(self) -> bool:
        """Whether any of its agents gets typed facts, and not just text."""
        return any(agent.declares("facts") for agent in self.arm.agents)

    @cached_property
    def whose(self) -> str:
        players = (player(agent) for agent in self.arm.agents if not agent.agents)
        return self.recorded_by or " and ".join(dict.fromkeys(players))

    def run_id(self, seed: int, repeat: int) -> str:
        return run_id_of(self.id, seed, repeat)

    def option(self, key: str) -> tuple[Spec, str]:
        """The spec and the option that a key such as `agent.forget` stands for."""
        kind, dot, name = key.partition(".")
        specs = {"policy": self.arm.policy, "agent": self.arm.agent, "workload": self.workload}
        if dot and kind not in specs:
            raise unknown("prefix", kind, specs)
        return (specs[kind], name) if dot else (self.arm.policy, key)

    def value(self, key: str) -> Any:
        """An option as its column holds it: a number, a truth value, or else text."""
        spec, name = self.option(key)
        if (value := spec.settings.get(name)) is None:
            return None
        option = options_of(spec.cls)[name]
        typed = option.codec.name in ("integer", "number", "duration", "true|false")
        return value if typed else option.show(value)


@frozen
class Study:
    cells: tuple[Cell, ...]
    seeds: Sequence[int]
    repeats: int = 1
    baseline: str | None = None
    metric: str = "set_f1"
    name: str | None = None
    notes: tuple[str, ...] = ()

    def __attrs_post_init__(self) -> None:
        if self.seeds:
            checked_seed(self.seeds[-1])

    @property
    def distinct(self) -> list[Cell]:
        """Cells that are the same in all but name are run once."""
        return list({cell.id: cell for cell in reversed(self.cells)}.values())[::-1]

    def run_ids(self) -> Iterator[str]:
        for cell in self.distinct:
            runs = ((seed, repeat) for seed in self.seeds for repeat in range(self.repeats))
            yield from (cell.run_id(*run) for run in runs if cell.covers(*run))

    @property
    def models(self) -> list[Spec]:
        """The agents that say that they call a model."""
        agents = (agent for cell in self.cells for agent in cell.arm.agents)
        return [agent for agent in agents if agent.declares("calls_model")]

    @property
    def has_own_players(self) -> bool:
        """Whether a policy, an agent or a memory is a plug-in, and so may call a model unsaid."""
        specs = (spec for cell in self.cells for spec in cell.plug_ins)
        return any(spec.kind != "workload" for spec in specs)

    @property
    def paid(self) -> bool:
        return bool(self.models)


def checked_seed(seed: Any) -> int:
    if not hasattr(seed, "__index__") or not 0 <= index(seed) <= MAX_SEED:
        raise InputError(
            f"seed {seed!r:.100}: is out of range. Use a whole number from 0 to 2^63 - 1."
        )
    return index(seed)


def refuse_thousands(items: Sequence[str]) -> None:
    """Refuse a list that looks like a number such as 1,000, cut at its comma."""
    for first, second in pairwise(items):
        if re.search(r"(?<![\d.])\d{1,3}$", first) and re.match(r"0\d\d(?!\d)", second):
            raise InputError(
                f"'{first},{second}' may be one value or two. Write {first}{second}, or "
                f"{first},{re.sub(r'^0{1,2}', '', second)}."
            )


def _refuse_separators(seeds: str) -> None:
    if re.fullmatch(r"[1-9]\d?,[1-9]\d\d", seeds):
        raise InputError(
            f"{seeds!r} may be one number or two seeds. Write {seeds.replace(',', '')}, or "
            f"{seeds.replace(',', ', ')!r} with a space."
        )
    if re.search(r"\d\s+\d", seeds):
        words = [re.sub(r"^0+(?=\d)", "", word) for word in seeds.split()]
        raise InputError(
            f"{seeds[:100]!r} may be a list or one number. Write {','.join(words)[:100]}, or "
            f"{''.join(seeds.split())[:100]}."
        )
    refuse_thousands(seeds.split(","))


def parse_seeds(seeds: Seeds) -> Sequence[int]:
    """`200` is 0 to 199. `100-199` and `3,5,8` are what they say, as is a list."""
    if isinstance(seeds, Iterable) and not isinstance(seeds, str):
        chosen = seeds if isinstance(seeds, range) else sorted(set(map(checked_seed, seeds)))
        if not chosen:
            raise InputError("seeds: none is given. Use whole numbers from 0.")
        if isinstance(chosen, range):
            distance = abs(checked_seed(chosen[-1]) - checked_seed(chosen[0]))
            check_size(distance // abs(chosen.step) + 1, MAX_RUNS, "seeds")
        return chosen
    with place("seeds"):
        _refuse_separators(str(seeds).strip())
    text = str(seeds).replace(" ", "").replace("\u2013", "-")
    if not re.fullmatch(r"\d{1,99}(-\d{1,99})?(,\d{1,99}(-\d{1,99})?)*", text):
        raise InputError(f"seeds: {text[:100]!r} is not understood. Write 200, 100-199 or 3,5,8.")
    ends = [[checked_seed(int(end)) for end in part.split("-")] for part in text.split(",")]
    spans = [range(int(text))] if text.isdigit() else [range(e[0], e[-1] + 1) for e in ends]
    if not all(spans):
        raise InputError(f"seeds: {text!r} holds no seed. Write 200, 100-199 or 3,5,8.")
    check_size(sum(span.stop - span.start for span in spans), MAX_RUNS, "seeds")
    return spans[0] if len(spans) == 1 else sorted({seed for span in spans for seed in span})


def check_size(size: int, limit: int, what: str) -> None:
    if size > limit:
        raise InputError(f"{size:,} {what} are over the limit of {limit:,}. Split the study.")


def fractional(factors: int) -> list[tuple[int, ...]]:
    """A two-level design of resolution IV: no main effect is mixed up with a pair of others."""
    bits = max(1, (2 * factors - 1).bit_length()) if factors > 3 else factors
    runs = range(2**bits)
    # Each factor is the parity of an odd number of the run's bits, so no two make a third.
    masks = sorted((mask for mask in runs if mask.bit_count() % 2), key=int.bit_count)[:factors]
    return [tuple((run & mask).bit_count() % 2 for mask in masks) for run in runs]


def _settings(vary: Mapping[str, Sequence[str]], design: str) -> Iterator[dict[str, str]]:
    check_size(len(vary), MAX_VARIED, "varied options")
    for key, values in vary.items():
        if not values or (design == "fractional" and len(values) != 2):
            needs = "exactly two values in a fractional design" if values else "at least one value"
            raise InputError(f"vary {key}: needs {needs}. Correct the list.")
        with place(f"vary {key}"):
            refuse_thousands(values)
    if design == "fractional":
        rows: Iterable[Sequence[int]] = fractional(len(vary))
    else:
        check_size(prod(map(len, vary.values())), MAX_CELLS, "settings")
        rows = product(*(range(len(values)) for values in vary.values()))
    return ({key: vary[key][n] for key, n in zip(vary, row, strict=True)} for row in rows)


class _Varier:
    """Applies settings to cells, and builds each distinct spec once."""

    def __init__(self) -> None:
        self._specs: dict[object, Spec] = {}
        self._mock = resolve("agent", "mock")

    def apply(self, cell: Cell, setting: Mapping[str, str]) -> Cell:
        given: dict[str, dict[str, str]] = {"policy": {}, "agent": {}, "workload": {}}
        for key, text in setting.items():
            with place(f"vary {key}"):
                spec, name = cell.option(key.lower().replace("-", "_"))
            given[spec.kind][name] = text
        policy, agent, workload = specs = [
            self._varied(spec, given[spec.kind])
            for spec in (cell.arm.policy, cell.arm.agent, cell.workload)
        ]
        shown = {
            name
            if spec.kind == "policy" and name not in TABLES["runs"]
            else f"{spec.kind}.{name}": text
            for spec in specs
            for name, text in spec.options.items()
            if name.lower() in given[spec.kind]
        }
        return Cell(evolve(cell.arm, policy=policy, agent=agent), workload, cell.base, shown)

    def expand_panel(self, cell: Cell) -> list[Cell]:
        """A panel's cell becomes one for each member. They keep the arm's name."""
        if (panel := cell.arm.agent).cls is not Panel:
            return [cell]
        agents = {
            model: self._varied(self._mock, {**own, **panel.options})
            for model, own in members().items()
        }
        return [evolve(cell, arm=evolve(cell.arm, agent=a, member=m)) for m, a in agents.items()]

    def _varied(self, spec: Spec, given: Mapping[str, object]) -> Spec:
        key = id(spec), repr(given)  # a blank equals the word none, but its repr differs
        if key not in self._specs:
            with place(f"vary, for the {spec.kind} {spec.label}"):
                varied = with_options(spec, given)
            self._specs[key] = varied.checked()
        return self._specs[key]


def _check_beats(cell: Cell) -> None:
    """Refuse now what the kernel would stop at its limit. For adaptive, `every` is only a floor."""
    policy = cell.arm.policy
    if issubclass(policy.cls, Scheduled | Assistant) and policy.cls is not Adaptive:
        every, active = policy.settings.get("every"), policy.settings.get("active") or (0, DAY)
        days = cell.workload.settings.get("days") or timetable_of(cell.workload, 0).workload.days
        if every and (beats := days * (active[1] - active[0]) // every) > MAX_WAKES:
            raise InputError(
                f"policy {policy.label}: {beats:,} beats in {days} days are over the limit of "
                f"{MAX_WAKES:,} wakes. Beat less often, or use fewer days."
            )


def _check_summaries(cell: Cell) -> None:
    is_lossy = any(agent.settings.get("summary_loss") for agent in cell.arm.agents)
    if is_lossy and issubclass(cell.arm.policy.cls, Assistant):
        raise InputError(
            f"policy {cell.arm.policy.label}: keeps its reminders outside the chat, where no "
            "summary can lose them. Leave out summary_loss, or use the policy summary."
        )


def _check_plug_ins(cells: Iterable[Cell]) -> None:
    """Refuse plug-ins that one study could not tell apart."""
    plug_ins = {id(spec): spec for cell in cells for spec in cell.plug_ins}.values()
    classes: dict[str, type] = {}
    for spec in plug_ins:
        if spec.given_class and classes.setdefault(spec.identity, spec.cls) is not spec.cls:
            raise InputError(
                f"two classes called {spec.label} have the same source. Make what differs between "
                "them an option, or give each a version of its own."
            )
    check_late_imports([(spec.source or "", spec.modules) for spec in plug_ins if spec.modules])


def _warn_of_no_menu(cell: Cell) -> None:
    policy = cell.arm.policy
    needs_menu = issubclass(policy.cls, Privileged) and policy.build().needs_menu
    if needs_menu and not cell.workload.is_code:
        menu = timetable_of(cell.workload, 0).workload.menu
        if menu is MenuKind.NONE:
            warn(
                f"{policy.label} knows of the tasks only from the menu, and {cell.workload.label} "
                "has none. Add told=true, or give the workload a menu."
            )


def plan(
    arms: Sequence[Arm],
    workloads: Sequence[Spec],
    *,
    vary: Mapping[str, Sequence[str]],
    seeds: Seeds | None,
    repeats: int = 1,
    baseline: str | None = None,
    metric: str = "set_f1",
    design: str = "full",
    anchors: Sequence[Spec] = (),
) -> Study:
    """The study of every arm on every workload. Workload options are not varied on `anchors`."""
    known_metric(metric)
    if repeats < 1:
        raise InputError("repeats: is less than 1. Use 1 or more.")
    settings = list(_settings(vary, design))
    check_size(len(arms) * len(workloads) * len(settings), MAX_CELLS, "cells in the grid")
    fixed = [{k: v for k, v in s.items() if not k.startswith("workload.")} for s in settings]
    varier, cells = _Varier(), {}
    for workload in (*workloads, *anchors):
        for setting in fixed if any(workload is anchor for anchor in anchors) else settings:
            for arm in arms:
                cell = varier.apply(Cell(arm, workload, workload.label), setting)
                cells[arm.name, workload.label, *cell.setting.items()] = cell
    for cell in cells.values():
        _check_beats(cell)
        _check_summaries(cell)
        _warn_of_no_menu(cell)
    _check_plug_ins(cells.values())
    expanded = [one for cell in cells.values() for one in varier.expand_panel(cell)]
    check_size(len(expanded), MAX_CELLS, "cells in the grid, with one for each of a panel's mocks,")
    study = Study(tuple(expanded), (), repeats, baseline, metric)
    if seeds is None and study.paid:
        raise InputError("a model's calls cost time or money, so --seeds has no default. Give it.")
    usual = min(DEFAULT_SEEDS, PANEL_SEEDS) if len(expanded) > len(cells) else DEFAULT_SEEDS
    chosen = parse_seeds(usual if seeds is None else seeds)
    check_size(len(expanded) * len(chosen) * repeats, MAX_RUNS, "runs")
    for workload in {cell.workload.identity: cell.workload for cell in study.cells}.values():
        if workload.is_code:
            with suppress(InputError):  # a week that cannot be made fails its own run
                warn_of_week(workload, chosen[0])
    return evolve(study, seeds=chosen)


def resized(study: Study, seeds: Seeds | None, repeats: int | None) -> Study:
    """The study on other seeds or with other repeats, where those are given."""
    if repeats is not None and repeats < 1:
        raise InputError("repeats: is less than 1. Use 1 or more.")
    chosen = study.seeds if seeds is None else parse_seeds(seeds)
    check_size(len(study.cells) * len(chosen) * (repeats or study.repeats), MAX_RUNS, "runs")
    return evolve(study, seeds=chosen, repeats=repeats or study.repeats)
