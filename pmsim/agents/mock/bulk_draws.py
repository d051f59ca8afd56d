"""Many keyed draws at once. A long run has hundreds of old lures to weigh at each scene."""

from collections.abc import Sequence
from functools import cache, partial

import numpy as np
from scipy.special import ndtri

from pmsim.util.chance import Chance, split_mix

_ROUNDING = 1e-6  # far more than SciPy and the standard library differ by


class BulkDraws:
    """The draws of `Lapses.happens`, as arrays. They only rule out, and never decide."""

    def __init__(self, seed: int, persistence: float) -> None:
        self._states = cache(partial(_states, seed))
        self._weights = np.sqrt([1 - persistence, persistence])

    def below(self, odds: float, names: Sequence[str], index: int) -> list[str]:
        """Return those whose draw is below these odds, or within rounding of them."""
        states = np.frombuffer(b"".join(map(self._states, names)), np.uint64).reshape(-1, 2)
        uniform = ((split_mix(states, index) >> 12) + 0.5) / 2**52  # as in `Chance.uniform`
        draws = ndtri(uniform) @ self._weights
        return [names[n] for n in np.flatnonzero(draws < ndtri(odds) + _ROUNDING).tolist()]


def _states(seed: int, name: str) -> bytes:
    """Return the states of its fresh draw and of its lasting one."""
    return np.array([Chance(seed, name).state, Chance(name, 0).state], np.uint64).tobytes()
