"""A store's conversations, as `ask` and `faq` see them."""

from collections.abc import Iterator
from contextlib import ExitStack, contextmanager
from dataclasses import dataclass
from sqlite3 import Connection
from threading import Lock

from unbraid.chat import Thread
from unbraid.search.index import Index
from unbraid.search.searchable import Channel
from unbraid.store import channels, clock, questions, queue
from unbraid.store.database import Database
from unbraid.store.messages import select_among
from unbraid.triage import Row


class Loaded:
    """A store's search index, cached in memory. Each search first loads what has changed."""

    def __init__(self, database: Database) -> None:
        self._database = database
        self._index, self._stamp = Index(), 0
        self._catching_up = Lock()

    @contextmanager
    def shelf(self) -> Iterator["StoredShelf"]:
        with ExitStack() as stack:
            # The snapshot is taken under the lock, or the index could be newer than it.
            with self._catching_up:
                connection = stack.enter_context(self._database.reading())
                index = self._catch_up(connection)
            yield StoredShelf(connection, index)

    def _catch_up(self, connection: Connection) -> Index:
        index, stamp = (
            (Index(), 0) if self._index.is_mostly_outdated else (self._index, self._stamp)
        )
        changed, stamp = questions.changed_since(connection, stamp)
        self._index, self._stamp = index.updated(changed), stamp
        return self._index


@dataclass(frozen=True, slots=True)
class StoredShelf:
    connection: Connection
    index: Index

    def channels(self) -> dict[str, Channel]:
        tables = channels.select(self.connection)
        return {table.name: Channel(table.number, table.info) for table in tables}

    def conversation(self, key: int) -> tuple[Row, Thread]:
        found = queue.with_key(self.connection, key, clock.now(self.connection))
        row, thread = found.row, found.excerpt
        assert row is not None
        wanted = {id for request in row.requests for id in (request.question, request.answer)}
        if missing := wanted - {None, *(message.id for message in thread.messages)}:
            table = channels.named(self.connection, row.channel)
            thread.messages += (stored.message for stored in table.having("id", missing))
        return row, thread

    def places(self, keys: list[int]) -> list[tuple[str, str]]:
        query = """SELECT key, name, thread FROM conversations JOIN channels ON number = channel
            WHERE key IN ({})"""
        found = {key: (name, id) for key, name, id in select_among(self.connection, query, keys)}
        return [found[key] for key in keys]
