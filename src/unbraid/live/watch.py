"""Follow one source into one store."""

import os
from collections.abc import Generator, Iterator
from contextlib import ExitStack, closing, contextmanager
from pathlib import Path
from typing import Self, Unpack

from filelock import FileLock, Timeout

from unbraid.chat import Message
from unbraid.errors import UnbraidError
from unbraid.inbox import Feed
from unbraid.live.arrival import Arrival
from unbraid.live.file import follow_file
from unbraid.live.irc_address import is_irc_address, parse_address
from unbraid.live.stream import follow_stream
from unbraid.methods.base import Method
from unbraid.methods.choose import as_method
from unbraid.readers.options import ReadOptions
from unbraid.store import Store
from unbraid.triage import Settings


class Watch:
    """Follows a growing file, "-", or an irc:// or ircs:// address. Use it in a `with`.

    Iterating yields the messages that have just been stored or moved, and an empty list ten
    times a second while the source is quiet. With `once`, a file is read only to its present
    end. `reading` are the options of `unbraid.read`.
    """

    def __init__(
        self,
        source: str | Path,
        db: str | Path | None = None,
        method: str | Method | None = None,
        *,
        settings: Settings | None = None,
        ignore_replies: bool = False,
        once: bool = False,
        nick: str | None = None,
        **reading: Unpack[ReadOptions],
    ) -> None:
        source, method = os.fspath(source), as_method(method or "model")
        # What can be wrong is found before a store is made.
        address = parse_address(source, nick) if is_irc_address(source) else None
        if address is None:
            _check_file(source, db)
        elif once:
            raise UnbraidError("--once is for files: an IRC channel has no end to stop at.")
        self._stopping = False
        with ExitStack() as resources:
            if db is not None:
                resources.enter_context(_only_watch(Path(db)))
            self.store = resources.enter_context(Store(db, settings=settings))
            self._feed = Feed(self.store, method, ignore_replies=ignore_replies)
            self._arrivals: Generator[Arrival, None, None]
            if address:
                from unbraid.live.irc import follow_irc

                self._arrivals = follow_irc(address, reading)
            elif source != "-" and Path(source).is_file():
                self._arrivals = follow_file(source, reading, self.store.database, once=once)
            else:
                self._arrivals = follow_stream(source, reading)
            resources.enter_context(closing(self._arrivals))
            self._resources = resources.pop_all()

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *exception: object) -> None:
        self._resources.close()

    def __iter__(self) -> Iterator[list[Message]]:
        size = self._feed.batch_size
        for arrival in self._arrivals:
            messages = arrival.messages
            if not messages:
                yield (
                    self._feed.follow([], arrival.cursors, arrival.bookmark)
                    if arrival.bookmark
                    else []
                )
            for start in range(0, len(messages), size):
                is_last = start + size >= len(messages)
                block = messages[start : start + size]
                yield self._feed.follow(
                    block, arrival.cursors, arrival.bookmark if is_last else None
                )
            if self._stopping:
                return
        yield self._feed.finish()

    def stop(self) -> None:
        """End the iteration once what has arrived is stored. Safe in a thread or a signal."""
        self._stopping = True


def _check_file(source: str, db: str | Path | None) -> None:
    if source == "-":
        return
    path = Path(source)
    if not path.exists():
        raise UnbraidError(
            f"{source}: no such file. Give a log, - for standard input, or an ircs:// address."
        )
    if path.is_dir():
        raise UnbraidError(f"{source}: is a folder. Name the log in it that is being written.")
    if db is not None and Path(db).exists() and path.samefile(db):
        raise UnbraidError(f"{source}: is the store itself. Give a log to follow.")


@contextmanager
def _only_watch(db: Path) -> Iterator[None]:
    """Hold a lock that the system drops however this process ends."""
    if not db.resolve().parent.is_dir():
        raise UnbraidError(f"{db}: cannot be created, because its folder does not exist.")
    try:
        held = FileLock(f"{db.resolve()}-watch", mode=0o600, thread_local=False).acquire(timeout=0)
    except Timeout:
        raise UnbraidError(
            f"{db}: another `unbraid watch` is already writing to this store. "
            "Stop it first, or choose another --db."
        ) from None
    except OSError as error:
        raise UnbraidError(f"{db}: cannot be created: {error.strerror}") from error
    with held:
        yield
