"""What the engine asks about messages that have left its window."""

import marshal
import sqlite3
from collections.abc import Sequence
from functools import cached_property
from itertools import repeat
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

    def keep(self, lane: LaneKey, messages: Sequence[Message]) -> None:
        """Take note of messages that the engine is about to forget."""


class ScratchPast:
    """Old ids and their conversations in a temporary database, so that memory stays flat.

    It serves lanes that have seen all their messages, and so know their topics and missing ids.
    """

    def __init__(self) -> None:
        self._lane_numbers: dict[LaneKey, int] = {}
        self._packed = False

    @cached_property
    def _database(self) -> sqlite3.Connection:
        # The empty name gives a private file that is deleted with the connection.
        database = sqlite3.connect("", check_same_thread=False)
        database.executescript("""
            PRAGMA journal_mode = OFF;
            CREATE TABLE placed (lane, id, thread, topic, PRIMARY KEY (lane, id)) WITHOUT ROWID;
            CREATE TABLE packed (lane, columns);
        """)
        return database

    def recent(self, lane: LaneKey, count: int) -> list[Message]:
        return []

    def find(self, lane: LaneKey, id: str) -> Message | None:
        if lane not in self._lane_numbers:
            return None
        self._unpack()
        query = "SELECT thread, topic FROM placed WHERE lane = ? AND id = ?"
        row = self._database.execute(query, (self._lane_numbers[lane], id)).fetchone()
        return Message("", id=id, thread=row[0], topic=row[1]) if row else None

    def find_topic(self, lane: LaneKey, topic: str) -> Message | None:
        return None

    def keep(self, lane: LaneKey, messages: Sequence[Message]) -> None:
        number = self._lane_numbers.setdefault(lane, len(self._lane_numbers))
        columns = (
            [m.id for m in messages],
            [m.thread for m in messages],
            [m.topic for m in messages],
        )
        self._database.execute(
            "INSERT INTO packed VALUES (?, ?)", (number, marshal.dumps(columns, 2))
        )
        self._packed = True

    def _unpack(self) -> None:
        """Rows are indexed only when one is asked for, because most logs never refer far back."""
        if not self._packed:
            return
        for number, columns in self._database.execute("SELECT * FROM packed ORDER BY rowid"):
            rows = zip(repeat(number), *marshal.loads(columns))
            self._database.executemany("REPLACE INTO placed VALUES (?, ?, ?, ?)", rows)
        self._database.execute("DELETE FROM packed")
        self._packed = False
