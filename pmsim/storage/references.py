"""Where a study keeps its reference runs: its own weeks and policies, with another agent.

Each kind is a folder of results of its own, so that it enters no table of the study. An arm in it
is named by the id of the study's cell that it stands beside.
"""

from enum import StrEnum
from pathlib import Path

from pmsim.util.files import Location


class Reference(StrEnum):
    PERFECT = "perfect"
    """The perfect mock, which shows what the schedule itself allows."""
    HEEDING = "heeding-beats"
    """A fitted mock with its faults at beats switched off."""
    IGNORING = "ignoring-beats"
    """A fitted mock that a beat never prompts to look."""

    def folder(self, results: Location) -> Path:
        return Path(results, "reference", self)
