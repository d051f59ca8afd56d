"""The commands of the frozen suites."""

from dataclasses import replace
from typing import Annotated

from attrs import asdict
from cyclopts import Parameter

import pmsim
from pmsim.cli import app as flags
from pmsim.cli.app import USUAL, RunFlags, app
from pmsim.cli.output import print_json, print_table, remark, say
from pmsim.cli.studies import check_export, check_plot

USUAL_OUT = "results/bench"


@app.command(sort_key=5.1)
def bench(
    policy: flags.Policy,
    /,
    *,
    agent: flags.Agent = "mock",
    suite: Annotated[
        str, Parameter(help="season-1, which prices reliability, or core-1, which is a check.")
    ] = "core-1",
    quick: Annotated[bool, Parameter(help="Run the suite's short form.")] = False,
    running: RunFlags = USUAL,
    export: flags.Export = None,
    json: flags.Json = False,
) -> int:
    """Run a frozen suite, and print and store a card. --out is results/bench by default."""
    from pmsim.results.cards import headline

    check_export(export)
    arguments = replace(running, out=running.out or USUAL_OUT).arguments()
    found = pmsim.bench(policy, agent=agent, suite=suite, quick=quick, **arguments)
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
        if found.card and found.card.has_budgets and found.card.recall.rows:
            print_table(found.card.recall)
        say(table.source)
        if found.card:
            say(f"\n{headline([found.card])}")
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
    plot: flags.Plot = None,
    json: flags.Json = False,
) -> None:
    """Set cards side by side in one table."""
    from pmsim.results.card import cards_in
    from pmsim.results.cards import headline, ranked

    check_export(export)
    check_plot(plot)
    found = ranked([card for source in sources or [USUAL_OUT] for card in cards_in(source)])
    table = pmsim.cards(*found)
    if export:
        table.save(export)
    if plot:
        pmsim.plot(*found, out=plot)
    if json:
        print_json({"cards": list(table), "headline": headline(found), "notes": [table.source]})
    else:
        print_table(table)
        say(f"{table.source}\n\n{headline(found)}")


@app.command(sort_key=5.3)
def verify(
    folder: flags.Folder, /, *, run_code: flags.RunCode = False, json: flags.Json = False
) -> int:
    """Live the runs of a folder's cards again, from the journal. Exit 1 if a card differs."""
    checks = pmsim.verify(folder, run_code=run_code)
    if json:
        print_json({"cards": [asdict(check) | {"path": str(check.path)} for check in checks]})
    else:
        say("\n".join(map(str, checks)))
    return int(any(check.differences for check in checks))
