"""What a study may still spend on models."""

from math import inf

from pmsim.basics.budget import Budget
from pmsim.basics.errors import InputError, require_extra
from pmsim.storage.storage import Storage
from pmsim.study.options import RunOptions
from pmsim.study.plan import Study


def capped_budget(study: Study, running: RunOptions, shards: int) -> Budget:
    """One shard's share of the caps."""
    dollars, calls = running.get("max_dollars"), running.get("max_calls")
    if not all(cap is None or cap >= 0 for cap in (dollars, calls)):
        raise InputError("a cap is negative. Give --max-dollars and --max-calls as 0 or more.")
    if study.paid:
        require_extra("openai", "llm")
        # A plug-in that passes its calls on may keep its prices to itself until it is run.
        settings = [agent.settings for agent in study.models]
        priced = [own["price_in"] is not None for own in settings if "price_in" in own]
        if any(priced) and dollars is None and calls is None:
            raise InputError(
                "this study has prices and no cap. Add --max-dollars or --max-calls; "
                "--dry-run estimates what it needs."
            )
        if dollars is not None and not all(priced):
            raise InputError("--max-dollars needs prices. Give each model price_in and price_out.")
    return Budget(
        inf if dollars is None else dollars / shards, inf if calls is None else calls // shards
    )


def deduct_earlier(budget: Budget, storage: Storage, whole: Study, own: Study, shards: int) -> None:
    """A shard answers for its own runs, and for its share of those that are no shard's."""
    for run_id in own.run_ids():
        budget.deduct(storage.journal(run_id))
    for run_id in storage.journalled() - set(whole.run_ids()):
        budget.deduct(storage.journal(run_id), 1 / shards)
