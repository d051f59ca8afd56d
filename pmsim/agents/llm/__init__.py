"""Agents that call a language model."""
