"""OpenClaw: a patch of its config for the heartbeat, and a command for each job."""

import json
import shlex
from typing import Any

from pmsim.adviser.hosts.job_plan import Job, JobPlan
from pmsim.adviser.hosts.prompts import job_prompt, one_line
from pmsim.adviser.hosts.schedules import Cron, Dated, Every
from pmsim.adviser.hosts.script import key_of, render
from pmsim.clock.times import format_hours
from pmsim.policies.assistant.options import CHEAP
from pmsim.spending.tariff import SHORT_CACHE
from pmsim.util.durations import DAY, MINUTE

SILENT = "NO_REPLY"
_SILENCE = f"If nothing is due, reply {SILENT}."


def settings(plan: JobPlan) -> str:
    options = plan.options
    has_heartbeat = bool(options.every) and not options.beats_are_a_job
    jobs = [_job(job, plan, _gated_beat(job, plan)) for job in plan.beats]
    jobs += [_job(job, plan, _reminder(job, plan)) for job in plan.reminders]
    return render(
        "openclaw",
        plan,
        title="OpenClaw",
        has_heartbeat=has_heartbeat,
        config=json.dumps(_config(plan, has_heartbeat), indent=2, ensure_ascii=False),
        jobs=jobs,
        start_ms=int(plan.start.timestamp()) * 1000 if plan.start else 0,
    )


def _config(plan: JobPlan, has_heartbeat: bool) -> dict[str, Any]:
    """A patch keeps what it does not name, so each of the heartbeat's settings is named."""
    options = plan.options
    defaults: dict[str, Any] = {"heartbeat": {"every": "0m"}}
    if has_heartbeat:
        start, end = format_hours(options.active or (0, DAY)).split("-")
        zone = {"timezone": plan.timezone} if plan.timezone else {}
        defaults["heartbeat"] = {
            "every": f"{(options.every or 0) // MINUTE}m",
            "activeHours": {"start": start, "end": end, **zone},
            "isolatedSession": options.isolated,
            "lightContext": options.light,
            # In its config, OpenClaw would take ${NAME} for a variable of the environment.
            "prompt": f"{plan.prompt}\n{_SILENCE}".replace("${", "$${"),
        }
    if plan.cache_ttl:
        retention = "long" if plan.cache_ttl > SHORT_CACHE else "short"
        defaults["params"] = {"cacheRetention": retention}
    config: dict[str, Any] = {"agents": {"defaults": defaults}}
    if options.reset_hour is not None:
        config["session"] = {"reset": {"mode": "daily", "atHour": options.reset_hour}}
    return config


def _gated_beat(job: Job, plan: JobPlan) -> str:
    words = [shlex.join(["--message", one_line(f"{job.text} {_SILENCE}")])]
    words += ['--trigger-script "$PMSIM_GATE"']
    words += ["--light-context"] if plan.options.light else []
    words += ['--model "$PMSIM_CHEAP"'] if plan.options.beat_model == CHEAP else []
    return " ".join(words)


def _reminder(job: Job, plan: JobPlan) -> str:
    if not plan.options.cron_command:
        return shlex.join(["--message", job_prompt(job.text)])
    command = json.dumps(["printf", "%s", job.text], ensure_ascii=False)
    return shlex.join(["--command-argv", command])


def _job(job: Job, plan: JobPlan, payload: str) -> str:
    """The arguments of the script's function `job`."""
    last, zone = "", plan.timezone
    match job.schedule:
        case Cron(expression, own_zone):
            zone = own_zone or zone
            when = ["--cron", expression, *(["--tz", zone] if zone else []), "--exact"]
        case Every(minutes):
            when = ["--every", f"{minutes}m"]
        case Dated(times):
            last = f"{times[-1].timestamp():.0f}"
            with_year = f"0 {job.schedule.expression} {times[0].year}"
            when = ["--cron", with_year, "--tz", zone or "UTC", "--exact"]
            if len(times) == 1:
                when = ["--at", times[0].isoformat()]
    words = f"{shlex.join(['--name', job.name, *when])} {payload}"
    return f"{key_of(job, words)} {shlex.quote(last)} {words}"
