"""The command line: it parses, calls a public function, and prints."""

import os
import sys

from cyclopts import CycloptsError

from pmsim.api.drawing import drawing_last
from pmsim.cli import adviser, analyses, bench, files, players, studies  # noqa: F401  (for their commands)
from pmsim.cli.app import app
from pmsim.cli.output import plain_warnings, telling
from pmsim.util.errors import InputError, RunError
from pmsim.util.files import printable
from pmsim.util.secrets import hide


def main() -> None:
    sys.exit(call(sys.argv[1:]))


def call(arguments: list[str]) -> int:
    """Run a command. 0 is success, 1 a run that failed or is unfinished, 2 bad input."""
    try:
        command, bound, _ = app.parse_args(arguments, exit_on_error=False, print_error=False)
        with plain_warnings(), telling(), drawing_last():
            return int(command(*bound.args, **bound.kwargs) or 0)
    except CycloptsError as error:
        return _fail(f"{error} See: pmsim {' '.join(error.command_chain or ())} --help", 2)
    except InputError as error:
        return _fail(error, 2)
    except RunError as error:
        return _fail(error, 1)
    except KeyboardInterrupt:
        return _fail("interrupted. With --out, the same command goes on from here.", 1)
    except BrokenPipeError:  # as in `pmsim list | head`
        os.dup2(os.open(os.devnull, os.O_WRONLY), sys.stdout.fileno())
        return 1


def _fail(message: object, status: int) -> int:
    print(f"pmsim: {printable(hide(str(message)))}", file=sys.stderr)
    return status
