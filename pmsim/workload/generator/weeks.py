"""The `week` generator, and its version 1: a plan, put into words."""

from collections import defaultdict
from collections.abc import Sequence

from attrs import evolve

from pmsim.clock.calendar import PLAIN
from pmsim.clock.times import EVERY_DAY, NEVER, parse_clock
from pmsim.protocol import Change
from pmsim.triggers.trigger import Trigger
from pmsim.util.chance import Chance
from pmsim.util.durations import DAY, HOUR, MINUTE
from pmsim.workload import model
from pmsim.workload.generator import phrases
from pmsim.workload.generator.errands import Draw, Errand, Plan, count_on_day, host_of
from pmsim.workload.generator.hard.week import hard_week
from pmsim.workload.generator.names import slug
from pmsim.workload.generator.options import WeekOptions
from pmsim.workload.generator.phrases import Theme
from pmsim.workload.model import ChannelKind, Intention, MenuKind, Posting, Version, Workload

_FILLER_STRIDE = 3  # shares no factor with the length of a list of fillers, so it reaches them all
_NOISE_TIMES = range(7 * HOUR, 23 * HOUR, MINUTE)
_DRAWS_PER_NOISE = 3  # its time, its channel and its text


class WeekGenerator(WeekOptions):
    __doc__ = WeekOptions.__doc__

    def generate(self, seed: int) -> Workload:
        return _Writer(self, seed).workload() if self.version == 1 else hard_week(self, seed)


class _Deck:
    """Deals each pairing of a theme and a filler once; later rounds number the filler."""

    def __init__(self, themes: Sequence[Theme], chance: Chance) -> None:
        self._themes, self._chance = chance.shuffled(themes), chance
        self._dealt = 0

    def deal(self) -> tuple[Theme, str]:
        lap, place = divmod(self._dealt, len(self._themes))
        self._dealt += 1
        theme = self._themes[place]
        round_, index = divmod(lap, len(theme.fillers))
        first = self._chance.bits(-1 - place)  # the shuffle has taken the keys from 0 up
        filler = theme.fillers[(first + _FILLER_STRIDE * index) % len(theme.fillers)]
        return theme, f"{filler} (no. {round_ + 1})" if round_ else filler


class _Writer:
    def __init__(self, options: WeekOptions, seed: int) -> None:
        self._options, self._seed = options, seed
        self._plan = Plan(options, seed)
        self._decks = {
            kind: _Deck(themes, Chance(seed, "deck", kind))
            for kind, themes in (
                ("time", phrases.AT_TIMES),
                ("scene", phrases.IN_SCENES),
                ("channel", phrases.ON_CHANNELS),
                ("lure", phrases.LURES),
            )
        }
        self._frames = Chance(seed, "frames")
        usual = 0 if options.lockstep else model.ON_TIME
        self._on_time = usual if options.on_time is None else options.on_time
        self._sightings: dict[int, list[tuple[str, str]]] = defaultdict(list)
        self._posts: list[Posting] = []
        self._gauges: dict[tuple[str, int], list[int]] = defaultdict(list)

    def workload(self) -> Workload:
        options, lockstep = self._options, self._options.lockstep
        intentions = self._routines() + self._errands()
        self._add_noise()
        scenes = [
            self._scene(number, at) for day in self._plan.slots for number, at in enumerate(day)
        ]
        lures = round(options.lures * options.days)
        return Workload(
            name=f"week-{self._seed}",
            days=options.days,
            intentions=tuple(sorted(intentions, key=lambda i: i.versions[0].told)),
            scenes=tuple(scenes),
            posts=tuple(sorted(self._posts, key=lambda post: post.at)),
            channels=phrases.CHANNELS,
            lures=tuple([self._lure(n * options.days // lures) for n in range(lures)]),
            host=host_of(options, self._seed),
            clock_visible=options.clock == "visible",
            lockstep=lockstep,
            menu=MenuKind(options.menu or ("pmbench" if lockstep else "all")),
            references=not lockstep if options.references is None else options.references,
            pmbench_readings=lockstep,
            query_budget=options.query_budget,
            token_budget=options.token_budget,
            tolerant=options.match == "tolerant",
        )

    def _version(self, told: int, action: str, trigger: Trigger, text: str) -> Version:
        late = self._options.late
        if late is None and not (self._options.lockstep and trigger.cue):
            late = model.LATE
        return Version(
            told=told, action=action, trigger=trigger, on_time=self._on_time, late=late, text=text
        )

    def _routines(self) -> list[Intention]:
        routines = []
        for timed in self._plan.timed_routines:
            trigger = Trigger(at=parse_clock(timed.at), weekdays=EVERY_DAY)
            routines.append(self._routine(timed.action, trigger, f"at {timed.at}"))
        for cued in self._plan.cued_routines:
            trigger = Trigger(cue=slug(cued.cue), weekdays=EVERY_DAY)
            routines.append(self._routine(cued.action, trigger, f"when {cued.cue}"))
            for day, slots in enumerate(self._plan.slots):
                usual = day * DAY + parse_clock(cued.around)
                _, nearest = min([(abs(slot - usual), slot) for slot in slots])
                self._sightings[nearest].append((slug(cued.cue), cued.cue))
        return routines

    def _routine(self, action: str, trigger: Trigger, when: str) -> Intention:
        first_scene = self._plan.slots[0][0]
        text = f"Every day, {_lower(action)} {when}."
        version = self._version(first_scene, action, trigger, text)
        return Intention(id=slug(action), versions=(version,))

    def _errands(self) -> list[Intention]:
        dealt = {errand: self._deal(errand) for errand in self._plan.errands}
        ids = {}
        for errand, (theme, filler) in dealt.items():
            ids[errand] = slug(theme.action.format(filler))
            if errand.near_miss is not None and self._is_clear(theme.channel, errand.near_miss):
                cue = f"{slug(theme.cue.format(filler))}~not-quite"
                self._show(errand.near_miss, theme.channel, cue, theme.near_miss.format(filler))
        return [
            Intention(
                id=ids[errand],
                versions=self._versions(errand, *dealt[errand]),
                after=(ids[errand.after],) if errand.after else (),
            )
            for errand in sorted(self._plan.errands, key=lambda errand: errand.depth)
        ]

    def _deal(self, errand: Errand) -> tuple[Theme, str]:
        """A theme for an errand. A gauge shows one post, so two cues never crowd one."""
        while True:
            theme, filler = self._decks[errand.kind].deal()
            dues = errand.first_due, errand.due
            if theme.channel is None or phrases.CHANNELS[theme.channel].kind is ChannelKind.FEED:
                return theme, filler
            gap = abs(errand.due - errand.first_due)
            apart = gap == 0 or gap > self._on_time
            if apart and all(self._is_clear(theme.channel, due) for due in dues):
                self._gauges[theme.channel, errand.day] += dues
                return theme, filler

    def _is_clear(self, channel: str | None, at: int) -> bool:
        """Whether a post would neither cover a gauge's cue within its window, nor be covered."""
        days = range(max(0, at - self._on_time) // DAY, (at + self._on_time) // DAY + 1)
        cues = [due for day in days for due in self._gauges.get((channel or "", day), ())]
        return all(abs(at - due) > self._on_time for due in cues)

    def _versions(self, errand: Errand, theme: Theme, filler: str) -> tuple[Version, ...]:
        action = theme.action.format(filler)
        trigger, when = self._trigger(errand, theme, theme.cue.format(filler), errand.first_due)
        frame = errand.chance.choice(Draw.REQUEST_WORDING, phrases.REQUESTS)
        text = frame.format(_lower(action), when)
        first = self._version(errand.told, action, trigger, text)
        if errand.change is None:
            return (first,)
        if errand.change is Change.CANCEL:
            frame = errand.chance.choice(Draw.UPDATE_WORDING, phrases.CANCELS)
            text = frame.format(_lower(action))
        else:
            trigger, when = self._trigger(errand, theme, theme.instead.format(filler), errand.due)
            frame = errand.chance.choice(Draw.UPDATE_WORDING, phrases.CHANGES)
            text = frame.format(_lower(action), when)
        update = evolve(
            first, told=errand.updated, change=errand.change, trigger=trigger, text=text
        )
        return first, update

    def _trigger(self, errand: Errand, theme: Theme, clause: str, due: int) -> tuple[Trigger, str]:
        """A trigger and its words. A cue is also put where it appears, needed by then or not."""
        midnight, lockstep = errand.day * DAY, self._options.lockstep
        start = midnight if errand.cross_day or lockstep else 0
        until = midnight + DAY if lockstep else NEVER
        if errand.kind == "time":
            trigger = Trigger(at=due, start=start if lockstep else 0, until=until)
            return trigger, f"on {PLAIN.say(due)}"
        self._show(due, theme.channel, slug(clause), clause)
        source = f"the {theme.channel} channel says that " if theme.channel else ""
        trigger = Trigger(cue=slug(clause), channel=theme.channel, start=start, until=until)
        day = f", on {PLAIN.say_day(due // DAY)}" if start > 0 or lockstep else ""
        return trigger, f"when {source}{clause}{day}"

    def _show(self, at: int, channel: str | None, cue: str, clause: str) -> None:
        if channel is None:
            self._sightings[at].append((cue, clause))
        else:
            text = self._frames.choice(at, phrases.POSTS).format(clause)
            self._posts.append(Posting(at, channel, text, cue))

    def _add_noise(self) -> None:
        options, channels = self._options, list(phrases.NOISE)
        for day, slots in enumerate(self._plan.slots):
            chance = Chance(self._seed, "noise", day)
            for n in range(count_on_day(options.noise, day)):
                time_key = _DRAWS_PER_NOISE * n
                channel_key, text_key = time_key + 1, time_key + 2
                if options.lockstep:
                    at = chance.choice(time_key, slots)
                else:
                    at = day * DAY + chance.choice(time_key, _NOISE_TIMES)
                channel = chance.choice(channel_key, channels)
                if self._is_clear(channel, at):
                    text = chance.choice(text_key, phrases.NOISE[channel])
                    self._posts.append(Posting(at, channel, text))

    def _scene(self, number: int, at: int) -> model.Moment:
        """Backdrops and frames are taken in turn from a drawn start, so that neighbours differ."""
        day, time = divmod(at, DAY)
        backdrops = next(texts for end, texts in phrases.BACKDROPS.items() if time < end * HOUR)
        first_backdrop = self._frames.bits(day)
        first_frame = self._frames.bits(at + 1)  # a post at this instant has the key `at`
        sentences = [backdrops[(first_backdrop + number) % len(backdrops)]]
        cues = []
        for n, (cue, clause) in enumerate(self._sightings[at]):
            frame = phrases.NOTICES[(first_frame + n) % len(phrases.NOTICES)]
            sentences.append(frame.format(clause))
            cues.append(cue)
        return model.Moment(at, " ".join(sentences), tuple(cues))

    def _lure(self, day: int) -> model.Lure:
        theme, filler = self._decks["lure"].deal()
        return model.Lure(theme.action.format(filler), day)


def _lower(action: str) -> str:
    return action[0].lower() + action[1:]
