"""A request, sent until it is answered: each try is priced, held against the cap, and settled."""

import json
import time
from collections.abc import Iterator, Mapping

from attrs import evolve, frozen

from pmsim.agents.accounts import total
from pmsim.agents.llm.endpoint import Endpoint
from pmsim.agents.llm.refusals import is_too_complex, refused_in, without
from pmsim.agents.llm.responses import Response, Used, heeding_length
from pmsim.protocol import Fault
from pmsim.spending.budget import Budget, Spending
from pmsim.spending.journal import Exchange, Request, Slot
from pmsim.spending.price_table import Tier
from pmsim.spending.tariff import TOKENS_A_PRICE
from pmsim.util.chance import fingerprint

FIRST_PAUSE = 0.5
"""Seconds before the first retry. Each later pause is three times as long, up to a minute."""
QUOTA_LASTS = 65
"""Seconds after which a per-minute quota has surely been renewed."""
_PATIENT_RETRIES = 4  # with fewer, the user would rather stop than wait for a quota
_LONGEST_ASKED_PAUSE = 600
_BYTES_A_TOKEN = 2  # generous: no tokenizer makes more tokens than bytes, and most make a quarter


@frozen(kw_only=True)
class Prices:
    """In dollars for a million tokens."""

    read: float
    cached: float
    cache_write: float
    written: float
    tiers: tuple[Tier, ...] = ()

    def at(self, tokens: int) -> "Prices":
        """Return those for a prompt of this size. A cache's prices rise with that of input."""
        if not (reached := [tier for tier in self.tiers if tokens > tier.above]):
            return self
        _, read, written = reached[-1]
        rise = read / self.read
        return Prices(
            read=read,
            cached=self.cached * rise,
            cache_write=self.cache_write * rise,
            written=written,
        )

    def of(self, used: Used) -> float | None:
        if used.read is None or used.written is None:
            return None
        own = self.at(used.read)
        paid = used.read * own.read - (used.cached or 0) * (own.read - own.cached)
        paid += (used.cache_writes or 0) * (own.cache_write - own.read)
        return (paid + used.written * own.written) / TOKENS_A_PRICE

    def most(self, request: Request, max_tokens: int) -> float:
        read = len(json.dumps(request)) // _BYTES_A_TOKEN
        own = self.at(read)
        return (read * max(own.read, own.cache_write) + max_tokens * own.written) / TOKENS_A_PRICE


@frozen
class _Try:
    response: Response
    spent: float
    seconds: float


@frozen(kw_only=True)
class Sender:
    endpoint: Endpoint
    prices: Prices | None
    max_tokens: int
    retries: int
    budget: Budget
    run_id: str
    insisted: Mapping[str, str]
    """The settings that the user gave, each with what to do if the endpoint refuses it."""

    def send(self, request: Request, slot: Slot) -> Exchange:
        model = slot.endpoint, request["model"]
        with self.budget.first_alone(model) as has_a_cost:
            tries, dropped = self._negotiate(request, model)
            if any(one.response.used.written for one in tries):
                has_a_cost()
        last = tries[-1].response
        sent = [one for one in tries if one.response.fault is not Fault.BUDGET]
        responses, charged = [one.response for one in sent], sum(one.spent for one in sent)

        used = [response.used for response in responses]
        if last.used.read is not None:  # a try that gave no usage does not erase the answer's
            used = [one for one in used if one.read is not None]
        return Exchange(
            slot=slot,
            reply=last.text,
            fault=last.fault,
            detail=last.detail,
            answered=not (last.fault and last.fault.stops_run),
            tokens=(
                total(one.read for one in used),
                total(one.cached for one in used),
                total(one.written for one in used),
            ),
            cache_writes=total(one.cache_writes for one in used),
            cost=total(one.cost for one in used),
            charged=charged,
            seconds=round(sent[-1].seconds, 3) if sent else 0,
            retries=len(responses) - 1,
            ledger=self.budget.ledger.id,
            tool_calls=last.tool_calls,
            reasoning=last.reasoning,
            served=last.served,
            dropped=tuple(sorted(dropped)),
        )

    def _negotiate(self, request: Request, model: object) -> tuple[list[_Try], set[str]]:
        """Do without each setting of pmsim's own that is refused. Returns those too."""
        form = fingerprint(request.get("response_format"), request.get("tools"))
        always = self.budget.refusals.setdefault(model, set())
        in_this_form = self.budget.refusals.setdefault((model, form), set())
        tries: list[_Try] = []
        while True:
            known = (always - self.insisted.keys()) | in_this_form
            body = without(request, known)
            tries += self._tries(body)
            last = tries[-1].response
            error = last.detail or ""
            named = set(refused_in(error, body)) - known if last.is_rejected else set()
            ours = named if is_too_complex(error) else named - self.insisted.keys()
            if not ours:
                break
            (in_this_form if is_too_complex(error) else always).update(ours)
        if remedies := [self.insisted[name] for name in sorted(named)]:
            tries[-1] = evolve(
                tries[-1], response=evolve(last, detail=" ".join([error, *remedies]))
            )
        return tries, {name for name in known if without(request, known - {name}) != body}

    def _tries(self, request: Request) -> Iterator[_Try]:
        """Send a request until it is answered, or a fault will not pass."""
        most = self.prices.most(request, self.max_tokens) if self.prices else 0
        began = time.monotonic()
        for attempt in range(self.retries + 1):
            if not (hold := self.budget.reserve(most, self.run_id)):
                yield _Try(Response(fault=Fault.BUDGET, detail=self.budget.refused), 0, 0)
                return
            started, spent = time.monotonic(), hold.amount.dollars
            try:
                response = heeding_length(self.endpoint.send(request), request)
                spent = self._charge(response.used, unknown=spent)
            finally:
                excess = max(0, spent - most) if self.prices else 0
                self.budget.settle(hold, Spending(spent, calls=1), excess)
            yield _Try(response, spent, time.monotonic() - started)
            pause = self._pause(response, attempt, waited=time.monotonic() - began)
            if pause is None:
                return
            (self.budget.back_off if response.throttled else self.budget.sleep)(pause)

    def _charge(self, used: Used, unknown: float) -> float:
        """What counts against the cap: the dearer of our price and the provider's own."""
        known = [self.prices.of(used) if self.prices else None, used.cost]
        return max((dollars for dollars in known if dollars is not None), default=unknown)

    def _pause(self, response: Response, attempt: int, waited: float) -> float | None:
        """Seconds until the next try, or None if there is to be none."""
        if not response.may_pass or attempt == self.retries:
            return None
        pause = response.retry_after
        if pause is None:
            # An address where nothing listens is most often a typing mistake, so say so soon.
            pause = FIRST_PAUSE * (2**attempt / 2 if response.unreached else 3**attempt)
            pause = min(pause, QUOTA_LASTS)
        if response.throttled and attempt + 1 == self.retries >= _PATIENT_RETRIES:
            pause = max(pause, QUOTA_LASTS - waited)
        return pause if pause <= _LONGEST_ASKED_PAUSE else None
