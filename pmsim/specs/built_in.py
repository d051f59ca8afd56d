"""The names that pmsim itself gives to policies, agents and workloads."""

from typing import Literal

from pmsim import agents, policies
from pmsim.agents.mock.panel import Panel
from pmsim.kernel.oracle import Oracle
from pmsim.pmbench.setups import PMBench
from pmsim.workload.generator.weeks import WeekGenerator
from pmsim.workload.season.generator import Season

Kind = Literal["policy", "agent", "workload", "memory", "gate"]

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
        "watchers": policies.Watchers,
        "assistant": policies.Assistant,
        "pmbench": PMBench,
        "oracle": Oracle,
        "reference": policies.Reference,
        "idle": policies.Idle,
        "spam": policies.Spam,
    },
    "agent": {"mock": agents.Mock, "panel": Panel, "llm": agents.LLM, "billed": agents.Billed},
    "workload": {"week": WeekGenerator, "season": Season},
    "memory": {},
    "gate": {},
}

QUICK_SEASON = "days=7,wait=3d,pending=28"
PRESETS = {
    "season-1-lean": "season:bank=suite,token_budget=5600",
    "season-1-fair": "season:bank=suite,token_budget=35000",
    "season-1-rich": "season:bank=suite,token_budget=220000",
    "season-1-quick-lean": f"season:bank=suite,{QUICK_SEASON},token_budget=5300",
    "season-1-quick-fair": f"season:bank=suite,{QUICK_SEASON},token_budget=25000",
    "season-1-quick-rich": f"season:bank=suite,{QUICK_SEASON},token_budget=120000",
}
"""Workloads that are another's options under a name. These are the tracks of a frozen suite."""
