"""The commands of the frozen suite."""

from dataclasses import replace
from typing import Annotated

from attrs import asdict
from cyclopts import Parameter

import pmsim
from pmsim.cli import app as flags
from pmsim.cli.app import USUAL, RunFlags, app
from pmsim.cli.output import print_json, print_table, remark, say
from pmsim.cli.studies import check_export

USUAL_OUT = "results/bench"


@app.command(sort_key=5.1)
def bench(
    policy: flags.Policy,
    /,
    *,
    agent: flags.Agent = "mock",
    quick: Annotated[bool, Parameter(help="Twelve single days in place of forty weeks.")] = False,
    running: RunFlags = USUAL,
    export: flags.Export = None,
    json: flags.Json = False,
) -> int:
    """Run the frozen suite, and print and store a card. --out is results/bench by default."""
    check_export(export)
    arguments = replace(running, out=running.out or USUAL_OUT).arguments()
    found = pmsim.bench(policy, agent=agent, quick=quick, **arguments)
    table = found.card.table if found.card else found.estimate
    if table is None:
        remark(found.results.notes if found.results else ())
        remark(["There is no card until every run has finished, with one model. Run it again."])
        return 0 if running.shard and found.results and found.results.complete else 1
    if export:
        table.save(export)
    if json:
        print_json(asdict(found.card) if found.card else {"estimate": list(table)})
    else:
        print_table(table)
        say(table.source)
    if found.card and (failed := found.card.rows[-1]["invalid_calls"]):
        remark([f"Calls that gave no decision: {failed}. They count against the score."])
    if found.path:
        remark([f"Wrote {found.path}."])
    return 0


@app.command(sort_key=5.2)
def cards(
    *sources: Annotated[
        str, Parameter(help="Cards' files, or folders of bench; results/bench by default.")
    ],
    export: flags.Export = None,
    json: flags.Json = False,
) -> None:
    """Set cards side by side in one table."""
    check_export(export)
    table = pmsim.cards(*sources or [USUAL_OUT])
    if export:
        table.save(export)
    if json:
        print_json({"cards": list(table), "notes": [table.source]})
    else:
        print_table(table)
        say(table.source)
