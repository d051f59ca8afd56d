"""`calibrate`: fit the mock's faults to real runs, by matching simulated figures to theirs."""

from collections.abc import Sequence
from json import dumps
from pathlib import Path

from attrs import asdict, frozen

from pmsim.agents.mock.faults import NO_FAULTS_AT_BEATS
from pmsim.agents.mock.fitted import FittedMock, fitted_mocks
from pmsim.calibration.figures import NAMES, Runs, grouped, mean_and_spread
from pmsim.calibration.fit import FIRST_SEED, fit
from pmsim.calibration.prior import prior_from
from pmsim.calibration.real_runs import gather
from pmsim.calibration.trials import Trials, spreading
from pmsim.results.results import Results
from pmsim.results.statistics import Values
from pmsim.results.table import Row, Table
from pmsim.specs.names import Name, resolve, with_options
from pmsim.study.execute import check_jobs
from pmsim.util.durations import format_duration
from pmsim.util.errors import InputError
from pmsim.util.files import Location, write_output

_HELD_OUT = 4  # every fourth run
_RUNS_A_TRIAL, _FEWEST_SEEDS, _MOST_SEEDS = 60, 12, 30  # so that a fit takes under half a minute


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
    seeds: int | None = None,
    out: Location | None = None,
    jobs: int | None = None,
) -> Calibration:
    """Fit the mock to a model's runs.

    Args:
        sources: Results or their folders; or PM-Bench logs or a .csv of counts, on `workload`.
        model: Keep only the runs whose agent or model has this name, or else has it in its name.
        seeds: How many runs of each setup a trial simulates: 30, or with many setups as few as 12.
        out: A .yaml to write, which can then be named as an agent.
        jobs: How many processes to use.

    Example:
        >>> calibrate("results/my-model", out="my-mock.yaml")  # doctest: +SKIP
    """
    if out and (Path(out).suffix.lower() not in (".yaml", ".yml") or Path(out).exists()):
        raise InputError(f"{out}: exists, or does not end in .yaml. Pick another name.")
    if seeds is not None and seeds < 2:
        raise InputError("--seeds: is less than 2. Use 30 or so.")
    check_jobs(jobs)
    real, notes = gather(sources, workload, model)
    held = grouped([one.run for one in real[_HELD_OUT - 1 :: _HELD_OUT]])
    fitted = grouped([one.run for n, one in enumerate(real, 1) if n % _HELD_OUT])
    seeds = seeds or min(_MOST_SEEDS, max(_FEWEST_SEEDS, _RUNS_A_TRIAL // len(fitted)))
    others = others_than([name for one in real for name in one.names])
    with spreading(jobs) as spread:
        mock = fit(fitted, Trials(fitted, spread), prior_from(others), seeds)
        groups = [*fitted, *held]
        simulated = Trials(groups, spread).at(mock.faults, range(FIRST_SEED, FIRST_SEED + seeds))
    kinds = ["fitted"] * len(fitted) + ["held out"] * len(held)
    rows = list(map(_prediction, kinds, groups, mean_and_spread(simulated)[0]))
    errors = [abs(row["error"]) for row in rows if row["runs"] == "held out"]

    if loose := [name for name in mock.loose if name not in NO_FAULTS_AT_BEATS]:
        notes.append(
            f"The data cannot pin down: {', '.join(loose)}. For these, the fit leans on what "
            f"{len(others)} other models have shown."
        )
    if not mock.at_beats:
        notes.append(
            "No run shows the model a beat that is a wake of its own. To fit how it treats one, "
            "add runs under heartbeat."
        )
    if not errors:
        notes.append(f"With fewer than {_HELD_OUT} runs, none was held out.")
    models = list(dict.fromkeys(one.names[0] for one in real))
    whose = models[0] if len(models) == 1 else f"{len(models)} agents together"
    faults = {name: _text(name, value) for name, value in asdict(mock.faults).items()}
    options = faults | ({"fitted_at_beats": "true"} if mock.at_beats else {})
    fitted_to = whose.replace(",", ";")  # in a name, a comma would start another option
    if out:
        lines = ["format: 1", "agent: mock", f"fitted_to: {dumps(fitted_to, ensure_ascii=False)}"]
        lines += [f"{name}: {text}" for name, text in options.items()]
        write_output(out, "\n".join([*lines, ""]))
    return Calibration(
        with_options(resolve("agent", "mock"), options | {"fitted_to": fitted_to}).label,
        _parameters(mock),
        Table(
            "Set-F1, predicted and actual",
            rows,
            list(rows[0]),
            "Every fourth run is held out.",
            f"Predictions are from a mock fitted to {whose}.",
        ),
        sum(errors) / len(errors) if errors else None,
        notes,
    )


def others_than(names: Sequence[str]) -> list[FittedMock]:
    """The shipped mocks to lean on, less any that was fitted to a model of these names."""
    own = set(map(_bare, names))
    shipped = {model: mock for model, mock in fitted_mocks().items() if mock.in_prior}
    others = [mock for model, mock in shipped.items() if _bare(model) not in own]
    return others if len(others) > 2 else list(shipped.values())


def _bare(name: str) -> str:
    """`openai/GPT-5.4` is `gpt-54`."""
    return "".join(filter(str.isalnum, name.rpartition("/")[2].lower()))


def _text(name: str, value: float) -> str:
    return format_duration(round(value)) if name == "clock_error" else f"{value:.4f}"


def _parameters(mock: FittedMock) -> Table:
    rows = [
        {
            "parameter": name,
            "value": _text(name, value),
            "low": _text(name, mock.ranges[name][0]),
            "high": _text(name, mock.ranges[name][1]),
            "pinned_down": name not in mock.loose,
        }
        for name, value in asdict(mock.faults).items()
    ]
    method = (
        "Simulated figures are matched to the runs', with a pull towards what other models have "
        "shown. low and high span a 90% range; a parameter is pinned down if the data halve it."
    )
    return Table("Fitted faults", rows, list(rows[0]), method)


def _prediction(kind: str, group: Runs, figures: Values) -> Row:
    actual = sum(row["set_f1"] for row in group.rows) / len(group.rows)
    predicted = float(figures[NAMES.index("set_f1")])
    return {
        "runs": kind,
        "workload": Path(group.workload.label).name,
        "policy": group.policy.label,
        "n": len(group.rows),
        "actual": actual,
        "predicted": predicted,
        "error": predicted - actual,
    }
