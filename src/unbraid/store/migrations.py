"""Bring a store of an earlier format up to this one. Derived tables are rebuilt afterwards."""

import datetime as dt
from itertools import accumulate
from sqlite3 import Connection
from typing import Any

import orjson

from unbraid.chat import ChannelInfo
from unbraid.chat.timeline import instant_of
from unbraid.sqlite_file import APPLICATION_ID
from unbraid.store import channels
from unbraid.store.bookmarks import Bookmark
from unbraid.store.messages import parse_time
from unbraid.store.schema import FORMAT, create_tables

_KEPT_FROM_FORMAT_1 = ("store", "channels", "messages", "erased", "corrections", "bookmarks")
# In format 1, `held` was 1 for a done mark and 2 for a correction.
_CORRECTED = 2
# Only a message with a UTC time is sure to have its source's id. The rest are matched by content.
_NUMBERED = "coalesce(time NOT LIKE '%+00:00', 1)"


def upgrade(connection: Connection, format: int) -> None:
    if format == 0:
        create_tables(connection)
    elif format == 1:
        _from_format_1(connection)
    connection.execute(f"PRAGMA application_id = {APPLICATION_ID}")
    connection.execute(f"PRAGMA user_version = {FORMAT}")


def _from_format_1(connection: Connection) -> None:
    for table in ("search", "threads", "tally"):
        connection.execute(f"DROP TABLE {table}")
    indexes = "SELECT name FROM sqlite_master WHERE type = 'index' AND sql IS NOT NULL"
    for (index,) in connection.execute(indexes).fetchall():
        connection.execute(f"DROP INDEX {index}")
    for table in _KEPT_FROM_FORMAT_1:
        connection.execute(f"ALTER TABLE {table} RENAME TO old_{table}")
    connection.execute("CREATE INDEX old_by_channel ON old_messages (channel)")
    create_tables(connection)

    _copy_settings(connection)
    query = "SELECT number, name, messages FROM old_channels ORDER BY number"
    for old_number, name, size in connection.execute(query).fetchall():
        info = ChannelInfo(name=name, folder="")
        number = channels.create(connection, info, 0.0, "bundled:format 1")
        channels.numbered(connection, number).touch(added=size)
        _copy_messages(connection, old_number, number)
        _copy_decisions(connection, old_number, number)
    for source, position in connection.execute("SELECT * FROM old_bookmarks").fetchall():
        Bookmark(source, orjson.loads(position)).save(connection)
    for table in _KEPT_FROM_FORMAT_1:
        connection.execute(f"DROP TABLE old_{table}")


def _copy_settings(connection: Connection) -> None:
    query = "SELECT revision, settings, clock, arrived FROM old_store"
    revision, text, clock, arrived = connection.execute(query).fetchone()
    settings = orjson.loads(text)
    # Format 1 saved this default whether or not anyone had asked for it.
    if settings.get("points_per_hour") == 1:
        del settings["points_per_hour"]
    connection.execute(
        "UPDATE store SET revision = ?, settings = ?, clock = ?, arrived = ?",
        (revision, orjson.dumps(settings).decode(), clock, arrived),
    )


def _copy_messages(connection: Connection, old_number: int, number: int) -> None:
    query = "SELECT seq, time FROM old_messages WHERE channel = ? ORDER BY seq"
    rows = connection.execute(query, (old_number,)).fetchall()
    instants = _instants([parse_time(time) for _, time in rows])
    [as_of] = connection.execute(
        "SELECT coalesce(max(clock), 0) FROM old_messages WHERE channel = ? AND time LIKE '____-%'",
        (old_number,),
    ).fetchone()
    same = "clock, id, author, time, system, bot, reply_to, topic, section, url, text"
    connection.executemany(
        "INSERT INTO messages (number, channel, instant, rank, as_of, numbered, solved, edited, "
        f"thread, parent, confidence, {same}) "
        f"SELECT seq, ?, ?, seq, ?, {_NUMBERED}, 0, iif(edited, ?, NULL), "
        f"thread, parent, confidence, {same} FROM old_messages WHERE seq = ?",
        (
            (number, instant, as_of, dt.datetime.now(dt.UTC).isoformat(), seq)
            for (seq, _), instant in zip(rows, instants, strict=True)
        ),
    )


def _instants(times: list[Any]) -> list[int]:
    """Sort times for format 1's messages, which were kept in order of arrival.

    When a wall clock goes back by up to an hour, as in autumn, that order is preserved.
    """

    def following(instant: int, time: Any) -> int:
        if not isinstance(time, dt.datetime):
            return instant
        own = instant_of(time)
        jumped_back = time.tzinfo is None and 0 < instant - own <= 3600 * 10**6
        return instant if jumped_back else own

    return list(accumulate(times, following, initial=0))[1:]


def _copy_decisions(connection: Connection, old_number: int, number: int) -> None:
    [newest] = connection.execute("SELECT coalesce(max(seq), 0) FROM old_messages").fetchone()
    query = "SELECT id, seq FROM old_messages WHERE channel = ?"
    numbers = dict(connection.execute(query, (old_number,)))

    def hold(parent: str | None, held: int, closed: int, accepted: int) -> list[Any] | None:
        flags = held == _CORRECTED, bool(closed), bool(accepted), False
        return [numbers.get(parent), *flags, newest] if held else None

    query = (
        "SELECT seq, parent, held, closed, accepted FROM old_messages WHERE channel = ? AND held"
    )
    connection.executemany(
        "INSERT INTO holds VALUES (?, ?, ?, ?, ?, ?, ?)",
        [(seq, *(hold(*rest) or ())) for seq, *rest in connection.execute(query, (old_number,))],
    )
    connection.execute(
        f"INSERT INTO erased SELECT ?, id, {_NUMBERED}, time, NULL, forgotten FROM old_erased "
        "WHERE channel = ?",
        (number, old_number),
    )
    query = "SELECT number, kind, message, before FROM old_corrections WHERE channel = ?"
    for turn, kind, id, before in connection.execute(query, (old_number,)).fetchall():
        snapshot = [
            [numbers[each], thread, numbers.get(parent), confidence, hold(parent, *flags)]
            for each, (thread, parent, confidence, *flags) in orjson.loads(before).items()
            if each in numbers
        ]
        connection.execute(
            "INSERT INTO actions (number, kind, channel, message, who, snapshot) "
            "VALUES (?, ?, ?, ?, '', ?)",
            (turn, kind, number, numbers.get(id, 0), orjson.dumps(snapshot).decode()),
        )
