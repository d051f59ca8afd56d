"""Hermes Agent: a command for each job. It has no heartbeat, so the beats are a job too."""

import shlex

from attrs import evolve

from pmsim.adviser.hosts.job_plan import Job, JobPlan
from pmsim.adviser.hosts.prompts import job_prompt, one_line
from pmsim.adviser.hosts.schedules import Cron, Dated, Every
from pmsim.adviser.hosts.script import key_of, render
from pmsim.spending.tariff import SHORT_CACHE
from pmsim.util.chance import fingerprint

_OF_A_BEAT = "Your prompt lacks the time, so look that up. If nothing is due, reply [SILENT]."


def settings(plan: JobPlan) -> str:
    options, jobs, scripts = plan.options, [], {}
    gate = ' --script "$gate"' if options.gate == "code" else ""
    for job in plan.beats:
        jobs.append(_job(job, shlex.quote(one_line(f"{job.text} {_OF_A_BEAT}")) + gate))
    for job in plan.reminders:
        if options.cron_command:  # a job with no model sends what its script prints
            file = f"pmsim-{fingerprint(job.text)[:10]}.sh"
            scripts[file] = shlex.join(["printf", "%s", job.text])
            jobs.append(_job(job, f"--script {file} --no-agent"))
        else:
            jobs.append(_job(job, shlex.quote(job_prompt(job.text))))
    if plan.timezone:
        zone = f"The times are those of {plan.timezone}, which must be the timezone of Hermes."
        plan = evolve(plan, remarks=[*plan.remarks, zone])
    return render(
        "hermes", plan, title="Hermes Agent", config=_config(plan), scripts=scripts, jobs=jobs
    )


def _config(plan: JobPlan) -> dict[str, object]:
    config: dict[str, object] = {}
    if plan.cache_ttl:
        config["prompt_caching.cache_ttl"] = "1h" if plan.cache_ttl > SHORT_CACHE else "5m"
    if plan.options.reset_hour is not None:
        config["session_reset.mode"] = "daily"
        config["session_reset.at_hour"] = plan.options.reset_hour
    return config


def _job(job: Job, payload: str) -> str:
    """The arguments of the script's function `job`. Its cron has no year, so it counts its runs."""
    stamps = ""
    match job.schedule:
        case Cron(expression):
            when = expression
        case Every(minutes):
            when = f"every {minutes}m"
        case Dated(times):
            stamps = " ".join(f"{time.timestamp():.0f}" for time in times)
            when = job.schedule.expression if len(times) > 1 else times[0].isoformat()
    words = f"{shlex.quote(when)} {payload}"
    return f"{key_of(job, words + stamps)} {shlex.quote(stamps)} {words}"
