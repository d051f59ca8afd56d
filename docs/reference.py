"""Writes reference.md from the code: python docs/reference.py"""

import inspect
from pathlib import Path

import pmsim
from pmsim.bridges.driver import View
from pmsim.cli.app import app
from pmsim.protocol import Act, Decision, Note, Reading, Scene, Turn, Wake
from pmsim.storage.tables import TABLES

RECORDS = (Wake, Scene, Reading, Turn, Decision, Act, Note, View)


def table(header, rows):
    lines = [header, ["---"] * len(header), *rows]
    return "".join(f"| {' | '.join(c.replace('|', ', ') for c in line)} |\n" for line in lines)


def section(title, about, again, header, rows):
    """`again` names what an earlier section has already explained."""
    if again:
        about += f" It also takes these, which are explained above: {', '.join(again)}."
    yield f"### {title}\n\n{about}\n"
    if rows:
        yield table(header, rows)


def commands():
    """Each command's name, summary, and flags with their help."""
    for name in app:
        if not name.startswith("-"):
            arguments = app[name].assemble_argument_collection(
                default_parameter=app.default_parameter
            )
            flags = [
                (", ".join(argument.names), argument.parameter.help or "")
                for argument in arguments
                if argument.show and not argument.children
            ]
            yield name, inspect.getdoc(app[name].default_command), flags


def call_form(name, thing):
    if not inspect.isfunction(thing):
        return name
    parameters = inspect.signature(thing).parameters.values()
    bare = [parameter.replace(annotation=inspect.Parameter.empty) for parameter in parameters]
    return f"{name}{inspect.Signature(bare)}"


def page():
    parts = [
        "# Reference\n\nWritten from the code by `python docs/reference.py`.\n",
        "## Commands\n",
    ]
    shown = {}
    for name, summary, flags in commands():
        own = [(f"`{flag}`", about) for flag, about in flags if (flag, about) not in shown]
        again = [f"`{flag}`" for flag, about in flags if (flag, about) in shown]
        shown |= dict.fromkeys(flags)
        parts += section(f"pmsim {name}", summary, again, ["Argument", "Meaning"], own)
    parts.append("## Options\n")
    for entry in pmsim.catalogue():
        options = [
            (f"`{o['name']}`", o["default"], o["type"], o["about"]) for o in entry["options"]
        ]
        own = [option for option in options if option not in shown]
        again = [option[0] for option in options if option in shown]
        shown |= dict.fromkeys(options)
        header = ["Option", "Default", "Type", "Meaning"]
        parts += section(entry["name"], entry["about"], again, header, own)
    parts.append(
        "## Columns\n\nTimes are seconds from Monday 00:00 of day 1. What is unknown is null.\n"
    )
    for name in sorted(TABLES, key=lambda name: name != "runs"):
        rows = [(f"`{key}`", column.type, column.meaning) for key, column in TABLES[name].items()]
        parts += [f"### {name}\n", table(["Column", "Type", "Meaning"], rows)]
    parts.append(
        "## Python\n\nEach has a docstring. `**running` stands for `out`, `detail`, `jobs`, "
        "`scheduler`, `shard`, `max_dollars`, `max_calls` and `dry_run`, as the flags, and "
        "`progress`. A policy or an agent may be a name, a class or an instance.\n"
    )
    rows = []
    for module in (pmsim, pmsim.policies, pmsim.agents):
        for name in (name for name in module.__all__ if name != "Duration"):
            thing = getattr(module, name)
            summary = inspect.getdoc(thing).partition("\n\n")[0].replace("\n", " ")
            rows.append((f"`{module.__name__}.{call_form(name, thing)}`", summary))
    rows.append(
        ("`pmsim.Duration`", "The type of an option in seconds, written like `90s` or `1h30m`.")
    )
    parts += [table(["Name", "What it is"], rows), "## Fields\n"]
    for record in RECORDS:
        about, _, listed = inspect.getdoc(record).partition("\n\nAttributes:\n")
        fields = [line.strip().split(": ", 1) for line in listed.splitlines()]
        rows = [(f"`{name}`", meaning) for name, meaning in fields]
        parts += section(record.__name__, about, [], ["Field", "Meaning"], rows)
    return "\n".join(parts)


if __name__ == "__main__":
    Path(__file__).with_suffix(".md").write_text(page(), encoding="utf-8")
