"""pmsim for Inspect AI (extra `inspect`). Its entry point makes the task `pmsim/bench`."""

from pmsim.bridges.inspect_task import bench, week_tools

__all__ = ["bench", "week_tools"]
