"""Keep each conversation's triage state current, in the transaction that changes its messages."""

import logging
from collections import Counter
from collections.abc import Iterable, Mapping
from dataclasses import fields
from functools import lru_cache
from itertools import groupby, islice
from sqlite3 import Connection

import orjson

from unbraid.store.tables import ChannelTable, Stored
from unbraid.triage import Settings
from unbraid.triage.rows import DAY
from unbraid.triage.standing import RULES, Standing

logger = logging.getLogger(__name__)

_THREADS_REBUILT_AT_ONCE = 2000


def stored_settings(connection: Connection) -> Settings:
    return _parse_settings(connection.execute("SELECT settings FROM store").fetchone()[0])


def are_current(connection: Connection, settings: Settings | None) -> bool:
    """Whether the standings come from this release's rules, and from `settings` if given."""
    rules = connection.execute("SELECT rules FROM store").fetchone()[0]
    wanted = settings is None or _dump_settings(settings) == _dump_settings(
        stored_settings(connection)
    )
    return bool(rules == RULES) and wanted


def rebuild(connection: Connection, settings: Settings | None) -> None:
    """Work out every standing again, under new settings or new rules."""
    settings = settings or stored_settings(connection)
    connection.execute(
        "UPDATE store SET settings = ?, rules = ?", (_dump_settings(settings), RULES)
    )
    if connection.execute("DELETE FROM threads").rowcount > 20_000:
        logger.info("Ranking the store's conversations again, because the rules have changed.")
    connection.execute("DELETE FROM tally")
    for table in ChannelTable.every(connection).values():
        threads = groupby(table.select("ORDER BY thread, seq"), lambda s: s.message.thread)
        standings = ((id, _fold(Standing(), thread, settings)) for id, thread in threads)
        while block := dict(islice(standings, _THREADS_REBUILT_AT_ONCE)):
            _save(table, block, Counter())


def update(
    table: ChannelTable,
    reshaped: Iterable[str],
    grown: Mapping[str, list[Stored]] | None = None,
) -> None:
    """Refresh conversations. Those that only gained messages at their end are not read again."""
    settings = stored_settings(table.connection)
    grown = grown or {}
    standings = {id: _fold(Standing(), table.thread(id), settings) for id in set(reshaped)}
    continued = [id for id, new in grown.items() if new[0].message.id != id]

    tally: Counter[tuple[int, str]] = Counter()
    earlier = {}
    for id in {*standings, *continued}:
        for day, state, packed in table.connection.execute(
            "DELETE FROM threads WHERE channel = ? AND id = ? RETURNING day, state, standing",
            (table.number, id),
        ).fetchall():
            tally[day, state] -= 1
            earlier[id] = unpack(packed)
    for id, new in grown.items():
        if id not in standings:
            standings[id] = _fold(earlier.get(id) or Standing(), new, settings)
    _save(table, standings, tally)


def unpack(packed: bytes) -> Standing:
    return Standing(**orjson.loads(packed))


def _fold(standing: Standing, messages: Iterable[Stored], settings: Settings) -> Standing:
    for stored in messages:
        standing.add(stored.message, stored.clock, settings)
    return standing


def _save(
    table: ChannelTable, standings: Mapping[str, Standing], tally: Counter[tuple[int, str]]
) -> None:
    rows = []
    for id, standing in standings.items():
        if standing.people:
            day, state = int(standing.started // DAY), standing.state.value
            tally[day, state] += 1
            times = standing.owed_since, standing.last, standing.first_reply_seconds
            rows.append(
                (table.number, id, state, day, standing.points, *times, orjson.dumps(standing))
            )
    table.connection.executemany("INSERT INTO threads VALUES (?, ?, ?, ?, ?, ?, ?, ?, ?)", rows)
    table.connection.executemany(
        "INSERT INTO tally VALUES (?, ?, ?, ?) "
        "ON CONFLICT DO UPDATE SET threads = threads + excluded.threads",
        [(table.number, *key, change) for key, change in tally.items() if change],
    )


def _dump_settings(settings: Settings) -> str:
    values = {setting.name: getattr(settings, setting.name) for setting in fields(settings)}
    return orjson.dumps(values | {"keywords": dict(settings.keywords)}).decode()


@lru_cache(maxsize=8)
def _parse_settings(text: str) -> Settings:
    return Settings(**orjson.loads(text))
