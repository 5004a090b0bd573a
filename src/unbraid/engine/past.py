"""What the engine asks about messages that have left its window."""

import marshal
import sqlite3
from collections.abc import Iterable
from functools import cached_property
from typing import Protocol

from unbraid.chat import Message

# A channel and a section of it. No conversation leaves its lane.
LaneKey = tuple[str, str | None]


class Past(Protocol):
    """Placed messages that are kept elsewhere, such as in a store."""

    def recent(self, lane: LaneKey, count: int) -> list[Message]:
        """The lane's last `count` messages in order, without system events, to resume from."""

    def find(self, lane: LaneKey, id: str) -> Message | None:
        """The message with this id or, if there is none, the first that replies to that id."""

    def find_topic(self, lane: LaneKey, topic: str) -> Message | None:
        """The last message under one of the source's topics."""

    def keep(self, lane: LaneKey, messages: Iterable[Message]) -> None:
        """Take note of messages that the engine is about to forget."""


class ScratchPast:
    """Old ids and their conversations in a temporary database, so that memory stays flat."""

    def __init__(self) -> None:
        self._lane_numbers: dict[LaneKey, int] = {}

    @cached_property
    def _database(self) -> sqlite3.Connection:
        # The empty name gives a private file that is deleted with the connection.
        database = sqlite3.connect("", check_same_thread=False)
        database.executescript("""
            PRAGMA journal_mode = OFF;
            CREATE TABLE placed (lane, id, thread, reply_to, topic);
            CREATE TABLE packed (rows);
        """)
        return database

    def recent(self, lane: LaneKey, count: int) -> list[Message]:
        return []

    def find(self, lane: LaneKey, id: str) -> Message | None:
        return self._look_up(lane, "id", id, "DESC") or self._look_up(lane, "reply_to", id, "ASC")

    def find_topic(self, lane: LaneKey, topic: str) -> Message | None:
        return self._look_up(lane, "topic", topic, "DESC")

    def keep(self, lane: LaneKey, messages: Iterable[Message]) -> None:
        number = self._lane_numbers.setdefault(lane, len(self._lane_numbers))
        rows = [(number, m.id, m.thread, m.reply_to, m.topic) for m in messages]
        self._database.execute("INSERT INTO packed VALUES (?)", [marshal.dumps(rows, 2)])

    def _look_up(self, lane: LaneKey, column: str, value: str, order: str) -> Message | None:
        if lane not in self._lane_numbers:
            return None
        # Unpacked and indexed only now, because most logs never refer this far back.
        for (rows,) in self._database.execute("SELECT rows FROM packed ORDER BY rowid"):
            self._database.executemany("INSERT INTO placed VALUES (?,?,?,?,?)", marshal.loads(rows))
        self._database.execute("DELETE FROM packed")
        self._database.execute(f"CREATE INDEX IF NOT EXISTS by_{column} ON placed (lane, {column})")
        row = self._database.execute(
            f"SELECT id, thread FROM placed WHERE lane = ? AND {column} = ? ORDER BY rowid {order}",
            (self._lane_numbers[lane], value),
        ).fetchone()
        return Message("", id=row[0], thread=row[1]) if row else None
