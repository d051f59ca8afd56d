"""A world around another."""

from typing import Any

from pmsim.protocol import World


class WorldWrapper:
    """Passes everything on to `world`. A subclass overrides what it changes.

    Example:
        >>> class Slow(WorldWrapper):
        ...     def query(self, channel):
        ...         yield self.world.sleep(60)
        ...         return (yield from self.world.query(channel))
    """

    def __init__(self, world: World) -> None:
        self.world = world

    def __getattr__(self, name: str) -> Any:
        return getattr(self.world, name)
