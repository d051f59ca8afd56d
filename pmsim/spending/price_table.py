"""Models' list prices, from the table that `genai-prices` carries. It needs no network."""

from datetime import UTC, date, datetime, time
from functools import cache
from typing import Any, NamedTuple

from attrs import frozen

from pmsim.util.errors import InputError


class Tier(NamedTuple):
    """The prices of a call whose prompt has more than `above` tokens."""

    above: int
    price_in: float
    price_out: float


@frozen(kw_only=True)
class ListPrices:
    """In dollars for a million tokens. None is a price that the provider does not have."""

    price_in: float
    price_out: float
    cache_read: float | None
    cache_write: float | None
    long_cache_write: float | None  # for a cache that lasts an hour
    tiers: tuple[Tier, ...]
    context: int | None  # the most tokens in a prompt


@cache
def list_prices(name: str) -> ListPrices:
    """Today's prices of `model` or `provider/model`. Any discount by the hour is left out."""
    provider, slash, model = name.strip().lower().partition("/")
    provider_id, model = (provider, model) if slash else (None, provider)
    try:
        return _look_up(model, provider_id, base_url=None)
    except LookupError:
        raise InputError(
            f"the table of prices has no model {name[:100]!r}. Write it like "
            "anthropic/claude-sonnet-4-5, or give the agent price_in and price_out."
        ) from None


@cache
def prices_at(base_url: str, model: str) -> ListPrices | None:
    """The same for a model at an endpoint. None unless the table knows both."""
    try:
        return _look_up(model.lower(), None, base_url)
    except LookupError:
        return None


def _look_up(model: str, provider: str | None, base_url: str | None) -> ListPrices:
    from genai_prices.data_snapshot import get_snapshot  # it is slow to import

    _, found = get_snapshot().find_provider_model(model, None, provider, base_url)
    prices = found.get_prices(datetime.combine(date.today(), time(12), UTC))
    read, written = prices.input_mtok, prices.output_mtok
    starts = sorted({tier.start for one in (read, written) for tier in getattr(one, "tiers", ())})
    return ListPrices(
        price_in=_price(read) or 0,
        price_out=_price(written) or 0,
        cache_read=_price(prices.cache_read_mtok),
        cache_write=_price(prices.cache_write_mtok),
        long_cache_write=_price(prices.cache_write_1h_mtok),
        tiers=tuple(Tier(n, _price(read, n) or 0, _price(written, n) or 0) for n in starts),
        context=found.context_window,
    )


def _price(price: Any, above: int = 0) -> float | None:
    """A price of the table is a number, or a base with dearer tiers."""
    if not hasattr(price, "tiers"):
        return None if price is None else float(price)
    reached = [tier.price for tier in price.tiers if 0 < tier.start <= above]
    return float(reached[-1] if reached else price.base)
