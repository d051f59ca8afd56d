"""What the column `whose` says of an agent."""

import re

from attrs import fields_dict

from pmsim.agents.mock.faults import PROFILES, Faults
from pmsim.agents.mock.fitted import fitted_mocks
from pmsim.agents.mock.options import FaultOptions
from pmsim.agents.mock.panel import Panel
from pmsim.results.provenance import CHANGED, FITTED, UNFITTED, whose
from pmsim.specs.spec import Spec

_FAULT_ON_A_FILE = re.compile(rf"\.ya?ml:(.*,)?({'|'.join(fields_dict(Faults))})=", re.I)


def player(agent: Spec) -> str:
    if agent.cls is Panel:
        return f"{FITTED}a model that each run draws from the panel"
    if not issubclass(agent.cls, FaultOptions):
        return whose(agent.name, agent.settings)
    mock: FaultOptions = agent.build()
    if mock.like:
        changed = mock._faults != fitted_mocks()[mock.like].faults
        return f"{FITTED}{mock.like}{CHANGED if changed else ''}"
    if mock.fitted_to:  # its file sets every fault, so only those after the file's name are changes
        return f"{FITTED}{mock.fitted_to}{CHANGED if _FAULT_ON_A_FILE.search(agent.label) else ''}"
    return f"{UNFITTED} ({mock.profile}{'' if mock._faults == PROFILES[mock.profile] else CHANGED})"
