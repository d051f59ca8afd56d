"""What each host sends, retries and lacks, as of OpenClaw 2026.9.6 and Hermes Agent 0.19.0.

The sizes were measured with a stock workspace, tools included, in the tokens of o200k.
"""

from attrs import evolve, frozen

from pmsim.protocol import Prefix
from pmsim.util.durations import MINUTE

# What OpenClaw's tools leave in the chat's history. To change a job, the assistant lists them all.
# To record an alert, it reads and writes a line for each thing on the checklist.
TOKENS_TO_CHANGE_A_JOB, TOKENS_A_LISTED_JOB = 1_800, 360
TOKENS_TO_RECORD, TOKENS_A_RECORDED_NOTE = 40, 18


@frozen(kw_only=True)
class HostProfile:
    chat: Prefix
    chat_beat: Prefix
    beat: Prefix  # in a fresh session
    light_beat: Prefix
    job: Prefix
    light_job: Prefix
    retries: tuple[int, ...] = ()
    """The waits after each failed call of a job. After the last, that firing is given up."""
    lacks: tuple[str, ...] = ()
    """The options of `assistant` that it has no setting for."""
    has_heartbeat: bool = False
    """Without one, the beats are a job."""
    drift: int | None = None
    """By how much an interval that does not fit the clock is longer. None if it cannot run one."""


_OF_ALL = (("any session", 1_364),)
_OF_CHATS_AND_BEATS = (("a chat or a beat", 3_929), *_OF_ALL)
OPENCLAW = HostProfile(
    chat=Prefix("chat", 12_400, shared=_OF_CHATS_AND_BEATS, has_notes=False),
    chat_beat=Prefix("beat in the chat", 12_100, varying=208, shared=_OF_CHATS_AND_BEATS),
    beat=Prefix("beat", 11_560, varying=208, shared=_OF_CHATS_AND_BEATS),
    light_beat=Prefix("light beat", 9_100, varying=208, shared=_OF_ALL, is_light=True),
    job=Prefix("job", 10_320, varying=814, shared=_OF_ALL),
    light_job=Prefix("light job", 7_920, varying=814, shared=_OF_ALL, is_light=True),
    retries=(30, MINUTE, 5 * MINUTE),
    has_heartbeat=True,
    drift=0,
)

_OF_HERMES = Prefix("job", 10_730)  # its chat was not measured
HERMES = HostProfile(
    chat=evolve(_OF_HERMES, kind="chat", has_notes=False),
    chat_beat=_OF_HERMES,
    beat=_OF_HERMES,
    light_beat=_OF_HERMES,
    job=_OF_HERMES,
    light_job=_OF_HERMES,
    lacks=("light", "beat_model"),
    drift=MINUTE,  # it counts from the end of the last run, and looks once a minute
)

# What its lines call is not known, so it has OpenClaw's sizes.
CRONTAB = evolve(
    OPENCLAW, retries=(), lacks=("light", "reset_hour"), has_heartbeat=False, drift=None
)

HOSTS = {"openclaw": OPENCLAW, "hermes": HERMES, "crontab": CRONTAB}
