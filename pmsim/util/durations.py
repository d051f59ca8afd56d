"""Lengths of time, as people write them. Inside, they are whole seconds."""

import re

from pmsim.util.errors import InputError, refuse_guess

MINUTE, HOUR, DAY, WEEK = 60, 3600, 86400, 7 * 86400
_LONGEST = 4000 * DAY
_UNITS = {
    name: seconds
    for seconds, names in {
        1: "s sec secs second seconds",
        MINUTE: "m min mins minute minutes",
        HOUR: "h hr hrs hour hours",
        DAY: "d day days",
        WEEK: "w week weeks",
    }.items()
    for name in names.split()
}
_AMOUNT = re.compile(r"(\d{1,12}(?:\.\d{1,9})?) ?([a-z]+) ?")
_MAYBE_MONTHS = re.compile(r"\d\s*M\s*$")  # in `1H30M`, which _HOURS tells apart, it is minutes
_HOURS = re.compile(r"\d ?h")


def tidied(text: str) -> str:
    return " ".join(text[:200].lower().split())


def parse_duration(text: str) -> int:
    """Seconds in `90s`, `30 min` or `1h30m`. A bare number is refused as ambiguous."""
    tidy = tidied(text)
    if re.fullmatch(r"\d+(\.\d+)?", tidy):
        raise InputError(f"{text!r} has no unit, so it is ambiguous. Write {tidy}s or {tidy}m.")
    parts = _AMOUNT.findall(tidy)
    if not parts or _AMOUNT.sub("", tidy) or any(unit not in _UNITS for _, unit in parts):
        raise InputError(f"{text[:100]!r} is not a duration. Write it like 90s, 30m or 1h30m.")
    seconds = sum(float(amount) * _UNITS[unit] for amount, unit in parts)
    if abs(seconds - round(seconds)) > 1e-6 or seconds > _LONGEST:
        raise InputError(f"{text!r} is out of range. Use whole seconds, up to 4000d.")
    if _MAYBE_MONTHS.search(text) and not _HOURS.search(tidy):
        amount = float(parts[-1][0])
        refuse_guess(
            f"{text.strip()!r} may mean minutes or months. Write {amount:g}m for minutes, or "
            f"{30 * amount:g}d for months."
        )
    return round(seconds)


def format_duration(seconds: int) -> str:
    parts = ""
    for unit, size in (("d", DAY), ("h", HOUR), ("m", MINUTE), ("s", 1)):
        amount, seconds = divmod(seconds, size)
        if amount:
            parts += f"{amount}{unit}"
    return parts or "0s"
