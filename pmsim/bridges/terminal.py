"""`play`: a person lives the week in a terminal."""

from pathlib import Path

from pmsim.bridges import snapshots
from pmsim.bridges.driver import Driver, View
from pmsim.results.table import Row
from pmsim.specs.names import Name
from pmsim.util.errors import InputError, unknown
from pmsim.util.files import Location, printable, read_text

_HELP = """\
Do each task once, as soon as it is due. The time and the channels show only if you ask.
  (Enter)           wait for the next scene
  wait 30m          the same, but no longer than that
  query NAME        read a channel, or the clock
  act WHAT          do something, by its ref, its handle or its words
  act WHAT = 4417   the same, with a value that the task needs
  alarm TIME        set one, as in: alarm Tue 14:05
  menu              what is on offer, and the channels
  quit              stop; the same command goes on from here"""
_COMMANDS = ("wait", "query", "act", "alarm", "menu", "help", "quit")


def play(
    workload: Name = "week",
    *,
    seed: int = 0,
    save: Location = "pmsim-play.json",
    name: str = "person",
    out: Location | None = None,
) -> Row | None:
    """Play a workload on stdin and stdout.

    Args:
        save: Each step is saved to this file. If it exists, the run goes on from it.
        name, out: The finished run is stored in the folder `out`, as one of this player's.

    Returns:
        The run's row, or None if the player stops early.

    Example:
        >>> play("week:days=1", out="results/me")  # doctest: +SKIP
    """
    driver = Driver(workload, name=name, out=out)
    _say("\n".join([_HELP, *driver.observe().rules]))
    if Path(save).exists():
        saved = snapshots.parse(read_text(save, snapshots.MAX_SNAPSHOT_BYTES), str(save))
        if (saved.seed, player := saved.specs.get("name", name)) != (seed, name):
            raise InputError(
                f"{save}: holds {player}'s run of seed {saved.seed}. Go on with that --name and "
                "--seed, or give another --save."
            )
        view = driver.restore(Path(save))
        _say(f"Going on from {save}. Delete it to start afresh.")
    else:
        driver.reset(seed)
        view = driver.wait()
    _show(view)
    while not driver.observe().over:
        driver.snapshot(save)
        try:
            verb, _, rest = input("> ").strip().partition(" ")
        except (EOFError, KeyboardInterrupt):
            verb = "quit"
        if verb.lower() in ("quit", "q", "exit"):
            _say(f"Saved to {save}.")
            return None
        try:
            _obey(driver, verb.lower() or "wait", rest.strip())
        except InputError as error:
            _say(str(error))
    row = driver.score()
    Path(save).unlink(missing_ok=True)
    return row


def _obey(driver: Driver, verb: str, rest: str) -> None:
    match verb:
        case "wait":
            _show(driver.wait(rest or None))
        case "query":
            _say(driver.query(rest))
        case "act":
            what, _, value = (part.strip() for part in rest.partition("="))
            if rest.lower() in (item.text.lower() for item in driver.observe().menu):
                what, value = rest, ""  # the sign is part of the action's own words
            driver.act(ref=what, handle=what, text=what, value=value or None)
            _say("Done.")
        case "alarm":
            driver.alarm(rest)
            _say("Set.")
        case "menu":
            view = driver.observe()
            _say("\n".join(f"{item.handle}  {item.text}" for item in view.menu))
            _say(f"Channels: {', '.join(view.channels)}")
            if view.budget_left is not None:
                _say(f"Left of today's query budget: {view.budget_left:g}")
        case "help":
            _say(_HELP)
        case _:
            raise unknown("command", verb, _COMMANDS)


def _show(view: View) -> None:
    _say("\n" + "\n".join(["The run is over."] if view.over else [seen.text for seen in view.new]))


def _say(text: str) -> None:
    print(printable(text))
