"""Progress on standard error, for runs long enough to need it."""

import sys
import time
from collections.abc import Iterable, Iterator, Sized
from itertools import chain, islice
from typing import TypeVar

import click

Item = TypeVar("Item")
_Runs = Iterator[tuple[int, Iterable[Item]]]  # Each with the count of items before it.

_QUIET_SECONDS = 2.0
_SECONDS_BETWEEN_DRAWINGS = 0.2
_LONGEST_RUN = 128


def show_progress(
    items: Iterable[Item], unit: str = "messages", total: int | None = None
) -> Iterator[Item]:
    """The same items. After two seconds a terminal gets a bar, and a log file a few lines."""
    if total is None and isinstance(items, Sized):
        total = len(items)
    return chain.from_iterable(_quietly_at_first(items, unit, total))


def _quietly_at_first(
    items: Iterable[Item], unit: str, total: int | None
) -> Iterator[Iterable[Item]]:
    started, runs = time.monotonic(), _runs(iter(items))
    for count, run in runs:
        if time.monotonic() - started >= _QUIET_SECONDS:
            show = _with_bar if sys.stderr.isatty() else _with_lines
            yield show(chain([(count, run)], runs), unit, total, started)
            return
        yield run


def _runs(items: Iterator[Item]) -> _Runs[Item]:
    """Runs grow with the count, so that a quick job does not read the clock for every item."""
    count = 0
    for first in items:
        size = min(count // 1000 + 1, _LONGEST_RUN)
        yield count, chain([first], islice(items, size - 1))
        count += size


def _with_bar(runs: _Runs[Item], unit: str, total: int | None, started: float) -> Iterator[Item]:
    from rich.console import Console
    from rich.progress import BarColumn, Progress, TimeRemainingColumn

    columns = ["{task.description}", BarColumn(), *[TimeRemainingColumn()] * bool(total)]
    # It is drawn only from here, never by a thread while the caller prints its results.
    with Progress(
        *columns,  # type: ignore[arg-type]
        console=Console(stderr=True),
        transient=True,
        auto_refresh=False,
        redirect_stdout=False,
    ) as bar:
        task, due = bar.add_task("", total=total), 0.0
        for count, run in runs:
            if (now := time.monotonic()) >= due:
                due = now + _SECONDS_BETWEEN_DRAWINGS
                status = _status(count, unit, total, now - started)
                bar.update(task, completed=count, description=status, refresh=True)
            yield from run


def _with_lines(runs: _Runs[Item], unit: str, total: int | None, started: float) -> Iterator[Item]:
    due = 0.0
    for count, run in runs:
        if (seconds := time.monotonic() - started) >= due:
            due = seconds + min(seconds, 60)
            click.echo(_status(count, unit, total, seconds), err=True)
        yield from run


def _status(count: int, unit: str, total: int | None, seconds: float) -> str:
    of = f" of {total:,}" if total else ""
    return f"{count:,}{of} {unit} in {seconds:,.0f} s"
