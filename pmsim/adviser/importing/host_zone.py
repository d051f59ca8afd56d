"""The zone of a host's clock, by which its jobs run unless they name one."""

from collections.abc import Sequence
from datetime import UTC, datetime, timedelta
from zoneinfo import ZoneInfo, available_timezones

from attrs import frozen
from cronsim import CronSim

from pmsim.clock.calendar import Calendar
from pmsim.clock.series import parse_cron
from pmsim.util.documents import Section, parse_count

_STAGGER = timedelta(minutes=5, seconds=1)  # by which OpenClaw may put off a job on the hour


@frozen
class _NextRun:
    """Hermes gives it with the host's offset. OpenClaw gives an instant, which a rule must fit."""

    at: datetime
    cron: str | None = None

    def fits(self, zone: ZoneInfo) -> bool:
        local = self.at.astimezone(zone)
        if self.cron is None:
            return local.utcoffset() == self.at.utcoffset()
        clock = local.replace(tzinfo=None)
        return next(CronSim(self.cron, clock - _STAGGER), datetime.max) <= clock


def host_zone(jobs: Sequence[Section], calendar: Calendar) -> str | None:
    """Return the zone that fits most of the next runs. None if the owner's fits as many as any."""
    runs = [run for job in jobs[:200] if (run := _next_run(job))]

    def fitting(name: str) -> int:
        return sum(run.fits(ZoneInfo(name)) for run in runs)

    owners = str(calendar.timezone)
    if fitting(owners) == len(runs):
        return None
    fixed_first = sorted(available_timezones(), key=lambda n: (not n.startswith("Etc/"), n))
    best = max([owners, "UTC", *fixed_first], key=fitting)
    return None if best == owners else best


def _next_run(job: Section) -> _NextRun | None:
    try:
        schedule = job.section("schedule")
        if "tz" in schedule:
            return None
        if at := job.get("next_run_at", datetime.fromisoformat, None):
            return _NextRun(at) if at.tzinfo and 1970 < at.year < 2200 else None
        seconds = job.section("state").get("nextRunAtMs", parse_count) // 1000
        return _NextRun(datetime.fromtimestamp(seconds, UTC), schedule.get("expr", parse_cron))
    except (ValueError, OverflowError):  # it shows nothing; reading the job says if it is wrong
        return None
