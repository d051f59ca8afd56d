"""Set-F1 against tokens a day, drawn to docs/season.png: python experiments/season_curve.py [OUT]"""

import sys

import pmsim

BUDGETS = [3_000, 4_500, 5_700, 8_000, 12_000, 20_000, 35_000, 70_000, 140_000, 220_000, 350_000]
POLICIES = ["reference", "watchers", "store:every=15m", "heartbeat:every=15m"]
SEEDS = 3

if __name__ == "__main__":
    results = pmsim.compare(
        *POLICIES,
        workload="season",
        agent="mock:profile=perfect",
        vary={"workload.token_budget": BUDGETS},
        seeds=SEEDS,
        out=next(iter(sys.argv[1:]), None),
    )
    print(results.summary(["set_f1", "tokens_charged"]))
