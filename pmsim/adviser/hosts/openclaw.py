"""OpenClaw: a patch of its config for the heartbeat, and a command for each job."""

import json
import shlex
from collections.abc import Iterator
from typing import Any

from attrs import evolve

from pmsim.adviser.hosts.duties import GATE_RULE, Duties, Job, prompt_for, with_remark
from pmsim.adviser.hosts.program import Program
from pmsim.adviser.hosts.schedules import Cron, Every, Once
from pmsim.basics.times import DAY, MINUTE, format_hours
from pmsim.policies.assistant.options import CHEAP, HostOptions

_SILENCE = "If nothing is due, reply NO_REPLY."
_MODEL = "PROVIDER/MODEL"


def _lines(options: HostOptions, duties: Duties) -> Iterator[str]:
    yield "# Settings for OpenClaw. Paste them into a shell while its gateway runs."
    yield "# Alerts go to the owner, so commands.ownerAllowFrom must name your chat."
    yield "# Jobs answer in your last chat, unless you give them --channel and --to."
    yield from (f"# {remark}" for remark in duties.remarks)
    yield "openclaw config patch --stdin <<'END'"
    yield json.dumps(_config(options, duties), indent=2, ensure_ascii=False)
    yield "END"
    if options.gate == "code":
        for job in duties.beats:
            yield from _gated_beat(job, options, duties.timezone)
    elif options.every and options.beat_model == CHEAP:
        yield "# Fill in the cheaper model:"
        yield f"# openclaw config set agents.defaults.heartbeat.model {_MODEL}"
    for job in duties.reminders:
        if options.cron_command:
            payload = ["--command-argv", json.dumps(["printf", "%s", job.text], ensure_ascii=False)]
        else:
            payload = ["--message", prompt_for(job)]
        yield from _add(job, duties.timezone, payload)


def _config(options: HostOptions, duties: Duties) -> dict[str, Any]:
    """A patch keeps what it does not name, so each of the heartbeat's settings is named."""
    heartbeat: dict[str, Any] = {"every": "0m"}
    if options.every and options.gate != "code":
        start, end = format_hours(options.active or (0, DAY)).split("-")
        zone = {"timezone": duties.timezone} if duties.timezone else {}
        heartbeat = {
            "every": f"{options.every // MINUTE}m",
            "activeHours": {"start": start, "end": end, **zone},
            "isolatedSession": options.isolated,
            "lightContext": options.light,
            "target": "owner",
            # In its config, OpenClaw would take ${NAME} for a variable of the environment.
            "prompt": f"{duties.checklist}\n{_SILENCE}".replace("${", "$${"),
        }
        if options.beat_model != CHEAP:
            heartbeat["model"] = None  # which removes any
    config: dict[str, Any] = {"agents": {"defaults": {"heartbeat": heartbeat}}}
    if options.reset_hour is not None:
        config["session"] = {"reset": {"mode": "daily", "atHour": options.reset_hour}}
    return config


def _gated_beat(job: Job, options: HostOptions, timezone: str | None) -> Iterator[str]:
    """The heartbeat has no gate, but a job has."""
    payload = ["--message", f"{' '.join(job.text.split())} {_SILENCE}"]
    payload += ["--trigger-script", "GATE.js"]
    payload += ["--light-context"] if options.light else []
    payload += ["--model", _MODEL] if options.beat_model == CHEAP else []
    remark = f"fill in what is in capitals. The script must fire {GATE_RULE}."
    yield from _add(evolve(job, remark=remark, is_ready=False), timezone, payload)


def _add(job: Job, timezone: str | None, payload: list[str]) -> Iterator[str]:
    match job.schedule:
        case Cron(expression, own_zone):
            zone = own_zone or timezone
            when = ["--cron", expression, *(["--tz", zone] if zone else []), "--exact"]
        case Every(minutes):
            when = ["--every", f"{minutes}m"]
        case Once() as once:
            when = ["--at", once.iso, "--tz", timezone or "ZONE"]
            if not timezone:  # with no zone, it would take the time for UTC
                remark = f"{job.remark or ''} Give your time zone for ZONE.".strip()
                job = evolve(job, remark=remark, is_ready=False)
    words = ["--name", job.name, *when, "--session", "isolated", "--announce", *payload]
    yield from with_remark(job, [f"openclaw cron add {shlex.join(words)}"])


PROGRAM = Program(
    name="openclaw", file="openclaw.sh", lacks=(), has_heartbeat=True, has_zones=True, lines=_lines
)
