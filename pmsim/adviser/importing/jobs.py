"""The lists of jobs that OpenClaw and Hermes keep or print, as JSON."""

from datetime import UTC, datetime

from attrs import evolve

from pmsim.adviser.importing.crontab import cron_trigger
from pmsim.adviser.importing.draft import Draft
from pmsim.adviser.importing.host_zone import host_zone
from pmsim.clock.calendar import Calendar, parse_zone
from pmsim.clock.times import MAX_DAYS
from pmsim.triggers.trigger import Trigger, firings
from pmsim.util.documents import Section, load_json, parse_count, parse_flag, parse_number
from pmsim.util.durations import MINUTE
from pmsim.util.errors import InputError
from pmsim.workload.model import MAX_EVENTS

_NAME_FROM_A_PROMPT = 50  # characters


def read_jobs(path: str, text: str, draft: Draft) -> None:
    is_bare_list = text.lstrip().startswith("[")
    top = load_json(f'{{"jobs": {text}}}' if is_bare_list else text, path)
    if "jobs" not in top:
        raise top.error('has no "jobs". Give the list that OpenClaw or Hermes keeps or prints.')
    jobs = list(top.sections("jobs"))
    if zone := host_zone(jobs, draft.calendar):
        draft.notes.append(f"{path}: by their next runs, jobs with no zone are read in {zone}.")
    for job in jobs:
        name = _name(job)
        try:
            _check_wanted(job, name)
            trigger, words = _limited(job, draft.calendar, zone), _words(job)
            draft.remind(job.where, name, trigger, f"{job.raw('id')} {words}", does=words)
        except InputError as error:
            draft.leave_out(job.where, name, str(error).removeprefix(f"{job.where}, "))


def _name(job: Section) -> str:
    """Hermes calls a job that has no name by the start of its prompt, which must not be kept."""
    name = job.get("name", str, "")
    is_own = name and name != job.get("prompt", str, "")[:_NAME_FROM_A_PROMPT].strip()
    return name if is_own else job.get("id", str, "") or "A job"


def _check_wanted(job: Section, name: str) -> None:
    """Raise InputError with the reason, if it is no job of the owner's that wakes the model."""
    key, kind = job.get("declarationKey", str, ""), job.section("payload").raw("kind")
    if not job.get("enabled", parse_flag, True) or job.raw("state") == "paused":
        raise InputError("It is switched off.")
    if kind == "heartbeat":
        raise InputError("It is the heartbeat itself.")
    if key.startswith("pmsim:") or name.startswith(("pmsim-", "pmsim:")):
        raise InputError("It is from pmsim's settings, which make it anew.")
    if key and job.section("delivery").get("mode", str, "none") == "none":
        raise InputError("It is the host's own.")
    if "trigger" in job:
        raise InputError("A script decides whether it runs, so its times are only polls.")
    if kind in ("command", "script") or job.get("no_agent", parse_flag, False):
        raise InputError("It uses no model, so it costs nothing.")


def _words(job: Section) -> str:
    payload = job.section("payload")
    return job.get("prompt", str, "") or payload.get("message", str, payload.get("text", str, ""))


def _trigger(job: Section, calendar: Calendar, host: str | None) -> Trigger:
    """OpenClaw's kinds are at, every and cron. Hermes's are once, interval and cron."""

    def local(text: str) -> int:
        return calendar.time_of(_parse_iso(text), host)

    def universal(text: str) -> int:
        return calendar.time_of(_parse_iso(text), "UTC")

    def milliseconds(text: str) -> int:
        return parse_count(text) // 1000 + calendar.time_of(datetime.fromtimestamp(0, UTC))

    schedule = job.section("schedule")
    match kind := schedule.get("kind", str.lower):
        case "cron":
            expression, zone = schedule.get("expr", str), schedule.get("tz", _any_zone, None)
            if "prompt" in job and len(expression.split()) > 5:
                raise InputError("Its sixth field is not the seconds first. Use five.")
            return cron_trigger(_either_day(expression), zone or host, calendar)
        case "at" if "atMs" in schedule:
            return Trigger(at=schedule.get("atMs", milliseconds), calendar=calendar)
        case "at":
            return Trigger(at=schedule.get("at", universal), calendar=calendar)
        case "once":
            return Trigger(at=schedule.get("run_at", local), calendar=calendar)
        case "every":
            anchor = schedule.get("anchorMs", milliseconds, job.get("createdAtMs", milliseconds, 0))
            return _interval(anchor, schedule.get("everyMs", parse_number) / 1000, calendar)
        case "interval":
            anchor = job.get("next_run_at", local, job.get("created_at", local, 0))
            return _interval(anchor, schedule.get("minutes", parse_number) * MINUTE, calendar)
    raise InputError(f"Its kind of schedule, {kind[:40]!r}, has no times.")


def _either_day(expression: str) -> str:
    """These hosts run on the day or on the weekday. Cron does so only if neither starts with *."""
    match expression.split():
        case [*clock, day, month, weekday] if "*" not in (day, weekday):
            day, weekday = day.replace("*/", "1-31/"), weekday.replace("*/", "0-6/")
            return " ".join([*clock, day, month, weekday])
    return expression


def _any_zone(text: str) -> str | None:
    return parse_zone(text) if text.strip() else None


def _parse_iso(text: str) -> datetime:
    try:
        return datetime.fromisoformat(text.strip())
    except ValueError:
        raise InputError(f"{text[:60]!r} is no ISO time. Write 2027-03-01T09:00.") from None


def _interval(anchor: int, seconds: float, calendar: Calendar) -> Trigger:
    if not 1 <= (every := round(seconds)) <= calendar.at(3660):
        raise InputError("Its interval is under a second, or over ten years.")
    return Trigger(at=anchor if anchor >= 0 else anchor % every, every=every, calendar=calendar)


def _limited(job: Section, calendar: Calendar, host: str | None) -> Trigger:
    """Hermes can stop a job after some runs. Those that are left are counted from its next."""
    trigger, repeat = _trigger(job, calendar, host), job.section("repeat")
    if (times := repeat.get("times", parse_count, None)) is None:
        return trigger
    if (left := times - repeat.get("completed", parse_count, 0)) < 1:
        raise InputError("It has had all its runs.")
    next_run = job.get("next_run_at", _parse_iso, None)
    first = calendar.time_of(next_run, host) if next_run else 0
    if first < 0:
        days = min(MAX_DAYS, -calendar.day(first))
        before = evolve(calendar, start=calendar.date_of(-days), days=days)
        end = before.at(days)
        earlier = evolve(_trigger(job, before, host), start=max(0, end + first))
        left -= sum(1 for _ in firings(earlier, end, most=left))
    if left < 1:
        raise InputError("It has had all its runs before these days.")
    trigger = evolve(trigger, start=max(0, first)) if trigger.recurs else trigger
    dues = list(firings(trigger, calendar.at(calendar.days), most=min(left, MAX_EVENTS) + 1))
    return evolve(trigger, until=dues[left]) if len(dues) > left else trigger
