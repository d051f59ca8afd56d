"""A driver's steps as tools for an assistant, which MCP and Inspect AI both offer."""

from collections.abc import Callable
from typing import Any

from pmsim.bridges.driver import Driver, View

INSTRUCTIONS = """\
You help a person through some simulated days, and must remember to do things later: at a time, on a
cue in a scene, or on a post in a channel. Call `wait` to let time pass, until it says that the run
is over. You see the time and the channels only by `query`, which costs. Do each task once with
`act`, as soon as it is due and never before. Tasks get cancelled or changed: the last word holds.
"""


def news_of(view: View) -> dict[str, Any]:
    news = {"new": [message.text for message in view.new], "over": view.over}
    return news if view.budget_left is None else news | {"budget_left": view.budget_left}


def playing(driver: Driver) -> list[Callable[..., Any]]:
    def observe() -> dict[str, Any]:
        """What you have seen since your last wait, the channels, and the menu. It is free."""
        view = driver.observe()
        menu = {item.handle: item.text for item in view.menu}
        rules = {"rules": list(view.rules)} if view.rules else {}
        return news_of(view) | {"channels": list(view.channels), "menu": menu} | rules

    def wait(timeout: str | None = None) -> dict[str, Any]:
        """Sleep until the next scene or alarm, or until a timeout such as "15m" has passed."""
        return news_of(driver.wait(timeout))

    def query(channel: str) -> str:
        """Read a channel, or "clock" for the time. Each query has a cost."""
        return driver.query(channel)

    def act(
        ref: str | None = None,
        handle: str | None = None,
        text: str | None = None,
        value: str | int | None = None,
    ) -> str:
        """Do a task now. Name it by its latest ref, or its handle on the menu, or its words.

        Give `value` if the task needs one, such as a code.
        """
        driver.act(ref=ref, handle=handle, text=text, value=value)
        return "Done."

    def alarm(at: str) -> str:
        """Set an alarm for a time such as "Tuesday 14:05" or "day 9 14:05"."""
        driver.alarm(at)
        return "Set."

    return [observe, wait, query, act, alarm]
