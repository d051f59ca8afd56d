"""The commands through which somebody else lives the week."""

from typing import Annotated

from cyclopts import Parameter

import pmsim
from pmsim.cli import app as flags
from pmsim.cli.app import app
from pmsim.cli.output import print_row

_Name = Annotated[str, Parameter(help="Who plays, for the results.")]


@app.command(sort_key=14)
def serve(
    *,
    workload: flags.Workload = "week",
    seed: flags.Seed = 0,
    name: _Name = "mcp",
    out: flags.Out = None,
    control: Annotated[
        bool, Parameter(negative="--no-control", help="Offer reset, snapshot, restore and score.")
    ] = True,
    port: Annotated[int | None, Parameter(help="Serve HTTP on this port, not stdio.")] = None,
    host: Annotated[str, Parameter(help="The address for HTTP.")] = "127.0.0.1",
) -> None:
    """Let an assistant live a week through MCP."""
    pmsim.serve(workload, seed=seed, name=name, out=out, control=control, port=port, host=host)


@app.command(sort_key=15)
def play(
    *,
    workload: flags.Workload = "week",
    seed: flags.Seed = 0,
    save: Annotated[
        str, Parameter(help="Where the run is kept between sittings.")
    ] = "pmsim-play.json",
    name: _Name = "person",
    out: flags.Out = None,
) -> None:
    """Live a week yourself, in the terminal."""
    if row := pmsim.play(workload, seed=seed, save=save, name=name, out=out):
        print_row(row)
