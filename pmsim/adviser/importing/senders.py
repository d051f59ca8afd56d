"""The senders in a log of mail, and those of them that the owner wants to be told of."""

import re
from collections import Counter
from collections.abc import Sequence

from pmsim.adviser.importing.draft import one_line
from pmsim.util.errors import InputError

_MOST_NAMED = 5


def _address(text: str) -> str:
    """That of `Name <name@example.org>`, or else the text itself."""
    found = re.search(r"<([^<>]*@[^<>]*)>", text) or re.search(r"([^\s<>(),;]+@[^\s<>(),;]+)", text)
    return (found[1] if found else text).strip().lower()


class Senders:
    def __init__(self, watched: Sequence[str]) -> None:
        self.watched = [_address(one) for text in watched for one in text.split(",") if one.strip()]
        """Each is an address, or a domain."""
        self._seen: Counter[str] = Counter()
        self._found: set[str] = set()

    def watching(self, sender: str) -> str | None:
        """Count a mail. Returns the first of the watched that its sender fits."""
        if not sender:
            return None
        address = _address(sender)
        self._seen[address] += 1
        domain = address.rpartition("@")[2]
        fitting = [one for one in self.watched if one in (address, domain, f"@{domain}")]
        self._found.update(fitting)
        return next(iter(fitting), None)

    def commonest(self) -> str:
        return ", ".join(
            one_line(address, 60) for address, _ in self._seen.most_common(_MOST_NAMED)
        )

    def check_all_found(self) -> None:
        for one in self.watched:
            if not self._seen:
                raise InputError("--watch: needs a log of mail. Give a .csv with a column From.")
            if one not in self._found:
                raise InputError(
                    f"--watch {one[:100]}: is in no log, so how often it writes is not known. "
                    f"Correct it, or give a longer log. The commonest are {self.commonest()}."
                )
