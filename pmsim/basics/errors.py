"""The errors that users are meant to read."""

import traceback
import warnings
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from difflib import get_close_matches
from importlib import import_module
from pathlib import Path
from types import ModuleType

_PACKAGE = str(Path(__file__).parent.parent)
_STANDARD_LIBRARY = str(Path(traceback.__file__).parent)
_MOST_COMPARED = 2000  # names, in the search for the nearest
_MOST_LISTED = 40


class InputError(ValueError):
    """Bad input. The message names the place, the cause and the remedy."""


class RunError(RuntimeError):
    """A run could not be finished, or its results could not be stored."""


class InputWarning(UserWarning):
    """Input that is used, but that may not mean what its author meant."""


def warn(message: str) -> None:
    warnings.warn(message, InputWarning, stacklevel=2)


@contextmanager
def place(where: object) -> Iterator[None]:
    """Put `where` in front of any InputError raised inside."""
    try:
        yield
    except InputError as error:
        raise InputError(f"{where}: {error}") from None


def unknown(what: str, name: str, known: Iterable[str]) -> InputError:
    """The error for a name that is not among `known`, with the nearest one as a hint."""
    names = sorted(known)
    close = get_close_matches(name[:100].lower(), names[:_MOST_COMPARED], n=1)
    hint = f"Did you mean {close[0]!r}? " if close else ""
    listed = ", ".join(names[:_MOST_LISTED])
    if len(names) > _MOST_LISTED:
        listed += ", …"
    remedy = f"Choose from: {listed}." if names else "There are none; remove it or declare one."
    return InputError(f"unknown {what} {name[:100]!r}. {hint}{remedy}")


def blame(error: BaseException) -> str:
    """One line for an exception in a user's code, with the last place in it that was reached."""
    frames = [(f.f_code.co_filename, line) for f, line in traceback.walk_tb(error.__traceback__)]
    places = [(file, line) for file, line in frames if _is_users(file)]
    if isinstance(error, InputError | RunError):
        message = str(error)
    else:
        message = f"{type(error).__name__}: {error}"
        places = places or frames
    if not places:
        return message
    file, line = places[-1]
    return f"{file}, line {line}: {message}"


def _is_users(file: str) -> bool:
    """Whether code is neither pmsim's, nor a library's, nor made at run time, as `<string>` is."""
    return not file.startswith((_PACKAGE, _STANDARD_LIBRARY, "<")) and "site-packages" not in file


def require_extra(module: str, extra: str) -> ModuleType:
    """Import an optional dependency, or say how to get it."""
    try:
        return import_module(module)
    except ImportError:
        raise InputError(
            f"this needs the {extra!r} extra. In pmsim's checkout, run: pip install '.[{extra}]'"
        ) from None
