"""Add a model's runs to experiments/real-runs.csv. docs/evidence.md gives the method.

    python experiments/add_runs.py MODEL FOLDER...

Each FOLDER is the --out of a study of that model. A run on a workload file gets an empty
`workload`, which in this table means PM-Bench's week.
"""

import csv
import sys
from pathlib import Path

import pmsim

TABLE = Path(__file__).with_name("real-runs.csv")


def cells(model, run):
    workload = run["workload"] if run["workload"].partition(":")[0] == "week" else None
    rounded = {key: round(value, 4) for key, value in run.items() if isinstance(value, float)}
    return run | rounded | {"model": model, "setup": run["policy"], "workload": workload}


def main(model, *folders):
    runs = [run for folder in folders for run in pmsim.load_results(folder).runs.to_pylist()]
    columns = TABLE.read_text().splitlines()[0].split(",")
    with TABLE.open("a", newline="") as file:
        writer = csv.DictWriter(file, columns, extrasaction="ignore", lineterminator="\n")
        writer.writerows(cells(model, run) for run in runs if run["status"] == "ok")


if __name__ == "__main__":
    if len(sys.argv) < 3:
        sys.exit(__doc__)
    main(*sys.argv[1:])
