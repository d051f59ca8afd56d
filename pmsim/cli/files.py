"""The commands about workloads, logs and names."""

import sys
from collections.abc import Iterator, Mapping
from typing import Annotated, Any

from cyclopts import Parameter

import pmsim
from pmsim.cli import app as flags
from pmsim.cli.app import app
from pmsim.cli.output import print_json, print_row, print_table, print_warning, remark, say
from pmsim.cli.studies import check_export
from pmsim.util.errors import InputError
from pmsim.util.files import printable


@app.command(sort_key=6)
def score(
    workload: flags.Workload,
    /,
    *logs: Annotated[str, Parameter(help="Logs, pmsim's or PM-Bench's, or folders of them.")],
    seed: flags.Seed = 0,
    out: flags.Out = None,
    export: flags.Export = None,
    json: flags.Json = False,
) -> int:
    """Judge logs from outside."""
    check_export(export)
    scores = pmsim.score(workload, *logs, seed=seed, out=out)
    alone, summary = len(scores.rows) == 1 and not scores.refused, scores.summary()
    if export:
        summary.save(export)
    if json:
        several = {"runs": scores.rows, "summary": list(summary), "refused": scores.refused}
        print_json(scores.rows[0] if alone else several)
    elif alone:
        print_row(scores.rows[0])
        for line in _official(scores.rows[0].get("official", {})):
            say(line)
    else:
        print_table(summary)
        remark([summary.source] if summary.source else [])
    for warning in scores.warnings:
        print_warning(warning)
    remark(f"Refused: {reason}" for reason in scores.refused)
    return 2 if scores.refused else 0


def _official(figures: Mapping[str, Any], depth: int = 0) -> Iterator[str]:
    from pmsim.results.table import show

    if figures and not depth:
        yield "PM-Bench's official figures"
    for name, group in figures.items():
        if any(isinstance(value, Mapping) for value in group.values()):
            yield f"  {name}"
            yield from _official(group, depth + 1)
        else:
            counts = ", ".join(f"{key} {show(value)}" for key, value in group.items())
            yield f"{'  ' * (depth + 1)}{name}: {counts or 'none'}"


@app.command(sort_key=7)
def generate(
    workload: flags.Workload = "week",
    /,
    *,
    seed: flags.Seed = 0,
    out: Annotated[
        str | None, Parameter(help="A .yaml, or a .json for PM-Bench; else stdout.")
    ] = None,
) -> None:
    """Write a week to a file."""
    text = pmsim.generate(workload, seed=seed, out=out)
    if out:
        remark([f"Wrote {out}."])
    else:
        sys.stdout.buffer.write(printable(text).encode())  # a file's content: UTF-8 in any locale


@app.command(sort_key=8)
def validate(
    *files: Annotated[str, Parameter(help="Workloads, as files or as week with options.")],
    json: flags.Json = False,
) -> int:
    """Check that workloads can be read, and that perfect play scores 1."""
    if not files:
        raise InputError("no workload is given. Name a file.")
    checked = []
    for file in files:
        try:
            found = pmsim.validate(file)
        except InputError as error:
            checked.append({"workload": file, "solvable": False, "problems": [str(error)]})
            remark([f"pmsim: {error}"])
            continue
        figures = {"set_f1": found.set_f1, "scored": found.scored, "warnings": found.warnings}
        checked.append(
            {"workload": file, "solvable": found.solvable, "problems": found.problems} | figures
        )
        if not json:
            verdict = "ok" if found.solvable else "cannot be solved"
            best = "nothing" if found.set_f1 is None else f"{found.set_f1:.3g}"
            say(f"{file}: {verdict}; perfect play scores {best} on {found.scored} occurrences")
        remark(f"{file}: {problem}" for problem in found.problems)
        for warning in found.warnings:
            print_warning(warning if warning.startswith(file) else f"{file}: {warning}")
    if json:
        print_json({"workloads": checked})
    return 0 if all(one["solvable"] for one in checked) else 2


@app.command(name="list", sort_key=9)
def list_(
    name: Annotated[
        str | None, Parameter(help="One of them, or a file, to see its options.")
    ] = None,
    /,
    *,
    json: flags.Json = False,
) -> None:
    """Show the policies, agents and workloads, or the options of one."""
    entries = pmsim.catalogue(name)
    if json:
        print_json({"names": entries})
    elif name:
        title, columns = f"{name}: {entries[0]['about']}", ["name", "default", "type", "about"]
        print_table(pmsim.Table(title, entries[0]["options"], columns))
        say("" if entries[0]["options"] else f"{title} It has no options.")
    else:
        hint = "For the options of one: pmsim list NAME"
        print_table(pmsim.Table("Names", entries, ["kind", "name", "about"], hint))
