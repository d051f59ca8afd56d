"""The commands that lead from an owner's files to a host's settings."""

import sys
from typing import TYPE_CHECKING, Annotated

from attrs import asdict
from cyclopts import Parameter

import pmsim
from pmsim.cli import app as flags
from pmsim.cli.app import USUAL, RunFlags, app, parse_vary
from pmsim.cli.output import print_json, print_table, remark, say
from pmsim.cli.studies import check_export, check_plot
from pmsim.util.errors import InputError

if TYPE_CHECKING:
    from pmsim.adviser.tuning.outcome import Tuning

To = Annotated[str | None, Parameter(help="Where reminders go, like telegram:12345.")]


@app.command(name="import", sort_key=4.5)
def import_(
    *files: Annotated[
        str, Parameter(help="An .ics, a crontab, OpenClaw's or Hermes's jobs, a .csv of arrivals.")
    ],
    start: Annotated[str, Parameter(help="The date of day 1, like 2027-03-01.")],
    timezone: Annotated[str, Parameter(help="Yours, like Europe/Berlin.")],
    days: Annotated[int, Parameter(help="How many days to take.")] = 30,
    lead: Annotated[str, Parameter(help="How early an event with no alarm is due.")] = "10m",
    watch: Annotated[
        list[str] | None, Parameter(help="A sender or a domain whose mail matters. Repeatable.")
    ] = None,
    me: Annotated[
        list[str] | None, Parameter(help="Your address: what you have declined is dropped.")
    ] = None,
    all_day: Annotated[
        str, Parameter(help="When an all-day event with no alarm is due, or none.")
    ] = "09:00",
    out: Annotated[str | None, Parameter(help="A .yaml; else stdout.")] = None,
    json: flags.Json = False,
) -> None:
    """Make a workload of calendars and lists of jobs."""
    made = pmsim.import_workload(
        *files,
        start=start,
        timezone=timezone,
        days=days,
        lead=lead,
        out=out,
        watch=watch or (),
        me=me or (),
        all_day=all_day,
    )
    counts = f"Reminders: {made.reminders:,}. Occurrences at set times: {made.occurrences:,}"
    if json:
        print_json(asdict(made, recurse=False) | {"left_out": list(made.left_out)})
    elif out:
        print_table(made.left_out)
        say("\n".join([*made.notes, f"Wrote {out}: {counts}."]))
    else:
        sys.stdout.buffer.write(made.text.encode())
        remark("Left out: {where}: {what}: {why}".format(**row) for row in made.left_out)
        remark(made.notes)


@app.command(sort_key=5)
def tune(
    policy: Annotated[
        str, Parameter(help="With assistant and no --vary, its designs are searched.")
    ] = "assistant",
    /,
    *others: Annotated[str, Parameter(help="More policies to search.")],
    vary: flags.Vary = None,
    require: Annotated[
        list[str],
        Parameter(
            help='Such as "recall>=0.95", "recall.ID>=0.99" or "latency_p95<=20m". Repeatable.'
        ),
    ],
    minimize: Annotated[str | None, Parameter(help="dollars if priced, else calls.")] = None,
    workload: flags.Workload = "week",
    agent: Annotated[
        str,
        Parameter(
            help="panel, or a mock, which is perfect unless it is fitted or given a profile."
        ),
    ] = "mock",
    seeds: Annotated[
        str | None,
        Parameter(help="200 is 0 to 199. The default is 6 to 20 for designs, and otherwise 100."),
    ] = None,
    host: Annotated[
        str | None,
        Parameter(name="--for", help="openclaw, hermes or crontab: write the settings to paste."),
    ] = None,
    to: To = None,
    model: Annotated[
        str | None, Parameter(help="Take its list prices, like anthropic/claude-sonnet-4-5.")
    ] = None,
    current: Annotated[
        str | None, Parameter(help="Your openclaw.json, to compare with, and for --to and --model.")
    ] = None,
    running: RunFlags = USUAL,
    export: flags.Export = None,
    plot: flags.Plot = None,
    json: flags.Json = False,
) -> int:
    """Find the cheapest setting that meets the requirements."""
    from pmsim.adviser.tuning.outcome import tables_of

    check_export(export)
    check_plot(plot)
    if running.shard or running.dry_run:
        raise InputError("tune takes neither --shard nor --dry-run. Leave them out.")
    found = pmsim.tune(
        [policy, *others],
        vary=parse_vary(vary),
        require=require,
        minimize=minimize,
        workload=workload,
        agent=agent,
        seeds=seeds,
        host=host,
        to=to,
        model=model,
        current=current,
        **running.arguments(),
    )
    if export:
        found.front.save(export)
    if plot and found.tried:
        pmsim.plot(found.tried, out=plot)
    if json:
        _print_as_json(found)
        return int(not found.complete)
    say(found.verdict.replace("\n", "\n\n") + "\n")
    for table in tables_of(found).values():
        print_table(table)
    say("\n".join(found.notes))
    if found.commands and not running.out:
        say(f"\n{found.commands.rstrip()}")
    return int(not found.complete)


def _print_as_json(found: "Tuning") -> None:
    from pmsim.adviser.tuning.outcome import tables_of

    answer = {"choice": found.choice, "setting": found.setting, "verdict": found.verdict}
    rows = {name: list(one) for name, one in (tables_of(found) | {"front": found.front}).items()}
    print_json({**answer, "notes": found.notes, "commands": found.commands, **rows})


@app.command(sort_key=5.2)
def settings(
    folder: Annotated[str, Parameter(help="A folder of tune, with settings for a host.")],
    /,
    *,
    workload: Annotated[str | None, Parameter(help="The new month; else the folder's.")] = None,
    to: To = None,
    require: Annotated[
        list[str] | None, Parameter(help="In place of the folder's requirements. Repeatable.")
    ] = None,
    json: flags.Json = False,
) -> int:
    """Write a stored pick's settings for a new month, with no search."""
    found = pmsim.settings(folder, workload=workload, to=to, require=require or ())
    if json:
        _print_as_json(found)
    elif found.commands:
        say(found.commands.rstrip())
        remark([found.verdict])
    else:
        print_table(found.losses)
        remark([found.verdict, "The folder's settings are as they were. Tune again."])
    return int(not found.commands)


@app.command(sort_key=5.4)
def rehearse(
    folder: Annotated[str | None, Parameter(help="A folder of tune --for openclaw.")] = None,
    /,
    *,
    workload: Annotated[
        str | None, Parameter(help="In place of the folder's. With no folder, it is told in chat.")
    ] = None,
    days: Annotated[int, Parameter(help="How many of its first days to live.")] = 1,
    agent: Annotated[
        str | None, Parameter(help="llm:model=NAME,base_url=URL, in place of a free script.")
    ] = None,
    seed: flags.Seed = 0,
    out: Annotated[str | None, Parameter(help="For the runs; else FOLDER/rehearsal.")] = None,
    max_dollars: Annotated[float | None, Parameter(help="Cap what the model is paid.")] = None,
    max_calls: Annotated[int | None, Parameter(help="Cap the requests to it.")] = None,
    json: flags.Json = False,
) -> int:
    """Live simulated days on a throwaway OpenClaw, and judge what reaches the chat."""
    found = pmsim.rehearse(
        folder,
        workload=workload,
        days=days,
        agent=agent,
        seed=seed,
        out=out,
        max_dollars=max_dollars,
        max_calls=max_calls,
        progress=True,
    )
    if json:
        whole = asdict(found, recurse=False) | {"calls": list(found.calls)}
        print_json({key: value for key, value in whole.items() if key != "figures"})
    else:
        say(f"{found.verdict}\n")
        print_table(found.figures)
        print_table(found.calls)
        say("\n".join(found.notes))
    return int(not found.passed)
