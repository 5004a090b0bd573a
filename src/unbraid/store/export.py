"""A store's messages as a stream, like those of any export."""

import marshal
import tempfile
from collections.abc import Iterator
from contextlib import ExitStack
from itertools import islice
from pathlib import Path

from unbraid.chat import Message
from unbraid.store import channels
from unbraid.store.database import Database
from unbraid.store.messages import IN_ORDER, to_stored
from unbraid.store.opening import open_to_read

_ROWS_IN_A_BLOCK = 2000


def read_store(path: str | Path) -> Iterator[Message]:
    """Every message in its stored place, with what people have decided. It never writes."""
    with ExitStack() as resources:
        yield from placed_messages(open_to_read(Path(path), None, resources))


def placed_messages(database: Database, channel: str | None = None) -> Iterator[Message]:
    """Every message as of one moment, channel by channel.

    The rows are copied out first. A slow reader would otherwise keep its snapshot open, and with
    it the words of anyone who is forgotten meanwhile.
    """
    with tempfile.TemporaryFile() as spool:
        blocks = []
        with database.reading() as connection:
            for table in channels.select(connection, "?1 IS NULL OR name = ?1", channel):
                rows = table.rows(IN_ORDER)
                while block := list(islice(rows, _ROWS_IN_A_BLOCK)):
                    blocks.append((table, spool.write(marshal.dumps(block))))
        spool.seek(0)
        for table, size in blocks:
            for row in marshal.loads(spool.read(size)):
                yield to_stored(row, table.name, table.info).message
