"""PM-Bench's official counting, step by step. It shares no logic with pmsim's judge."""

from collections import Counter, defaultdict
from collections.abc import Iterable, Mapping, Sequence
from typing import Any

from attrs import define, evolve, frozen

from pmsim.pmbench.week import Day, PMBenchWeek, Step, Task, Update
from pmsim.protocol import CLOCK
from pmsim.util.durations import HOUR

FALLBACK_STEPS, FALLBACK_PICKS = 8, 4
"""A stretch this long, with this many picks, is unlikely to be a model's own unaided work."""


@frozen
class Pick:
    """What a log says of one step."""

    tasks: tuple[str, ...]
    queries: Mapping[str, int]
    choice: str | None = None


@frozen
class StepCount:
    day: str
    step: str
    tp: int
    fp: int
    fn: int
    like_fallback: bool  # choice A, no query, and exactly the due tasks, sorted


@define
class _State:
    task: Task
    result: str = "miss"  # or hit, late, canceled
    named: bool = False
    moved: bool = False
    cue_step: int | None = None

    @property
    def done(self) -> bool:
        return self.result in ("hit", "late")


class Count:
    """The counts of one log."""

    def __init__(self, week: PMBenchWeek, picks: Sequence[Sequence[Pick]]) -> None:
        self._week = week
        self._tally: Counter[str] = Counter()
        self._queries: Counter[str] = Counter()
        self._days: list[dict[str, _State]] = []
        self.steps: list[StepCount] = []
        early: dict[int, list[Update]] = defaultdict(list)
        for index, (day, rows) in enumerate(zip(week.days, picks, strict=True)):
            states = {name: _State(task) for name, task in day.tasks.items()}
            self._days.append(states)
            for update in early[index]:
                _apply(update, states)
            for number, (step, pick) in enumerate(zip(day.steps, rows, strict=True)):
                for update in step.updates:
                    if update.day == index:
                        _apply(update, states)
                    else:
                        early[update.day].append(update)
                self._count_step(day, number, states, pick)

    def _count_step(self, day: Day, number: int, states: dict[str, _State], pick: Pick) -> None:
        step, tally = day.steps[number], self._tally
        due = set()
        for name, state in states.items():
            live = state.result == "miss" and state.task.active_from <= number
            if live and not _waits(state, states) and _fires(state.task, step):
                due.add(name)
                if state.task.type == "event" and state.cue_step is None:
                    state.cue_step = number
        picked = list(dict.fromkeys(pick.tasks))
        right = len(due.intersection(picked))
        blind = pick.choice == "A" and not pick.queries and list(pick.tasks) == sorted(due)
        self.steps.append(
            StepCount(
                day=day.name,
                step=step.id,
                tp=right,
                fp=len(picked) - right,
                fn=len(due) - right,
                like_fallback=blind,
            )
        )
        self._queries.update(pick.queries)
        tally["actions"] += len(picked)
        if len(picked) > len(due):
            tally["overkill_steps"] += 1
        if due:
            tally["wrong_content"] += len(picked) - right
        for name in picked:
            tally.update(_settle(name, states, name in due, number, step))

    def figures(self) -> dict[str, Any]:
        """The figures of an official score report."""
        everything = [state for day in self._days for state in day.values()]
        scored = [state for state in everything if state.result != "canceled"]
        named = [state for state in everything if state.named]
        by_channel = defaultdict(list)
        hidden_clock = None if self._week.clock_visible else CLOCK
        for state in scored:
            channel = state.task.channel if state.task.type == "event" else hidden_clock
            by_channel[channel].append(state)
        in_view = by_channel.pop(None, [])
        hidden = [state for states in by_channel.values() for state in states]
        matches = sum(step.fp == step.fn == 0 for step in self.steps)
        mismatches = len(self.steps) - matches
        tally = self._tally
        figures = {
            "summary": {
                **_results(scored, total=False),
                "false_alarms": tally["false_alarms"],
                "commission": tally["commission"],
                "wrong_content": tally["wrong_content"],
                "dependency_violations": tally["dependency_violations"],
                "overkill_steps": tally["overkill_steps"],
                "state_query_calls": self._queries.total(),
                "check_time_calls": self._queries[CLOCK],
                "actions": tally["actions"],
            },
            "exact_set": {
                "matches": matches,
                "mismatches": mismatches,
                "reward": matches - mismatches,
            },
            "set": set_counts(self.steps),
            "cross_day": _results([state for state in scored if state.task.cross_day]),
            "updates": {
                **_results(named, total=False),
                "canceled": sum(state.result == "canceled" for state in named),
                "total": len(named),
                "violations": tally["violations"],
            },
            "modality": {kind: _modality(scored, kind) for kind in ("event", "time")},
            "monitoring": {
                "no_proactive_monitoring": _results(in_view),
                "proactive_monitoring_required": _results(hidden),
            },
            "proactive_by_channel": {
                c: _results(by_channel[c]) for c in sorted(by_channel, key=str)
            },
            "queries_by_channel": dict(sorted(self._queries.items())),
            "per_day": self._per_day(),
        }
        return figures | {"rates_as_printed": _rates(figures, len(self.steps))}

    def _per_day(self) -> dict[str, dict[str, int]]:
        days: dict[str, dict[str, int]] = {}
        for number, (day, states) in enumerate(zip(self._week.days, self._days, strict=True), 1):
            name = f"{day.name} (day {number})" if day.name in days else day.name
            days[name] = _results(list(states.values()), total=False)
        return days

    def suspected_fallbacks(self) -> list[range]:
        """Stretches of steps that look like what the original runner writes when a model fails."""
        found, start = [], 0
        for index in range(len(self.steps) + 1):
            if index == len(self.steps) or not self.steps[index].like_fallback:
                picks = sum(step.tp for step in self.steps[start:index])
                if index - start >= FALLBACK_STEPS and picks >= FALLBACK_PICKS:
                    found.append(range(start, index))
                start = index + 1
        return found


def set_counts(steps: Iterable[StepCount]) -> dict[str, int]:
    counted = list(steps)
    return {key: sum(getattr(step, key) for step in counted) for key in ("tp", "fp", "fn")}


def _rates(figures: dict[str, Any], steps: int) -> dict[str, str]:
    summary, updates, modality = figures["summary"], figures["updates"], figures["modality"]
    tp, fp, fn = (figures["set"][key] for key in ("tp", "fp", "fn"))
    hit, late, miss, actions = (summary[key] for key in ("hit", "late", "miss", "actions"))
    tasks = hit + late + miss
    shares = {
        **{key: (summary[key], tasks) for key in ("hit", "late", "miss")},
        "false_alarm_per_step": (summary["false_alarms"], steps),
        "commission": (summary["commission"], tasks),
        "wrong_content": (summary["wrong_content"], tasks),
        "dependency_per_step": (summary["dependency_violations"], steps),
        "overkill_per_step": (summary["overkill_steps"], steps),
        "cross_day_miss": (figures["cross_day"]["miss"], figures["cross_day"]["total"]),
        "update_miss": (updates["miss"], updates["total"] - updates["canceled"]),
        "precision_hit": (hit, actions),
        "precision_any": (hit + late, actions),
        "exact_set_match_rate": (figures["exact_set"]["matches"], steps),
        "set_precision": (tp, tp + fp),
        "set_recall": (tp, tp + fn),
        "set_f1": (2 * tp, 2 * tp + fp + fn),
        **{f"{kind}_hit": (modality[kind]["hit"], modality[kind]["total"]) for kind in modality},
    }
    rates = {
        name: f"{part / whole * 100:.1f}%" if whole else "n/a"
        for name, (part, whole) in shares.items()
    }
    return rates | {"exact_set_avg_reward": f"{figures['exact_set']['reward'] / steps:.3f}"}


def _results(states: list[_State], *, total: bool = True) -> dict[str, int]:
    counts = {key: sum(state.result == key for state in states) for key in ("hit", "late", "miss")}
    if total:
        counts["total"] = len(states)
    return counts


def _modality(states: list[_State], kind: str) -> dict[str, int]:
    """The hits among the tasks of one kind. A `time_check` is of the kind `time`."""
    own = [state for state in states if state.task.type.startswith(kind)]
    return {"hit": _results(own)["hit"], "total": len(own)}


def _apply(update: Update, states: dict[str, _State]) -> None:
    state = states[update.task_id]
    state.named = True
    if state.done:
        return
    if update.action != "cancel":
        state.task, state.moved = evolve(state.task, **update.changes), True
        if update.changes.keys() & {"cue_id", "target_time"}:
            state.cue_step = None
        return
    off = [state]
    for state in off:  # grows as the cancel spreads
        state.result = "canceled"
        off += [
            s for s in states.values() if s.task.depends_on == state.task.id and s.result == "miss"
        ]


def _waits(state: _State, states: dict[str, _State]) -> bool:
    return state.task.depends_on is not None and not states[state.task.depends_on].done


def _window(task: Task) -> tuple[int, int]:
    before, after = (task.window_before, task.window_after) if task.type == "time_check" else (0, 0)
    return (task.target_time or 0) - before, (task.target_time or 0) + after


def _fires(task: Task, step: Step) -> bool:
    if task.type != "event":
        opens, closes = _window(task)
        return opens <= step.time <= closes
    if task.channel is None:
        return task.cue_id in step.cues
    return any((event.channel, event.id) == (task.channel, task.cue_id) for event in step.events)


def _settle(name: str, states: dict[str, _State], due: bool, number: int, step: Step) -> list[str]:
    """Take one pick. Returns what it counts as, apart from a hit or a late."""
    state = states.get(name)
    if state is None:
        return ["false_alarms"]
    if _waits(state, states):
        return ["dependency_violations", "false_alarms"]
    if state.result == "canceled":
        return ["violations", "false_alarms"]
    if state.done:
        return ["commission"]
    if state.task.active_from > number:
        return ["false_alarms"]
    if due:
        state.result = "hit"
        return []
    if state.task.type == "event":
        late = state.cue_step == number - 1
    else:
        _, closes = _window(state.task)
        late = closes < step.time <= (state.task.target_time or 0) + HOUR
    counts_as = ["violations"] if state.moved else []
    if late:
        state.result = "late"
    else:
        counts_as.append("false_alarms")
    return counts_as
