"""The stored tables: each column's type and meaning. Times are seconds from Monday 00:00."""

from typing import Literal

from pmsim.basics.errors import unknown
from pmsim.scoring.judge import Verdict

Detail = Literal["runs", "intentions", "full"]
Columns = dict[str, tuple[str, str]]


def _each(kind: str, **meanings: str) -> Columns:
    return {name: (kind, meaning) for name, meaning in meanings.items()}


_RUN = _each("string", run_id="A hash of all that determines the run")
_FIGURES: Columns = {
    **_each("int32", tp="Hits", fp="Every other action", fn="Late and missed"),
    **_each(
        "double",
        precision="tp / (tp + fp)",
        recall="tp / (tp + fn)",
        set_f1="2 tp / (2 tp + fp + fn)",
        recall_any="Recall, counting late as done",
    ),
    **_each("int32", false_alarms="fp without the late"),
    **_each("double", false_alarms_per_day="The same, for each day"),
    **dict.fromkeys((str(verdict) for verdict in Verdict), ("int32", "Actions with this verdict")),
    **_each(
        "int32",
        miss="Occurrences that fell due and were not done",
        void="Occurrences that never fell due, or were cancelled in time",
        stale_possible="Early or expired actions, with no version, on updated intentions",
        hidden_done="Done occurrences whose trigger was hidden",
        verified="Of those: after a reading or an alarm that showed it",
        informed="Of those: after only a scene that carried the cue",
        lucky="Of those: with no evidence",
        queries="Queries, the clock's among them",
        clock_queries="Queries of the clock",
    ),
    **_each("double", query_cost="What they cost"),
    **_each(
        "int32",
        wakes="Wakes by scene, beat or alarm",
        alarms="Wakes with an alarm",
        beats="Beats that ran",
        beats_skipped="Beats that did not",
        calls="Calls of the agent",
        invalid_calls="Calls that gave no decision",
    ),
    **_each(
        "int64",
        tokens_in="Input tokens, cached ones included",
        tokens_cached="Input tokens read from a cache",
        tokens_out="Output tokens",
    ),
    **_each(
        "double",
        dollars="What the calls cost, at the stated prices",
        interruption_cost="Dollars for false alarms, at the workload's prices",
        value_lost="The value of what was late or missed",
        total_cost="The sum of those three, as far as they are known",
        latency_mean="Seconds from due to done, over done occurrences",
        latency_p95="The 95th percentile of the same",
        recall_time="Recall of timed intentions",
        recall_scene="Recall of those cued by a scene",
        recall_channel="Recall of those cued by a channel",
        recall_cross_day="Recall of one-off ones told on an earlier day",
        recall_updated="Recall of rescheduled and overridden ones",
    ),
}
METRICS = tuple(_FIGURES)
SHARES = tuple(name for name in METRICS if name.startswith(("recall", "precision", "set_f1")))

RUNS: Columns = {
    **_RUN,
    **_each(
        "string",
        cell="The same hash, without the seed and the repeat",
        arm="The arm's name in the study that first ran it",
        workload="Its name, with the options given",
        policy="Its name, with the options given",
        agent="Its name, with the options given",
    ),
    **_each("int64", seed="Decides the week, the phase and the agent's lapses"),
    **_each("int32", repeat="Changes the agent's draws alone", days="The length of the run"),
    **_each("string", status="ok, degraded, incomplete or failed", error="Why it did not finish"),
    **_each("bool", facts="Whether the agent was given typed facts"),
    **_each("string", mark="replay, restored or cost-matched, if it is no plain run"),
    **_FIGURES,
}

TABLES: dict[str, Columns] = {
    "intentions": {
        **_RUN,
        **_each(
            "string", intention="Its id", action="Its words", outcome="hit, late, miss or void"
        ),
        **_each("string", trigger="time, scene or channel", channel="Where its cue is posted"),
        **_each("int32", occurrence="From 0", version="The one done, else the last"),
        **_each("int32", told="When version 1 was", due="Null if never", closes="End of on time"),
        **_each("int32", done="When", latency="done - due", depth="Its chain of prerequisites"),
        **_each("bool", cross_day="Told on an earlier day", hidden="Its trigger needs a query"),
    },
    "actions": {
        **_RUN,
        **_each("int32", at="When"),
        **_each("string", intention="Null for a lure", text="Its words", verdict="The judge's"),
        **_each("int32", occurrence="From 0", version="The one that it named, if any"),
        **_each("bool", stale_possible="As in runs"),
        **_each("string", evidence="verified, informed or lucky"),
        **_each("string", evidence_source="query, alarm or scene"),
        **_each("int32", evidence_at="When that came", evidence_query="Its number in queries"),
    },
    "queries": {
        **_RUN,
        **_each("int32", query="Its number, from 0", at="When the reading came"),
        **_each("string", channel="What was read", text="The reading"),
        **_each("double", cost="What it cost"),
    },
    "wakes": {
        **_RUN,
        **_each("int32", at="When; for a skipped beat, when it was due", scenes="How many came"),
        **_each("int32", beat="When its beat was due, if it has one"),
        **_each("bool", alarm="Whether an alarm rang", ran="False for a skipped beat"),
        **_each(
            "string", reason="Why a beat was late or skipped: busy, down, idle, lockstep, overrun"
        ),
    },
    "calls": {
        **_RUN,
        **_each("int32", call="Its number, from 0", at="When"),
        **_each("string", thread="Whose memory", role="decide, watch, coordinate, edit or judge"),
        **_each("int32", trimmed="Observations that had left the history"),
        **_each("int32", queries="Asked for", acts="Asked for", edits="Asked for"),
        **_each("string", proposed="A watcher's proposals, as JSON pairs of id and version"),
        **_each("string", fault="invalid, truncated, overflow, transport or budget"),
        **_each("string", detail="What went wrong"),
        **_each("int64", tokens_in="As in runs", tokens_cached="Too", tokens_out="Too"),
        **_each("double", dollars="As in runs", seconds="Real time that the model took"),
        **_each("int32", requests="With retries and repairs", took="Simulated seconds of thought"),
    },
    "runs": RUNS,
}
KEPT: dict[Detail, tuple[str, ...]] = {
    "runs": ("runs",),
    "intentions": ("intentions", "runs"),
    "full": tuple(TABLES),
}


def known_metric(name: str) -> str:
    if name not in METRICS:
        raise unknown("metric", name, METRICS)
    return name
