"""A study's accounts: what it may still spend on models, and the answers that it has paid for."""

from collections.abc import Callable, Iterator
from contextlib import closing, contextmanager, suppress
from math import inf
from pathlib import Path

from attrs import frozen

from pmsim.agents.llm.endpoint import endpoint_id, why_capped
from pmsim.agents.llm.responses import is_sound
from pmsim.specs.spec import Spec
from pmsim.spending.budget import Budget, Hold, Share, Spending
from pmsim.spending.journal import Exchange
from pmsim.spending.journal_files import Journals
from pmsim.spending.spend_log import SpendLogFiles
from pmsim.storage.storage import Storage
from pmsim.study.options import RunOptions
from pmsim.study.plan import Study
from pmsim.util.chance import fingerprint
from pmsim.util.errors import InputError, require_extra, tell


@frozen
class StudyAccounts:
    budget: Budget
    journals: Journals


def caps_of(study: Study, running: RunOptions) -> Spending:
    """The caps, if they suit the study."""
    dollars, calls = running.get("max_dollars"), running.get("max_calls")
    if not all(cap is None or cap >= 0 for cap in (dollars, calls)):
        raise InputError("a cap is negative. Give --max-dollars and --max-calls as 0 or more.")
    if study.paid:
        require_extra("openai", "llm")
        # A plug-in that passes its calls on may keep its prices to itself until it is run.
        settings = [agent.settings for agent in study.models]
        priced = [own["price_in"] is not None for own in settings if "price_in" in own]
        if dollars is None and calls is None:
            for own in settings:
                if reason := why_capped(own.get("base_url"), own.get("price_in")):
                    raise InputError(
                        f"{reason} Before a study is run, --dry-run estimates what it needs."
                    )
        if dollars is not None and not all(priced):
            raise InputError("--max-dollars needs prices. Give each model price_in and price_out.")
    return Spending(inf if dollars is None else dollars, inf if calls is None else calls)


def with_folder(study: Study, running: RunOptions) -> RunOptions:
    """Give a study that has a cap a folder, so that what it pays for is kept.

    The same question gets the same folder, whatever its seeds, prices and caps.
    """
    has_cap = running.get("max_dollars") is not None or running.get("max_calls") is not None
    if running.get("out") or not (has_cap and (study.paid or study.has_own_players)):
        return running
    asked = {
        (cell.base, _name_of(cell.arm.policy), _name_of(cell.arm.agent), *cell.setting)
        for cell in study.cells
    }
    folder = Path("results", f"paid-{fingerprint(sorted(asked), running.get('detail'))[:8]}")
    tell(
        f"There is no --out, so the runs and the model's answers are kept in {folder}.",
        is_urgent=True,
    )
    return running | {"out": folder}


def _name_of(spec: Spec) -> str:
    return " ".join(f"{one.name} {one.settings.get('model')}" for one in spec.family())


def share_of(cap: Spending, whole: Study, own: Study, shards: int) -> Share:
    """A shard answers for its own runs, and for its part of those that are no shard's."""
    if shards == 1:
        return Share()
    weights = dict.fromkeys(whole.run_ids(), 0.0) | dict.fromkeys(own.run_ids(), 1.0)
    return Share(cap.shared(shards), lambda run_id: weights.get(run_id, 1 / shards))


@contextmanager
def open_accounts(storage: Storage, cap: Spending, share: Share) -> Iterator[StudyAccounts]:
    """The cap covers all that was ever spent in the storage, by this command or any other."""
    journals = journals_of(storage)
    with closing(SpendLogFiles(storage.root)) as ledger:
        budget = Budget(cap, ledger, share)
        budget.count(ledger.news())
        budget.count(
            Hold(id="", run_id=run_id, amount=spent_on(exchange), open=False)
            for run_id, exchange in journals.everything()
            if not (exchange.ledger and ledger.has(exchange.ledger))
        )
        before = budget.spent
        try:
            yield StudyAccounts(budget, journals)
        finally:
            _tell_total(budget, before, storage)


def _tell_total(budget: Budget, before: Spending, storage: Storage) -> None:
    if not budget.spent.calls:
        return
    words = [f"Spent now: {budget.spent - before}."]
    if storage.path:
        words.append(f"In all, in {storage.path}: {budget.spent}.")
    words.append(f"Answers that came from the journal: {budget.reused:,}.")
    is_over = before.dollars < budget.spent.dollars > budget.cap.dollars
    if is_over:
        words.append(
            f"That is over the cap of ${budget.cap.dollars:g}: a reply cost more than its limit."
        )
    tell(" ".join(words), is_urgent=is_over)


def journals_of(storage: Storage, is_sound: Callable[[Exchange], bool] = is_sound) -> Journals:
    specs, endpoints = storage.manifest.specs, {}
    for study in storage.manifest.studies:
        for cell in study.cells:
            if base_url := specs[cell.agent.id].options.get("base_url"):
                with suppress(ValueError):  # a plug-in's option of that name may be no URL
                    endpoints[cell.id] = endpoint_id(base_url)
    return Journals(storage.root, endpoints, is_sound)


def spent_on(exchange: Exchange) -> Spending:
    return Spending() if exchange.reused else Spending(exchange.charged, exchange.requests)
