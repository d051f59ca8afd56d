"""The programs that host an assistant, and the settings that make each run a design."""

from collections.abc import Callable
from typing import NamedTuple

from pmsim.adviser.hosts import crontab, hermes, openclaw
from pmsim.adviser.hosts.job_plan import JobPlan


class HostAdapter(NamedTuple):
    name: str  # in a folder of results
    write: Callable[[JobPlan], str]


FILES = {
    "openclaw": HostAdapter("openclaw.sh", openclaw.settings),
    "hermes": HostAdapter("hermes.sh", hermes.settings),
    "crontab": HostAdapter("crontab.txt", crontab.settings),
}
