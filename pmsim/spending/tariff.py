"""The options of a bill: how large a call is, and what its tokens cost."""

from typing import Annotated

from pmsim.spending.price_table import ListPrices, Tier, list_prices
from pmsim.util.documents import parse_count, parse_number
from pmsim.util.durations import HOUR, MINUTE
from pmsim.util.errors import InputError
from pmsim.util.options import Amount, Between, Codec, Configurable, Duration

TOKENS_A_PRICE = 1_000_000
SHORT_CACHE, LONG_CACHE = 5 * MINUTE, HOUR
_USUAL_WRITE, _USUAL_READ = 1.25, 0.1


def _parse_tiers(text: str) -> tuple[Tier, ...]:
    parts = [tier.split("/") for tier in text.split("+")]
    if any(len(part) != 3 for part in parts):
        raise InputError("is not understood. Write TOKENS/PRICE_IN/PRICE_OUT, like 200000/6/22.5.")
    return tuple(
        sorted(Tier(parse_count(n), parse_number(i), parse_number(o)) for n, i, o in parts)
    )


def _show_tiers(tiers: tuple[Tier, ...]) -> str:
    return "+".join(f"{above}/{price_in:g}/{price_out:g}" for above, price_in, price_out in tiers)


class BillOptions(Configurable):
    """The sizes and prices of a call."""

    prompt_tokens: Annotated[
        int | None, Between(0), "Fixed prefix of each call; none for what assistant's host sends"
    ] = None
    light_tokens: Annotated[
        int | None, Between(0), "The short prefix, for assistant:light=true; none for the host's"
    ] = None
    reply_tokens: Annotated[int, Between(0), "Length of each reply"] = 40
    price_in: Annotated[Amount | None, "Dollars per million input tokens"] = None
    price_out: Annotated[Amount | None, "Dollars per million output tokens"] = None
    cache_ttl: Annotated[
        Duration | None, "Life of the prompt cache, refreshed by use; 0s for no cache"
    ] = None
    cache_write: Annotated[
        Amount | None, "Multiplies price_in for tokens written to the cache; none for 1.25"
    ] = None
    cache_read: Annotated[
        Amount | None, "Multiplies price_in for tokens read from it; none for 0.1"
    ] = None
    cache_min: Annotated[int, Between(0), "Fewest tokens that the provider will cache"] = 0
    priced_as: Annotated[
        str | None, "A model whose list prices and cache stand in for any that are not given"
    ] = None
    tiers: Annotated[
        tuple[Tier, ...] | None,
        Codec("tiers", _parse_tiers, _show_tiers),
        "Prices of prompts over some size, as TOKENS/PRICE_IN/PRICE_OUT; join several with +",
    ] = None
    thinking_tokens: Annotated[
        int, Between(0), "Output of each call that is paid for, and is not kept in the history"
    ] = 0
    extra_tokens: Annotated[int, "Added to each prefix, as for a larger workspace"] = 0

    def _check_options(self) -> None:
        super()._check_options()
        if self.priced_as:
            self._fill_in(list_prices(self.priced_as))

    def _fill_in(self, listed: ListPrices) -> None:
        """They become options, so that a run records them, and is done again if they change."""
        if (self.price_in, self.price_out, self.tiers) == (None, None, None):
            self.tiers = listed.tiers or None
        if self.price_in is None:
            self.price_in = listed.price_in
        if self.price_out is None:
            self.price_out = listed.price_out
        if listed.cache_read is None or not listed.price_in:
            return
        if self.cache_ttl is None:
            self.cache_ttl = SHORT_CACHE
        if self.cache_read is None:
            self.cache_read = round(listed.cache_read / listed.price_in, 9)
        if self.cache_write is None:
            long_write = listed.long_cache_write if self.cache_ttl > SHORT_CACHE else None
            write = long_write or listed.cache_write or listed.price_in
            self.cache_write = round(write / listed.price_in, 9)

    @property
    def is_billed(self) -> bool:
        given = self.prompt_tokens, self.price_in, self.price_out
        return given != (None, None, None) or self.extra_tokens != 0

    def dollars(self, *, written: int, cached: int, plain: int, replied: int) -> float | None:
        """What a call costs whose input is partly `written` to the cache and partly `cached`."""
        if self.price_in is None and self.price_out is None:
            return None
        price_in, price_out = self.price_in or 0, self.price_out or 0
        for tier in self.tiers or ():
            if written + cached + plain > tier.above:
                price_in, price_out = tier.price_in, tier.price_out
        write = _USUAL_WRITE if self.cache_write is None else self.cache_write
        read = _USUAL_READ if self.cache_read is None else self.cache_read
        paid = (written * write + cached * read + plain) * price_in + replied * price_out
        return paid / TOKENS_A_PRICE
