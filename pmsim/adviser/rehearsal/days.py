"""Living a workload on the host: the clock jumps from event to event, and our judge listens."""

import time
from collections.abc import Callable, Mapping
from threading import RLock

from pmsim.adviser.hosts.prompts import DUE, FIELDS, channel_file
from pmsim.adviser.rehearsal.host import Host
from pmsim.adviser.rehearsal.models import Model
from pmsim.adviser.rehearsal.requests import HostRequest, Kind, paths_read
from pmsim.adviser.rehearsal.stand_in import Json, Telegram
from pmsim.protocol import MAIN, Decision, Reading, Role
from pmsim.scoring.judge import Judge
from pmsim.scoring.trace import Status, Trace
from pmsim.util.errors import RunError
from pmsim.workload.mailbox import Mailbox
from pmsim.workload.timetable import Timetable, normalise

_HOSTS_NOTICE = "\N{WARNING SIGN}"
_SECONDS_A_LOOK = 0.15
_PATIENCE = 180  # real seconds for which the host may do nothing that we see, while it has work


class Days:
    """The run as the host lives it. Until `live` is called, nothing is asked or recorded."""

    def __init__(self, host: Host, timetable: Timetable, chats: Mapping[int, str | None]) -> None:
        """Each existing job has a chat of its own, by which it is known. The owner's has None."""
        workload = timetable.workload
        self._host, self._timetable, self._chats = host, timetable, chats
        self._epoch = workload.calendar.moment(0).timestamp()
        self.trace = Trace(Judge(timetable))
        self.telegram = Telegram(self._hear, lambda: host.now)
        self.notices: list[str] = []
        """What the host itself has told the owner, such as that a job failed."""
        self._mailboxes = {
            name: Mailbox(name, channel, workload.pmbench_readings, workload.calendar)
            for name, channel in workload.channels.items()
        }
        self._to_come = {name: timetable.posts[name][::-1] for name in workload.channels}
        self._model: Model | None = None
        self._lock = RLock()  # it is held while the model is asked
        self._awaits_reply = False
        self._last_sign = time.monotonic()
        self._crash: BaseException | None = None

    @property
    def now(self) -> int:
        return min(int(self._host.now - self._epoch), self._timetable.workload.end - 1)

    def wait_for_the_start(self) -> None:
        for name in self._mailboxes:
            self._show(Reading(name))
        self._run_until(0)

    def live(
        self, model: Model, messages: Mapping[int, str], advance: Callable[[int], None]
    ) -> None:
        """`messages` are the owner's, by their times. `advance` is told of each hour."""
        self._model, end = model, self._timetable.workload.end
        hours = range(3600, end + 1, 3600)
        owner = next(chat for chat, job in self._chats.items() if job is None)
        for at in sorted({*(at for at in messages if at < end), *hours, end}):
            self._run_until(at)
            if not self.trace.status.finished:
                break
            if at in messages and at < end:
                self._jump(at)
                self._awaits_reply = True
                self.telegram.say(owner, messages[at])
                self._settle()
            advance(at in hours)
        with self._lock:
            self._model = None

    def _run_until(self, time: int) -> None:
        """Have the host run each job that is due before `time`."""
        while self.trace.status.finished and (due := self._settle()) < time:
            self._jump(due)

    def _jump(self, time: float) -> None:
        if self._epoch + time > self._host.now:
            self._host.set_clock(self._epoch + time + 0.01)

    def _settle(self) -> float:
        """Wait until the host has nothing to do. Returns when it next has."""
        self._last_sign = time.monotonic()
        while True:
            time.sleep(_SECONDS_A_LOOK)
            with self._lock:
                if self._crash:
                    raise self._crash
                is_stuck = time.monotonic() - self._last_sign > _PATIENCE
            states = [job["state"] for job in self._host.jobs() if job["enabled"]]
            dues = [state["nextRunAtMs"] / 1000 for state in states if "nextRunAtMs" in state]
            due = min(dues, default=float("inf"))
            is_busy = any("runningAtMs" in state or "queuedAtMs" in state for state in states)
            if not (is_busy or self._awaits_reply or due <= self._host.now):
                return due - self._epoch
            if not self.trace.status.finished:
                return float("inf")
            if is_stuck:
                when = self._timetable.workload.calendar.format(max(0, self.now))
                raise RunError(f"OpenClaw has hung at {when}. Try again on a less busy machine.")

    def complete(self, body: Json) -> tuple[Json, int] | None:
        """Answer a request of the host, on one of the server's threads."""
        with self._lock:
            if self._model is None or self.now < 0:
                return {"content": "NO_REPLY"}, 0
            try:
                return self._ask(self._model, HostRequest(body))
            except BaseException as error:
                self._crash = error
                return None
            finally:
                self._last_sign = time.monotonic()

    def _ask(self, model: Model, request: HostRequest) -> tuple[Json, int] | None:
        trace, now, kind = self.trace, self.now, request.kind
        if not trace.status.finished:
            return None
        if request.step == 0:
            beat = now if kind is Kind.BEAT else None
            trace.wakes.append((now, int(kind is Kind.CHAT), beat, kind is Kind.JOB, None))
        if kind is Kind.JOB:
            trace.judge.witness.alarm(now)
        answer = model.answer(request, now)
        paths = paths_read(answer.message)
        read = [
            name for name in self._mailboxes if any(p.endswith(channel_file(name)) for p in paths)
        ]
        for name in read:
            self._refill(name)
        decision = Decision(
            queries=read, usage=answer.usage, fault=answer.fault, detail=answer.detail
        )
        trace.calls.append((now, kind.value, Role.DECIDE, 0, decision, None, MAIN))
        if answer.fault and answer.fault.stops_run:
            trace.status, trace.error = Status.INCOMPLETE, answer.detail
        elif answer.fault:
            trace.status = Status.DEGRADED
        return None if answer.fault else (answer.message, answer.usage.tokens_in or 0)

    def _refill(self, channel: str) -> None:
        """Just before the host reads a channel's file, it gets what a query would give."""
        now, to_come = self.now, self._to_come[channel]
        while to_come and to_come[-1].at <= now:
            self._mailboxes[channel].receive(to_come.pop())
        reading = self._mailboxes[channel].read(now)
        self.trace.judge.witness.read(now, reading)
        self._show(reading)

    def _show(self, reading: Reading) -> None:
        file = self._host.workspace / channel_file(reading.channel)
        file.parent.mkdir(exist_ok=True)
        file.write_text(reading.text, encoding="utf-8")

    def _hear(self, chat: int, text: str) -> None:
        """Judge a message. A reply to the owner reminds of nothing, unless a line says so."""
        with self._lock:
            self._last_sign = time.monotonic()
            if self._model is None or self.now < 0 or chat not in self._chats:
                return
            judge, is_reply = self.trace.judge, self._awaits_reply and not self._chats[chat]
            self._awaits_reply &= not is_reply
            if text.startswith(_HOSTS_NOTICE) and not judge.named(text, self.now):
                self.notices.append(text)
            elif job := self._chats[chat]:
                judge.act(self.now, job, text=text)
            else:
                for words, value in self._acts_in(text, is_reply=is_reply):
                    ours = judge.named(words, self.now, among=self._is_no_existing_job)
                    judge.act(self.now, ours, text=words, value=value)

    def _is_no_existing_job(self, name: str) -> bool:
        return name not in self._chats.values()

    def _acts_in(self, text: str, *, is_reply: bool) -> list[tuple[str, str | None]]:
        """The words and the value of each. An action's own words may hold the fields' mark."""
        known = self._timetable.by_text
        lines = [line.partition(DUE)[2] for line in text.splitlines() if DUE in line]
        if not is_reply and (not lines or normalise(text) in known):
            return [(text, None)]
        acts = []
        for fields in (line.strip().split(FIELDS) for line in lines):
            sizes = range(len(fields), 0, -1)
            size = next((n for n in sizes if normalise(" ".join(fields[:n])) in known), 1)
            acts.append((FIELDS.join(fields[:size]), FIELDS.join(fields[size + 1 :]) or None))
        return acts
