"""The JSON that Element exports: a Matrix room's raw events."""

import re
from collections.abc import Iterable
from typing import Any

from unbraid.chat import Message, by_channel
from unbraid.readers.app_json import Record, convert_all, export_of, optional_id
from unbraid.readers.base import Export
from unbraid.readers.files import File
from unbraid.readers.order import in_time_order
from unbraid.readers.times import parse_instant

_WRITTEN = ("m.room.message", "m.room.encrypted", "m.sticker", "m.poll.start")
# The copy of its target that an older reply starts with.
_FALLBACK = re.compile(r"> (?:\* )?<@[^>\n]+>.*(?:\n>.*)*+(?:\n\n?|$)")
_USER = re.compile(r"@[\w.=/+-]{1,255}:[\w-]{1,63}(?:\.[\w-]+)*+")


def read(file: File, document: Record, records: Iterable[Any]) -> list[Export]:
    events = _Events()
    messages = events.settle(in_time_order(convert_all("Element", file.name, records, events.add)))
    rooms = by_channel(messages)
    exports = []
    for room, messages in rooms.items():
        name = str((len(rooms) == 1 and document.get("room_name")) or room or file.origin.channel)
        for message in messages:
            message.channel = name
        exports.append(export_of(file.name, messages, ("matrix", room or name)))
    return exports or [export_of(file.name, [], file.origin.key)]


class _Events:
    """Names, edits and deletions are events of their own, which apply to other events."""

    def __init__(self) -> None:
        self._names: dict[str, tuple[str, str]] = {}  # By event: a user, and their name from then.
        self._edits: dict[str, str] = {}
        self._deleted: set[str | None] = set()
        self._last_room = ""

    def add(self, event: Record) -> Message:
        id, kind, content = str(event["event_id"]), event["type"], event.get("content") or {}
        room = self._last_room = str(event.get("room_id") or self._last_room)
        relation = content.get("m.relates_to") or {}
        reply_to = (relation.get("m.in_reply_to") or {}).get("event_id")
        if relation.get("rel_type") == "m.thread" and (
            relation.get("is_falling_back") or not reply_to
        ):
            reply_to = relation.get("event_id")
        if relation.get("rel_type") == "m.replace":
            self._edits[id] = str(relation.get("event_id"))
            content = content.get("m.new_content") or content
        edit = ((event.get("unsigned") or {}).get("m.relations") or {}).get("m.replace") or {}
        if content and edit.get("sender") in (None, event["sender"]):
            content = (edit.get("content") or {}).get("m.new_content") or content
        if kind == "m.room.redaction":
            self._deleted.add(event.get("redacts") or content.get("redacts"))
        if kind == "m.room.member" and content.get("displayname"):
            self._names[id] = str(event.get("state_key")), str(content["displayname"])
        is_event = "state_key" in event or not (kind in _WRITTEN or kind.endswith("poll.start"))
        text = content.get("body") or content.get("org.matrix.msc1767.text") or ""
        if is_event:
            detail = content.get("membership") or content.get("topic") or content.get("name")
            text = f"{kind.rpartition('.')[2]}: {detail or relation.get('key') or ''}".strip(": ")
        elif "m.in_reply_to" in relation and (copy := _FALLBACK.match(text)):
            text = text[copy.end() :]
        return Message(
            str(text),
            str(event["sender"]),
            parse_instant(event["origin_server_ts"]),
            id,
            room,
            is_event,
            content.get("msgtype") == "m.notice",  # By the specification, what bots send.
            f"https://matrix.to/#/{room}/{id}" if room else None,
            None if is_event else optional_id(reply_to),
        )

    def settle(self, messages: list[Message]) -> list[Message]:
        """The messages, given in time order, as a reader last saw them."""
        by_id = {message.id: message for message in messages}
        settled = []
        for message in messages:
            original = by_id.get(self._edits.get(message.id, ""))
            if original and original is not message and original.author == message.author:
                original.text = original.text if message.id in self._deleted else message.text
            else:
                settled.append(message)
        # Before a person's first name in the export, that first name is the best there is.
        names = dict(self._names[m.id] for m in reversed(settled) if m.id in self._names)
        for message in settled:
            if message.id in self._names:
                names.update([self._names[message.id]])
            message.author = names.get(message.author, message.author)
            message.reply_to = self._edits.get(message.reply_to or "", message.reply_to)
            if message.id in self._deleted:
                message.text = ""
            elif "@" in message.text:
                message.text = _USER.sub(
                    lambda user: f"@{names[user[0]]}" if user[0] in names else user[0], message.text
                )
        return settled
