"""Hermes Agent: a command for each job. It has no heartbeat, so the beats are a job too."""

import shlex

from attrs import evolve

from pmsim.adviser.hosts.duties import Duties, Job
from pmsim.adviser.hosts.prompts import job_prompt, one_line
from pmsim.adviser.hosts.schedules import Cron, Dated, Every
from pmsim.adviser.hosts.script import key_of, render
from pmsim.agents.tariff import SHORT_CACHE
from pmsim.basics.chance import fingerprint

_OF_A_BEAT = "Your prompt lacks the time, so look that up. If nothing is due, reply [SILENT]."


def settings(duties: Duties) -> str:
    options, jobs, scripts = duties.options, [], {}
    gate = ' --script "$gate"' if options.gate == "code" else ""
    for job in duties.beats:
        jobs.append(_job(job, shlex.quote(one_line(f"{job.text} {_OF_A_BEAT}")) + gate))
    for job in duties.reminders:
        if options.cron_command:  # a job with no model sends what its script prints
            file = f"pmsim-{fingerprint(job.text)[:10]}.sh"
            scripts[file] = shlex.join(["printf", "%s", job.text])
            jobs.append(_job(job, f"--script {file} --no-agent"))
        else:
            jobs.append(_job(job, shlex.quote(job_prompt(job.text))))
    if duties.timezone:
        zone = f"The times are those of {duties.timezone}, which must be the timezone of Hermes."
        duties = evolve(duties, remarks=[*duties.remarks, zone])
    return render(
        "hermes", duties, title="Hermes Agent", config=_config(duties), scripts=scripts, jobs=jobs
    )


def _config(duties: Duties) -> dict[str, object]:
    config: dict[str, object] = {}
    if duties.cache_ttl:
        config["prompt_caching.cache_ttl"] = "1h" if duties.cache_ttl > SHORT_CACHE else "5m"
    if duties.options.reset_hour is not None:
        config["session_reset.mode"] = "daily"
        config["session_reset.at_hour"] = duties.options.reset_hour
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
