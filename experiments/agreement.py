"""How far the fitted mocks agree with real models. It prints the figures of docs/evidence.md.

    python experiments/agreement.py FOLDER

FOLDER is as for fit_mocks.py. The plot goes to docs/agreement.png.
"""

import csv
import sys
from pathlib import Path

import numpy as np
from attrs import asdict
from fit_mocks import REAL_RUNS, runs_by_model
from scipy.stats import pearsonr, spearmanr

import pmsim
from pmsim.agents.mock.fitted import fitted_mocks
from pmsim.calibration.calibrate import others_than
from pmsim.calibration.figures import NAMES, Runs
from pmsim.calibration.fit import fit
from pmsim.calibration.prior import prior_from
from pmsim.calibration.trials import Trials, spreading
from pmsim.pmbench.setups import SETUPS, VOTES
from pmsim.reporting.charts import files, parts
from pmsim.reporting.charts.parts import layer, number
from pmsim.scoring.metrics import set_f1
from pmsim.specs.names import resolve
from pmsim.specs.timetables import is_seeded

FIT_SEEDS, SEEDS = 30, 100
LIVE = [n for n, setup in enumerate(SETUPS) if n and setup not in VOTES]
CAPABLE = "capable"
UNSEEN = (13, 14, 15)  # the seeds that were not looked at while the mechanism was changed
REPEATS = 30
PLOT = Path(__file__).parents[1] / "docs/agreement.png"


def real_scores(groups):
    """Points of Set-F1 in each setup. The suspect run is NaN."""
    scores = {g.policy.settings["setup"]: 100 * g.rows[0]["set_f1"] for g in groups}
    return [scores.get(setup, np.nan) for setup in SETUPS]


def left_out_scores(model, groups, spread):
    """What a fit to the model's baseline row predicts, leaning on the other seven alone."""
    baseline = groups[:1]
    assert baseline[0].policy.settings["setup"] == "single-baseline"
    mock = fit(baseline, Trials(baseline, spread), prior_from(others_than([model])), FIT_SEEDS)
    week = baseline[0].workload
    setups = [Runs(week, resolve("policy", f"pmbench:setup={name}"), []) for name in SETUPS]
    figures = Trials(setups, spread).at(mock.faults, range(SEEDS))
    return 100 * figures[:, :, NAMES.index("set_f1")].mean(axis=0)


def effects(scores):
    return scores[:, LIVE] - scores[:, :1]


def effect_errors(real, predicted):
    actual = effects(real)
    others = [np.nanmean(np.delete(actual, n, axis=0), axis=0) for n in range(len(actual))]
    guesses = {
        "left-out mocks": effects(predicted),
        "no effect": 0,
        "the other seven models' mean effect": np.array(others),
    }
    return {name: np.abs(actual - guess) for name, guess in guesses.items()}


def print_effects(models, real, predicted):
    for name, errors in effect_errors(real, predicted).items():
        cells = np.isfinite(errors).sum()
        print(f"Mean absolute error over {cells} cells, {name}: {np.nanmean(errors):.2f}")
        by_model = zip(models, np.nanmean(errors, axis=1), strict=True)
        print("  " + ", ".join(f"{model} {error:.1f}" for model, error in by_model))


def setup_means(real, predicted):
    return np.nanmean(real, axis=0), np.nanmean(np.where(np.isnan(real), np.nan, predicted), axis=0)


def print_means(real, predicted):
    actual, ours = setup_means(real, predicted)
    for row in zip(SETUPS, actual, ours, strict=True):
        print("{:20} real {:.1f}, predicted {:.1f}".format(*row))
    print(f"Pearson {pearsonr(actual, ours)[0]:.3f}, Spearman {spearmanr(actual, ours)[0]:.2f}")


def print_shipped(runs, spread):
    """How near each shipped mock comes to the runs that it was fitted to, and its typed store."""
    for model, groups in runs.items():
        store = Runs(groups[0].workload, resolve("policy", "store"), [])
        figures = Trials([*groups, store], spread).at(fitted_mocks()[model].faults, range(SEEDS))
        *ours, stored = 100 * figures[:, :, NAMES.index("set_f1")].mean(axis=0)
        real = [100 * group.rows[0]["set_f1"] for group in groups]
        error = np.abs(np.subtract(ours, real)).mean()
        print(
            f"{model}: baseline real {real[0]:.1f}, mock {ours[0]:.1f}; "
            f"error over its setups {error:.1f}; under store {stored:.1f}"
        )


def print_frontier(folder):
    week = folder / "synthetic_week_v9.json"
    for model, groups in runs_by_model(folder, "frontier_results.csv").items():
        for group in groups:
            real = np.array([row["set_f1"] for row in group.rows])
            agent, policy = f"mock:like={model}", group.policy.label
            runs = pmsim.sweep(policy, vary={}, workload=week, agent=agent, seeds=200).runs
            ours = runs["set_f1"].to_numpy()
            print(
                f"{model}, {policy}: real {real.mean():.3f} (SD {real.std(ddof=1):.3f}), "
                f"mock {ours.mean():.3f} (SD {ours.std(ddof=1):.3f})"
            )


def capable_runs():
    """For each setup on generated weeks, the workload and the model's row for each seed."""
    setups = {}
    for row in csv.DictReader(REAL_RUNS.read_text().splitlines()):
        if row["model"] == CAPABLE and row["workload"]:
            tp, fp, fn = (int(row[key]) for key in ("tp", "fp", "fn"))
            figures = {"set_f1": set_f1(tp, fp, fn), "calls": int(row["calls"])}
            setups.setdefault((row["setup"], row["workload"]), {})[int(row["seed"])] = figures
    return setups


def capable_scores(folder, spread):
    """By setup and seed: the model, a mock fitted to its PM-Bench runs alone, and two more."""
    on_pmbench = [g for g in runs_by_model(folder, REAL_RUNS)[CAPABLE] if not is_seeded(g.workload)]
    trials = Trials(on_pmbench, spread)
    faults = fit(on_pmbench, trials, prior_from(others_than([CAPABLE])), FIT_SEEDS).faults
    print_counts(on_pmbench[0], pmsim.agents.Mock(**asdict(faults)))
    agents = {
        "predicted": pmsim.agents.Mock(**asdict(faults)),
        "shipped": f"mock:like={CAPABLE}",
        "perfect": "mock:profile=perfect",
    }
    found = {}
    for (policy, workload), real in capable_runs().items():
        found[policy] = {"real": real}
        for name, agent in agents.items():
            about = {"workload": workload, "agent": agent, "seeds": list(real), "repeats": REPEATS}
            runs = pmsim.sweep(policy, vary={}, **about).runs
            means = runs.group_by("seed").aggregate([("set_f1", "mean"), ("calls", "mean")])
            rows = means.rename_columns(["seed", "set_f1", "calls"]).to_pylist()
            found[policy][name] = {row["seed"]: row for row in rows}
    return found


def print_counts(group, mock):
    about = {"workload": group.workload.label, "agent": mock, "seeds": SEEDS}
    runs = pmsim.sweep(group.policy.label, vary={}, **about).runs
    for key in ("fp", "fn", "queries"):
        ours = runs[key].to_numpy()
        print(f"{CAPABLE} on PM-Bench, {key}: mock {ours.mean():.1f} (SD {ours.std(ddof=1):.1f})")


def mean_of(by_seed, key="set_f1", seeds=None):
    return np.mean([row[key] for seed, row in by_seed.items() if not seeds or seed in seeds])


def print_capable(scores):
    for policy, players in scores.items():
        for seeds in [None, *([UNSEEN] if UNSEEN[0] in players["real"] else [])]:
            means = (f"{name} {mean_of(own, seeds=seeds):.3f}" for name, own in players.items())
            print(f"{policy}, {'unseen' if seeds else 'all'} seeds: {', '.join(means)}")
        calls = (f"{name} {mean_of(own, 'calls'):.0f}" for name, own in players.items())
        print(f"{policy}, calls: {', '.join(calls)}")


def sweep_panel(scores):
    sweep = {p.rpartition("=")[2]: own for p, own in scores.items() if p.startswith("heartbeat")}
    names = {"perfect": "perfect mock", "predicted": "fitted mock", "real": "the model"}
    means = [
        {"name": name, "every": every, "y": 100 * mean_of(own[key])}
        for every, own in sweep.items()
        for key, name in names.items()
    ]
    place = {
        "x": {"field": "every", "title": "Time between beats", "sort": list(sweep)},
        "y": number("y", "One capable model's Set-F1", domain=[50, 100]),
    }
    place["x"]["axis"] = {"labelAngle": 0}
    place |= parts.series(list(names.values()), narrow=True, shapes=False)
    mocks, real = ([p for p in means if (p["name"] == "the model") == one] for one in (False, True))
    dot = {"type": "point", "filled": True, "size": 70}
    return {"layer": [layer(mocks, {"type": "line"}, **place), layer(real, dot, **place)]}


def against_real(points, what, ends):
    """Each point is a setup, a real figure and its prediction."""
    values = [{"name": name, "x": x, "y": y} for name, x, y in points if np.isfinite(x)]
    place = {
        axis: number(axis, f"{whose} {what}", domain=ends, nice=False)
        for axis, whose in (("x", "Real"), ("y", "Predicted"))
    }
    diagonal = [{"x": end, "y": end} for end in ends]
    series = parts.series(list(SETUPS), narrow=False)
    return {
        "layer": [
            layer(diagonal, {"type": "line", "color": "black", "strokeWidth": 0.8}, **place),
            layer(values, {"type": "point", "filled": True}, **place, **series),
        ]
    }


def draw(real, predicted, capable):
    gains = [
        (SETUPS[n], *pair)
        for column, n in enumerate(LIVE)
        for pair in zip(effects(real)[:, column], effects(predicted)[:, column], strict=True)
    ]
    means = zip(SETUPS, *setup_means(real, predicted), strict=True)
    setups = [
        against_real(gains, "gain on a model's baseline", [-32, 14]),
        against_real(means, "mean of the eight models", [28, 70]),
    ]
    size = {"width": 240, "height": 240}
    of_setups = {"hconcat": [panel | size for panel in setups]}
    apart = {"scale": dict.fromkeys(("color", "shape"), "independent")}
    spec = {"hconcat": [sweep_panel(capable) | size, of_setups], "resolve": apart}
    title = "Points of Set-F1, from mocks that were fitted only to runs of PM-Bench's baseline"
    return parts.Chart.of(title, lambda narrow: spec)


def main(folder):
    runs = runs_by_model(folder, "released_results.csv")
    real = np.array([real_scores(groups) for groups in runs.values()])
    with spreading(jobs=None) as spread:
        predicted = np.array([left_out_scores(*entry, spread) for entry in runs.items()])
        print_shipped(runs, spread)
        capable = capable_scores(folder, spread)
    print_effects(list(runs), real, predicted)
    print_means(real, predicted)
    print_frontier(folder)
    print_capable(capable)
    PLOT.write_bytes(files.render(draw(real, predicted, capable), "", ".png"))


if __name__ == "__main__":
    if len(sys.argv) != 2:
        sys.exit(__doc__)
    main(Path(sys.argv[1]))
