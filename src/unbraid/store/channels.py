"""The store's channels. Each is identified by a permanent number, since names can change."""

from dataclasses import dataclass
from hashlib import blake2b
from sqlite3 import Connection
from typing import Any

from unbraid.chat import ChannelInfo, Visibility
from unbraid.chat.naming import distinct_names, plain_name
from unbraid.store.messages import ChannelTable, NotFound

_INFO = "app, source_id, own_name, workspace, home, visibility, folder, keeps_order"


@dataclass(frozen=True, slots=True)
class Channel:
    name: str
    messages: int
    conversations: int
    info: ChannelInfo


def select(connection: Connection, condition: str = "1", *values: Any) -> list[ChannelTable]:
    query = f"SELECT number, name, {_INFO} FROM channels WHERE {condition} ORDER BY number"
    return [
        ChannelTable(
            connection,
            number,
            name,
            ChannelInfo._make((*info, Visibility(seen), folder, bool(own))),
        )
        for number, name, *info, seen, folder, own in connection.execute(query, values)
    ]


def find(connection: Connection, name: str) -> ChannelTable | None:
    return next(iter(select(connection, "name = ?", name)), None)


def named(connection: Connection, name: str) -> ChannelTable:
    if table := find(connection, name):
        return table
    raise NotFound(f'The store has no channel "{name}".')


def numbered(connection: Connection, number: int) -> ChannelTable:
    return select(connection, "number = ?", number)[0]


def summaries(connection: Connection) -> list[Channel]:
    """Every channel that has a message, by name."""
    query = """
        SELECT number, messages,
               (SELECT coalesce(sum(conversations), 0) FROM tally WHERE channel = number)
        FROM channels
    """
    sizes = {number: (messages, total) for number, messages, total in connection.execute(query)}
    tables = sorted(select(connection, "messages"), key=lambda table: table.name)
    return [Channel(table.name, *sizes[table.number], table.info) for table in tables]


def digest(text: str) -> str:
    """A hash of a name or a path, so that the store can recognise it without keeping it."""
    return blake2b(text.encode(errors="surrogatepass"), digest_size=8).hexdigest()


def create(connection: Connection, info: ChannelInfo, as_of: float, placed_by: str) -> int:
    """Add a channel, and return its number."""
    [(number,)] = connection.execute(
        f"INSERT INTO channels (name, plain_name, as_of, placed_by, {_INFO}) "
        "VALUES (char(0), ?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?) RETURNING number",
        (plain_name(info.name), as_of, placed_by, *info),
    ).fetchall()
    relabel(connection, info.name)
    return int(number)


def describe(table: ChannelTable, info: ChannelInfo, as_of: float) -> None:
    """Update a channel's details. For each field, the latest export that has a value wins."""
    query = "SELECT as_of FROM channels WHERE number = ?"
    [known_as_of] = table.connection.execute(query, (table.number,)).fetchone()
    known = table.info
    later, earlier = (info, known) if as_of >= known_as_of else (known, info)
    # A name from the source beats one taken from a file. Among files' names, keep the first.
    stated = [each for each in (later, earlier) if each.id]
    seen = (each.visibility for each in (later, earlier) if each.visibility != Visibility.UNKNOWN)
    merged = ChannelInfo(
        app=stated[0].app if stated else known.app or info.app,
        id=known.id or info.id,
        name=stated[0].name if stated else known.name,
        workspace=later.workspace or earlier.workspace,
        home=(stated[0].home if stated else "") or known.home or info.home,
        visibility=next(seen, Visibility.UNKNOWN),
        folder=None if stated else info.folder or known.folder,
        keeps_order=known.keeps_order or info.keeps_order,
    )
    if merged != known:
        rewrite(table, merged)
    if info.id and as_of > known_as_of:
        query = "UPDATE channels SET as_of = ? WHERE number = ?"
        table.connection.execute(query, (as_of, table.number))


def rewrite(table: ChannelTable, info: ChannelInfo) -> None:
    table.connection.execute(
        f"UPDATE channels SET (plain_name, {_INFO}) = (?, ?, ?, ?, ?, ?, ?, ?, ?) WHERE number = ?",
        (plain_name(info.name), *info, table.number),
    )
    for name in {table.info.name, info.name}:
        relabel(table.connection, name)


def relabel(connection: Connection, own_name: str) -> None:
    """Label the channels that share a name, as reading all their files together would."""
    sharing = select(connection, "plain_name = ? AND own_name = ?", plain_name(own_name), own_name)
    labels = distinct_names([(own_name, table.info.home) for table in sharing])
    for table, label in zip(sharing, labels, strict=True):
        if select(connection, "name = ? AND own_name != ?", label, own_name):
            label = f"{label} ({table.number})"
        if label != table.name:
            query = "UPDATE channels SET name = ?, revision = revision + 1 WHERE number = ?"
            connection.execute(query, (label, table.number))


def note_placed_by(connection: Connection, number: int, identity: str) -> None:
    query = "UPDATE channels SET placed_by = ?1 WHERE number = ?2 AND placed_by != ?1"
    connection.execute(query, (identity, number))


def revision(connection: Connection, number: int) -> int | None:
    row = connection.execute("SELECT revision FROM channels WHERE number = ?", (number,)).fetchone()
    return row[0] if row else None
