"""A store as the engine's memory, so that splitting resumes where it stopped."""

from collections.abc import Iterable

from unbraid.chat import Message
from unbraid.engine.past import LaneKey
from unbraid.store.database import Database
from unbraid.store.tables import ChannelTable

_RECENT = "AND NOT system ORDER BY seq DESC LIMIT ?"


class StoredPast:
    """The engine's `Past` protocol. With `ignore_replies`, a lane is a whole channel."""

    def __init__(self, database: Database, *, ignore_replies: bool) -> None:
        self._database = database
        self._ignore_replies = ignore_replies

    def recent(self, lane: LaneKey, count: int) -> list[Message]:
        found = self._select(lane, _RECENT, count)[::-1]
        for message in found:
            message.label = None
            if self._ignore_replies:
                # The engine would take these as links that it had honoured.
                message.reply_to = message.topic = None
        return found

    def find(self, lane: LaneKey, id: str) -> Message | None:
        found = self._select(lane, "AND id = ?", id)
        found = found or self._select(lane, "AND reply_to = ? ORDER BY seq LIMIT 1", id)
        return next(iter(found), None)

    def find_topic(self, lane: LaneKey, topic: str) -> Message | None:
        found = self._select(lane, "AND topic = ? AND NOT system ORDER BY seq DESC LIMIT 1", topic)
        return next(iter(found), None)

    def keep(self, lane: LaneKey, messages: Iterable[Message]) -> None:
        """They are stored already."""

    def _select(self, lane: LaneKey, clause: str, value: str | int) -> list[Message]:
        channel, section = lane
        with self._database.reading() as connection:
            table = ChannelTable.find(connection, channel)
            if table is None:
                return []
            if section is not None:
                # The plus keeps SQLite off the section's index, where another is narrower.
                column = "section" if clause == _RECENT else "+section"
                return table.messages(f"AND {column} = ? {clause}", section, value)
            outside_sections = "" if self._ignore_replies else "AND section IS NULL"
            return table.messages(f"{outside_sections} {clause}", value)
