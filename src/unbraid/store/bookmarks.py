"""How far a source has been read. It is saved with the messages, so the two always agree."""

from dataclasses import dataclass
from sqlite3 import Connection
from typing import Any

import orjson

from unbraid.store.channels import digest
from unbraid.store.database import Database


@dataclass(frozen=True, slots=True)
class Bookmark:
    source: str
    position: dict[str, Any]

    @classmethod
    def load(cls, database: Database, source: str) -> "Bookmark | None":
        with database.reading() as connection:
            query = "SELECT position FROM bookmarks WHERE source = ?"
            row = connection.execute(query, (digest(source),)).fetchone()
        return cls(source, orjson.loads(row[0])) if row else None

    @staticmethod
    def positions(database: Database) -> list[dict[str, Any]]:
        """Every source's position, so that a renamed source can find its own."""
        with database.reading() as connection:
            rows = connection.execute("SELECT position FROM bookmarks")
            return [orjson.loads(position) for (position,) in rows]

    def save(self, connection: Connection) -> None:
        position = orjson.dumps(self.position).decode()
        connection.execute("REPLACE INTO bookmarks VALUES (?, ?)", (digest(self.source), position))
