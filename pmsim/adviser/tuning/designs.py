"""The designs of `assistant` that are worth trying, for one workload, price list and host."""

from collections import Counter
from collections.abc import Iterator, Mapping, Sequence
from itertools import product

from attrs import evolve

from pmsim.adviser.tuning.question import Owner, has_two_caches
from pmsim.adviser.tuning.requirements import Requirement
from pmsim.adviser.tuning.rounds import Setting
from pmsim.agents.mock.options import FaultOptions
from pmsim.clock.times import NEVER
from pmsim.kernel.world import MAX_WAKES
from pmsim.policies.assistant.hosts import HOSTS
from pmsim.policies.assistant.options import CHEAP, HostOptions
from pmsim.specs.names import with_options
from pmsim.specs.timetables import timetable_of
from pmsim.spending.tariff import LONG_CACHE
from pmsim.study.plan import Study
from pmsim.util.durations import DAY, MINUTE, format_duration, parse_duration
from pmsim.util.errors import InputError
from pmsim.util.options import options_of
from pmsim.workload.occurrences import Occurrence

Options = Mapping[str, str]

_USUAL_MINUTES = (5, 10, 15, 20, 30, 45, 60, 120, 240)
_INSIDE_THE_CACHE = 0.92  # of its life, which leaves room for a beat that is a little late
_MOST_WINDOWS = 3
_WAKING_HOURS = "07:00-23:00"
_RESET_HOUR = "4"
CACHE = "agent.cache_ttl"
_JOBS = {"cron": "true"}
_GATED = {**_JOBS, "gate": "code", "isolated": "true"}  # on a host, it is a job that looks for news
_REFERENCE = {**_JOBS, "every": "30m"}
_OF_BEATS = ("active", "isolated")
_OF_BEATS_AND_PUSHES = ("light", "beat_model", "gate")


class Designs:
    """A design has a timing, and a variant of what each call is shown and by whom it is taken.

    Options that the user gave are the same in all.
    """

    def __init__(self, study: Study, needs: Sequence[Requirement], owner: Owner) -> None:
        self._cells, self._owner = study.cells, owner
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
            [{}, {"reset_hour": _RESET_HOUR}] if self._workload.scenes else [{}],
            [{}, {"light": "true"}] if self._knows_light_size else [{}],
            takers,
            [{}, {CACHE: format_duration(LONG_CACHE)}] if self._may_choose_cache else [{}],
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
        cache = parse_duration(variant[CACHE]) if CACHE in variant else self._cache
        ways: list[Options] = [_JOBS]
        ways += [] if self._policy.settings["cron_command"] else [{}]  # such jobs cost nothing
        ways += [_GATED] if self._has_gate else []
        for way in ways:
            watched = self._watched(has_jobs=self._given("cron", "cron" in way))
            intervals = sorted(self._intervals(watched, cache), reverse=True)
            slow = ["none", *(format_duration(every) for every in intervals if every >= cache)]
            fast = [format_duration(every) for every in intervals if every < cache]
            for active, speeds in product([{}, {"active": _WAKING_HOURS}], (slow, fast)):
                designs = (self._design({**variant, **way, **active, "every": e}) for e in speeds)
                yield [design for design in designs if design]

    def untried(self) -> Iterator[str]:
        """What the user could give, for more to be tried."""
        lacks = HOSTS[self._owner.host or "openclaw"].lacks
        if self._agent.get("price_in") is None:
            yield "To minimize dollars, add --model, or give the agent price_in and price_out."
        else:
            if not self._agent.get("thinking_tokens"):
                yield "If your model thinks, give the agent that size as thinking_tokens."
            if not self._knows_light_size and "light" not in lacks:
                yield "To try a short prefix for beats, give the agent its size as light_tokens."
        if not self._has_cheap and "beat_model" not in lacks:
            yield (
                "To try a cheaper model for beats, tune assistant:cheap=FILE.yaml. That file is a "
                "mock with priced_as or prices, and with like=MODEL or a profile."
            )
        if not self._has_gate:
            yield (
                "To try a script that wakes the model only for news, give its error rates: tune "
                "assistant:gate_miss=SHARE,gate_pass=SHARE."
            )

    @property
    def _cache(self) -> int:
        return self._agent.get("cache_ttl") or 0

    @property
    def _may_choose_cache(self) -> bool:
        agent = self._cells[0].arm.agent
        is_typed = agent.options.keys() & {"cache_ttl", "cache_write"}
        return has_two_caches(agent) and not is_typed and self._owner.host != "crontab"

    @property
    def _knows_light_size(self) -> bool:
        """The host's measured size goes only with its measured whole prefix."""
        is_measured = self._agent.get("price_in") is not None and not self._agent.get(
            "prompt_tokens"
        )
        return is_measured or self._agent.get("light_tokens") is not None

    @property
    def _has_gate(self) -> bool:
        return None not in (self._policy.settings["gate_miss"], self._policy.settings["gate_pass"])

    @property
    def _has_cheap(self) -> bool:
        """Whether a cheaper model is given with its price and its errors."""
        if (cheap := self._policy.agents.get(CHEAP)) is None:
            return False
        is_billed = cheap.settings.get("price_in") is not None
        return is_billed and bool(cheap.options.keys() & options_of(FaultOptions).keys())

    def _given(self, name: str, otherwise: bool) -> bool:
        return bool(self._policy.settings[name]) if name in self._policy.options else otherwise

    def _watched(self, *, has_jobs: bool) -> list[Occurrence]:
        """The occurrences that it may take a beat to notice."""

        def needs_a_beat(occurrence: Occurrence) -> bool:
            trigger = occurrence.terms[-1].version.trigger
            if trigger.at is not None:
                intention = occurrence.intention
                return not (intention.existing or (has_jobs and intention.is_timed))
            channel = self._workload.channels.get(trigger.channel or "")
            return bool(trigger.delay or (not channel.push if channel else self._owner.host))

        return list(filter(needs_a_beat, self._due))

    def _intervals(self, watched: Sequence[Occurrence], cache: int) -> set[int]:
        """The usual ones, the windows that matter most, any latency asked for, and the cache's."""
        windows = Counter(one.terms[-1].version.on_time for one in watched)
        wanted = [window for window, _ in windows.most_common(_MOST_WINDOWS)]
        wanted += sorted(windows)[:1]
        wanted += [o.terms[-1].version.on_time for o in watched if o.intention.id in self._named]
        wanted += [*self._limits, int(_INSIDE_THE_CACHE * cache)]
        minutes = {*_USUAL_MINUTES, *(seconds // MINUTE for seconds in wanted)}
        shortest = self._workload.end / MAX_WAKES * 2
        return {one * MINUTE for one in minutes if shortest < one * MINUTE <= DAY}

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
            policy = self._owner.on_host(with_options(self._policy, own))
        except InputError as error:
            self._objection = str(error).partition(": ")[2]
            return None
        of_agent = {"cache_ttl": options[CACHE]} if CACHE in options else {}
        own |= {CACHE: options[CACHE]} if of_agent else {}
        name = ", ".join(f"{key}={value}" for key, value in own.items()) or policy.label
        cells = []
        for cell in self._cells:
            agent = with_options(cell.arm.agent, of_agent)
            cells.append(evolve(cell, arm=evolve(cell.arm, name=name, policy=policy, agent=agent)))
        return Setting(name, cells, own)


def family_of(variant: Options) -> tuple[str | None, ...]:
    """Which model sees a beat first, and the cache's life. Either may win at another timing."""
    return variant.get("beat_model"), variant.get("gate"), variant.get(CACHE)


def _merged(parts: Sequence[Options]) -> Options:
    return {name: value for part in parts for name, value in part.items()}
