"""The errors and warnings that users are meant to read."""

import logging
import traceback
import warnings
from collections.abc import Iterable, Iterator, Sequence
from contextlib import contextmanager
from contextvars import ContextVar
from difflib import get_close_matches
from importlib import import_module
from pathlib import Path
from types import ModuleType

from pmsim.util.secrets import hide

_PACKAGE = str(Path(__file__).parent.parent)
_STANDARD_LIBRARY = str(Path(traceback.__file__).parent)
_MOST_COMPARED = 2000  # names, in the search for the nearest
_MOST_LISTED = 40
_PLACES: ContextVar[tuple[object, ...]] = ContextVar("places", default=())
_IS_STORED = ContextVar("is stored", default=False)
_HELD: ContextVar[list[str] | None] = ContextVar("held warnings", default=None)


class InputError(ValueError):
    """Bad input. The message names the place, the cause and the remedy."""


class RunError(RuntimeError):
    """A run could not be finished, or its results could not be stored."""


class InputWarning(UserWarning):
    """Input that is used, but that may not mean what its author meant."""


def warn(message: str) -> None:
    """Warn of doubtful input. Each enclosing `place` goes in front, as it does for an error."""
    placed = hide(": ".join([*map(str, _PLACES.get()), message]))
    if (held := _HELD.get()) is None:
        warnings.warn(placed, InputWarning, stacklevel=2)
    elif placed not in held:
        held.append(placed)


def tell(message: str, *, is_urgent: bool = False) -> None:
    """Say what is going on. A command prints it. Python prints it only if it is urgent."""
    logging.getLogger("pmsim").log(logging.WARNING if is_urgent else logging.INFO, hide(message))


def refuse_guess(message: str) -> None:
    """Refuse input that can be read in two ways. In `as_stored`, the caller's reading stands."""
    if not _IS_STORED.get():
        raise InputError(message)


@contextmanager
def as_stored(is_stored: bool) -> Iterator[None]:
    """Read a file that is kept with results as the release that made those runs read it."""
    outer = _IS_STORED.set(is_stored)
    try:
        yield
    finally:
        _IS_STORED.reset(outer)


@contextmanager
def holding_warnings() -> Iterator[list[str]]:
    """Put this thread's warnings into a list, each once, instead of issuing them.

    They carry only the places that are entered inside.
    """
    held: list[str] = []
    outer_list, outer_places = _HELD.set(held), _PLACES.set(())
    try:
        yield held
    finally:
        _HELD.reset(outer_list)
        _PLACES.reset(outer_places)


@contextmanager
def noting_warnings() -> Iterator[list[str]]:
    """Put this thread's warnings into a list, each once, and issue them too at the end."""
    held: list[str] = []
    try:
        with holding_warnings() as held:
            yield held
    finally:
        for message in held:
            warn(message)


@contextmanager
def place(where: object) -> Iterator[None]:
    """Put `where` in front of any InputError raised inside, and of any warning."""
    outer = _PLACES.set((*_PLACES.get(), where))
    try:
        yield
    except InputError as error:
        raise InputError(hide(f"{where}: {error}")) from None
    finally:
        _PLACES.reset(outer)


def listing(names: Sequence[str]) -> str:
    """Names for a message. A long list is cut short."""
    more = ", …" if len(names) > _MOST_LISTED else ""
    return ", ".join(names[:_MOST_LISTED]) + more


def unknown(what: str, name: str, known: Iterable[str]) -> InputError:
    """The error for a name that is not among `known`, with the nearest one as a hint."""
    names = sorted(known)
    close = get_close_matches(name[:100].lower(), names[:_MOST_COMPARED], n=1)
    hint = f"Did you mean {close[0]!r}? " if close else ""
    remedy = "There are none; remove it or declare one."
    if names:
        remedy = f"Choose from: {listing(names)}."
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
        return hide(message)
    file, line = places[-1]
    return hide(f"{file}, line {line}: {message}")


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
