"""An owner's question: which host, for whom, at what prices, and against what present config."""

from datetime import date, timedelta

from attrs import evolve, frozen

from pmsim.adviser.current import CurrentConfig, read_config
from pmsim.adviser.hosts import FILES
from pmsim.adviser.hosts.job_plan import job_plan
from pmsim.adviser.hosts.script import parse_recipient
from pmsim.adviser.tuning.rounds import Setting
from pmsim.policies import Assistant
from pmsim.specs.names import resolve, with_options
from pmsim.specs.spec import Spec
from pmsim.specs.timetables import timetable_of
from pmsim.specs.workloads import WorkloadFile
from pmsim.spending.price_table import list_prices
from pmsim.spending.tariff import SHORT_CACHE, BillOptions
from pmsim.study.plan import Cell
from pmsim.util.documents import one_of
from pmsim.util.durations import format_duration
from pmsim.util.errors import InputError, place, warn
from pmsim.util.files import Location
from pmsim.util.options import Blank

_CACHE_WRITES = {False: "1.25", True: "2"}  # Anthropic's, by whether the cache's life is long


@frozen(kw_only=True)
class Owner:
    host: str | None = None
    to: str | None = None
    model: str | None = None
    current: CurrentConfig | None = None

    @classmethod
    def of(
        cls, host: str | None, to: str | None, model: str | None, current: Location | None
    ) -> "Owner":
        """The config supplies whatever is not given."""
        config = read_config(current) if current else None
        host = one_of("host", FILES)(host) if host else ("openclaw" if config else None)
        if to and host in (None, "crontab"):
            raise InputError("--to: names the recipient in a script. Add --for openclaw or hermes.")
        with place("--to"):
            to = parse_recipient(to) if to else (config.to if config else None)
        if model:
            with place("--model"):
                list_prices(model)
        return cls(host=host, to=to, model=model, current=config)

    def fitted(self, cell: Cell) -> Cell:
        """The cell with the model's prices and context, and for a host, with dates."""
        policy, agent, workload = cell.arm.policy, self._priced(cell.arm.agent), cell.workload
        if self.host and policy.cls is not Assistant:
            raise InputError(
                f"--for {self.host}: has no settings for {policy.label}. Name assistant, or no "
                "policy."
            )
        if policy.cls is Assistant and (model := agent.settings.get("priced_as")):
            context = list_prices(model).context
            if "context" not in policy.options and context not in (None, Assistant.context):
                policy = with_options(policy, {"context": context})
        if self.host:
            workload = dated(workload, self.current.timezone if self.current else None)
        return evolve(cell, arm=evolve(cell.arm, policy=policy, agent=agent), workload=workload)

    def _priced(self, agent: Spec) -> Spec:
        if agent.settings.get("priced_as") and not self.model:
            return agent
        if not (model := self.model or (self.current and self.current.model)):
            return agent
        if not issubclass(agent.cls, BillOptions):
            raise InputError(f"{agent.label} takes no prices. Write billed:agent={agent.label}.")
        try:
            with place(self.current.path if self.current else "--model"):
                list_prices(model)
        except InputError:
            if agent.settings["price_in"] is None:
                raise
            return agent
        return with_options(agent, {"priced_as": model}).checked()

    def on_host(self, policy: Spec) -> Spec:
        """It raises InputError if the host cannot run this design."""
        return (with_options(policy, {"host": self.host}) if self.host else policy).checked()

    def present(self, cells: tuple[Cell, ...]) -> Setting | None:
        """The present config, whose beats check all that is not one of the owner's jobs."""
        if (config := self.current) is None:
            return None
        given = cells[0].arm.policy.options
        facts = ("context", "call_failure", "delivery_failure")
        design = {name: given[name] for name in facts if name in given} | dict(config.design)
        with place(config.path):
            if config.beat_model:
                design |= _of_the_beat_model(config.beat_model)
            policy = with_options(resolve("policy", "assistant"), design | {"host": "openclaw"})
            policy.checked()
        agent = with_cache(cells[0].arm.agent, config.cache_ttl)
        arm = evolve(cells[0].arm, name="your present config", policy=policy, agent=agent)
        return Setting(arm.name, [evolve(cells[0], arm=arm, setting={})], {})

    def settings(self, cell: Cell) -> str | None:
        """The text to paste. It has the reminders only if the workload is a file."""
        if not self.host:
            return None
        is_own = cell.workload.cls is WorkloadFile
        workload = timetable_of(cell.workload, 0).workload if is_own else None
        cache_ttl = cell.arm.agent.settings.get("cache_ttl") or 0
        duties = job_plan(cell.arm.policy.build(), workload, cache_ttl, self.to)
        return FILES[self.host].write(duties)


def _of_the_beat_model(model: str) -> dict[str, str]:
    try:
        list_prices(model)
    except InputError:
        warn(f"the heartbeat's model {model[:100]!r} has no list price, so it gets the main one's.")
        return {}
    return {"beat_model": "cheap", "cheap": f"mock:profile=perfect,priced_as={model}"}


def dated(workload: Spec, timezone: str | None = None) -> Spec:
    """A host needs dates. With none, day 1 is the coming Monday, in this machine's time zone."""
    from tzlocal import get_localzone_name

    if workload.cls is not WorkloadFile:
        return workload
    calendar, today, missing = timetable_of(workload, 0).workload.calendar, date.today(), {}
    if not calendar.start:
        missing["start"] = str(today + timedelta(-today.weekday() % 7))
    if not calendar.timezone:
        missing["timezone"] = timezone or get_localzone_name() or "UTC"
    if missing:
        taken = " and ".join(f"{key}: {value}" for key, value in missing.items())
        warn(
            f"{workload.label}: a host needs dates, so it gets {taken}. For others, write them in."
        )
    return with_options(workload, missing).checked()


def has_two_caches(agent: Spec) -> bool:
    """Whether the table has prices for a cache of either life."""
    model = agent.settings.get("priced_as")
    return bool(model and list_prices(model).long_cache_write)


def with_cache(agent: Spec, life: int) -> Spec:
    """The agent as billed on a host whose cache is set to that life, if its provider heeds that."""
    own = agent.settings.get("cache_ttl")
    if not own or own == life or (agent.settings["priced_as"] and not has_two_caches(agent)):
        return agent
    write = Blank.NONE if has_two_caches(agent) else _CACHE_WRITES[life > SHORT_CACHE]
    return with_options(agent, {"cache_ttl": format_duration(life), "cache_write": write})
