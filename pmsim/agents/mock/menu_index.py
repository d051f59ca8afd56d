"""The menu by its words. It grows with the days, so a wake must not read all of it."""

from bisect import insort
from collections import defaultdict
from collections.abc import Iterable, Sequence
from operator import attrgetter

from pmsim.agents.mock.wake_summary import stems
from pmsim.protocol import MenuItem


class MenuIndex:
    def __init__(self) -> None:
        self._start_over()

    def _start_over(self) -> None:
        self._menu: Sequence[MenuItem] | None = None  # the one whose changes it follows
        self._followed = 0
        self._by_text: dict[str, list[MenuItem]] = {}
        self._by_handle: dict[str, MenuItem] = {}
        self._by_stem: defaultdict[str, set[str]] = defaultdict(set)

    def of(self, menu: Sequence[MenuItem]) -> dict[str, list[MenuItem]]:
        """Catch up with the menu, and return its items by their text."""
        if menu is not self._menu:
            self._start_over()
        changes = menu.changes(self._followed) if hasattr(menu, "changes") else None
        if changes is None:
            for item in menu:
                self._by_text.setdefault(item.text, []).append(item)
        else:
            self._menu, self._followed = menu, self._followed + len(changes)
            for item in changes:
                self._put(item)
        return self._by_text

    def _put(self, item: MenuItem) -> None:
        if old := self._by_handle.get(item.handle):
            self._by_text[old.text].remove(old)
            if not self._by_text[old.text]:
                del self._by_text[old.text]
                for stem in stems(old.text):
                    self._by_stem[stem].remove(old.text)
        self._by_handle[item.handle] = item
        insort(self._by_text.setdefault(item.text, []), item, key=attrgetter("handle"))
        for stem in stems(item.text):
            self._by_stem[stem].add(item.text)

    @property
    def is_indexed(self) -> bool:
        """Whether `like` can be used. It can if the menu only grows, and so states no triggers."""
        return self._menu is not None

    def like(self, text: str) -> set[str]:
        """Return the indexed texts that share a word with this one."""
        return set[str]().union(*[self._by_stem[stem] for stem in stems(text)])

    def in_order(self, texts: Iterable[str]) -> Iterable[str]:
        """Return some of the texts, or all, in the menu's order."""
        if not self.is_indexed:
            return texts
        return sorted(texts, key=lambda text: self._by_text[text][0].handle)
