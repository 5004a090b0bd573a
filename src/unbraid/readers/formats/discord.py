"""The JSON of DiscordChatExporter: one channel, or one thread, a file."""

import re
from collections.abc import Iterable
from typing import Any

from unbraid.chat import ChannelInfo, Message, Visibility
from unbraid.chat.bots import WEBHOOK
from unbraid.readers.app_json import Record, converted, export_of, id_of, lines_of, optional_id
from unbraid.readers.base import Export
from unbraid.readers.files import File
from unbraid.readers.people import person_of, reactions_of
from unbraid.readers.times import parse_instant

# A type that the exporter has no name for is its number. 20 and 23 are answers to commands.
_REPLIES = {"Default", "Reply", "0", "19"}
_WRITTEN = _REPLIES | {"20", "23", "ChatInputCommand", "ContextMenuCommand"}
_FORWARDS = ("Forward", 1)
_PUBLIC_THREADS = ("GuildPublicThread", "GuildNewsThread", "10", "11")
_PRIVATE_THREADS = ("GuildPrivateThread", "12")
_DIRECT = ("DirectTextChat", "DirectGroupTextChat", "1", "3")
_VAGUE_TITLE_WORDS = 3
_SOLVED = re.compile(r"\s*(?:[✔✅☑]|[\[(](?:re)?solved[\])])", re.IGNORECASE)
_SOLVED_TAG = re.compile(r"\W*(?:(?:re)?solved|answered)\W*", re.IGNORECASE)
# Left in the text by `--markdown false`, and in embeds.
_BRACKETS = re.compile(r"<@!?(\d+)>|<a?(:\w+:)\d+>")


def read(file: File, document: Record, records: Iterable[Any]) -> list[Export]:
    entry = document.get("channel") or {}
    entry = entry | {"name": entry.get("name") or file.origin.channel}
    channel = Channel(document.get("guild") or {}, entry)
    if channel.info.id is None:
        channel.info = channel.info._replace(folder=file.origin.key[0])
    messages = converted("DiscordChatExporter", file.name, records, channel.message)
    key = (
        ("discord", channel.info.workspace, channel.info.id) if channel.info.id else file.origin.key
    )
    return [export_of(file, messages, key, channel.info.home)]


class Channel:
    """A channel or a thread. A public thread's messages belong to its parent channel."""

    def __init__(self, guild: Record, entry: Record) -> None:
        """`entry` has `id`, `name` and `type`.

        For a thread, `categoryId` and `category` name its parent. A forum post also has `tags`.
        """
        self._id, name = optional_id(entry.get("id")), str(entry["name"])
        kind, server = str(entry.get("type")), optional_id(guild.get("id")) or ""
        is_direct = kind in _DIRECT or server == "0"
        is_private = is_direct or kind in _PRIVATE_THREADS
        self.info = ChannelInfo(
            "discord",
            self._id,
            name,
            "" if is_direct else server,
            str(guild.get("name") or ""),
            Visibility.PRIVATE if is_private else Visibility.UNKNOWN,
        )
        place = "@me" if is_direct else server
        self._link = self._id and place and f"https://discord.com/channels/{place}/{self._id}/"
        self._title = name if kind in _PUBLIC_THREADS + _PRIVATE_THREADS else None
        tags = (tag["name"] if isinstance(tag, dict) else tag for tag in entry.get("tags") or ())
        self._solved = bool(self._title and _SOLVED.match(name)) or any(
            _SOLVED_TAG.fullmatch(str(tag)) for tag in tags
        )
        # A public thread has the id of the message that it grew from.
        self._starter = None
        if (
            kind in _PUBLIC_THREADS
            and self._id
            and (parent := optional_id(entry.get("categoryId")))
        ):
            self._starter = self._id
            self.info = self.info._replace(id=parent, name=str(entry.get("category") or parent))

    def message(self, record: Record) -> Message:
        """One message, as the exporter writes it or as Discord's API gives it."""
        kind, user = str(record.get("type", "Default")), record.get("author") or {}
        id, author = id_of(record["id"]), (record.get("member") or {}).get("nick") or _name(user)
        message = Message(
            "" if record.get("isDeleted") else _text(record),
            author,
            parse_instant(record["timestamp"]),
            id,
            self.info.name,
            kind not in _WRITTEN,
            bool(user.get("isBot") or user.get("bot")),
            self._link and self._link + id,
        )
        reference = record.get("reference") or record.get("message_reference")
        if reference and kind in _REPLIES:
            message.reply_to = self._target(reference)
        if self._starter is None:
            message.topic = self._title
        elif id == self._starter and self._title:
            # Equal topics are one conversation, and many posts are called "Help".
            is_vague = len(self._title.split()) <= _VAGUE_TITLE_WORDS
            message.topic = (
                f"{self._title} ({message.time:%Y-%m-%d %H:%M})" if is_vague else self._title
            )
        elif not message.system:
            message.reply_to = message.reply_to or self._starter
        # A bridge's webhook posts for many people under one id, and has no discriminator.
        is_webhook = record.get("webhook_id") or (
            message.bot and user.get("discriminator") == "0000"
        )
        if is_webhook:
            message.person = person_of(f"{WEBHOOK}{author}", author)
        else:
            message.person = person_of(
                user.get("id"), author, user.get("name"), user.get("username")
            )
        message.channel_info, message.solved = self.info, self._solved
        if edited := record.get("timestampEdited") or record.get("edited_timestamp"):
            message.edited = parse_instant(edited)
        if reactions := record.get("reactions"):
            message.reactions = reactions_of(
                (r["emoji"]["name"], r.get("count"), (u.get("id") for u in r.get("users") or ()))
                for r in reactions
            )
        return message

    def _target(self, reference: Record) -> str | None:
        # Forwards, and posts from a followed channel, have a reference too.
        channel = reference.get("channelId") or reference.get("channel_id") or self._id
        if str(channel) != str(self._id) or reference.get("type") in _FORWARDS:
            return None
        return optional_id(reference.get("messageId") or reference.get("message_id"))


def _name(user: Record) -> Any:
    name = user.get("nickname") or user.get("name")
    return name or user.get("global_name") or user.get("username") or ""


def _text(record: Record) -> str:
    text: str = record.get("content") or lines_of(
        record.get("forwardedMessage") and _text(record["forwardedMessage"]),
        *(_text(copy["message"]) for copy in record.get("message_snapshots") or ()),
        *map(_embed, record.get("embeds") or ()),
        *(
            f"[{file.get('fileName') or file.get('filename') or 'file'}]"
            for file in record.get("attachments") or ()
        ),
        *(
            f"[{sticker.get('name') or 'sticker'}]"
            for sticker in record.get("stickers") or record.get("sticker_items") or ()
        ),
    )
    if "<" not in text:
        return text
    names = {
        str(user["id"]): f"@{(user.get('member') or {}).get('nick') or _name(user)}"
        for user in record.get("mentions") or ()
    }
    return _BRACKETS.sub(lambda match: match[2] or names.get(match[1], f"@{match[1]}"), text)


def _embed(embed: Record) -> Any:
    fields = (f"{field['name']}: {field['value']}" for field in embed.get("fields") or ())
    return lines_of(embed.get("title"), embed.get("description"), *fields) or embed.get("url")
