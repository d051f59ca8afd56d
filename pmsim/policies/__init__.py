"""The built-in policies, and the parts that they are made of."""

from pmsim.policies.assistant.policy import Assistant
from pmsim.policies.conversation import Conversation
from pmsim.policies.hierarchical import Hierarchical
from pmsim.policies.reactive import Heartbeat, Ledger, Reactive
from pmsim.policies.references import Idle, Spam
from pmsim.policies.retrieval import Retrieval
from pmsim.policies.store.policy import Adaptive, Store
from pmsim.policies.summary import Summary
from pmsim.policies.watchers.policy import Watchers
from pmsim.policies.watchers.reference import Reference

__all__ = [
    "Adaptive",
    "Assistant",
    "Conversation",
    "Heartbeat",
    "Hierarchical",
    "Idle",
    "Ledger",
    "Reactive",
    "Reference",
    "Retrieval",
    "Spam",
    "Store",
    "Summary",
    "Watchers",
]
