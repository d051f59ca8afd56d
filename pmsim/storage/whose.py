"""Whose a run's figures are: a model's, a fitted mock's or an unfitted one's."""

from collections.abc import Mapping

FITTED = "a mock fitted to "
UNFITTED = "an unfitted mock"
PERFECT = f"{UNFITTED} (perfect)"
CHANGED = ", then changed"


def whose(name: str, options: Mapping[str, object]) -> str:
    """As far as an agent's name and options tell, without building it."""
    if name == "<stand-in>" or {"profile", "fail_store"} <= options.keys():
        return UNFITTED
    if {"model", "base_url"} <= options.keys():
        return f"the model {options['model']}"
    return "an outside agent" if name == "<outside>" else f"the agent {name.split(':')[-1]}"
