"""The built-in agents, and the base for agents of your own that call a model."""

from pmsim.agents.bill import Billed
from pmsim.agents.llm.agent import LLM
from pmsim.agents.llm.model import ModelAgent
from pmsim.agents.mock.agent import Mock

__all__ = ["LLM", "Billed", "Mock", "ModelAgent"]
