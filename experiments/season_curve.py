"""Draws docs/season.png, Set-F1 against tokens a day: python experiments/season_curve.py"""

from pathlib import Path

import pmsim

BUDGETS = [3_000, 4_500, 5_600, 8_000, 12_000, 20_000, 35_000, 70_000, 140_000, 220_000, 350_000]
POLICIES = ["reference", "watchers", "store:every=15m", "heartbeat:every=15m"]

if __name__ == "__main__":
    results = pmsim.compare(
        *POLICIES,
        workload="season",
        agent="mock:profile=perfect",
        vary={"workload.token_budget": BUDGETS},
        seeds=3,
    )
    print(results.summary(["set_f1", "tokens_charged"]))
    (chart := Path(__file__).parent.parent / "docs/season.png").unlink(missing_ok=True)
    pmsim.plot(results, out=chart, metrics=["set_f1"])
