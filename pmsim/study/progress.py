"""A bar that shows how many runs are done, in a terminal or a notebook."""

import sys
from collections.abc import Callable, Iterator
from contextlib import contextmanager


@contextmanager
def progress(
    total: int | None, wanted: bool | None, unit: str = "runs"
) -> Iterator[Callable[[int], None]]:
    """Gives a function to call with each number of runs. By default only a notebook has a bar."""
    ipython = sys.modules.get("IPython")
    in_notebook = ipython is not None and hasattr(ipython.get_ipython(), "kernel")
    if total == 1 or not (in_notebook if wanted is None else wanted):
        yield lambda count: None
        return
    if in_notebook:
        yield _notebook_bar(total, unit)
        return
    from rich.console import Console
    from rich.progress import MofNCompleteColumn, Progress

    columns = *Progress.get_default_columns(), MofNCompleteColumn()
    console = Console(file=sys.stderr)
    with Progress(*columns, console=console, redirect_stdout=False, refresh_per_second=4) as bar:
        task = bar.add_task(unit.capitalize(), total=total)
        yield lambda count: bar.advance(task, count)


def _notebook_bar(total: int | None, unit: str) -> Callable[[int], None]:
    from IPython.display import HTML, display

    done, shown = 0, display(HTML(""), display_id=True)

    def advance(count: int) -> None:
        nonlocal done
        done += count
        if shown:
            bar = f'<progress value="{done}" max="{total}"></progress> {done}/{total}'
            shown.update(HTML(f"{bar if total else done} {unit}"))

    advance(0)
    return advance
