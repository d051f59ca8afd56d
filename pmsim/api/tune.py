"""`tune`: the cheapest setting that is good enough, chosen on some seeds, confirmed on others."""

from collections.abc import Iterable, Sequence
from contextlib import nullcontext
from functools import partial
from itertools import groupby, islice
from operator import attrgetter
from pathlib import Path
from typing import NamedTuple, Unpack

from attrs import evolve, frozen

from pmsim.api.drawing import draw
from pmsim.api.studies import Vary, short_study
from pmsim.api.tuning import agents, verdict
from pmsim.api.tuning.designs import Designs
from pmsim.api.tuning.findings import losses, spending
from pmsim.api.tuning.race import Race
from pmsim.api.tuning.requirements import Requirement
from pmsim.api.tuning.rounds import Rounds, Setting, Trial
from pmsim.basics.errors import InputError, place, unknown
from pmsim.basics.files import write_output
from pmsim.hosts import program_named
from pmsim.hosts.program import Program
from pmsim.policies import Assistant
from pmsim.results.answer import Answer, save_answer
from pmsim.results.table import NO_TABLE, Table
from pmsim.specs.names import Name
from pmsim.specs.timetables import timetable_of
from pmsim.specs.workloads import WorkloadFile
from pmsim.storage.files import MANIFEST, Files
from pmsim.storage.folder import Folder
from pmsim.storage.runs import known_metric
from pmsim.study.options import RunOptions
from pmsim.study.plan import Seeds, Study
from pmsim.study.processes import keeping_workers
from pmsim.study.progress import progress

TRIES = 3
_DAYS_SEARCHED, _FEWEST_SEEDS, _MOST_SEEDS = 240, 6, 20  # for a design that is not dropped


@frozen
class Tuning:
    choice: str | None
    """The recommended policy with its options, or None if nothing qualifies."""
    setting: dict[str, str] | None
    """The varied options' values in it."""
    verdict: str
    """The answer in words."""
    front: Table
    """Every setting on the first seeds. Those on the Pareto front have `pareto` set."""
    confirmation: Table
    profiles: Table
    """With `vary`, the choice under each unfitted profile. With the panel, for each model."""
    complete: bool
    notes: Sequence[str] = ()
    """Whose the figures are, what they rest on, and what was not tried."""
    losses: Table = NO_TABLE
    """The reminders that the choice loses most, each with its cause and a remedy."""
    spending: Table = NO_TABLE
    """The choice's dollars, by what woke the assistant."""
    panel: Table = NO_TABLE
    """What each fitted mock loses on top, if the search had an unfitted one."""
    commands: str | None = None
    """With `host`, the choice as the text to paste."""


class _Search(NamedTuple):
    trials: list[Trial]  # on the first seeds, cheapest first
    confirmations: list[Trial]
    candidates: Sequence[Setting]  # among which a pick may lie at the edge
    notes: Sequence[str]
    is_race: bool


def tune(
    policy: Name | Sequence[Name] = "assistant",
    *,
    vary: Vary | None = None,
    require: Sequence[str] | str,
    minimize: str | None = None,
    workload: Name = "week",
    agent: Name = "mock",
    seeds: Seeds | None = None,
    host: str | None = None,
    **running: Unpack[RunOptions],
) -> Tuning:
    """Search the varied options of one policy, or of each in a list.

    With `assistant` alone and no `vary`, search its designs, and drop hopeless ones early. `host`
    keeps to those that `openclaw`, `hermes` or `crontab` can run, and fills in `commands`.

    A mock is perfect here unless it is fitted or given a profile. `recall.ID` is one reminder's.

    A setting qualifies if the one-sided 95% bound meets each requirement, on `seeds` and again on
    as many fresh ones. With the panel, it must do so for every model. For `latency_p95`, a miss
    counts as infinite. `minimize` is by default `dollars` if the agent has prices, or else `calls`.
    """
    needs = [
        Requirement.parse(text) for text in ([require] if isinstance(require, str) else require)
    ]
    program = program_named(host) if host else None
    policies = policy if isinstance(policy, Sequence) and not isinstance(policy, str) else [policy]
    study = short_study(policies or ["assistant"], workload, agent, vary or {}, seeds)
    study = evolve(study, cells=tuple(map(agents.perfect_by_default, study.cells)))
    _check(study, needs, program, running)
    cost = _cost(study, minimize)
    is_race = not vary and len(policies) <= 1 and study.cells[0].arm.policy.cls is Assistant
    if is_race and seeds is None:
        study = evolve(study, seeds=_few_seeds(study))
    rounds = Rounds(study, needs, cost, running)
    with keeping_workers() if is_race else nullcontext():
        search = _race(rounds, program, running) if is_race else _grid(rounds, program)
        tuning = _answer(rounds, search, program, has_details=running.get("detail") != "runs")
    if (out := running.get("out")) and Path(out, MANIFEST).exists():
        _save(tuning, rounds, program, Path(out))
    return tuning


def _check(
    study: Study, needs: list[Requirement], program: Program | None, running: RunOptions
) -> None:
    if not needs or len(study.seeds) < 2:
        raise InputError("tuning needs a --require, and two or more seeds for a bound. Give both.")
    for need in (need for need in needs if need.reminder):
        known = timetable_of(study.cells[0].workload, study.seeds[0]).intentions
        with place(f"--require {need.text[:100]}"):
            if need.reminder not in known:
                raise unknown("reminder", need.reminder, known)
            if running.get("detail") == "runs":
                raise InputError("needs each reminder's outcome. Leave out --detail runs.")
    if study.paid:
        raise InputError("tune runs the mock. Fit one to your model with `pmsim calibrate`.")
    for policy in (cell.arm.policy for cell in study.cells):
        if program and policy.cls is not Assistant:
            raise InputError(
                f"--for {program.name}: has no settings for {policy.label}. Name assistant, or no "
                "policy."
            )
    if out := running.get("out"):
        Files(Path(out)).claim()


def _cost(study: Study, minimize: str | None) -> str:
    priced = study.cells[0].arm.agent.settings.get("price_in") is not None
    cost = known_metric(minimize or ("dollars" if priced else "calls"))
    if cost == "dollars" and not priced:
        raise InputError(
            "dollars are unknown. Give the agent prompt_tokens, price_in and price_out."
        )
    return cost


def _few_seeds(study: Study) -> range:
    days = timetable_of(study.cells[0].workload, 0).workload.days
    return range(min(_MOST_SEEDS, max(_FEWEST_SEEDS, round(_DAYS_SEARCHED / days))))


def _grid(rounds: Rounds, program: Program | None) -> _Search:
    cells = rounds.study.cells
    several = len({cell.arm.name for cell in cells}) > 1
    settings, objections = [], []
    for (arm, options), own in groupby(cells, attrgetter("arm.name", "setting")):
        names = [*([arm] if several else []), *(f"{k}={v}" for k, v in options.items())]
        setting = Setting(", ".join(names) or arm, list(own), dict(options))
        if program and (objection := program.objection(setting.cell.arm.policy.build())):
            objections.append(objection)
        else:
            settings.append(setting)
    if not settings:
        raise InputError(objections[0])
    trials = rounds.measure(settings, rounds.study.seeds)
    rounds.check_answerable(trials)
    trials.sort(key=rounds.rank)
    confirmations = _confirm(rounds, (trial for trial in trials if trial.qualifies))
    notes = [f"Some settings are left out: {objection}" for objection in dict.fromkeys(objections)]
    return _Search(trials, confirmations, settings, notes, is_race=False)


def _race(rounds: Rounds, program: Program | None, running: RunOptions) -> _Search:
    designs = Designs(rounds.study, rounds.needs, program)
    with progress(None, running.get("progress")) as advance:
        race = Race(designs, rounds, advance)
        confirmations = _confirm(rounds, race.qualifiers())
    trials = sorted(race.trials.values(), key=rounds.rank)
    candidates = [design for line in race.lines for design in line]
    return _Search(trials, confirmations, candidates, list(designs.untried()), is_race=True)


def _confirm(rounds: Rounds, qualifiers: Iterable[Trial]) -> list[Trial]:
    """Try each on fresh seeds of its own, until one holds up."""
    tried: list[Trial] = []
    for round_, trial in enumerate(islice(qualifiers, TRIES), start=1):
        tried += rounds.measure([trial.setting], rounds.fresh_seeds(round_))
        if tried[-1].qualifies:
            trial.row["chosen"] = True
            break
    return tried


def _answer(
    rounds: Rounds, search: _Search, program: Program | None, *, has_details: bool
) -> Tuning:
    trials, tried = search.trials, search.confirmations
    pick = tried[-1] if tried and tried[-1].qualifies else None
    shown = pick or rounds.measure([rounds.nearest(trials).setting], rounds.study.seeds)[0]
    lost = losses(shown, is_pick=bool(pick)) if has_details else NO_TABLE
    profiles, panel = agents.by_model(rounds, shown), NO_TABLE
    if pick is None:
        words = [
            verdict.of_nothing(rounds, shown, any_tried=bool(tried), has_vary=not search.is_race)
        ]
    else:
        words = [*verdict.of_the_pick(rounds, pick), *verdict.of_losses(lost)]
        words += verdict.of_edges(pick.setting, search.candidates)
        if not (profiles or search.is_race):
            profiles = agents.by_profile(rounds, pick)
        panel = agents.with_the_panel(rounds, pick)
        words += [agents.of_the_panel(panel)] if panel else []
    for trial in trials:
        trial.row["pareto"] = False
    for trial in rounds.front(trials):
        trial.row["pareto"] = True
    whose = max((trial.sources for trial in (*trials, shown)), key=len)
    others = [table for table in (profiles, panel) if table and table.source != " ".join(whose)]
    more = ["n", "pareto"] if search.is_race else ["pareto"]
    return Tuning(
        choice=pick.setting.cell.arm.policy.label if pick else None,
        setting=pick.setting.options if pick else None,
        verdict=verdict.of_problems(rounds) if rounds.problems else " ".join(words),
        front=rounds.table("Settings, cheapest first", [t.row for t in trials], whose, *more),
        confirmation=rounds.table("Confirmation on fresh seeds", [t.row for t in tried], whose),
        profiles=profiles,
        complete=not rounds.problems,
        notes=[*whose, *(f"{table.title}: {table.source}" for table in others), *search.notes],
        losses=lost,
        spending=spending(pick.results) if pick else NO_TABLE,
        panel=panel,
        commands=_commands(program, pick) if program and pick and not rounds.problems else None,
    )


def _commands(program: Program, pick: Trial) -> str:
    cell = pick.setting.cell
    is_own = cell.workload.cls is WorkloadFile
    workload = timetable_of(cell.workload, pick.seeds[0]).workload if is_own else None
    return program.settings(cell.arm.policy.build(), workload)


def tables_of(tuning: Tuning) -> dict[str, Table]:
    """In the order in which they are shown. Of a search of designs, only its front is."""
    front = tuning.front
    if "n" in front.columns:
        rows = [row for row in front if row["pareto"] or row.get("chosen")]
        title = f"The front of the {len(front)} designs that were tried, cheapest first"
        front = evolve(front, title=title, rows=rows, columns=front.columns[:-1])
    return {
        "front": front,
        "confirmation": tuning.confirmation,
        "profiles": tuning.profiles,
        "panel": tuning.panel,
        "spending": tuning.spending,
        "losses": tuning.losses,
    }


def _save(tuning: Tuning, rounds: Rounds, program: Program | None, folder: Path) -> None:
    draw(partial(_save_front, tuning.front, rounds, folder))
    tuning.front.save(folder / "front.csv")
    if program and tuning.commands:
        write_output(folder / program.file, tuning.commands, replace=True)
    elif program:
        (folder / program.file).unlink(missing_ok=True)  # it would be an earlier question's
    tables = [table for table in reversed(tables_of(tuning).values()) if table]
    studies = len(Folder(folder).pinned().manifest.studies)
    save_answer(Answer(tuning.verdict, tuning.notes, tables, tuning.commands, studies), folder)


def _save_front(front: Table, rounds: Rounds, folder: Path) -> None:
    from pmsim.reporting import plots  # matplotlib is slow to import

    limits = {need.metric: need.limit for need in rounds.needs}
    plots.save(plots.tuning(front, rounds.cost, limits), folder / "front", front.source)
