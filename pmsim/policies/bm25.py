"""The default memory of `retrieval`: BM25, from SQLite's full-text index."""

import re
import sqlite3
import weakref

_WORD = re.compile(r"\w+")
_UNSPACED = re.compile(r"([\u3040-\u30ff\u3400-\u9fff])")  # each character counts as a word


class BM25:
    def reset(self) -> None:
        self._texts: list[str] = []
        self._index = sqlite3.connect(":memory:", check_same_thread=False)
        self._index.execute("CREATE VIRTUAL TABLE seen USING fts5(words, tokenize=porter)")
        weakref.finalize(self, self._index.close)

    def add(self, text: str) -> None:
        row = len(self._texts), " ".join(_words(text))
        self._index.execute("INSERT INTO seen(rowid, words) VALUES (?, ?)", row)
        self._texts.append(text)

    def search(self, query: str, k: int) -> list[str]:
        """The best k. Of two that score the same, even nothing, the later comes first."""
        found = []
        if wanted := " OR ".join(f'"{word}"' for word in dict.fromkeys(_words(query))):
            best = "SELECT rowid FROM seen WHERE seen MATCH ? ORDER BY rank, rowid DESC LIMIT ?"
            found = [row for (row,) in self._index.execute(best, (wanted, k))]
        latest = range(len(self._texts))[: -k - 1 : -1]
        return [self._texts[row] for row in list(dict.fromkeys([*found, *latest]))[:k]]


def _words(text: str) -> list[str]:
    return _WORD.findall(_UNSPACED.sub(r" \1 ", text.lower()))
