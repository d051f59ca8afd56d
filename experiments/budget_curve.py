"""Set-F1 against the query budget, drawn to docs/budget.png: python experiments/budget_curve.py"""

from pathlib import Path

from matplotlib.figure import Figure

import pmsim

BUDGETS = [2, 5, 10, 20, 40, 80, 160, 320]
POLICIES = ["adaptive", "store:every=15m", "heartbeat:every=15m"]
SEEDS = 30

if __name__ == "__main__":
    summary = pmsim.compare(
        *POLICIES,
        workload="week:version=2",
        agent="mock:profile=perfect",
        vary={"workload.query_budget": BUDGETS},
        seeds=SEEDS,
    ).summary(["set_f1"])
    print(summary)
    figure = Figure(figsize=(7, 3.8), layout="constrained")
    axes = figure.subplots()
    for policy, marker in zip(POLICIES, "osD", strict=True):
        rows = [row for row in summary if row["arm"] == policy]
        errors = [row["set_f1_high"] - row["set_f1"] for row in rows]
        means = [row["set_f1"] for row in rows]
        axes.errorbar(BUDGETS, means, errors, marker=marker, capsize=2, label=policy)
    axes.axvline(40, color="grey", linestyle=":", label="the suite's budget")
    axes.set(xscale="log", xlabel="queries a day", ylabel="Set-F1", ylim=(0, 1.03))
    axes.set_xticks(BUDGETS, map(str, BUDGETS))
    axes.minorticks_off()
    axes.set_title(f"The perfect mock on {SEEDS} weeks of version 2, with 95% intervals", size=10)
    axes.legend(loc="lower right", frameon=False)
    figure.savefig(Path(__file__).parent.parent / "docs/budget.png", dpi=130)
