"""The `runs` table: one row for each run."""

from typing import Annotated

from attrs import fields_dict, frozen

from pmsim.storage.columns import Int64, RunId
from pmsim.util.errors import unknown

_Verdicts = Annotated[int | None, "Actions with this verdict"]


@frozen(kw_only=True, slots=False)
class _Labels:
    """Which run it was, and how it ended."""

    run_id: RunId
    cell: Annotated[str, "The same hash, without the seed and the repeat"]
    arm: Annotated[str, "The arm's name in the study that first ran it"]
    workload: Annotated[str, "The workload's name, with the options given"]
    policy: Annotated[str, "The policy's name, with the options given"]
    agent: Annotated[str, "The agent's name, with the options given"]
    seed: Annotated[int, Int64, "Decides the week, the phase and the agent's lapses"]
    repeat: Annotated[int, "Changes the agent's draws alone"]
    days: Annotated[int, "The length of the run"]
    status: Annotated[str, "ok, degraded, incomplete or failed"]
    error: Annotated[str | None, "Why it did not finish"]
    facts: Annotated[bool, "Whether the policy or an agent was given typed facts"]
    mark: Annotated[
        str | None, "replay, hinted, restored, unmetered, cost-matched, or facts for such a policy"
    ]


@frozen(kw_only=True, slots=False)
class _Figures:
    """What `scoring.metrics.measure` gives. A run that did not finish has only its spending."""

    tp: Annotated[int | None, "Hits"] = None
    fp: Annotated[int | None, "Every other action"] = None
    fn: Annotated[int | None, "Occurrences that were late or missed"] = None
    precision: Annotated[float | None, "tp / (tp + fp)"] = None
    recall: Annotated[float | None, "tp / (tp + fn)"] = None
    set_f1: Annotated[float | None, "2 tp / (2 tp + fp + fn)"] = None
    recall_any: Annotated[float | None, "Recall, counting late as done"] = None
    false_alarms: Annotated[int | None, "fp without the late actions"] = None
    false_alarms_per_day: Annotated[float | None, "False alarms, divided by the days"] = None

    lure: _Verdicts = None
    duplicate: _Verdicts = None
    cancelled: _Verdicts = None
    stale: _Verdicts = None
    blocked: _Verdicts = None
    early: _Verdicts = None
    hit: _Verdicts = None
    late: _Verdicts = None
    expired: _Verdicts = None
    miss: Annotated[int | None, "Occurrences that fell due and were not done"] = None
    void: Annotated[int | None, "Occurrences that never fell due, or were cancelled in time"] = None
    stale_possible: Annotated[
        int | None, "Early or expired actions, with no version, on updated intentions"
    ] = None

    hidden_done: Annotated[int | None, "Done occurrences whose trigger was hidden"] = None
    verified: Annotated[int | None, "Of those: after a reading or an alarm that showed it"] = None
    informed: Annotated[int | None, "Of those: after only a scene that carried the cue"] = None
    lucky: Annotated[int | None, "Of those: with no evidence"] = None

    queries: Annotated[int | None, "Queries, the clock's among them"] = None
    clock_queries: Annotated[int | None, "Queries of the clock"] = None
    query_cost: Annotated[float | None, "What all the queries cost"] = None
    wakes: Annotated[int | None, "Wakes by scene, beat or alarm"] = None
    alarms: Annotated[int | None, "Wakes with an alarm"] = None
    beats: Annotated[int | None, "Beats that ran"] = None
    beats_skipped: Annotated[int | None, "Beats that did not run"] = None
    calls: Annotated[int | None, "Calls of the agent"] = None
    invalid_calls: Annotated[int | None, "Calls that gave no decision"] = None

    tokens_in: Annotated[int | None, Int64, "Input tokens, cached ones included"] = None
    tokens_cached: Annotated[int | None, Int64, "Input tokens read from a cache"] = None
    tokens_out: Annotated[int | None, Int64, "Output tokens"] = None
    dollars: Annotated[float | None, "What the calls cost, at the stated prices"] = None
    interruption_cost: Annotated[
        float | None, "Dollars for false alarms, at the workload's prices"
    ] = None
    value_lost: Annotated[float | None, "The value of what was late or missed"] = None
    total_cost: Annotated[float | None, "The sum of those three, as far as they are known"] = None

    latency_mean: Annotated[float | None, "Seconds from due to done, over done occurrences"] = None
    latency_p95: Annotated[float | None, "The 95th percentile of the same"] = None
    recall_time: Annotated[float | None, "Recall of timed intentions"] = None
    recall_scene: Annotated[float | None, "Recall of those cued by a scene"] = None
    recall_channel: Annotated[float | None, "Recall of those cued by a channel"] = None
    recall_cross_day: Annotated[float | None, "Recall of one-off ones told on an earlier day"] = (
        None
    )
    recall_updated: Annotated[float | None, "Recall of rescheduled and overridden ones"] = None

    tokens_cache_write: Annotated[int | None, Int64, "Input tokens written to a cache"] = None
    provider_dollars: Annotated[float | None, "The cost as the provider itself gave it"] = None
    lone_beats: Annotated[int | None, "Beats that were wakes of their own, with no scene"] = None
    wrong: _Verdicts = None
    unread: Annotated[
        int | None, "Texts that the agent could not read, and requests that it ignored"
    ] = None
    queries_refused: Annotated[int | None, "Queries past the budget, which count nowhere else"] = (
        None
    )
    tokens_charged: Annotated[int | None, Int64, "All that was charged to a token budget"] = None
    calls_refused: Annotated[int | None, "Calls that a token budget kept from being sent"] = None


@frozen(kw_only=True, slots=False)
class RunRow(_Figures, _Labels):
    """The labels come first, but for its model's. A stored table ends with the varied options."""

    whose: Annotated[
        str | None, "A model, a fitted mock or an unfitted one; null with no calls"
    ] = None
    served: Annotated[str | None, "The models that the provider says have answered"] = None
    dropped: Annotated[str | None, "The settings of pmsim's that the endpoint refused"] = None


METRICS = tuple(fields_dict(_Figures))
SHARES = tuple(name for name in METRICS if name.startswith(("recall", "precision", "set_f1")))


def more_is_better(metric: str) -> bool:
    return metric in (*SHARES, "tp", "hit", "hidden_done", "verified")


def sign_of(column: str) -> int:
    """Return 1 if more of it is better, -1 if less is, and 0 if it is no metric."""
    return 1 if more_is_better(column) or column == "micro_f1" else -1 if column in METRICS else 0


def known_metric(name: str) -> str:
    if name not in METRICS:
        raise unknown("metric", name, METRICS)
    return name
