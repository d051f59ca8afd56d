"""Whose a run's figures are: a model's, a fitted mock's or an unfitted one's."""

from collections.abc import Iterable, Mapping

FITTED = "a mock fitted to "
UNFITTED = "an unfitted mock"
PERFECT = f"{UNFITTED} (perfect)"


def whose(agents: Iterable[tuple[str, Mapping[str, object]]]) -> str:
    """From the name and the options of each agent in a run, wrappers aside."""
    return " and ".join(dict.fromkeys(_whose(name, options) for name, options in agents))


def _whose(name: str, options: Mapping[str, object]) -> str:
    known = {key: value for key, value in options.items() if value not in (None, "none")}
    if name == "panel":
        return f"{FITTED}a model that each run draws from the panel"
    if name == "<stand-in>":
        return f"{UNFITTED} (typical)"
    if "profile" in known and "fail_store" in options:
        fitted = known.get("fitted_to") or known.get("like")
        return f"{FITTED}{fitted}" if fitted else f"{UNFITTED} ({known['profile']})"
    if "model" in known and "base_url" in options:
        return f"the model {known['model']}"
    return "an outside agent" if name == "<outside>" else f"the agent {name.split(':')[-1]}"
