"""The built-in agents, and the base for agents of your own that call a model."""

from pmsim.agents.llm import LLM
from pmsim.agents.mock import Mock
from pmsim.agents.model import ModelAgent

__all__ = ["LLM", "Mock", "ModelAgent"]
