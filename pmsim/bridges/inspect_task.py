"""The suite as a task of Inspect AI. A sample is one week, and the tools are a driver's steps."""

import json
from collections.abc import Callable, Sequence
from functools import wraps
from inspect import signature
from typing import Any
from uuid import uuid4

from inspect_ai import Task, task
from inspect_ai.dataset import Sample
from inspect_ai.event import SampleLimitEvent
from inspect_ai.log import transcript
from inspect_ai.model import ChatMessageSystem, ChatMessageUser
from inspect_ai.scorer import Score, Scorer, Target, grouped, mean, scorer, stderr
from inspect_ai.solver import Generate, Solver, TaskState, solver
from inspect_ai.tool import Tool, ToolDef, ToolError, ToolSource
from inspect_ai.util import store

from pmsim.benchmark.suite import contents, suite_named
from pmsim.bridges.driver import Driver, trace_of
from pmsim.bridges.tools import INSTRUCTIONS, playing
from pmsim.diagnosis.causes import Examiner
from pmsim.specs.timetables import timetable_of
from pmsim.storage.runs import METRICS
from pmsim.util.documents import one_of
from pmsim.util.errors import InputError

_KEY, _SNAPSHOT, _CUT = "pmsim:run", "pmsim:snapshot", "pmsim:cut"  # in a sample's store
_FIGURES = ("set_f1", "recall", "precision", "tp", "fp", "fn", "queries")
_MESSAGES_A_DAY = 1500
_MOST_IDLE_REPLIES = 3  # in a row, with no call of a tool
_MOST_OUTPUT = 1024 * 1024  # bytes; a long scene must not be cut short
_ARGUMENTS = {
    "timeout": 'The longest to sleep, such as "15m".',
    "channel": 'The name of a channel, or "clock".',
    "ref": "The task's latest ref, if you were given one.",
    "handle": "The task's handle on the menu.",
    "text": "The task's action, in its exact words.",
    "value": "The value that the task needs, if any.",
    "at": 'A time such as "Tuesday 14:05".',
}
_drivers: dict[str, Driver] = {}  # of the samples that are under way


@task
def bench(quick: bool = False, tracks: str | Sequence[str] | None = None) -> Task:
    """pmsim's suite core-1, or its quick form, on all its tracks or on some."""
    suite = suite_named("core-1", quick=quick)
    days = timetable_of(suite.workload("plain"), suite.seeds[0]).workload.days
    given = tracks.split(",") if isinstance(tracks, str) else tracks or suite.tracks
    samples = [
        Sample(
            id=f"{track}-{seed}",
            input="Live these days through to their end. Start with `wait`.",
            metadata={
                "track": track,
                "seed": seed,
                "days": days,
                "workload": suite.tracks[track],
            },
        )
        for track in map(one_of("track", suite.tracks), given)
        for seed in suite.seeds
    ]
    return Task(
        dataset=samples,
        setup=begin_week(),
        solver=live_week(),
        scorer=judge_week(),
        cleanup=_forget,
        message_limit=_MESSAGES_A_DAY * days,
        metadata={"suite": suite.name, "hash": contents(suite).hash},
    )


def _driver() -> Driver:
    return _drivers[store().get(_KEY)]


async def _forget(state: TaskState) -> None:
    _drivers.pop(state.store.get(_KEY, ""), None)


class _WeekTools(ToolSource):
    async def tools(self) -> list[Tool]:
        return list(map(_as_tool, playing(_driver())))


def week_tools() -> ToolSource:
    """The tools of the sample in hand, for an agent that takes its own: `react(tools=[…])`."""
    return _WeekTools()


def _as_tool(step: Callable[..., Any]) -> Tool:
    @wraps(step)
    async def execute(**arguments: Any) -> str:
        try:
            answer = step(**arguments)
        except InputError as error:
            raise ToolError(str(error)) from None
        return answer if isinstance(answer, str) else json.dumps(answer, ensure_ascii=False)

    about = {name: _ARGUMENTS[name] for name in signature(step).parameters}
    described = " ".join((step.__doc__ or "").split())
    return ToolDef(
        execute, step.__name__, described, about, parallel=False, max_output=_MOST_OUTPUT
    ).as_tool()


@solver
def begin_week() -> Solver:
    """Starts the sample's run, tells its rules, and offers its tools, whatever the solver."""

    async def solve(state: TaskState, generate: Generate) -> TaskState:
        driver = Driver(state.metadata["workload"], name="inspect")
        view = driver.reset(state.metadata["seed"])
        _drivers[key := uuid4().hex] = driver
        state.store.set(_KEY, key)
        channels = f"The channels: {', '.join(view.channels)}. `observe` shows the menu."
        rules = "\n".join([INSTRUCTIONS, channels, *view.rules])
        state.messages.insert(0, ChatMessageSystem(content=rules))
        state.tools = await week_tools().tools()
        return state

    return solve


@solver
def live_week() -> Solver:
    """Lets the model call tools until the run is over, and urges it on if it stops."""

    async def solve(state: TaskState, generate: Generate) -> TaskState:
        idle = 0
        while not (_driver().observe().over or state.completed) and idle < _MOST_IDLE_REPLIES:
            if idle:
                state.messages.append(ChatMessageUser(content="It is not over. Call `wait`."))
            state = await generate(state, tool_calls="single")
            if state.output.stop_reason == "model_length":
                break
            idle = 0 if state.output.message.tool_calls else idle + 1
        return state

    return solve


def _cut_short_by(state: TaskState) -> str | None:
    """The task's own limit on messages does not count: only a model that loops reaches it."""
    own_limit = _MESSAGES_A_DAY * state.metadata["days"]
    for event in transcript().events:
        if isinstance(event, SampleLimitEvent) and (event.type, event.limit) != (
            "message",
            own_limit,
        ):
            return f"the {event.type} limit"
    overflowed = state.output.choices and state.output.stop_reason == "model_length"
    return "an overflow of the model's context" if overflowed else None


@scorer(
    metrics={
        "set_f1": [mean(), stderr(cluster="seed"), grouped(mean(), "track", all=False)],
        **{name: [mean()] for name in _FIGURES[1:]},
    }
)
def judge_week() -> Scorer:
    """pmsim's figures, and each miss with its cause.

    If the model gives up, what is left of its week passes unused. A week that an overflow or a
    limit cuts short says nothing of forgetting, so it is unscored, and Inspect counts it as such.
    """

    async def score(state: TaskState, target: Target) -> Score:
        # The steps are kept in the store and played again, so that a log can be scored later too.
        if playing_now := _drivers.get(state.store.get(_KEY, "")):
            state.store.set(_SNAPSHOT, playing_now.snapshot())
            state.store.set(_CUT, _cut_short_by(state))
        driver = Driver(state.metadata["workload"], name="inspect")
        left_early = not driver.restore(state.store.get(_SNAPSHOT)).over
        if left_early and (cut := state.store.get(_CUT)):
            return Score.unscored(explanation=f"The week was cut short by {cut}.")
        row, examiner = driver.score(), Examiner(trace_of(driver))
        lines = [
            f"{term.version.trigger.calendar.format(term.due)} {outcome}: {term.version.action} "
            f"({examiner.cause(one, outcome, term)})"
            for one, outcome, term in sorted(examiner.losses(), key=lambda loss: loss[2].due)
        ]
        if left_early:
            lines.insert(0, "The solver stopped before the run was over.")
        return Score(
            value={name: row[name] or 0 for name in _FIGURES},
            explanation="\n".join(lines) or "Nothing was missed.",
            metadata={name: row[name] for name in METRICS},
        )

    return score
