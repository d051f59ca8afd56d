"""Many keyed draws at once. A long run has hundreds of old lures to weigh at each scene."""

from collections.abc import Sequence
from functools import cache, partial

import numpy as np
from numpy.typing import NDArray

from pmsim.util.chance import Chance

_ROUNDING = 1e-6  # far more than SciPy and the standard library differ by


class BulkDraws:
    """The draws of `Lapses.happens`, as arrays. They only rule out, and never decide."""

    def __init__(self, seed: int, persistence: float) -> None:
        self._states = cache(partial(_states, seed))
        self._weights = np.sqrt([1 - persistence, persistence])

    def below(self, odds: float, names: Sequence[str], index: int) -> list[str]:
        """Return those whose draw is below these odds, or within rounding of them."""
        from scipy.special import ndtri  # its start-up is slow

        states = np.frombuffer(b"".join(map(self._states, names)), np.uint64).reshape(-1, 2)
        draws = ndtri(_uniform(states, index)) @ self._weights
        return [names[n] for n in np.flatnonzero(draws < ndtri(odds) + _ROUNDING).tolist()]


def _states(seed: int, name: str) -> bytes:
    """Return the states of its fresh draw and of its lasting one."""
    return np.array([Chance(seed, name).state, Chance(name, 0).state], np.uint64).tobytes()


def _uniform(states: NDArray[np.uint64], index: int) -> NDArray[np.float64]:
    """Return `Chance.uniform` for each state."""
    z = states + np.uint64(index * 0x9E3779B97F4A7C15 % 2**64)
    z = (z ^ z >> 30) * np.uint64(0xBF58476D1CE4E5B9)
    z = (z ^ z >> 27) * np.uint64(0x94D049BB133111EB)
    return (((z ^ z >> 31) >> 12) + 0.5) / 2**52
