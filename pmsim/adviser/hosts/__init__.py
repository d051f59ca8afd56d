"""The programs that host an assistant, and the settings that make each run a design."""

from collections.abc import Callable
from typing import NamedTuple

from pmsim.adviser.hosts import crontab, hermes, openclaw
from pmsim.adviser.hosts.duties import Duties


class SettingsFile(NamedTuple):
    name: str  # in a folder of results
    write: Callable[[Duties], str]


FILES = {
    "openclaw": SettingsFile("openclaw.sh", openclaw.settings),
    "hermes": SettingsFile("hermes.sh", hermes.settings),
    "crontab": SettingsFile("crontab.txt", crontab.settings),
}
