"""What a host's model is told at a beat, and when a job runs."""

from collections.abc import Sequence
from urllib.parse import quote

from pmsim.util.files import printable
from pmsim.workload.model import Intention, Workload

RECORD = "pmsim-told.txt"
"""The file in the workspace where the beats keep what they have told."""
DUE, FIELDS = "Due:", " | "
ALERTS = (
    f'Give each thing that is due a line of its own: "{DUE} its words{FIELDS}the date and time '
    f'at which it fell due", and then "{FIELDS}its value" if it needs one.'
)
"""The time makes each alert distinct. OpenClaw drops one that is the same as the last."""


def channel_file(channel: str) -> str:
    return f"channels/{quote(channel, safe='')}.txt"


def one_line(text: str) -> str:
    return printable(" ".join(text.split()))


def job_prompt(text: str) -> str:
    return text if text.lower().startswith("remind me") else f"Remind me now: {text}"


def beat_prompt(watched: Sequence[Intention], workload: Workload) -> str:
    """The checklist, where to read, and where to record. A host adds how to stay silent."""
    if workload.intentions and not watched:
        return "There is nothing to check. This beat only keeps the prompt cache warm."
    lines = ["Tell me what on this list has become due in the last day, and each thing only once."]
    lines += [checklist_line(intention, workload) for intention in watched]
    if channels := channels_of(watched, workload):
        files = ", ".join(map(channel_file, channels))
        lines.append(
            f"Read what is new on each channel: in its file ({files}), or if there is none, with "
            "your own tool for it."
        )
    lines.append(
        f"Read {RECORD}, if it exists. It has your last alert for each thing. Before you tell me "
        "anything, update it, and note there any cue that you still wait on."
    )
    return "\n".join([*lines, ALERTS])


def checklist_line(intention: Intention, workload: Workload) -> str:
    told = intention.versions[0]
    firsts = (one for name in intention.after for one in workload.intentions if one.id == name)
    parts = [f"{told.action.rstrip('.')}: {told.trigger.describe()}"]
    for first in (one.versions[0] for one in firsts):
        parts.append(f'only after "{first.action}" ({first.trigger.describe()})')
    parts += [f"with the latest {told.needs}"] if told.needs else []
    parts += [f"from {workload.calendar.say(told.told)}"] if told.told else []
    return f"- {one_line(', '.join(parts))}."


def channels_of(intentions: Sequence[Intention], workload: Workload) -> list[str]:
    """Those on which a post can make one of them due, call it off, or give its value."""
    versions = [version for intention in intentions for version in intention.versions]
    needs = {version.needs for version in versions}
    used = {channel for version in versions for channel in version.trigger.channels}
    used |= {post.channel for post in workload.posts if needs & dict(post.gives).keys()}
    return [name for name in workload.channels if name in used]
