"""Finding an OpenClaw whose clock a rehearsal can move."""

import os
import shutil
from pathlib import Path

from attrs import frozen

from pmsim.util.errors import InputError

RELEASE = "2026.9.6"
_VARIABLE = "PMSIM_OPENCLAW"
_TIMER = b"onTimer(state)"  # by which clock.cjs knows the scheduler's timer
_REMEDY = (
    f"With Node 24, run `npm install --prefix host --ignore-scripts openclaw@{RELEASE}`, and set "
    f"{_VARIABLE}=host/node_modules/.bin/openclaw."
)


@frozen
class Installation:
    node: Path
    program: Path


def find_openclaw() -> Installation:
    """It is not run here, since it would read the user's own config."""
    if os.name != "posix":
        raise InputError("a rehearsal needs a POSIX shell. On Windows, run it in WSL.")
    wanted = os.environ.get(_VARIABLE) or "openclaw"
    program, node = shutil.which(wanted), shutil.which("node")
    if not (program and node):
        raise InputError(f"{'node' if program else wanted} is not found. {_REMEDY}")
    script = Path(program).resolve()
    if not any(_TIMER in file.read_bytes() for file in script.parent.glob("dist/service-*js")):
        raise InputError(
            f"{program}: the timer of its scheduler is not found, so its clock cannot be moved. "
            f"Rehearsals are tested with {RELEASE}. {_REMEDY}"
        )
    return Installation(Path(node).absolute(), script)
