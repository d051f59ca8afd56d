"""The commands that read stored results."""

from shlex import quote
from typing import Annotated, Literal

from attrs import asdict
from cyclopts import Parameter

import pmsim
from pmsim.cli import app as flags
from pmsim.cli.app import USUAL, RunFlags, app
from pmsim.cli.output import print_json, print_table, say
from pmsim.cli.studies import check_export, present


@app.command(sort_key=10)
def report(
    folder: flags.Folder,
    /,
    *,
    seed: Annotated[int | None, Parameter(help="The seed that the timeline opens on.")] = None,
    arm: Annotated[list[str] | None, Parameter(help="An arm that it opens on; give two.")] = None,
    out: Annotated[str | None, Parameter(help="The page; report.html in the folder.")] = None,
    run_code: flags.RunCode = False,
) -> None:
    """Write one HTML page about stored results."""
    say(str(pmsim.report(folder, seed=seed, arms=arm or (), out=out, run_code=run_code)))


@app.command(sort_key=10.5)
def show(
    folder: flags.Folder,
    run: Annotated[str | None, Parameter(help="A run's id, or the start of it.")] = None,
    what: Annotated[str | None, Parameter(help="An intention's id or action, or a time.")] = None,
    at: Annotated[str | None, Parameter(help="The time of one of its occurrences.")] = None,
    /,
    *,
    call: Annotated[
        int | None, Parameter(help="Print the call to a model with this number.")
    ] = None,
    arm: Annotated[str | None, Parameter(help="List only this arm's runs.")] = None,
    seed: Annotated[int | None, Parameter(help="List only this seed's runs.")] = None,
    run_code: flags.RunCode = False,
    json: flags.Json = False,
) -> None:
    """List runs and their misses, or tell the story of one, with its prompt and reply."""
    shown = pmsim.show(folder, run, what, at=at, call=call, arm=arm, seed=seed, run_code=run_code)
    if json:
        print_json(
            asdict(shown, filter=lambda field, _: field.name != "_calendar")
            | {"table": list(shown.table or ())}
        )
    elif shown.table:
        print_table(shown.table)
        say("\n".join(shown.notes))
    else:
        say(str(shown))


@app.command(sort_key=11)
def diagnose(
    folder: flags.Folder,
    /,
    *,
    runs: Annotated[int, Parameter(help="How many of each arm and setting to explain.")] = 20,
    run_code: flags.RunCode = False,
    ask: Annotated[bool, Parameter(help="Ask the model what it believed was pending.")] = False,
    max_dollars: Annotated[
        float | None, Parameter(help="Cap that, with what the study spent.")
    ] = None,
    max_calls: Annotated[int | None, Parameter(help="The same, in requests.")] = None,
    export: flags.Export = None,
    json: flags.Json = False,
) -> None:
    """Give each miss a cause, and each false positive a source."""
    check_export(export)
    found = pmsim.diagnose(
        folder, runs=runs, run_code=run_code, ask=ask, max_dollars=max_dollars, max_calls=max_calls
    )
    if export:
        found.tables[0].save(export)
    notes = [note for note in (*found.notes, found.tables[0].source) if note]
    if json:
        counts = dict(
            zip(("causes", "sources", "depths", "menus"), map(list, found.tables), strict=True)
        )
        each = {"misses": found.misses, "false_positives": found.false_positives}
        each["unmatched"] = list(found.unmatched)
        print_json(counts | each | {"no_memory": found.no_memory, "notes": notes})
        return
    for table in (*found.tables, found.unmatched):
        print_table(table)
    say("\n".join(notes))


@app.command(sort_key=12)
def replay(
    folder: flags.Folder,
    /,
    *,
    agent: Annotated[str | None, Parameter(help="Show it the recorded observations.")] = None,
    vote: Annotated[
        Literal["majority", "unanimous"] | None, Parameter(help="Count the watchers' votes afresh.")
    ] = None,
    running: RunFlags = USUAL,
    export: flags.Export = None,
    json: flags.Json = False,
) -> int:
    """Score stored runs again: as they are, by another vote, or with another agent."""
    check_export(export)
    return present(
        pmsim.replay(folder, agent=agent, vote=vote, **running.arguments()), json, export
    )


@app.command(sort_key=13)
def calibrate(
    *sources: Annotated[
        str, Parameter(help="Folders of results, PM-Bench logs, or a .csv of counts.")
    ],
    workload: Annotated[str | None, Parameter(help="The week that logs or counts are of.")] = None,
    model: Annotated[
        str | None, Parameter(help="Keep only the runs of this model or agent.")
    ] = None,
    seeds: Annotated[int | None, Parameter(help="Runs of each setup in a trial: 12 to 30.")] = None,
    out: Annotated[str | None, Parameter(help="Write the profile to this .yaml.")] = None,
    jobs: Annotated[int | None, Parameter(help="Runs at a time: one a core.")] = None,
    json: flags.Json = False,
) -> None:
    """Fit the mock to real runs."""
    found = pmsim.calibrate(
        *sources, workload=workload, model=model, seeds=seeds, out=out, jobs=jobs
    )
    if json:
        tables = {"parameters": list(found.parameters), "fit": list(found.fit)}
        about = {"agent": found.agent, "held_out_error": found.held_out_error, "notes": found.notes}
        print_json(about | tables)
        return
    print_table(found.parameters)
    print_table(found.fit)
    if found.held_out_error is not None:
        say(f"Mean absolute error in Set-F1 on held-out runs: {found.held_out_error:.3f}.")
    say("\n".join([*found.notes, f"Use it as: --agent {quote(out or found.agent)}"]))
