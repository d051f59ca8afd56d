"""The designs of `assistant` that are worth trying, for one workload, price list and host."""

from collections import Counter
from collections.abc import Iterator, Mapping, Sequence
from itertools import pairwise, product

from attrs import evolve

from pmsim.adviser.hosts.duties import is_timed
from pmsim.adviser.hosts.program import Program
from pmsim.adviser.tuning.requirements import Requirement
from pmsim.adviser.tuning.rounds import Setting
from pmsim.agents.mock.options import FaultOptions
from pmsim.basics.errors import InputError
from pmsim.basics.options import options_of
from pmsim.basics.times import DAY, HOUR, MINUTE, NEVER, format_duration, format_hours
from pmsim.kernel.world import MAX_WAKES
from pmsim.policies.assistant.options import CHEAP, HostOptions
from pmsim.specs.names import with_options
from pmsim.specs.timetables import timetable_of
from pmsim.study.plan import Study
from pmsim.workload.occurrences import Occurrence

Options = Mapping[str, str]

_USUAL_MINUTES = (5, 10, 15, 20, 30, 45, 60, 120, 240)
_INSIDE_THE_CACHE = 0.92  # of its life, which leaves room for a beat that is a little late
_MOST_WINDOWS = 3
_WAKING_HOURS = "07:00-23:00"
_RESET_HOUR = "4"
_JOBS = {"cron": "true"}
_GATED = {**_JOBS, "gate": "code", "isolated": "true"}  # on a host, it is a job that looks for news
_REFERENCE = {**_JOBS, "every": "30m"}
_OF_BEATS = ("active", "isolated")
_OF_BEATS_AND_PUSHES = ("light", "beat_model", "gate")


class Designs:
    """A design has a timing, and a variant of what each call is shown and by whom it is taken.

    Options that the user gave are the same in all.
    """

    def __init__(self, study: Study, needs: Sequence[Requirement], program: Program | None) -> None:
        self._cells, self._program = study.cells, program
        self._policy, self._agent = study.cells[0].arm.policy, study.cells[0].arm.agent.settings
        self._limits = [int(need.limit) for need in needs if need.metric.startswith("latency")]
        self._named = {need.reminder for need in needs}
        timetables = [timetable_of(study.cells[0].workload, seed) for seed in study.seeds[:20]]
        self._workload = timetables[0].workload
        self._due = [one for own in timetables for one in own.everything if one.due < NEVER]
        self._objection = ""

    def variants(self) -> list[tuple[Options, Setting]]:
        """Each with its design at one usual timing. Those that set less come first."""
        takers: list[Options] = [{}]
        if self._has_cheap:
            takers += [{"beat_model": CHEAP}, {"gate": CHEAP}]
        choices: list[list[Options]] = [
            [{}, {"isolated": "true"}],
            [{}, {"reset_hour": _RESET_HOUR}],
            [{}, {"light": "true"}] if self._agent.get("light_tokens") is not None else [{}],
            takers,
        ]
        found: dict[str, tuple[Options, Setting]] = {}
        for variant in sorted(map(_merged, product(*choices)), key=len):
            if design := self._design({**variant, **_REFERENCE}):
                found.setdefault(design.name, (variant, design))
        if not found:
            raise InputError(f"no design of {self._policy.label} is left: {self._objection}")
        return list(found.values())

    def lines(self, variant: Options) -> Iterator[list[Setting]]:
        """A line's designs differ only in how often they beat, and each costs more than the last.

        A beat within the cache's life costs much less than one after it, so those have a line of
        their own.
        """
        cache = self._agent.get("cache_ttl") or 0
        for way in [_JOBS, {}, *([_GATED] if self._has_gate else [])]:
            watched = self._watched(has_jobs=self._given("cron", "cron" in way))
            intervals = sorted(self._intervals(watched), reverse=True)
            slow = ["none", *(format_duration(every) for every in intervals if every >= cache)]
            fast = [format_duration(every) for every in intervals if every < cache]
            for active, speeds in product(self._hours(watched), (slow, fast)):
                designs = (self._design({**variant, **way, **active, "every": e}) for e in speeds)
                yield [design for design in designs if design]

    def untried(self) -> Iterator[str]:
        """What the user could give, for more to be tried."""
        lacks = self._program.lacks if self._program else ()
        if self._agent.get("price_in") is None:
            yield "To minimize dollars, give the agent prompt_tokens, price_in and price_out."
        elif self._agent.get("light_tokens") is None and "light" not in lacks:
            yield "To try a short prefix for beats, give the agent its size as light_tokens."
        if not self._has_cheap and "beat_model" not in lacks:
            yield (
                "To try a cheaper model for beats, tune assistant:cheap=FILE.yaml. That file is a "
                "mock with the model's sizes and prices, and with like=MODEL or a profile."
            )
        if not self._has_gate:
            yield (
                "To try a script that wakes the model only for news, give its error rates: tune "
                "assistant:gate_miss=SHARE,gate_pass=SHARE."
            )
        if "cron_command" not in self._policy.options and any(
            map(is_timed, self._workload.intentions)
        ):
            yield "If a timed reminder needs only its text sent, tune assistant:cron_command=true."

    @property
    def _has_gate(self) -> bool:
        return None not in (self._policy.settings["gate_miss"], self._policy.settings["gate_pass"])

    @property
    def _has_cheap(self) -> bool:
        """Whether a cheaper model is given with its size, its price and its errors."""
        if (cheap := self._policy.agents.get(CHEAP)) is None:
            return False
        is_billed = None not in (
            cheap.settings.get("prompt_tokens"),
            cheap.settings.get("price_in"),
        )
        return is_billed and bool(cheap.options.keys() & options_of(FaultOptions).keys())

    def _given(self, name: str, otherwise: bool) -> bool:
        return bool(self._policy.settings[name]) if name in self._policy.options else otherwise

    def _watched(self, *, has_jobs: bool) -> list[Occurrence]:
        """The occurrences that it may take a beat to notice."""

        def needs_a_beat(occurrence: Occurrence) -> bool:
            trigger = occurrence.terms[-1].version.trigger
            if trigger.at is not None:
                return not (has_jobs and is_timed(occurrence.intention))
            channel = self._workload.channels.get(trigger.channel or "")
            return bool(trigger.delay or (channel and not channel.push))

        return list(filter(needs_a_beat, self._due))

    def _intervals(self, watched: Sequence[Occurrence]) -> set[int]:
        """The usual ones, the windows that matter most, any latency asked for, and the cache's."""
        windows = Counter(one.terms[-1].version.on_time for one in watched)
        wanted = [window for window, _ in windows.most_common(_MOST_WINDOWS)]
        wanted += sorted(windows)[:1]
        wanted += [o.terms[-1].version.on_time for o in watched if o.intention.id in self._named]
        wanted += [*self._limits, int(_INSIDE_THE_CACHE * (self._agent.get("cache_ttl") or 0))]
        minutes = {*_USUAL_MINUTES, *(seconds // MINUTE for seconds in wanted)}
        shortest = self._workload.end / MAX_WAKES * 2
        return {one * MINUTE for one in minutes if shortest < one * MINUTE <= DAY}

    def _hours(self, watched: Sequence[Occurrence]) -> list[Options]:
        """All day, waking hours, and the hours in which something is due, with one more after."""
        due = {self._workload.calendar.clock(one.due) // HOUR for one in watched}
        spans = dict.fromkeys(filter(None, [_WAKING_HOURS, _span_around(sorted(due))]))
        return [{}, *({"active": span} for span in spans)]

    def _design(self, options: Options) -> Setting | None:
        """None if its options do not fit together, or the host cannot run it."""
        given = self._policy.options
        unused: tuple[str, ...] = ()
        if given.get("every", options["every"]) == "none":
            pushes = any(channel.push for channel in self._workload.channels.values())
            unused = _OF_BEATS if pushes else _OF_BEATS + _OF_BEATS_AND_PUSHES
        own = {
            name: options[name]
            for name in options_of(HostOptions)
            if name in options and name not in given and name not in unused
        }
        try:
            policy = with_options(self._policy, own).checked()
        except InputError as error:
            self._objection = str(error)
            return None
        if self._program and (objection := self._program.objection(policy.build())):
            self._objection = objection
            return None
        name = ", ".join(f"{key}={value}" for key, value in own.items()) or policy.label
        cells = [evolve(c, arm=evolve(c.arm, name=name, policy=policy)) for c in self._cells]
        return Setting(name, cells, own)


def taker_of(variant: Options) -> tuple[str | None, str | None]:
    """Which model sees a beat first."""
    return variant.get("beat_model"), variant.get("gate")


def _merged(parts: Sequence[Options]) -> Options:
    return {name: value for part in parts for name, value in part.items()}


def _span_around(hours: Sequence[int]) -> str | None:
    """The day without its longest lull, but for the first hour of that."""
    if not hours:
        return None
    lulls = [(hour + 1, following) for hour, following in pairwise([*hours, hours[0] + 24])]
    starts, ends = max(lulls, key=lambda lull: lull[1] - lull[0])
    closes = starts + 1
    if closes >= ends:
        return None
    return format_hours((ends * HOUR, (closes if closes <= 24 else closes - 24) * HOUR))
