"""The JSON that Element exports: a Matrix room's raw events."""

import re
from collections import defaultdict
from collections.abc import Iterable, Iterator
from functools import cached_property, partial
from typing import Any, NamedTuple

from unbraid.chat import ChannelInfo, Message, Time, Visibility
from unbraid.readers.app_json import Record, converted, exports_of, optional_id
from unbraid.readers.base import Export
from unbraid.readers.files import File
from unbraid.readers.people import person_of, reactions_of
from unbraid.readers.times import parse_instant

_WRITTEN = ("m.room.message", "m.sticker", "m.poll.start")
# The copy of its target that an older reply starts with.
_FALLBACK = re.compile(r"> (?:\* )?<@[^>\n]+>.*(?:\n>.*)*+(?:\n\n?|$)")
_USER = re.compile(r"@[\w.=/+-]{1,255}:[\w-]{1,63}(?:\.[\w-]+)*+")
_JOIN_RULES = {"public": Visibility.PUBLIC} | dict.fromkeys(
    ("invite", "knock", "private"), Visibility.PRIVATE
)


def read(file: File, document: Record, records: Iterable[Any]) -> list[Export]:
    of_rooms: dict[str, Revisions] = file.shared.setdefault("matrix", defaultdict(Revisions))
    histories: dict[str, History] = {}
    room = ""

    def convert(event: Record) -> Message:
        nonlocal room
        room = str(event.get("room_id") or room)
        message = to_message(event, room)
        if room not in histories:
            histories[room] = History(of_rooms[room])
        histories[room].note(event, message)
        return message

    exports = exports_of(file, converted("Element", file.name, records, convert))
    for id, export in exports.items():
        name = str((len(exports) == 1 and document.get("room_name")) or id or file.origin.channel)
        history = histories.get(id) or History()
        history.revisions.exports.append(export)
        info = room_info(id, name, history.visibility)
        info = info if id else info._replace(folder=file.origin.key[0])
        exports[id] = export.through(partial(history.settle, info))
        exports[id].key = ("matrix", id or name)
    return list(exports.values())


def room_info(id: str, name: str, visibility: Visibility = Visibility.UNKNOWN) -> ChannelInfo:
    # A homeserver hosts unrelated communities, so it is no workspace.
    return ChannelInfo("matrix", id or None, name, "", id.partition(":")[2], visibility)


def to_message(event: Record, room: str) -> Message:
    """Convert one event on its own, with ids in place of names until `named` is called.

    An edit becomes a message with the new text and the edit's own id.
    """
    id, kind, content = str(event["event_id"]), event["type"], event.get("content") or {}
    sender, unsigned = str(event["sender"]), event.get("unsigned") or {}
    relation = content.get("m.relates_to") or {}
    reply_to = (relation.get("m.in_reply_to") or {}).get("event_id")
    if relation.get("rel_type") == "m.thread" and (relation.get("is_falling_back") or not reply_to):
        reply_to = relation.get("event_id")
    if relation.get("rel_type") == "m.replace":
        content = content.get("m.new_content") or content
    change = (unsigned.get("m.relations") or {}).get("m.replace") or {}
    if not content or change.get("sender") not in (None, sender):
        change = {}
    content = (change.get("content") or {}).get("m.new_content") or content
    is_event = "state_key" in event or not (kind in _WRITTEN or kind.endswith("poll.start"))
    text = content.get("body") or content.get("org.matrix.msc1767.text") or ""
    if kind == "m.room.encrypted" or content.get("msgtype") == "m.bad.encrypted":
        is_event, text = True, "[could not be decrypted]"
    elif is_event:
        detail = content.get("membership") or content.get("topic") or content.get("name")
        text = f"{kind.rpartition('.')[2]}: {detail or relation.get('key') or ''}".strip(": ")
    elif "m.in_reply_to" in relation and (copy := _FALLBACK.match(text)):
        text = text[copy.end() :]
    if redaction := unsigned.get("redacted_because"):
        change, text = redaction, text if is_event else ""
    message = Message(
        str(text),
        sender,
        parse_instant(event["origin_server_ts"]),
        id,
        room,
        is_event,
        content.get("msgtype") == "m.notice",  # By the specification, what bots send.
        f"https://matrix.to/#/{room}/{id}" if room else None,
        None if is_event else optional_id(reply_to),
    )
    message.person = person_of(sender)
    if changed := change.get("origin_server_ts"):
        message.edited = parse_instant(changed)
    return message


def named(message: Message, room: ChannelInfo, names: dict[str, str]) -> Message:
    """Give a message its room, and display names in place of user ids."""
    message.channel, message.channel_info = room.name, room
    message.author = names.get(message.who, message.author)
    if "@" in message.text:
        message.text = _USER.sub(
            lambda user: f"@{names[user[0]]}" if user[0] in names else user[0], message.text
        )
    return message


class _Change(NamedTuple):
    """An edit, a reaction or a new display name."""

    stamp: float
    id: str
    who: str
    text: str


class Revisions:
    """A room's edits, reactions and deletions. A target can be in any of the room's files."""

    def __init__(self) -> None:
        self.edits: dict[str, list[_Change]] = defaultdict(list)  # By their target.
        self.reactions: dict[str, list[_Change]] = defaultdict(list)
        self.deleted: dict[str, Time | None] = {}
        self.exports: list[Export] = []

    def edits_of(self, message: Message) -> list[_Change]:
        """Its valid edits, oldest first. Only the author may edit a message."""
        edits = self.edits.get(message.id, ())
        return sorted(edit for edit in edits if edit.who == message.who and edit.id != message.id)

    @cached_property
    def targets_across_files(self) -> dict[str | None, str]:
        """Each valid edit's target. It takes an extra pass, which a single file does not need."""
        if len(self.exports) < 2 or not self.edits:
            return {}
        edited = (m for export in self.exports for m in export.messages() if m.id in self.edits)
        return {edit.id: message.id for message in edited for edit in self.edits_of(message)}


class History:
    """Names, edits, reactions and deletions are events of their own, which apply to others."""

    def __init__(self, revisions: Revisions | None = None) -> None:
        self.revisions = revisions or Revisions()
        self.visibility = Visibility.UNKNOWN
        self._last_rule = 0.0
        self._names: dict[str, _Change] = {}  # By event.

    def note(self, event: Record, message: Message) -> None:
        kind, content = event["type"], event.get("content") or {}
        if not content and not message.system:
            self.revisions.deleted[message.id] = message.edited
        if not message.system and "m.relates_to" not in content:
            return
        relation = content.get("m.relates_to") or {}
        change = _Change(float(event["origin_server_ts"]), message.id, message.who, message.text)
        if kind == "m.room.redaction":
            target = str(event.get("redacts") or content.get("redacts"))
            self.revisions.deleted[target] = message.time
        elif relation.get("rel_type") == "m.replace" and not message.system:
            self.revisions.edits[str(relation.get("event_id"))].append(change)
        elif relation.get("rel_type") == "m.annotation" and relation.get("key"):
            reaction = change._replace(text=str(relation["key"]))
            self.revisions.reactions[str(relation.get("event_id"))].append(reaction)
        elif kind == "m.room.member" and content.get("displayname"):
            user, name = str(event.get("state_key")), str(content["displayname"])
            self._names[message.id] = change._replace(who=user, text=name)
        elif kind == "m.room.join_rules" and change.stamp >= self._last_rule:
            self._last_rule = change.stamp
            self.visibility = _JOIN_RULES.get(str(content.get("join_rule")), Visibility.UNKNOWN)

    def settle(self, room: ChannelInfo, messages: Iterable[Message]) -> Iterator[Message]:
        """The messages, given in time order, as a reader last saw them."""
        # Before a person's first name in the export, that first name is the best there is.
        names = {name.who: name.text for name in sorted(self._names.values(), reverse=True)}
        revisions, deleted = self.revisions, self.revisions.deleted
        applied = dict(revisions.targets_across_files)  # Edits that get no row, with their targets.
        for message in messages:
            if message.id in applied:
                continue
            if name := self._names.get(message.id):
                names[name.who] = name.text
            if message.id in revisions.edits:
                for edit in revisions.edits_of(message):
                    applied[edit.id] = message.id
                    if edit.id not in deleted:
                        message.text, message.edited = edit.text, parse_instant(edit.stamp)
            if message.id in deleted:
                message.text, message.edited = "", deleted[message.id]
            elif reactions := revisions.reactions.get(message.id):
                standing = ((r.text, r.who) for r in sorted(reactions) if r.id not in deleted)
                message.reactions = reactions_of(
                    (emoji, 1, [who]) for emoji, who in dict.fromkeys(standing)
                )
            message.reply_to = applied.get(message.reply_to, message.reply_to)
            yield named(message, room, names)
