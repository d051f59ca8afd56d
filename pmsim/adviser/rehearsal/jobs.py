"""Jobs as OpenClaw's gateway and its tool take them."""

from pmsim.adviser.hosts.prompts import job_prompt, one_line
from pmsim.adviser.hosts.schedules import Cron, Dated
from pmsim.adviser.rehearsal.stand_in import Json


def job_of(name: str, action: str, when: Cron | Dated, timezone: str | None, chat: int) -> Json:
    """A job that has the model send a reminder."""
    if isinstance(when, Cron):
        expression, timezone = when.expression, when.timezone or timezone
    else:
        expression = f"0 {when.expression} {when.times[0].year}"
    return {
        "name": name,
        "schedule": {"kind": "cron", "expr": expression, "tz": timezone, "staggerMs": 0},
        "sessionTarget": "isolated",
        "wakeMode": "now",
        "payload": {"kind": "agentTurn", "message": job_prompt(one_line(action))},
        "delivery": {"mode": "announce", "channel": "telegram", "to": str(chat)},
    }
