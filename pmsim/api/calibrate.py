"""`calibrate`: fit the mock's faults to real runs, by matching simulated figures to theirs."""

from collections import defaultdict
from collections.abc import Sequence
from pathlib import Path
from warnings import catch_warnings

import numpy as np
from attrs import asdict, frozen
from scipy.special import expit, logit

from pmsim.agents.mock.faults import PROFILES
from pmsim.api.logs import SETUPS, score
from pmsim.api.studies import results_of
from pmsim.basics.errors import InputError
from pmsim.basics.files import Location, write_output
from pmsim.basics.times import HOUR, format_duration
from pmsim.diagnosis.recorded import Recorded, as_results
from pmsim.results.results import Results
from pmsim.results.statistics import Values
from pmsim.results.table import Row, Table
from pmsim.specs.names import Name, resolve, with_options
from pmsim.specs.spec import Spec
from pmsim.storage.files import MANIFEST
from pmsim.study.plan import Arm, Cell, Study

_SHARES = ("recall_time", "recall_scene", "recall_channel", "recall_cross_day", "recall_updated")
_COUNTS = ("lure", "duplicate", "cancelled", "stale", "early", "late", "expired", "clock_queries")
_START = asdict(PROFILES["typical"])
_SCALE = np.array([4.0 * HOUR if name == "clock_error" else 1 for name in _START])
_PRIOR = 1.5  # how far from the typical profile a fault is expected to lie, in log-odds
_STEP = 0.5  # wide, since the figures move in jumps
_ROUNDS = 5
_LONGEST_MOVE = 1.5  # of one fault in one round, in log-odds
_LAST_DAMPING = 0.6  # the last round moves less, since nothing corrects its noise
_LEAST_NOISE = 0.01  # added to each figure's spread, so that none has infinite weight
_FIRST_SEED = 1_000_000  # away from the data's seeds, whose lapses the mock would share
_HELD_OUT = 4  # every fourth run

_Setup = tuple[Spec, Spec]
_Data = list[tuple[_Setup, Row]]


@frozen
class Calibration:
    agent: str
    """The fitted mock, as a name."""
    parameters: Table
    fit: Table
    """Predicted against actual Set-F1, on the runs that were fitted and on those held out."""
    held_out_error: float | None
    """The mean absolute error in Set-F1 over the held-out rows of `fit`."""
    notes: Sequence[str]


def calibrate(
    *sources: Results | Location,
    workload: Name | None = None,
    model: str | None = None,
    seeds: int = 30,
    out: Location | None = None,
    jobs: int | None = None,
) -> Calibration:
    """Fit the mock to results, or to PM-Bench logs of `workload`, and write it to `out` (.yaml).

    `model` keeps only the runs whose agent or model has that in its name. `seeds` is how many runs
    of each setup are simulated for each trial.
    """
    if out and (Path(out).suffix.lower() not in (".yaml", ".yml") or Path(out).exists()):
        raise InputError(f"{out}: exists, or does not end in .yaml. Pick another name.")
    if seeds < 2:
        raise InputError("--seeds: is less than 2. Use 30 or so.")
    data, notes = _gather(sources, workload, model)
    held = data[_HELD_OUT - 1 :: _HELD_OUT]
    fitted = [one for n, one in enumerate(data, 1) if n % _HELD_OUT]
    point, spread = _fit(_grouped(fitted), seeds, jobs)
    rows = [
        {
            "parameter": name,
            "value": text,
            "low": low,
            "high": high,
            "pinned_down": bool(sd < _PRIOR / 2),
        }
        for (name, text), low, high, sd in zip(
            _faults(point).items(),
            _faults(point - 2 * spread).values(),
            _faults(point + 2 * spread).values(),
            spread,
            strict=True,
        )
    ]
    if loose := [row["parameter"] for row in rows if not row["pinned_down"]]:
        notes.append(f"The data cannot pin down: {', '.join(map(str, loose))}.")
    fit = _predictions(point, {"fitted": fitted, "held out": held}, 4 * seeds, jobs)
    errors = [abs(row["error"]) for row in fit if row["runs"] == "held out"]
    if not errors:
        notes.append(f"With fewer than {_HELD_OUT} runs, none was held out.")
    if out:
        lines = [f"{name}: {text}" for name, text in _faults(point).items()]
        write_output(out, "\n".join(["format: 1", "agent: mock", *lines, ""]))
    method = (
        "Simulated figures are matched to the runs', with a pull towards the typical profile. "
        "low and high are two standard errors out; a parameter is pinned down if the data halve "
        "its spread."
    )
    return Calibration(
        _mock(point).label,
        Table("Fitted faults", rows, list(rows[0]), method),
        Table("Set-F1, predicted and actual", fit, list(fit[0]), "Every fourth run is held out."),
        sum(errors) / len(errors) if errors else None,
        notes,
    )


def _gather(
    sources: Sequence[Results | Location], workload: Name | None, model: str | None
) -> tuple[_Data, list[str]]:
    data: _Data = []
    left_out: dict[str, int] = defaultdict(int)
    logs = [s for s in sources if not isinstance(s, Results) and not Path(s, MANIFEST).exists()]
    for source in (source for source in sources if source not in logs):
        for run in Recorded(as_results(source)).runs():
            setup = run.cell.workload, run.cell.arm.policy
            if run.row.status == "degraded" or run.row.mark:
                left_out[run.row.mark or "degraded"] += 1
            elif any(spec.is_code for spec in setup):
                left_out["of a plug-in, which is not run"] += 1
            elif run.row.calls:
                data.append((setup, asdict(run.row) | {"model": run.row.agent}))
    if logs:
        if workload is None:
            raise InputError(f"{logs[0]}: is no results folder. For logs, give their --workload.")
        scores, week = score(workload, *logs), resolve("workload", workload)
        left_out["refused"] += len(scores.refused)
        for row in scores.rows:
            if row["warnings"] or row["mark"] or row["setup"] not in SETUPS:
                doubt = "suspected fallback" if row.get("fallback_steps") else "doubtful"
                left_out[doubt if row["warnings"] else row["mark"] or "unknown setup"] += 1
            else:
                data.append(((week, resolve("policy", SETUPS[row["setup"]])), row))
    data = [(s, row) for s, row in data if (model or "").lower() in (row["model"] or "").lower()]
    data = [(setup, row) for setup, row in data if row["set_f1"] is not None]
    notes = [f"Runs left out ({why}): {count}." for why, count in left_out.items() if count]
    if not data:
        raise InputError(
            " ".join(["no run is left to fit. Check the sources and --model.", *notes])
        )
    if len(models := {row["model"] for _, row in data}) > 1:
        notes.append(f"One mock is fitted to {len(models)} agents together; --model picks one.")
    return data, notes


def _grouped(data: _Data) -> list[tuple[_Setup, list[Row]]]:
    groups: dict[tuple[str, ...], tuple[_Setup, list[Row]]] = {}
    for setup, row in data:
        groups.setdefault(tuple(spec.identity for spec in setup), (setup, []))[1].append(row)
    return list(groups.values())


def _faults(point: Values) -> dict[str, str]:
    return {
        name: format_duration(max(1, round(value))) if name == "clock_error" else f"{value:.4f}"
        for name, value in zip(_START, expit(point) * _SCALE, strict=True)
    }


def _mock(point: Values) -> Spec:
    return with_options(resolve("agent", "mock"), _faults(point))


def _simulate(
    points: Sequence[Values], setups: Sequence[_Setup], seeds: int, jobs: int | None
) -> list[list[list[Row]]]:
    """The runs of each setup at each point, all on the same seeds."""
    cells = [
        [Cell(Arm(f"{p} {s}", policy, agent), week, "") for s, (week, policy) in enumerate(setups)]
        for p, agent in enumerate(map(_mock, points))
    ]
    study = Study(
        tuple(cell for row in cells for cell in row), range(_FIRST_SEED, _FIRST_SEED + seeds)
    )
    by_cell = defaultdict(list)
    for row in results_of(study, {"jobs": jobs}).runs.to_pylist():
        by_cell[row["cell"]].append(row)
    return [[by_cell[cell.id] for cell in row] for row in cells]


def _figures(rows: list[Row]) -> tuple[Values, Values]:
    """The mean and spread of each figure over runs, NaN where no run has it. Set-F1 is last."""
    table = np.array(
        [
            [
                *(row[key] for key in _SHARES),
                *(row[key] ** 0.5 / 10 for key in _COUNTS),  # the root evens out a count's noise
                (row["queries"] - row["clock_queries"]) ** 0.5 / 10,
                *(row["recall"], row["set_f1"]),
            ]
            for row in rows
        ],
        float,
    )
    with catch_warnings(action="ignore", category=RuntimeWarning):
        return np.nanmean(table, axis=0), np.nanstd(table, axis=0)


def _fit(
    groups: list[tuple[_Setup, list[Row]]], seeds: int, jobs: int | None
) -> tuple[Values, Values]:
    """Gauss-Newton in log-odds. Returns the point, and each parameter's standard error."""
    start = logit(np.array(list(_START.values())) / _SCALE)
    point, setups = start.copy(), [setup for setup, _ in groups]
    actual = np.concatenate([_figures(rows)[0] for _, rows in groups])
    for round_ in range(_ROUNDS):
        step = _STEP * (-1) ** round_
        trials = _simulate([point, *(point + step * np.eye(len(point)))], setups, seeds, jobs)
        means = np.array([np.concatenate([_figures(runs)[0] for runs in t]) for t in trials])
        noise = np.concatenate(
            [
                (_figures(runs)[1] + _LEAST_NOISE) * np.sqrt(1 / len(rows) + 1 / seeds)
                for runs, (_, rows) in zip(trials[0], groups, strict=True)
            ]
        )
        known = ~np.isnan(actual + means.sum(axis=0))
        slopes = ((means[1:] - means[0]) / (step * noise))[:, known]
        gap = ((actual - means[0]) / noise)[known]
        covariance = np.linalg.inv(slopes @ slopes.T + np.eye(len(point)) / _PRIOR**2)
        move = covariance @ (slopes @ gap + (start - point) / _PRIOR**2)
        damping = _LAST_DAMPING if round_ == _ROUNDS - 1 else 1
        point = point + np.clip(move, -_LONGEST_MOVE, _LONGEST_MOVE) * damping
    return point, np.sqrt(np.diag(covariance))


def _predictions(point: Values, parts: dict[str, _Data], seeds: int, jobs: int | None) -> list[Row]:
    groups = [(name, *group) for name, data in parts.items() for group in _grouped(data)]
    simulated = _simulate([point], [setup for _, setup, _ in groups], seeds, jobs)[0]
    predictions = []
    for (name, (week, policy), rows), runs in zip(groups, simulated, strict=True):
        actual, predicted = _mean_set_f1(rows), _mean_set_f1(runs)
        about = {"runs": name, "workload": Path(week.label).name, "policy": policy.label}
        figures = {"actual": actual, "predicted": predicted, "error": predicted - actual}
        predictions.append({**about, "n": len(rows), **figures})
    return predictions


def _mean_set_f1(rows: list[Row]) -> float:
    means, _ = _figures(rows)
    return float(means[-1])
