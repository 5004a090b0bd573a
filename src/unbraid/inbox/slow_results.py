"""Cache slow results for a short while, so that a busy chat does not recompute them each second."""

import time
from collections.abc import Callable, Hashable
from typing import Any, NamedTuple, TypeVar

from unbraid.store import Store

Result = TypeVar("Result")

_QUICK = 0.1  # Seconds of CPU time. What is quicker is never kept.
_SECONDS_BEHIND = 30
_MOST_KEPT = 16


class _Kept(NamedTuple):
    result: Any
    revision: int
    removals: object
    time: float


class SlowResults:
    """A result can be half a minute behind the store, but never has an erased message."""

    def __init__(self, store: Store) -> None:
        self._store = store
        self._kept: dict[Hashable, _Kept] = {}

    def get(self, key: Hashable, work: Callable[[], Result]) -> Result:
        with self._store.database.reading() as connection:
            revision, *removals = connection.execute(
                "SELECT revision, (SELECT max(rowid) FROM erased), "
                "(SELECT group_concat(number) FROM imports) FROM store"
            ).fetchone()
        now = time.monotonic()
        # A copy, since other threads read it meanwhile.
        self._kept = kept = {
            each: known
            for each, known in list(self._kept.items())[-_MOST_KEPT:]
            if known.removals == removals
            and now - known.time < _SECONDS_BEHIND * (10 if known.revision == revision else 1)
        }
        if known := kept.get(key):
            return known.result  # type: ignore[no-any-return]
        started = time.thread_time()
        result = work()
        if time.thread_time() - started > _QUICK:
            self._kept[key] = _Kept(result, revision, removals, now)
        return result
