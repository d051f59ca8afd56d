"""The names that pmsim itself gives to policies, agents and workloads."""

from typing import Literal

from pmsim import agents, policies
from pmsim.agents.mock.panel import Panel
from pmsim.kernel.oracle import Oracle
from pmsim.pmbench.setups import PMBench
from pmsim.workload.generator.weeks import WeekGenerator
from pmsim.workload.season.generator import Season

Kind = Literal["policy", "agent", "workload", "memory"]

BUILT_IN: dict[Kind, dict[str, type]] = {
    "policy": {
        "reactive": policies.Reactive,
        "heartbeat": policies.Heartbeat,
        "ledger": policies.Ledger,
        "hierarchical": policies.Hierarchical,
        "summary": policies.Summary,
        "retrieval": policies.Retrieval,
        "store": policies.Store,
        "adaptive": policies.Adaptive,
        "assistant": policies.Assistant,
        "pmbench": PMBench,
        "oracle": Oracle,
        "idle": policies.Idle,
        "spam": policies.Spam,
    },
    "agent": {"mock": agents.Mock, "panel": Panel, "llm": agents.LLM, "billed": agents.Billed},
    "workload": {"week": WeekGenerator, "season": Season},
    "memory": {},
}
