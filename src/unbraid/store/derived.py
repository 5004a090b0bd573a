"""Rebuild a derived table when the code or the settings that produced it have changed."""

import logging
from sqlite3 import Connection

from unbraid.search import entries
from unbraid.store import conversations, fulltext
from unbraid.triage import Settings
from unbraid.triage.standing import rules

logger = logging.getLogger(__name__)

_TABLES = {
    "conversations": conversations.rebuild,
    "search": fulltext.rebuild,
}
_MESSAGES_WORTH_A_NOTE = 100_000


def is_current(connection: Connection, settings: Settings | None) -> bool:
    return not _outdated(connection) and not _differ(connection, settings)


def refresh(connection: Connection, settings: Settings | None) -> None:
    if settings and _differ(connection, settings):
        connection.execute("UPDATE store SET settings = ?", [conversations.dump_settings(settings)])
        connection.execute("DELETE FROM versions WHERE name = 'conversations'")
    [size] = connection.execute("SELECT coalesce(sum(messages), 0) FROM channels").fetchone()
    for name in _outdated(connection):
        if size > _MESSAGES_WORTH_A_NOTE:
            logger.info(f"Bringing the store's {name} up to date.")
        _TABLES[name](connection)
        version = _versions(connection)[name]
        connection.execute("REPLACE INTO versions VALUES (?, ?)", (name, version))


def _outdated(connection: Connection) -> list[str]:
    stored = dict(connection.execute("SELECT name, version FROM versions"))
    return [name for name, version in _versions(connection).items() if stored.get(name) != version]


def _versions(connection: Connection) -> dict[str, object]:
    triage = rules(conversations.stored_settings(connection))
    return {"conversations": f"{triage}/{entries.VERSION}", "search": fulltext.VERSION}


def _differ(connection: Connection, settings: Settings | None) -> bool:
    dump = conversations.dump_settings
    return settings is not None and dump(settings) != dump(
        conversations.stored_settings(connection)
    )
