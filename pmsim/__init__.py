"""pmsim: a discrete-event simulator of prospective memory in agents.

The public surface is `__all__` here, in `pmsim.policies`, `pmsim.agents` and `pmsim.inspect_ai`.
Every other path is internal. Names are imported on first use, so `import pmsim` is quick.
"""

from importlib import import_module
from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    from pmsim.adviser.importing.files import import_workload
    from pmsim.adviser.rehearsal.rehearse import rehearse
    from pmsim.adviser.settings import settings
    from pmsim.adviser.tune import tune
    from pmsim.agents.wrapper import AgentWrapper
    from pmsim.api.checks import check_agent, check_policy
    from pmsim.api.logs import score
    from pmsim.api.replay import replay
    from pmsim.api.studies import compare, experiment, run, sweep
    from pmsim.api.workloads import generate, intention_graph, validate
    from pmsim.benchmark.bench import bench
    from pmsim.benchmark.verify import verify
    from pmsim.bridges.driver import Driver
    from pmsim.bridges.mcp_server import serve
    from pmsim.bridges.terminal import play
    from pmsim.calibration.calibrate import calibrate
    from pmsim.diagnosis.diagnose import diagnose
    from pmsim.diagnosis.show import show
    from pmsim.policies.conversation import Conversation
    from pmsim.policies.history import History
    from pmsim.policies.world_wrapper import WorldWrapper
    from pmsim.protocol import (
        Act,
        Agent,
        Decision,
        Edit,
        May,
        Needs,
        Note,
        Policy,
        Sighting,
        Text,
        Turn,
        Usage,
        Wake,
        World,
    )
    from pmsim.reporting.plot import plot
    from pmsim.reporting.report import report
    from pmsim.results.cards import cards
    from pmsim.results.results import Results, load_results
    from pmsim.results.table import Table
    from pmsim.specs.catalogue import catalogue
    from pmsim.triggers.trigger import Trigger, Unless
    from pmsim.util.errors import InputError, InputWarning, RunError
    from pmsim.util.options import Duration

__all__ = [
    "Act",
    "Agent",
    "AgentWrapper",
    "Conversation",
    "Decision",
    "Driver",
    "Duration",
    "Edit",
    "History",
    "InputError",
    "InputWarning",
    "May",
    "Needs",
    "Note",
    "Policy",
    "Results",
    "RunError",
    "Sighting",
    "Table",
    "Text",
    "Trigger",
    "Turn",
    "Unless",
    "Usage",
    "Wake",
    "World",
    "WorldWrapper",
    "bench",
    "calibrate",
    "cards",
    "catalogue",
    "check_agent",
    "check_policy",
    "compare",
    "diagnose",
    "experiment",
    "generate",
    "gym_env",
    "import_workload",
    "intention_graph",
    "load_results",
    "play",
    "plot",
    "rehearse",
    "replay",
    "report",
    "run",
    "score",
    "serve",
    "settings",
    "show",
    "sweep",
    "tune",
    "validate",
    "verify",
]

_HOMES = {
    "benchmark.bench": "bench",
    "benchmark.verify": "verify",
    "results.cards": "cards",
    "calibration.calibrate": "calibrate",
    "api.checks": "check_agent check_policy",
    "diagnosis.diagnose": "diagnose",
    "diagnosis.show": "show",
    "adviser.importing.files": "import_workload",
    "api.logs": "score",
    "api.replay": "replay",
    "reporting.plot": "plot",
    "reporting.report": "report",
    "results.results": "Results load_results",
    "api.studies": "compare experiment run sweep",
    "results.table": "Table",
    "adviser.rehearsal.rehearse": "rehearse",
    "adviser.settings": "settings",
    "adviser.tune": "tune",
    "api.workloads": "generate intention_graph validate",
    "util.errors": "InputError InputWarning RunError",
    "util.options": "Duration",
    "triggers.trigger": "Trigger Unless",
    "bridges.driver": "Driver",
    "bridges.mcp_server": "serve",
    "bridges.terminal": "play",
    "agents.wrapper": "AgentWrapper",
    "policies.conversation": "Conversation",
    "policies.history": "History",
    "policies.world_wrapper": "WorldWrapper",
    "protocol": "Act Agent Decision Edit May Needs Note Policy Sighting Text Turn Usage Wake World",
    "specs.catalogue": "catalogue",
}


def gym_env(workload: str = "week", **options: Any) -> Any:
    """Return a Gymnasium environment for learning when to wake and what to query (extra `gym`).

    The options are `agent`, `sleeps`, `query_price`, `wake_price`, `out` and `render_mode`.

    Example:
        >>> observation, info = gym_env("week:days=1").reset(seed=0)
    """
    import_module("pmsim.util.errors").require_extra("gymnasium", "gym")
    return import_module("pmsim.bridges.gym_env").GymEnv(workload, **options)


def __getattr__(name: str) -> Any:
    if name in ("agents", "policies"):
        return import_module(f"pmsim.{name}")
    for home, names in _HOMES.items():
        if name in names.split():
            return getattr(import_module(f"pmsim.{home}"), name)
    raise AttributeError(f"module 'pmsim' has no attribute {name!r}")


def __dir__() -> list[str]:
    return [*__all__, "agents", "policies"]
