"""How each live source is doing. `watch` writes it, and any process can read it."""

import re
import time
from collections.abc import Sequence
from dataclasses import dataclass, field, replace
from enum import StrEnum
from pathlib import Path
from typing import Any

import orjson

from unbraid.store import channels as stored_channels
from unbraid.store.channels import digest
from unbraid.store.database import Database

# A running `watch` touches its lock file every second. A write to the store that often would
# make every open page load again.
_SECONDS_OF_SILENCE = 10
_NOT_RUNNING = "`unbraid watch` is not running, so new messages are missing."


class SourceState(StrEnum):
    CONNECTING = "connecting"
    READING = "reading"  # It is catching up with history.
    LIVE = "live"
    RETRYING = "retrying"
    FAILED = "failed"  # It needs a person, and then a restart.
    STOPPED = "stopped"


@dataclass(frozen=True, slots=True)
class SourceHealth:
    name: str
    state: SourceState = SourceState.CONNECTING
    detail: str = ""
    since: float = field(default_factory=time.time)  # When it entered this state.
    problems: tuple[str, ...] = ()  # With single channels, or gaps that could not be filled.
    # Where it can post replies, by `ChannelInfo.app` and `.id`, and how many characters.
    app: str = ""
    channels: tuple[str, ...] = ()
    reply_limit: int | None = None

    @property
    def ok(self) -> bool:
        return self.state in (SourceState.CONNECTING, SourceState.READING, SourceState.LIVE)

    @property
    def ended(self) -> bool:
        return self.state in (SourceState.FAILED, SourceState.STOPPED)

    def to_dict(self) -> dict[str, Any]:
        return {
            "name": self.name,
            "state": self.state.value,
            "ok": self.ok,
            "detail": self.detail,
            "since": self.since,
            "problems": list(self.problems),
        }


def watch_lock(store: Path) -> Path:
    return Path(f"{store.resolve()}-watch")


def load_sources(database: Database) -> list[SourceHealth]:
    """The sources of the latest `watch`, in the order in which it was given them."""
    with database.reading() as connection:
        rows = connection.execute("SELECT * FROM sources ORDER BY rowid").fetchall()
    try:
        heartbeat = watch_lock(database.path).stat().st_mtime
    except OSError:
        heartbeat = 0.0
    sources = []
    for name, state, detail, since, problems, app, channels, limit in rows:
        problems, channels = tuple(orjson.loads(problems)), tuple(orjson.loads(channels))
        source = SourceHealth(
            name, SourceState(state), detail, since, problems, app, channels, limit
        )
        if not source.ended and time.time() - heartbeat > _SECONDS_OF_SILENCE:
            source = stopped(source, max(heartbeat, since))
        sources.append(source)
    return sources


def reply_limit(database: Database, channel: str) -> int | None:
    with database.reading() as connection:
        table = stored_channels.find(connection, channel)
    for source in load_sources(database) if table else ():
        is_there = table and source.app == table.info.app and table.info.id in source.channels
        if is_there and not source.ended:
            return source.reply_limit
    return None


def save_sources(database: Database, sources: Sequence[SourceHealth]) -> None:
    with database.writing() as connection:
        connection.execute("DELETE FROM sources")
        forgotten = {each for (each,) in connection.execute("SELECT digest FROM forgotten")}

        def withheld(word: re.Match[str]) -> str:
            return "withheld" if digest(f"person {word[0]}") in forgotten else word[0]

        for each in sources:
            # Mask forgotten names: a log can be named after a person, and a kick names who did it.
            said = (each.name, each.detail, *each.problems)
            name, detail, *rest = (re.sub(r"[\w-]+", withheld, text) for text in said)
            problems, channels = (orjson.dumps(x).decode() for x in (rest, each.channels))
            connection.execute(
                "INSERT INTO sources VALUES (?, ?, ?, ?, ?, ?, ?, ?)",
                (
                    *(name, each.state.value, detail, each.since, problems),
                    *(each.app, channels, each.reply_limit),
                ),
            )


def stopped(source: SourceHealth, when: float) -> SourceHealth:
    return replace(source, state=SourceState.STOPPED, detail=_NOT_RUNNING, since=when, problems=())
