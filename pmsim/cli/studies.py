"""The commands that run studies."""

from typing import Annotated

from cyclopts import Parameter

import pmsim
from pmsim.cli import app as flags
from pmsim.cli.app import USUAL, RunFlags, app, parse_vary
from pmsim.cli.output import print_json, print_row, print_table, remark, say, unsaid
from pmsim.util.outputs import check_replaceable


def check_export(path: str | None) -> None:
    """Before the runs, not after."""
    from pmsim.results import table

    if path:
        table.check_export(path)
        check_replaceable(path)


def check_plot(path: str | None) -> None:
    if path:
        from pmsim.reporting.charts import files

        files.check_plot(path)


def present(
    results: "pmsim.Results",
    json: bool,
    export: str | None = None,
    export_grid: str | None = None,
    plot: str | None = None,
) -> int:
    from pmsim.results.finding import finding

    found = finding(results)
    pooled = results.crowded
    summary, compared = results.summary(pooled=pooled), results.comparisons(pooled=pooled)
    tables = {"summary": summary, "comparisons": compared}
    if compared and len({row["arm"] for row in summary}) > 2:
        tables["ranking"] = results.ranking(pooled=pooled)
    if panel := results.panel(pooled=pooled):
        tables["panel"] = panel
    notes = list(found.notes)
    if grid := results.grid(pooled=pooled):
        tables["grid"] = grid
    if export_grid and grid:
        grid.save(export_grid)
    elif export_grid:
        notes.append(
            f"{export_grid} is not written: a grid needs several policies and several --agent."
        )
    if pooled:
        tables["effects"] = results.effects()
    if ceiling := results.ceiling(pooled=pooled):
        tables["ceiling"] = ceiling
    advice = [] if pooled else results.advice
    if advice:
        tables["steps"] = results.steps()
    if results.estimate:
        tables = {"estimate": results.estimate}
    if export:
        from pmsim.results.panel import with_verdicts

        (results.estimate or with_verdicts(compared or summary, panel)).save(export)
    if json:
        rows = {name: list(table) for name, table in tables.items()}
        answer = {} if results.estimate else {"headline": found.headline}
        print_json({**rows, **answer, "notes": notes, **({"advice": advice} if advice else {})})
    else:
        for table in tables.values():
            print_table(table)
    if json or not results.complete:
        remark(notes)
    elif rest := unsaid(notes):
        say("\n".join(rest))
    if not (json or results.estimate):
        say("\n".join(["", found.headline, *found.advice]))
    if plot and not results.estimate:
        pmsim.plot(results, out=plot)
    return int(not results.complete)


@app.command(sort_key=1)
def run(
    policy: flags.Policy,
    /,
    *,
    workload: flags.Workload = "week",
    agent: flags.Agent = "mock",
    seed: flags.Seed = 0,
    log: Annotated[str | None, Parameter(help="Write a lockstep run as a PM-Bench log.")] = None,
    running: RunFlags = USUAL,
    json: flags.Json = False,
) -> int:
    """Run one policy on one week."""
    results = pmsim.run(
        policy, workload=workload, agent=agent, seed=seed, log=log, **running.arguments()
    )
    if results.estimate or results.runs.num_rows != 1:
        return present(results, json)
    (print_json if json else print_row)(results.row)
    remark(results.notes)
    return int(not results.complete)


@app.command(sort_key=2)
def sweep(
    policy: flags.Policy,
    /,
    *,
    vary: flags.Vary = None,
    workload: flags.Workload = "week",
    agent: flags.Agent = "mock",
    seeds: flags.Seeds = None,
    repeats: flags.Repeats = 1,
    metric: flags.Metric = "set_f1",
    running: RunFlags = USUAL,
    export: flags.Export = None,
    plot: flags.Plot = None,
    json: flags.Json = False,
) -> int:
    """Run one policy at each value of the varied options."""
    check_export(export)
    check_plot(plot)
    results = pmsim.sweep(
        policy,
        vary=parse_vary(vary),
        workload=workload,
        agent=agent,
        seeds=seeds,
        repeats=repeats,
        metric=metric,
        **running.arguments(),
    )
    return present(results, json, export, plot=plot)


@app.command(sort_key=3)
def compare(
    *policies: Annotated[str, Parameter(help="The first is the baseline.")],
    workload: flags.Workload = "week",
    agent: Annotated[list[str] | None, Parameter(help="Repeat it to compare agents.")] = None,
    vary: flags.Vary = None,
    seeds: flags.Seeds = None,
    repeats: flags.Repeats = 1,
    metric: flags.Metric = "set_f1",
    cost_matched: Annotated[
        bool, Parameter(help="Also set each against the same queries at random times.")
    ] = False,
    running: RunFlags = USUAL,
    export: flags.Export = None,
    export_grid: flags.ExportGrid = None,
    plot: flags.Plot = None,
    json: flags.Json = False,
) -> int:
    """Compare policies, or agents, on paired seeds."""
    check_export(export)
    check_plot(plot)
    check_export(export_grid)
    results = pmsim.compare(
        *policies,
        workload=workload,
        agent=agent or "mock",
        vary=parse_vary(vary),
        seeds=seeds,
        repeats=repeats,
        metric=metric,
        cost_matched=cost_matched,
        **running.arguments(),
    )
    return present(results, json, export, export_grid, plot)


@app.command(sort_key=4)
def experiment(
    file: Annotated[str, Parameter(help="An experiment's .yaml file, or a folder of results.")],
    /,
    *,
    workload: Annotated[str | None, Parameter(help="In place of the file's workloads.")] = None,
    agent: Annotated[str | None, Parameter(help="For the arms that name none.")] = None,
    seeds: flags.Seeds = None,
    repeats: Annotated[int | None, Parameter(help="In place of the file's.")] = None,
    run_code: flags.RunCode = False,
    running: RunFlags = USUAL,
    export: flags.Export = None,
    export_grid: flags.ExportGrid = None,
    plot: flags.Plot = None,
    json: flags.Json = False,
) -> int:
    """Run the study in a file, or again the one that a folder holds."""
    check_export(export)
    check_plot(plot)
    check_export(export_grid)
    results = pmsim.experiment(
        file,
        workload=workload,
        agent=agent,
        seeds=seeds,
        repeats=repeats,
        run_code=run_code,
        **running.arguments(),
    )
    return present(results, json, export, export_grid, plot)
