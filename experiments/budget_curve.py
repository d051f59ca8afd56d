"""Set-F1 against the query budget, drawn to docs/budget.png: python experiments/budget_curve.py"""

from pathlib import Path

import pmsim

BUDGETS = [2, 5, 10, 20, 40, 80, 160, 320]
POLICIES = ["adaptive", "store:every=15m", "heartbeat:every=15m"]
SEEDS = 30

if __name__ == "__main__":
    results = pmsim.compare(
        *POLICIES,
        workload="week:version=2",
        agent="mock:profile=perfect",
        vary={"workload.query_budget": BUDGETS},
        seeds=SEEDS,
    )
    print(results.summary(["set_f1"]))
    (chart := Path(__file__).parent.parent / "docs/budget.png").unlink(missing_ok=True)
    pmsim.plot(results, out=chart, metrics=["set_f1"])
