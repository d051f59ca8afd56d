"""The built-in agents, and the base for agents of your own that call a model."""

from pmsim.agents.mock import Mock

__all__ = ["Mock"]
