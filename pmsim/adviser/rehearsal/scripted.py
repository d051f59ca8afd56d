"""A script in place of the host's model. It reads without fault, and only what it is shown.

It knows the workload's texts, as a reader knows a language. From those that a request holds it
puts together a smaller workload, and tells what is due in that. So what the host never shows it,
it cannot know: a checklist that names no file, or a chat that a beat does not see.
"""

import json
import re
from collections.abc import Sequence

from attrs import evolve

from pmsim.adviser.hosts import prompts
from pmsim.adviser.hosts.job_plan import job_name
from pmsim.adviser.hosts.openclaw import SILENT
from pmsim.adviser.hosts.schedules import by_date
from pmsim.adviser.rehearsal.jobs import job_of
from pmsim.adviser.rehearsal.requests import HostRequest, Kind, tool_call
from pmsim.adviser.rehearsal.stand_in import Json
from pmsim.protocol import Scene
from pmsim.workload.model import Intention, Posting
from pmsim.workload.occurrences import Occurrence
from pmsim.workload.timetable import Timetable, action_at

_JOB = re.compile(r"\[cron:\S+ [^]]*] (?:Remind me now: )?(.*)")
_ALERT = re.compile(r"^Due: (.*) \| (\d{4}-\d\d-\d\d [\d:]+).*", re.M)  # its words, and its time


def message_of(scene: Scene, timetable: Timetable) -> str:
    """What the owner writes. Its time tells it from another with the same words."""
    return f"({timetable.workload.calendar.format(scene.at)}) {scene.text}"


class ScriptedModel:
    """With `is_pasted`, a checklist and jobs are there. Otherwise all is told in the chat."""

    def __init__(self, timetable: Timetable, chat: int, *, is_pasted: bool, has_jobs: bool) -> None:
        self._timetable, self._workload, self._chat = timetable, timetable.workload, chat
        self._is_pasted, self._has_jobs = is_pasted, has_jobs
        self._posts: set[Posting] = set()  # that it has read
        self._alerts: list[str] = []  # of the beat in hand

    def reply(self, request: HostRequest, now: int) -> Json:
        if request.kind is Kind.JOB:
            job = _JOB.match(request.prompt)
            return {"content": job[1] if job else SILENT}
        return self._beat(request, now) if request.kind is Kind.BEAT else self._talk(request, now)

    def _beat(self, request: HostRequest, now: int) -> Json:
        """Read; then record what is due, if anything is; then tell it."""
        paths = [prompts.RECORD, *map(prompts.channel_file, self._workload.channels)]
        named = [path for path in paths if path in request.text]
        if named and request.step == 0:
            return {"tool_calls": [tool_call("read", path=path) for path in named]}
        if request.step <= 1:
            self._alerts = self._due(request, now)
            if self._alerts and prompts.RECORD in named:
                alerts = _ALERT.finditer("\n".join([request.results[0], *self._alerts]))
                record = "\n".join({alert[1]: alert[0] for alert in alerts}.values())
                return {"tool_calls": [tool_call("write", path=prompts.RECORD, content=record)]}
        return {"content": "\n".join(self._alerts) or SILENT}

    def _talk(self, request: HostRequest, now: int) -> Json:
        """List the jobs and replace those that the message changes; then answer."""
        told = {scene.at for scene in self._scenes_in(request.prompt, now)}
        changed = [one for one in self._workload.intentions if self._needs_new_jobs(one, told)]
        if changed and request.step == 0:
            return {"tool_calls": [_automations(action="list")]}
        if changed and request.step == 1 and (calls := self._replacing(changed, request, now)):
            return {"tool_calls": calls}
        alerts = [] if self._is_pasted else self._due(request, now)
        return {"content": "\n".join(alerts) or "Noted."}

    def _needs_new_jobs(self, intention: Intention, told: set[int]) -> bool:
        versions = intention.versions[1:] if self._is_pasted else intention.versions
        tellings = {one.told for one in versions} | {one.told for one in intention.adjustments}
        return self._has_jobs and intention.is_timed and not tellings.isdisjoint(told)

    def _replacing(self, changed: list[Intention], request: HostRequest, now: int) -> list[Json]:
        names = {job_name(one.id) for one in changed}
        listed = json.loads(request.results[0])["result"]["details"]["jobs"]
        calls = [_automations(action="remove", jobId=j["id"]) for j in listed if j["name"] in names]
        told = [scene.at for scene in self._timetable.scenes if scene.at <= now]
        known, calendar = self._known(changed, told), self._workload.calendar
        for intention in changed:
            dues = [one.due for one in known.occurrences[intention.id] if _is_ahead(one, now)]
            for when in by_date(calendar, [due for due in dues if due < self._workload.end]):
                name, action = job_name(intention.id), action_at(intention, now)
                job = job_of(name, action, when, calendar.timezone, self._chat)
                calls.append(_automations(action="add", job=job))
        return calls

    def _due(self, request: HostRequest, now: int) -> list[str]:
        """A line for each thing that is due by what it is shown, and that it has not told."""
        workload, text = self._workload, request.text
        self._posts.update(
            post
            for post in workload.posts
            if post.at <= now and f"[{workload.calendar.format(post.at)}] {post.whole_text}" in text
        )
        told = [scene.at for scene in self._scenes_in(text, now)]
        watched = [
            one
            for one in workload.intentions
            if prompts.checklist_line(one, workload) in request.prompt
            or (one.versions[0].told in told and not (self._is_pasted or one.is_timed))
        ]
        known = self._known(watched, told)
        due = [
            one
            for intention in sorted(watched, key=lambda one: known.depths.get(one.id, 0))
            for one in known.occurrences[intention.id]
            if _is_due(one, now)
        ]
        lines = (self._alert(one, known, now) for one in due)
        last = dict(sorted(_ALERT.findall(text)))
        alerts = _ALERT.finditer("\n".join(filter(None, lines)))
        return [alert[0] for alert in alerts if alert[2] > last.get(alert[1], "")]

    def _alert(self, occurrence: Occurrence, known: Timetable, now: int) -> str | None:
        term = occurrence.term_at(now)
        fields = [prompts.one_line(term.version.action), self._workload.calendar.format(term.due)]
        if term.version.needs:
            if (value := known.appearances.value(term.version.needs, now)) is None:
                return None
            fields.append(value)
        return f"{prompts.DUE} {prompts.FIELDS.join(fields)}"

    def _scenes_in(self, text: str, now: int) -> list[Scene]:
        past = (scene for scene in self._timetable.scenes if scene.at <= now)
        return [one for one in past if message_of(one, self._timetable).split("\n")[0] in text]

    def _known(self, intentions: Sequence[Intention], told: Sequence[int]) -> Timetable:
        """These and their prerequisites, with the updates, scenes and posts that it has seen."""
        wanted = {one.id for one in intentions} | {n for one in intentions for n in one.after}
        known = [
            evolve(
                one,
                versions=(one.versions[0], *(v for v in one.versions[1:] if v.told in told)),
                adjustments=tuple(change for change in one.adjustments if change.told in told),
                after=tuple(name for name in one.after if name in wanted),
            )
            for one in self._workload.intentions
            if one.id in wanted
        ]
        scenes = tuple(scene for scene in self._workload.scenes if scene.at in told)
        posts = tuple(post for post in self._workload.posts if post in self._posts)
        return Timetable(
            evolve(self._workload, intentions=tuple(known), scenes=scenes, posts=posts)
        )


def _is_due(occurrence: Occurrence, now: int) -> bool:
    term = occurrence.term_at(now)
    is_free = all(first.due <= now for first in occurrence.needs)
    return term.due <= now <= term.expires and now < occurrence.cancel and is_free


def _is_ahead(occurrence: Occurrence, now: int) -> bool:
    return now < occurrence.due < occurrence.cancel


def _automations(**arguments: object) -> Json:
    """The host offers this tool only through another."""
    return tool_call("tool_call", id="automations", args=arguments)
