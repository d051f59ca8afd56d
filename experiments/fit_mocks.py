"""Fit the mocks that pmsim ships, and write pmsim/agents/mock/fitted.toml.

    python experiments/fit_mocks.py FOLDER

FOLDER holds synthetic_week_v9.json, released_results.csv and frontier_results.csv. Each of the
paper's models is fitted to all its setups, from a prior that owes nothing to the other fits. Each
frontier model is fitted to its baseline runs alone, and each model in real-runs.csv to all its
runs. Both lean on those eight.
"""

import sys
from pathlib import Path

from attrs import evolve

from pmsim.calibration.figures import grouped
from pmsim.calibration.fit import fit
from pmsim.calibration.prior import FAULTS, prior_from, rough_prior
from pmsim.calibration.real_runs import gather
from pmsim.calibration.trials import Trials, spreading

SEEDS = 72
REAL_RUNS = Path(__file__).with_name("real-runs.csv").resolve()
TARGET = Path(__file__).parents[1] / "pmsim/agents/mock/fitted.toml"
HEADER = """\
# Written by experiments/fit_mocks.py. docs/evidence.md gives the method, and credits the data.
# `low` and `high` span a 90% range. A fault is `loose` if the data cannot pin it down.
"""


def runs_by_model(folder, table, baseline_only=False):
    real, _ = gather([folder / table], folder / "synthetic_week_v9.json", model=None)
    runs = {}
    for one in real:
        if not baseline_only or one.run.policy.settings.get("setup") == "single-baseline":
            runs.setdefault(one.names[0], []).append(one.run)
    return {model: grouped(own) for model, own in runs.items()}


def fit_each(runs, prior, spread):
    mocks = {}
    for model, groups in runs.items():
        print(f"Fitting {model}", file=sys.stderr)
        mocks[model] = fit(groups, Trials(groups, spread), prior, SEEDS)
    return mocks


def as_toml(model, mock):
    lines = [f'\n["{model}"]']
    lines += [f"{key} = {str(getattr(mock, key)).lower()}" for key in ("at_beats", "in_prior")]
    for name in FAULTS:
        value, (low, high) = getattr(mock.faults, name), mock.ranges[name]
        loose = "true" if name in mock.loose else "false"
        entry = f"value = {value}, low = {low}, high = {high}, loose = {loose}"
        lines.append(f"faults.{name} = {{ {entry} }}")
    return "\n".join(lines) + "\n"


def main(folder):
    with spreading(jobs=None) as spread:
        mocks = fit_each(runs_by_model(folder, "released_results.csv"), rough_prior(), spread)
        frontier = runs_by_model(folder, "frontier_results.csv", baseline_only=True)
        mocks = {model: evolve(mock, in_prior=True) for model, mock in mocks.items()}
        others = frontier | runs_by_model(folder, REAL_RUNS)
        mocks |= fit_each(others, prior_from(list(mocks.values())), spread)
    TARGET.write_text(HEADER + "".join(as_toml(*entry) for entry in mocks.items()))


if __name__ == "__main__":
    if len(sys.argv) != 2:
        sys.exit(__doc__)
    main(Path(sys.argv[1]))
