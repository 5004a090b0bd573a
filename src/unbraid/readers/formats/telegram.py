"""The JSON of Telegram Desktop: one chat, or all the chats of an account."""

from collections import Counter
from collections.abc import Iterable
from typing import Any

from unbraid.chat import Message
from unbraid.readers.app_json import Record, convert_all, export_of, id_of, optional_id
from unbraid.readers.base import Export
from unbraid.readers.files import File
from unbraid.readers.times import parse_instant

# An export of some days lacks the events that made its forum topics. So many links to one
# missing message are taken as posts in a topic, rather than as a single conversation.
_POSTS_THAT_SHOW_A_TOPIC = 20
_MEDIA = ("photo", "file", "location_information", "contact_information")


def read(file: File, document: Record, records: Iterable[Any]) -> list[Export]:
    lists = [document[part] for part in ("chats", "left_chats") if part in document]
    if not lists:
        return [_chat(file, document, records)]
    return [
        _chat(file, chat, chat.get("messages") or ()) for part in lists for chat in part["list"]
    ]


def _chat(file: File, chat: Record, records: Iterable[Any]) -> Export:
    id, kind = optional_id(chat.get("id")), str(chat.get("type") or "")
    unnamed = "Saved Messages" if kind == "saved_messages" else id or file.origin.channel
    channel = str(chat.get("name") or unnamed)
    link = f"https://t.me/c/{id}/" if id and kind.endswith(("supergroup", "channel")) else None
    bot = f"user{id}" if kind == "bot_chat" else ""
    topics: dict[str, str] = {}
    titles: Counter[str] = Counter()

    def convert(record: Record) -> Message:
        message_id, is_event = id_of(record["id"]), record.get("type") == "service"
        who = "actor" if is_event else "from"
        time = record.get("date_unixtime") or record.get("date")
        if record.get("action") == "topic_created":
            title = str(record.get("title") or message_id)
            topics[message_id] = f"{title} ({message_id})" if titles[title] else title
            titles[title] += 1
        peer = record.get("reply_to_peer_id")
        elsewhere = peer is not None and str(peer) not in (f"channel{id}", f"chat{id}")
        return Message(
            _text(record) or (_event(record) if is_event else _media(record)),
            record.get(who) or str(record.get(f"{who}_id") or ""),
            parse_instant(time) if time else None,
            message_id,
            channel,
            is_event,
            record.get("from_id") == bot,
            link and link + message_id,
            None if elsewhere else optional_id(record.get("reply_to_message_id")),
        )

    messages = convert_all("Telegram", f"{file.name}, {channel}", records, convert)
    if kind.endswith("supergroup") or topics:
        _mark_sections(messages, topics)
    key = ("telegram", kind.rpartition("_")[2], id) if id else (file.origin.key, channel)
    return export_of(file.name, messages, key)


def _mark_sections(messages: list[Message], topics: dict[str, str]) -> None:
    """Every plain post in a forum topic links to the event that made the topic."""
    by_id = {message.id: message for message in messages}
    links = Counter(message.reply_to for message in messages if message.reply_to not in by_id)
    for id, count in links.items():
        if id and count >= _POSTS_THAT_SHOW_A_TOPIC:
            topics[id] = f"topic {id}"
    for message in messages if topics else ():
        if message.id in topics:
            message.section = topics[message.id]
        elif message.reply_to in topics:
            message.section, message.reply_to = topics[message.reply_to], None
        elif message.reply_to in by_id:
            message.section = by_id[message.reply_to].section


def _text(record: Record) -> Any:
    text = record.get("text")
    if isinstance(text, list):
        return "".join([part if isinstance(part, str) else part["text"] for part in text])
    return text


def _event(record: Record) -> str:
    members = ", ".join(filter(None, record.get("members") or ()))
    action = str(record.get("action") or "").replace("_", " ")
    return ": ".join(filter(None, (action, record.get("title") or members)))


def _media(record: Record) -> Any:
    if poll := record.get("poll"):
        return _text({"text": poll.get("question")}) or ""
    kind = record.get("media_type") or next((kind for kind in _MEDIA if kind in record), "")
    name = record.get("file_name") or kind.removesuffix("_information").replace("_", " ")
    return record.get("sticker_emoji") or (name and f"[{name}]")
