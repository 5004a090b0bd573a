"""Set messages aside on disk, so that a second look at a long chat takes no more memory."""

import pickle
import sqlite3
import tempfile
from collections import defaultdict
from collections.abc import Iterable, Iterator
from contextlib import closing, contextmanager
from itertools import chain, groupby, islice, starmap
from operator import itemgetter

from unbraid.chat import Message, Thread, field_values, group_threads
from unbraid.chat.batching import blocks
from unbraid.errors import UnbraidError

_MESSAGES_IN_MEMORY = 20_000
_BYTES_IN_MEMORY = 8 << 20

# Conversations in order of their start, channel by channel, each with its parts in order.
_IN_ORDER = """
    SELECT starts.channel, starts.thread, parts.messages FROM starts CROSS JOIN parts
    WHERE parts.channel = starts.channel AND parts.thread = starts.thread
    ORDER BY starts.rowid, parts.rowid
"""


def conversations(messages: Iterable[Message]) -> Iterator[Thread]:
    """Like `group_threads`, but a long chat is grouped on disk. It reads all input first."""
    remaining = iter(messages)
    start = list(islice(remaining, _MESSAGES_IN_MEMORY))
    if len(start) < _MESSAGES_IN_MEMORY:
        yield from group_threads(start)
        return
    # The empty name gives a private file that is deleted with the connection.
    with closing(sqlite3.connect("", check_same_thread=False)) as database:
        try:
            yield from _sorted_on_disk(database, chain(start, remaining))
        except sqlite3.OperationalError as error:
            raise UnbraidError(f"Cannot use the temporary folder: {error}. Set TMPDIR.") from error


@contextmanager
def replayable(messages: Iterable[Message]) -> Iterator[tuple[Iterator[Message], ...]]:
    """The messages twice over. The first pass must end before the second starts."""
    with tempfile.SpooledTemporaryFile(_BYTES_IN_MEMORY) as file:
        sizes: list[int] = []

        def first_pass() -> Iterator[Message]:
            for block in blocks(messages):
                sizes.append(file.write(_pack(block)))
                yield from block

        def second_pass() -> Iterator[Message]:
            file.seek(0)
            for size in sizes:
                yield from _unpack(file.read(size))

        yield first_pass(), second_pass()


def channels_in_turn(messages: Iterable[Message]) -> Iterator[tuple[str, Iterator[Message]]]:
    """Each channel's name and messages. The first streams, and must be read to its end."""
    remaining = iter(messages)
    if (first := next(remaining, None)) is None:
        return
    # Its name is kept apart, since whoever takes the message may change it.
    name = first.channel
    held: defaultdict[str, list[Message]] = defaultdict(list)
    places: defaultdict[str, list[tuple[int, int]]] = defaultdict(list)
    with tempfile.TemporaryFile() as file:

        def first_channel() -> Iterator[Message]:
            yield first
            for number, message in enumerate(remaining):
                if message.channel == name:
                    yield message
                else:
                    held[message.channel].append(message)
                if not number % _MESSAGES_IN_MEMORY and number:
                    for channel, some in held.items():
                        if some:
                            places[channel].append((file.tell(), file.write(_pack(some))))
                            some.clear()

        def later_channel(channel: str) -> Iterator[Message]:
            for start, size in places[channel]:
                file.seek(start)
                yield from _unpack(file.read(size))
            yield from held[channel]

        yield name, first_channel()
        for channel in held:
            yield channel, later_channel(channel)


def _sorted_on_disk(database: sqlite3.Connection, messages: Iterable[Message]) -> Iterator[Thread]:
    database.executescript(
        "PRAGMA journal_mode = OFF; CREATE TABLE parts (channel, thread, messages)"
    )
    channels: dict[str, int] = {}
    for block in blocks(messages, 4096):
        parts = [
            (channels.setdefault(part.channel, len(channels)), part.id, _pack(part.messages))
            for part in group_threads(block)
        ]
        database.executemany("INSERT INTO parts VALUES (?, ?, ?)", parts)
    database.executescript("""
        CREATE INDEX by_thread ON parts (channel, thread);
        CREATE TABLE starts AS
            SELECT channel, thread FROM parts GROUP BY channel, thread ORDER BY channel, min(rowid);
    """)
    for (_, id), rows in groupby(database.execute(_IN_ORDER), itemgetter(0, 1)):
        whole = [message for row in rows for message in _unpack(row[2])]
        yield Thread(id, whole[0].channel, whole)


def _pack(messages: list[Message]) -> bytes:
    return pickle.dumps(list(map(field_values, messages)), pickle.HIGHEST_PROTOCOL)


def _unpack(packed: bytes) -> Iterator[Message]:
    # Safe, because these bytes come from `_pack` through a file that has no name.
    return starmap(Message, pickle.loads(packed))
