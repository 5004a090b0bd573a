"""Progress on standard error, for runs long enough to need it."""

import sys
from collections.abc import Iterable
from typing import TypeVar

Item = TypeVar("Item")


def show_progress(
    items: Iterable[Item], unit: str = "messages", total: int | None = None
) -> Iterable[Item]:
    """The same items. A count appears after two seconds, and stays brief in a log file."""
    from tqdm import tqdm

    interval = 0.2 if sys.stderr.isatty() else 2.0
    counted: Iterable[Item] = tqdm(
        items, total=total, unit=f" {unit}", delay=2, mininterval=interval, leave=False
    )
    return counted
