"""A store's messages as a stream, like those of any export."""

from collections.abc import Iterator
from contextlib import closing
from pathlib import Path

from unbraid.chat import Message
from unbraid.store.database import Database
from unbraid.store.tables import ChannelTable


def read_store(path: str | Path) -> Iterator[Message]:
    """Every message, as of one moment, unplaced but with what people have corrected."""
    with closing(Database(Path(path), create=False)) as database, database.reading() as connection:
        for table in ChannelTable.every(connection).values():
            for message in in_time_order(table):
                message.thread, message.parent, message.confidence = "", None, None
                yield message


def in_time_order(table: ChannelTable) -> Iterator[Message]:
    """A channel's placed messages, with those that arrived late put where they belong."""
    query = "SELECT shuffled FROM channels WHERE number = ?"
    if not table.connection.execute(query, (table.number,)).fetchone()[0]:
        yield from (stored.message for stored in table.select("ORDER BY seq"))
        return
    # In the new order a tie could point ahead, so each goes to the previous held message.
    last_held: dict[str, str] = {}
    for stored in table.select("ORDER BY clock, seq"):
        message = stored.message
        if message.tie is not None:
            message.tie = last_held.get(message.thread, message.id)
            last_held[message.thread] = message.id
        yield message
