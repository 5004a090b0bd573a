"""Facebook Messenger and Instagram: a folder for each chat, with message_1.json and so on."""

import re
from collections.abc import Iterable
from typing import Any

from unbraid.chat import ChannelInfo, Message, Visibility
from unbraid.readers.app_json import Record, converted, export_of, lines_of
from unbraid.readers.base import Export
from unbraid.readers.files import File
from unbraid.readers.people import reactions_of
from unbraid.readers.times import parse_instant

_MEDIA = ("photos", "videos", "audio_files", "files", "gifs", "media")
_EVENT_TYPES = ("Subscribe", "Unsubscribe", "Call")
# Since 2024 only the wording tells an event, after the name of whoever caused it.
_EVENT = re.compile(
    r" (?:added .+ to the group|removed .+ from the group|left the group|named the group .+"
    r"|changed the (?:group photo|theme.*)"
    r"|(?:joined|started) (?:the|an?) (?:video |audio )?(?:call|chat)"
    r"|pinned a message|set the nickname for .+|reacted \S+ to your message)\.? ?"
)
_REACTED = re.compile(r"Liked a message|Reacted \S+ to your message ?")


def read(file: File, document: Record, records: Iterable[Any]) -> list[Export]:
    found = list(records)  # The chat's name stands after its messages.
    channel = _channel_of(file, document)
    if found and "timestamp_ms" in found[0]:
        found.reverse()
    messages = converted("Messenger", file.name, found, lambda record: _message(record, channel))
    export = export_of(file, messages, ("messenger", channel.id or (channel.folder, channel.name)))
    export.named_after_file = channel.id is None
    return [export]


def _channel_of(file: File, document: Record) -> ChannelInfo:
    name = _repaired(document.get("title") or document.get("threadName") or file.origin.home)
    # The path is FOLDER/NAME_ID, and only the id outlives archiving and renaming.
    id = str(document.get("thread_path") or "").rpartition("/")[2].rpartition("_")[2]
    channel = file.origin.info("messenger", Visibility.PRIVATE)._replace(name=name)
    return channel._replace(id=id, folder=None) if id else channel


def _message(record: Record, channel: ChannelInfo) -> Message:
    author = _repaired(record.get("sender_name") or record.get("senderName") or "")
    is_unsent = record.get("is_unsent") or record.get("isUnsent")
    text = (
        ""
        if is_unsent
        else _repaired(record.get("content") or record.get("text") or _media(record))
    )
    first_name = author.partition(" ")[0]
    is_event = (
        record.get("type") in _EVENT_TYPES
        or "call_duration" in record
        or _REACTED.fullmatch(text)
        or any(
            text.startswith(who) and _EVENT.fullmatch(text, len(who), 300)
            for who in (author, first_name, "You")
        )
    )
    time = parse_instant(record.get("timestamp_ms") or record["timestamp"])
    message = Message(text, author, time, "", channel.name, bool(is_event))
    message.channel_info = channel
    if reactions := record.get("reactions"):
        message.reactions = reactions_of(
            (_repaired(r["reaction"]), 1, [_repaired(r.get("actor") or "")]) for r in reactions
        )
    return message


def _media(record: Record) -> str:
    files = (file.get("uri") or "file" for kind in _MEDIA for file in record.get(kind) or ())
    share = record.get("share") or {}
    return lines_of(
        *(f"[{path.rpartition('/')[2]}]" for path in files),
        record.get("sticker") and "[sticker]",
        "call_duration" in record and "call",
        share.get("share_text"),
        share.get("link"),
    )


def _repaired(text: str) -> str:
    """The export writes each byte of UTF-8 as a character of its own."""
    try:
        return text.encode("latin-1").decode()
    except UnicodeError:
        return text
