"""What an owner can do about each cause of a lost reminder."""

from pmsim.diagnosis.causes import Cause
from pmsim.specs.spec import Spec
from pmsim.workload.model import Intention

_AGENTS_FAULT = "Try a stronger model, or the store policy."
_REMEDIES = {
    Cause.BLOCKED: "Mend its prerequisite first.",
    Cause.DELIVERY_FAILED: "No host sends it again. Use a surer way to deliver.",
    Cause.CRASHED: "Keep the host up at that time, or send it by a job that uses no model.",
    Cause.QUEUED: "Spread the reminders out, or send them by jobs that use no model.",
    Cause.THINKING: "Beat more often, or use a faster model.",
    Cause.HOST_DOWN: "Keep the host up at that time.",
    Cause.HOST_BUSY: "Beat more often.",
    Cause.QUIET_HOURS: "Widen the active hours.",
    Cause.ASLEEP: "Beat within its on-time window.",
    Cause.CALL_FAILED: "Use a surer provider, or beat more often.",
    Cause.BUDGET_SPENT: "Raise the query budget, or poll less often.",
    Cause.NO_TOKENS: "Raise the token budget, or read less.",
    Cause.FILTERED: "Widen the filters.",
    Cause.OVERWRITTEN: "Read its channel more often.",
    Cause.NEVER_LOOKED: "Beat more often, or let its channel push.",
    Cause.DID_NOT_ACT: "Try a stronger model.",
    Cause.FORGOTTEN: "Keep more history, or keep notes, as store does.",
}
_MENDED_BY_A_JOB = (Cause.HOST_BUSY, Cause.QUIET_HOURS, Cause.ASLEEP, Cause.NEVER_LOOKED)


def remedy(cause: Cause, intention: Intention | None, policy: Spec) -> str:
    if intention and policy.settings.get("host") and _needs_the_chat(intention):
        if policy.settings["isolated"] or not policy.settings["every"]:
            return "Only a beat in the chat sees a cue there. Use isolated=false, or a channel."
    elif intention and intention.is_timed:
        if not policy.settings.get("cron") and cause in _MENDED_BY_A_JOB:
            return "Give it a cron job, as assistant:cron=true does."
    elif policy.settings.get("gate", "off") != "off" and cause is Cause.DID_NOT_ACT:
        return "The gate may have dropped its post. Make it let more through."
    return _REMEDIES.get(cause, _AGENTS_FAULT)


def _needs_the_chat(intention: Intention) -> bool:
    trigger = intention.versions[0].trigger
    return trigger.cue is not None and trigger.channel is None
