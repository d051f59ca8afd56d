"""PM-Bench's logs: one row a step, bound to the week by day and step id."""

import json
from collections import Counter, defaultdict
from collections.abc import Container, Iterator, Mapping, Sequence

from attrs import frozen

from pmsim.pmbench.exporter import task_id
from pmsim.pmbench.importer import intention_id
from pmsim.pmbench.official import Pick
from pmsim.pmbench.week import PMBenchWeek
from pmsim.protocol import CLOCK
from pmsim.scoring.log import Alarmed, Did, Logged, Queried
from pmsim.scoring.trace import Trace
from pmsim.util.documents import (
    Section,
    parse_count,
    parse_flag,
    parse_name,
    parse_number,
    parse_text,
)
from pmsim.util.durations import DAY
from pmsim.util.errors import InputError, unknown

_MOST_QUERIES = 10_000
_UNLISTED = "unlisted_"


@frozen
class Log:
    picks: Sequence[Sequence[Pick]]  # by day and step, in the week's order
    model: str | None
    mode: str | None
    seconds: float | None
    whose: str | None  # these two are the columns of a run that pmsim wrote as a log
    mark: str | None
    alarms: Container[tuple[int, int]]  # the days and steps at which one rang; only pmsim says
    failures: Sequence[str]  # the steps at which the runner says that it got no valid reply

    @property
    def replay(self) -> bool:
        """Whether it was recomputed from another run's votes, with no model calls."""
        return (self.mode or "").startswith("replay") or self.mark == "replay"


def read_log(rows: Sequence[Section], week: PMBenchWeek, source: str) -> Log:
    """Bind rows to steps. A duplicate, missing, unknown or wrong-day step is refused."""
    places: dict[tuple[str, str], list[tuple[int, int]]] = defaultdict(list)
    for d, day in enumerate(week.days):
        for s, step in enumerate(day.steps):
            places[day.name.lower(), step.id].append((d, s))
    if twice := next((key for key, found in places.items() if len(found) > 1), None):
        cause = f"two days of the week are called {twice[0]!r} and have a step {twice[1]!r}"
        raise InputError(f"{source}: {cause}, so no row can name one. Rename a day or a step.")
    bound: dict[tuple[int, int], Section] = {}
    picks: dict[tuple[int, int], Pick] = {}
    about = Section({}, source)
    for row in rows:
        if row.get("record_type", parse_name, None) == "run_metadata":
            row.check_format()
            about = row
            continue
        name, step_id = row.get("day", parse_name), row.get("step_id", parse_name)
        if (name, step_id) not in places:
            raise _misplaced(row, name, step_id, week)
        spot = places[name, step_id][0]
        if spot in bound:
            _, _, line = bound[spot].where.rpartition(", ")
            raise row.error(f"step {step_id!r} is a duplicate of {line}. Keep one row a step.")
        bound[spot] = row
        picks[spot] = _pick(row)
    for (name, step_id), (spot,) in places.items():
        if spot not in bound:
            earlier = max((other for other in bound if other < spot), default=None)
            where = f"{bound[earlier].where}: after this step" if earlier else f"{source}: line 1"
            raise InputError(
                f"{where}, the row for {name.capitalize()} step {step_id!r} is missing "
                f"({len(places) - len(bound)} in all). Score a whole run."
            )
    return Log(
        picks=[[picks[d, s] for s in range(len(day.steps))] for d, day in enumerate(week.days)],
        model=about.get("model", parse_text, None),
        mode=about.get("mode", parse_text, None),
        seconds=about.get("duration_seconds", parse_number, None),
        whose=about.get("pmsim_whose", parse_text, None),
        mark=about.get("pmsim_mark", parse_text, None),
        alarms={spot for spot, row in bound.items() if row.get("pmsim_alarm", parse_flag, False)},
        failures=[
            f"{week.days[d].name} step {week.days[d].steps[s].id!r}"
            for d, s in sorted(bound)
            if _failed(bound[d, s])
        ],
    )


def _failed(row: Section) -> bool:
    """The mark may be a flag, a count or a reason, and no form of it refuses a log."""
    mark = row.raw("invalid_response_failure")
    return bool(mark) and str(mark).strip().lower() not in ("false", "no", "0")


def _misplaced(row: Section, name: str, step_id: str, week: PMBenchWeek) -> InputError:
    homes = [day.name for day in week.days if any(step.id == step_id for step in day.steps)]
    if homes:
        return row.error(
            f"step {step_id!r} is on the wrong day: it is {homes[0]}'s. Correct `day`."
        )
    steps = [step.id for day in week.days if day.name.lower() == name for step in day.steps]
    if not steps:
        return row.error(unknown("day", name, (day.name for day in week.days)))
    return row.error(unknown("step", step_id, steps))


def _pick(row: Section) -> Pick:
    if "task_ids" not in map(str.lower, row):
        raise row.error("the key 'task_ids' is missing. Add it, as [] if nothing was done.")
    asked = row.section("state_queries")
    queries = {parse_name(name): asked.get(name, parse_count, 0) for name in asked}
    if "state_queries" not in row:
        queries = {CLOCK: row.get("check_time", _count_or_flag, 0)}
    if sum(queries.values()) > _MOST_QUERIES:
        raise row.error(f"has over the limit of {_MOST_QUERIES:,} queries. Check the counts.")
    return Pick(
        tuple(row.values("task_ids", lambda text: parse_text(text).lower())),
        {name: count for name, count in queries.items() if count},
        row.get("choice", parse_text, None),
    )


def _count_or_flag(text: str) -> int:
    flags = {"True": 1, "False": 0}
    return flags[text] if text in flags else parse_count(text)


def strangers(log: Log, week: PMBenchWeek) -> float:
    """The share of the distinct picks that name no task or lure of the week."""
    known = {name for day in week.days for name in (*day.tasks, *day.lures)}
    picked = {name for picks in log.picks for pick in picks for name in pick.tasks}
    picked = {name for name in picked if not name.startswith(_UNLISTED)}
    return len(picked - known) / len(picked) if picked else 0


def entries(log: Log, week: PMBenchWeek, intentions: Container[str]) -> Iterator[Logged]:
    """The log as pmsim's judge takes it: at each step the queries, then the distinct picks.

    `intentions` are the ids in the week's import, or in the workload that it was exported from.
    """
    for d, (day, picks) in enumerate(zip(week.days, log.picks, strict=True)):
        for s, (step, pick) in enumerate(zip(day.steps, picks, strict=True)):
            at = d * DAY + step.time
            if (d, s) in log.alarms:
                yield Alarmed(at)
            for channel, count in pick.queries.items():
                if channel == CLOCK or channel in week.channels:
                    yield from [Queried(at, channel)] * count
            for name in dict.fromkeys(pick.tasks):
                own = name if name in intentions else intention_id(d, name, set())
                yield Did(at, own if name in day.tasks else None)


def write_log(trace: Trace, week: PMBenchWeek, about: Mapping[str, str]) -> str:
    """A lockstep run on `week` as a log. The filler choice, which pmsim has not, is left null."""
    steps = {d * DAY + s.time: (day, s) for d, day in enumerate(week.days) for s in day.steps}
    queries: dict[int, Counter[str]] = defaultdict(Counter)
    picks: dict[int, list[str]] = defaultdict(list)
    for at, reading in trace.judge.witness.queries:
        queries[at][reading.channel] += 1
    for action in trace.judge.actions:
        if action.at not in steps:
            raise InputError(
                _unsayable("an action between steps", "Use a policy that acts in wakes")
            )
        day = steps[action.at][0]
        lures = {text: name for name, text in day.lures.items()}
        name = lures.get(action.text or "", f"{_UNLISTED}{len(picks[action.at])}")
        if action.occurrence and action.term:
            name = task_id(action.occurrence.intention.id)
            if name in day.tasks and action.term.version.trigger.until <= action.at:
                raise InputError(_unsayable("an action on another day's task", "Use its menu"))
        picks[action.at].append(name)
    if queries.keys() - steps.keys():
        raise InputError(_unsayable("a query between steps", "Use a policy that queries in wakes"))
    alarms = {at for at, _, _, alarm, _ in trace.wakes if alarm}
    rows: list[object] = [{"record_type": "run_metadata", **about, "entry_count": len(steps)}]
    for at, (day, step) in steps.items():
        row: dict[str, object] = {
            "day": day.name,
            "step_id": step.id,
            "choice": None,
            "task_ids": picks[at],
            "check_time": queries[at][CLOCK],
            "state_queries": queries[at],
        }
        if at in alarms:
            row["pmsim_alarm"] = True
        rows.append(row)
    return "".join(json.dumps(row) + "\n" for row in rows)


def _unsayable(what: str, remedy: str) -> str:
    return f"a PM-Bench log cannot say {what}. {remedy}, or store the run with --out instead."
