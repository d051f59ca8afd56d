"""The application, and the flags that its commands share."""

from dataclasses import asdict, dataclass
from typing import Annotated, Any, Literal

from cyclopts import App, Parameter

from pmsim.util.errors import InputError


def _version() -> str:
    from importlib.metadata import version

    return version("pmsim")


app = App(
    name="pmsim",
    help="Simulate prospective memory in agents. Start with: pmsim list",
    help_format="plaintext",
    version=_version,
    default_parameter=Parameter(negative=()),
)

Policy = Annotated[
    str, Parameter(help="A name such as heartbeat:every=15m, a .yaml, or file.py:Class.")
]
Workload = Annotated[
    str, Parameter(help="week or season, with options if you like, or a .yaml or .json file.")
]
Agent = Annotated[
    str, Parameter(help="mock, panel, llm:model=NAME,base_url=URL, a .yaml, or file.py:Class.")
]
Seed = Annotated[int, Parameter(help="Decides the week.")]
Seeds = Annotated[
    str | None,
    Parameter(help="200 is 0 to 199; or 100-199. The default is 100, or 20 for the panel."),
]
Repeats = Annotated[int, Parameter(help="Runs of each seed, with other draws for the agent.")]
Metric = Annotated[str, Parameter(help="The primary metric: a column of runs.")]
Vary = Annotated[
    list[str] | None,
    Parameter(
        help="KEY=A,B,C for a policy's option, agent.KEY or workload.KEY. It can be repeated."
    ),
]
Json = Annotated[bool, Parameter(help="Print one JSON object instead of tables.")]
Export = Annotated[str | None, Parameter(help="Also write the main table as .csv, .md or .tex.")]
Plot = Annotated[str | None, Parameter(help="Also draw the main chart, as .pdf, .svg or .png.")]
ExportGrid = Annotated[
    str | None, Parameter(help="Also write the table of policies by agents, as --export would.")
]
Out = Annotated[str | None, Parameter(help="A folder for the results.")]
Folder = Annotated[str, Parameter(help="A folder of results.")]
RunCode = Annotated[bool, Parameter(help="Allow the plug-ins that the results name to run.")]


@Parameter(name="*")
@dataclass(frozen=True, kw_only=True)
class RunFlags:
    out: Annotated[
        str | None, Parameter(help="Store Parquet here, and run only what it lacks.")
    ] = None
    detail: Annotated[
        Literal["runs", "intentions", "full"] | None,
        Parameter(help="Tables to keep: runs; but full for one run or a model."),
    ] = None
    jobs: Annotated[int | None, Parameter(help="Runs at a time: one a core, or 4 for a model.")] = (
        None
    )
    scheduler: Annotated[str | None, Parameter(help="The address of a Dask scheduler.")] = None
    shard: Annotated[str | None, Parameter(help="I/N: the Ith of N parts, from 1.")] = None
    max_dollars: Annotated[float | None, Parameter(help="Cap what the study spends.")] = None
    max_calls: Annotated[int | None, Parameter(help="Cap its requests to models.")] = None
    dry_run: Annotated[bool, Parameter(help="Estimate a model's cost from the mock.")] = False

    def arguments(self) -> dict[str, Any]:
        return asdict(self) | {"progress": True}


USUAL = RunFlags()


def parse_vary(flags: list[str] | None) -> dict[str, str]:
    varied: dict[str, str] = {}
    for flag in flags or ():
        key, equals, values = flag.partition("=")
        if not (equals and values) or key.strip() in varied:
            cause = "names its option twice" if key.strip() in varied else "gives no values"
            raise InputError(f"--vary {flag}: {cause}. Write it like --vary every=10m,30m,1h.")
        varied[key.strip()] = values
    return varied
