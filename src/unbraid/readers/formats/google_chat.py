"""Google Chat from Takeout: a folder for each space, with messages.json and group_info.json."""

from collections.abc import Iterable
from typing import Any

from unbraid.chat import ChannelInfo, Message, Visibility
from unbraid.readers.app_json import Record, converted, export_of, lines_of, optional_id
from unbraid.readers.base import Export
from unbraid.readers.files import File
from unbraid.readers.json_text import load_json
from unbraid.readers.people import person_of, reactions_of
from unbraid.readers.times import parse_time


def read(file: File, document: Record, records: Iterable[Any]) -> list[Export]:
    channel = _channel_of(file)
    roots: dict[str, str] = {}
    by_words: dict[int, str] = {}

    def convert(record: Record) -> Message:
        message = _message(record, channel)
        if topic := record.get("topic_id"):
            root = roots.setdefault(topic, message.id)
            message.reply_to = root if root and root != message.id else None
        # A quote repeats its target's author and text, and has no id.
        if quote := record.get("quoted_message_metadata"):
            message.reply_to = by_words.get(_words(quote)) or message.reply_to
        by_words[_words(record)] = message.id
        return message

    messages = converted("Google Chat", file.name, records, convert)
    return [export_of(file, messages, ("google-chat", channel.id or channel), channel.home)]


def _channel_of(file: File) -> ChannelInfo:
    listing = file.neighbour(file.path.with_name("group_info.json"))
    group = load_json(listing)[0] if listing else {}
    members = (member.get("name") for member in group.get("members") or ())
    kind, _, id = file.origin.home.partition(" ")
    if kind not in ("Space", "DM"):
        kind = id = ""
    unnamed = file.origin.home if id else file.origin.channel
    name = str(group.get("name") or ", ".join(filter(None, members)) or unnamed)
    visibility = Visibility.PRIVATE if kind == "DM" else Visibility.UNKNOWN
    channel = file.origin.info("google-chat", visibility)._replace(name=name)
    return channel._replace(id=id, folder=None) if id else channel


def _message(record: Record, channel: ChannelInfo) -> Message:
    is_deleted = record.get("message_state") == "DELETED"
    if record.keys().isdisjoint(("creator", "message_id", "message_state")):
        raise KeyError("creator")
    creator = record.get("creator") or {}
    changed = record.get("deleted_date") or record.get("updated_date")
    time = record.get("created_date") or changed
    files = record.get("attached_files") or ()
    text = record.get("text") or lines_of(*(f"[{f.get('original_name') or 'file'}]" for f in files))
    message = Message(
        "" if is_deleted else text,
        creator.get("name") or creator.get("email") or "",
        parse_time(time) if time else None,
        optional_id(record.get("message_id")) or "",
        channel.name,
        bot=creator.get("user_type") == "Bot",
    )
    message.person, message.channel_info = person_of(creator.get("email")), channel
    message.edited = parse_time(changed) if changed else None
    if reactions := record.get("reactions"):
        message.reactions = reactions_of(
            (r["emoji"].get("unicode") or "custom", None, r.get("reactor_emails") or ())
            for r in reactions
        )
    return message


def _words(record: Record) -> int:
    return hash(((record.get("creator") or {}).get("name"), record.get("text")))
