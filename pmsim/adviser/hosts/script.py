"""What the shell scripts for OpenClaw and Hermes have in common."""

import re
import shlex
from importlib.resources import files

from pmsim.adviser.hosts.job_plan import GATE_RULE, Job, JobPlan
from pmsim.policies.assistant.options import CHEAP
from pmsim.util.chance import fingerprint
from pmsim.util.errors import InputError

_RECIPIENT = re.compile(r"[a-z][a-z0-9-]*:[A-Za-z0-9:@+._#/=!-]{1,100}")


def parse_recipient(text: str) -> str:
    channel, _, chat = text.strip().partition(":")
    if not _RECIPIENT.fullmatch(recipient := f"{channel.lower()}:{chat}"):
        raise InputError(f"{text[:100]!r} is no recipient. Write CHANNEL:ID, like telegram:12345.")
    return recipient


def key_of(job: Job, words: str) -> str:
    """It stays the same for as long as the job's command does, and is in plain ASCII."""
    name = re.sub(r"[^A-Za-z0-9_-]", "", job.name.removeprefix("pmsim-"))
    return f"{name}:{fingerprint(job.name, words)[:10]}"


def render(template: str, plan: JobPlan, **values: object) -> str:
    from jinja2 import Environment, FunctionLoader, StrictUndefined

    folder = files("pmsim.adviser.hosts") / "scripts"
    environment = Environment(
        loader=FunctionLoader(lambda name: (folder / f"{name}.sh.jinja").read_text("utf-8")),
        undefined=StrictUndefined,
        trim_blocks=True,
        keep_trailing_newline=True,
    )
    environment.filters["quote"] = shlex.quote
    options = plan.options
    return environment.get_template(template).render(
        plan=plan,
        gate_rule=GATE_RULE if options.every and options.gate == "code" else None,
        needs_cheap=options.every and options.beat_model == CHEAP,
        **values,
    )
