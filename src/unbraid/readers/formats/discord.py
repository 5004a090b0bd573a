"""The JSON of DiscordChatExporter: one channel, or one thread, a file."""

import re
from collections.abc import Iterable
from typing import Any

from unbraid.chat import Message
from unbraid.readers.app_json import Record, convert_all, export_of, id_of, lines_of, optional_id
from unbraid.readers.base import Export
from unbraid.readers.files import File
from unbraid.readers.times import parse_instant

# A type that the exporter has no name for is its number. 20 and 23 are answers to commands.
_REPLIES = {"Default", "Reply", "0", "19"}
_WRITTEN = _REPLIES | {"20", "23", "ChatInputCommand", "ContextMenuCommand"}
# Left in the text by `--markdown false`, and in embeds.
_BRACKETS = re.compile(r"<@!?(\d+)>|<a?(:\w+:)\d+>")


def read(file: File, document: Record, records: Iterable[Any]) -> list[Export]:
    guild, channel = document.get("guild") or {}, document.get("channel") or {}
    name, id = str(channel.get("name") or file.origin.channel), optional_id(channel.get("id"))
    server = optional_id(guild.get("id"))
    link = (
        id and server and f"https://discord.com/channels/{'@me' if server == '0' else server}/{id}/"
    )
    topic = name if str(channel.get("type")).endswith("Thread") else None

    def convert(record: Record) -> Message:
        kind, author = str(record.get("type", "Default")), record.get("author") or {}
        reference = record.get("reference") or {}
        # Forwards, and posts from a followed channel, have a reference too.
        here = reference and str(reference.get("channelId") or id) == str(id)
        is_reply = here and kind in _REPLIES and reference.get("type") != "Forward"
        message_id = id_of(record["id"])
        return Message(
            _text(record),
            _name(author),
            parse_instant(record["timestamp"]),
            message_id,
            name,
            kind not in _WRITTEN,
            bool(author.get("isBot")),
            link and link + message_id,
            optional_id(reference.get("messageId")) if is_reply else None,
            topic,
        )

    messages = convert_all("DiscordChatExporter", file.name, records, convert)
    key = ("discord", server, id) if id else file.origin.key
    return [export_of(file.name, messages, key, str(guild.get("name") or ""))]


def _name(user: Record) -> Any:
    return user.get("nickname") or user.get("name") or ""


def _text(record: Record) -> str:
    text: str = record.get("content") or lines_of(
        record.get("forwardedMessage") and _text(record["forwardedMessage"]),
        *map(_embed, record.get("embeds") or ()),
        *(f"[{file.get('fileName') or 'file'}]" for file in record.get("attachments") or ()),
        *(f"[{sticker.get('name') or 'sticker'}]" for sticker in record.get("stickers") or ()),
    )
    if "<" not in text:
        return text
    names = {str(user["id"]): f"@{_name(user)}" for user in record.get("mentions") or ()}
    return _BRACKETS.sub(lambda match: match[2] or names.get(match[1], f"@{match[1]}"), text)


def _embed(embed: Record) -> Any:
    fields = (f"{field['name']}: {field['value']}" for field in embed.get("fields") or ())
    return lines_of(embed.get("title"), embed.get("description"), *fields) or embed.get("url")
