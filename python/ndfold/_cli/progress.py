"""The progress bar."""

import sys
from collections.abc import Callable, Iterator
from contextlib import contextmanager

from ndfold._cli.text import printable


@contextmanager
def progress_bar(label: str, total_bytes: int) -> Iterator[Callable[[float], None]]:
    """Give a function that counts bytes as read. A terminal shows the bar until the block ends."""
    if not sys.stderr.isatty():
        yield lambda _: None
        return

    from rich import progress
    from rich.console import Console

    with progress.Progress(
        progress.SpinnerColumn(),
        progress.TextColumn("{task.description}", markup=False),
        progress.BarColumn(),
        progress.DownloadColumn(),
        progress.TimeElapsedColumn(),
        console=Console(stderr=True),
        transient=True,
        redirect_stdout=False,
    ) as bar:
        task = bar.add_task(printable(label), total=total_bytes)
        yield lambda count: bar.advance(task, count)
