"""A record's fields as columns. Each is annotated with its meaning, for the reference."""

from functools import cache
from types import NoneType
from typing import Annotated, Any, get_args

from attrs import NOTHING, fields, frozen

RunId = Annotated[str, "A hash of all that determines the run"]
ARROW_TYPES = {bool: "bool", int: "int32", float: "double", str: "string"}


class Int64:
    """Marks a whole number that may not fit in 32 bits."""


@frozen
class Column:
    type: str  # Arrow's name for it
    meaning: str
    default: Any = None  # what it holds in a file that was written before it was added


@cache
def columns_of(record: type) -> dict[str, Column]:
    columns = {}
    for field in fields(record):
        hint, *marks, meaning = get_args(field.type)
        plain = next((kind for kind in get_args(hint) if kind is not NoneType), hint)
        columns[field.name] = Column(
            type="int64" if Int64 in marks else ARROW_TYPES[plain],
            meaning=meaning,
            default=None if field.default is NOTHING else field.default,
        )
    return columns
