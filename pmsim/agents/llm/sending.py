"""A request, sent until it is answered: each try is priced, held against the cap, and settled."""

import json
import time

from attrs import frozen

from pmsim.agents.accounts import total
from pmsim.agents.llm.endpoint import Endpoint
from pmsim.agents.llm.responses import Response, Used
from pmsim.agents.tariff import TOKENS_A_PRICE
from pmsim.basics.budget import Budget, Spending
from pmsim.basics.journal import Exchange, Request, Slot
from pmsim.protocol import Fault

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

    def of(self, used: Used) -> float | None:
        if used.read is None or used.written is None:
            return None
        paid = used.read * self.read - (used.cached or 0) * (self.read - self.cached)
        paid += (used.cache_writes or 0) * (self.cache_write - self.read)
        return (paid + used.written * self.written) / TOKENS_A_PRICE

    def most(self, request: Request, max_tokens: int) -> float:
        read = len(json.dumps(request)) // _BYTES_A_TOKEN * max(self.read, self.cache_write)
        return (read + max_tokens * self.written) / TOKENS_A_PRICE


@frozen(kw_only=True)
class Sender:
    endpoint: Endpoint
    prices: Prices | None
    max_tokens: int
    retries: int
    budget: Budget
    run_id: str

    def send(self, request: Request, slot: Slot) -> Exchange:
        most = self.prices.most(request, self.max_tokens) if self.prices else 0
        responses: list[Response] = []
        charged = seconds = 0.0
        began = time.monotonic()
        for attempt in range(self.retries + 1):
            if not (hold := self.budget.reserve(most, self.run_id)):
                last = Response(fault=Fault.BUDGET, detail=self.budget.refused)
                break
            started, spent = time.monotonic(), hold.amount.dollars
            try:
                last = self.endpoint.send(request)
                spent = self._charge(last.used, unknown=spent)
            finally:
                excess = max(0, spent - most) if self.prices else 0
                self.budget.settle(hold, Spending(spent, calls=1), excess)
            responses.append(last)
            charged, seconds = charged + spent, time.monotonic() - started
            pause = self._pause(last, attempt, waited=time.monotonic() - began)
            if pause is None:
                break
            (self.budget.back_off if last.throttled else self.budget.sleep)(pause)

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
            seconds=round(seconds, 3),
            retries=len(responses) - 1,
            ledger=self.budget.ledger.id,
            tool_calls=last.tool_calls,
            reasoning=last.reasoning,
            served=last.served,
        )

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
