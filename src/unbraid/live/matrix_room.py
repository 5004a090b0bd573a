"""A Matrix room's state, and what its events mean for the store."""

import datetime as dt
from collections.abc import Iterable, Sequence

from unbraid.chat import ChannelInfo, Message, Visibility
from unbraid.chat.changes import Change, Deleted
from unbraid.live.mirror import Mirror
from unbraid.readers.app_json import Record
from unbraid.readers.formats.matrix import History, named, room_info, to_message
from unbraid.store.messages import select_among

_ABOUT_ANOTHER = ("m.replace", "m.annotation")
_WITHOUT_A_ROW = ("m.reaction", "m.room.redaction")


class Room:
    def __init__(self, id: str, state: Iterable[Record], mirror: Mirror) -> None:
        self.id = id
        self.read_from = 0.0  # The time from which the store has its history.
        self._mirror = mirror
        self._state: dict[str, Record] = {}
        self._names: dict[str, str] = {}
        self.update(state)

    @property
    def info(self) -> ChannelInfo:
        name = self._said("name", "name") or self._said("canonical_alias", "alias") or self.id
        is_public = self._said("join_rules", "join_rule") == "public"
        return room_info(self.id, name, Visibility.PUBLIC if is_public else Visibility.PRIVATE)

    @property
    def is_encrypted(self) -> bool:
        return bool(self._said("encryption", "algorithm"))

    @property
    def successor(self) -> str:
        """The room that an upgrade has replaced this one with."""
        return self._said("tombstone", "replacement_room")

    def update(self, events: Iterable[Record]) -> None:
        for event in events:
            content = event.get("content") or {}
            if event.get("state_key") == "":
                self._state[event["type"]] = content
            elif event["type"] == "m.room.member" and isinstance(content.get("displayname"), str):
                self._names[event.get("state_key", "")] = content["displayname"]

    def changes(self, events: Sequence[Record]) -> tuple[list[Change], set[str]]:
        """What the events say, and the ids of earlier messages that they have put out of date."""
        history, info, rows = History(), self.info, list[Message]()
        targets: dict[str, str] = {}
        erased: list[str] = []
        for event in events:
            with self._mirror.skipping_bad_records():
                message, content = to_message(event, self.id), event.get("content") or {}
                history.note(event, message)
                relation = content.get("m.relates_to") or {}
                if event["type"] == "m.room.redaction":
                    erased.append(str(event.get("redacts") or content.get("redacts")))
                elif not content and "state_key" not in event:
                    erased.append(message.id)
                elif relation.get("rel_type") in _ABOUT_ANOTHER:
                    targets[message.id] = str(relation["event_id"])
                elif event["type"] not in _WITHOUT_A_ROW:
                    rows.append(message)
        gone = set(erased)
        settled = (named(message, info, self._names) for message in history.settle(info, rows))
        changes: list[Change] = [message for message in settled if message.id not in gone]
        changes += (Deleted(info, id) for id in dict.fromkeys(erased))
        outdated = {*targets.values(), *self._swap_targets(targets, gone)}
        return changes, outdated - gone - {message.id for message in rows}

    def refreshed(self, stored: Message, events: Sequence[Record]) -> list[Change]:
        """A stored message as it now is, from its own event and those that relate to it."""
        changes = self.changes(events)[0]
        for message in changes:
            if isinstance(message, Message) and message.id == stored.id and stored.edited:
                # The store takes the version that was edited last, but an edit can be taken back.
                edits = (t for t in (message.edited, stored.edited) if isinstance(t, dt.datetime))
                message.edited = max(edits)
        return [c for c in changes if isinstance(c, Message | Deleted) and c.id == stored.id]

    def _swap_targets(self, targets: dict[str, str], erased: set[str]) -> list[str]:
        """Record each edit's and reaction's target, and return the targets of the redacted ones.

        A redacted event no longer says which message it belonged to.
        """
        if not targets and not erased:
            return []
        with self._mirror.database.writing() as connection:
            connection.executemany("INSERT OR IGNORE INTO relations VALUES (?, ?)", targets.items())
            query = "SELECT target FROM relations WHERE id IN ({})"
            return [target for (target,) in select_among(connection, query, erased)]

    def _said(self, kind: str, field: str) -> str:
        value = self._state.get(f"m.room.{kind}", {}).get(field)
        return value if isinstance(value, str) else ""
