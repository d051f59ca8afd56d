"""How the budgets of season-1 were found: python experiments/season_budgets.py

Each is the least, in two figures, at which a system with the perfect mock has a mean Set-F1 of 0.95
on the develop text.
"""

from bisect import bisect_left
from functools import partial
from math import sqrt
from statistics import mean

import pmsim
from pmsim.specs.built_in import QUICK_SEASON

BUDGETS = [digits * 10**power for power in (2, 3, 4) for digits in range(10, 100)]
SUITES = {"season-1": ("season:days=28", 6), "season-1-quick": (f"season:{QUICK_SEASON}", 12)}
SYSTEMS = {"lean": ("reference", 4_000, 9_000), "rich": ("store:every=15m", 80_000, 270_000)}


def is_enough(policy, workload, seeds, budget):
    options = {"workload": f"{workload},token_budget={budget}", "agent": "mock:profile=perfect"}
    score = mean(pmsim.sweep(policy, vary={}, seeds=seeds, **options).runs["set_f1"].to_pylist())
    print(f"  {policy} at {budget:,}: {score:.3f}", flush=True)
    return score >= 0.95


def least(policy, low, high, workload, seeds):
    tried = [budget for budget in BUDGETS if low <= budget <= high]
    return tried[bisect_left(tried, True, key=partial(is_enough, policy, workload, seeds))]


if __name__ == "__main__":
    for suite, runs in SUITES.items():
        lean, rich = (least(*SYSTEMS[track], *runs) for track in SYSTEMS)
        fair = round(float(f"{sqrt(lean * rich):.2g}"))
        print(f"{suite}: lean {lean:,}, fair {fair:,}, rich {rich:,}")
