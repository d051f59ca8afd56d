"""Where the tokens of some runs went."""

from collections import Counter, defaultdict
from collections.abc import Iterable

from pmsim.protocol import Decision, Role
from pmsim.results.table import Table
from pmsim.scoring.trace import Trace

_READ = {
    Role.EDIT: "scenes",
    Role.COMPILE: "scenes",
    Role.SCREEN: "posts",
    Role.JUDGE: "judgements",
}


def purpose_of(role: Role, decision: Decision) -> str:
    """Return what a call was for, and whether anything came of it."""
    found = decision.acts or decision.edits or decision.sightings or decision.text
    outcome = "something" if found else "a query" if decision.queries else "nothing"
    return f"{_READ.get(role, 'turns')} that led to {outcome}"


def tokens_of(decision: Decision) -> int:
    usage = decision.usage
    return (usage.tokens_in or 0) + (usage.tokens_out or 0) if usage else 0


def spending(traces: Iterable[tuple[str, Trace]]) -> Table:
    """`traces` come with their arms. Where no tokens are known, it counts calls."""
    tokens: dict[str, Counter[str]] = defaultdict(Counter)
    calls: dict[str, Counter[str]] = defaultdict(Counter)
    days = Counter[str]()
    for arm, trace in traces:
        days[arm] += trace.judge.timetable.workload.days
        for _, _, role, _, decision, _, _ in trace.calls:
            purpose = purpose_of(role, decision)
            tokens[arm][purpose] += tokens_of(decision)
            calls[arm][purpose] += 1
    unit, amounts = (
        ("tokens", tokens) if any(map(Counter.total, tokens.values())) else ("calls", calls)
    )
    rows = [
        {"arm": arm, "calls for": purpose, f"{unit} a day": amount / days[arm]}
        for arm, own in amounts.items()
        for purpose, amount in sorted(own.items())
    ]
    columns = ["arm", "calls for", f"{unit} a day"]
    return Table(f"Where the {unit} went", rows, columns, "Means over the runs of the timeline.")
