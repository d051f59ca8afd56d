"""How far the fitted mocks agree with real models. It prints the figures of docs/agreement.md.

    python experiments/agreement.py FOLDER

FOLDER is as for fit_mocks.py. The plot goes to docs/agreement.png.
"""

import sys
from pathlib import Path

import numpy as np
from fit_mocks import runs_by_model
from matplotlib.figure import Figure
from scipy.stats import pearsonr, spearmanr

import pmsim
from pmsim.agents.mock.fitted import fitted_mocks
from pmsim.api.calibrate import others_than
from pmsim.calibration.figures import NAMES, Runs
from pmsim.calibration.fit import fit
from pmsim.calibration.prior import prior_from
from pmsim.calibration.trials import Trials, spreading
from pmsim.pmbench.setups import SETUPS, VOTES
from pmsim.reporting import plots
from pmsim.specs.names import resolve

FIT_SEEDS, SEEDS = 30, 100
LIVE = [n for n, setup in enumerate(SETUPS) if n and setup not in VOTES]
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


@plots.styled
def draw(real, predicted):
    figure = Figure(figsize=(10, 5.2))
    left, right = figure.subplots(1, 2)
    means = setup_means(real, predicted)
    for n, setup in enumerate(SETUPS):
        style = {"color": plots.COLOURS[n], "marker": "osD^vPX*"[n], "linestyle": ""}
        right.plot(means[0][n], means[1][n], label=setup, markersize=8, **style)
        if n in LIVE:
            left.plot(real[:, n] - real[:, 0], predicted[:, n] - predicted[:, 0], **style)
    for axes, what, ends in ((left, "effect", (-32, 14)), (right, "mean", (28, 70))):
        axes.plot(ends, ends, color="black", linewidth=0.8)
        axes.set(xlabel=f"real {what}", ylabel=f"predicted {what}", xlim=ends, ylim=ends)
    left.set_title("Each model's live setups, less its baseline")
    right.set_title("Each setup, over the eight models")
    figure.suptitle("Points of Set-F1, from mocks that were fitted to one baseline run each")
    figure.legend(loc="outside lower center", ncols=4)
    return figure


def main(folder):
    runs = runs_by_model(folder, "released_results.csv")
    real = np.array([real_scores(groups) for groups in runs.values()])
    with spreading(jobs=None) as spread:
        predicted = np.array([left_out_scores(*entry, spread) for entry in runs.items()])
        print_shipped(runs, spread)
    print_effects(list(runs), real, predicted)
    print_means(real, predicted)
    print_frontier(folder)
    PLOT.write_bytes(plots.render(draw(real, predicted), "png"))


if __name__ == "__main__":
    if len(sys.argv) != 2:
        sys.exit(__doc__)
    main(Path(sys.argv[1]))
