"""Microsoft Teams: the messages of a channel or a chat, as Microsoft Graph gives them."""

import re
from collections.abc import Iterable, Iterator
from functools import cache, partial
from operator import attrgetter
from typing import Any

import orjson

from unbraid.chat import ChannelInfo, Message, Visibility
from unbraid.readers.app_json import Record, converted, exports_of, id_of, lines_of, optional_id
from unbraid.readers.base import Export
from unbraid.readers.files import File
from unbraid.readers.html_text import html_text
from unbraid.readers.people import person_of, reactions_of
from unbraid.readers.times import parse_instant

_REACTIONS = {
    "like": "👍",
    "heart": "❤",
    "laugh": "😆",
    "surprised": "😮",
    "sad": "🙁",
    "angry": "😡",
}
_EVENT_TYPES = ("systemEventMessage", "unknownFutureValue", "chatEvent", "typing")
# Teams makes a mention of each word of a name.
_NEXT_WORD = re.compile(r"</at>(?:&nbsp;| )<at [^<>]*>")
_MENTION = re.compile(r"<at\b[^<>]*>")
_EMOJI = re.compile(r'<emoji\b[^<>]{0,200}? alt="([^"<>]*+)"[^<>]*+>')


def read(file: File, document: Record, records: Iterable[Any]) -> list[Export]:
    @cache
    def channel_of(id: str | None, team: str, is_chat: bool) -> ChannelInfo:
        visibility = Visibility.PRIVATE if is_chat else Visibility.UNKNOWN
        by_file = file.origin.info("teams", visibility)
        return by_file._replace(id=id, workspace=team, folder=None) if id else by_file

    def convert(record: Record) -> Message:
        place, chat = record.get("channelIdentity") or {}, optional_id(record.get("chatId"))
        id = optional_id(place.get("channelId")) or chat
        return _message(record, channel_of(id, str(place.get("teamId") or ""), bool(chat)))

    messages = converted("Microsoft Graph", file.name, _with_replies(records), convert)
    exports = exports_of(file, messages, attrgetter("channel_info"))
    for channel, export in exports.items():
        export.key = ("teams", channel.id) if channel and channel.id else file.origin.key
        # The messages hold no name for their channel, and a file's name can stand for only one.
        if len(exports) > 1 and channel.id:
            exports[channel] = export.through(partial(_named, channel._replace(name=channel.id)))
    return list(exports.values())


def _with_replies(records: Iterable[Any]) -> Iterator[Any]:
    for record in records:
        yield record
        for reply in record.get("replies") or ():
            known = {key: value for key, value in reply.items() if value is not None}
            yield {
                "replyToId": record["id"],
                "channelIdentity": record.get("channelIdentity"),
            } | known


def _named(channel: ChannelInfo, messages: Iterable[Message]) -> Iterator[Message]:
    for message in messages:
        message.channel, message.channel_info = channel.name, channel
        yield message


def _message(record: Record, channel: ChannelInfo) -> Message:
    sender, deleted = record.get("from") or {}, record.get("deletedDateTime")
    who = sender.get("user") or sender.get("application") or {}
    is_event = bool(record.get("eventDetail")) or record.get("messageType") in _EVENT_TYPES
    message = Message(
        "" if deleted else _text(record) or _event(record),
        who.get("displayName") or str(who.get("id") or ""),
        parse_instant(record["createdDateTime"]),
        id_of(record["id"]),
        channel.name,
        is_event,
        bool(who) and not sender.get("user"),
        record.get("webUrl"),
        _quoted(record) or optional_id(record.get("replyToId")),
    )
    message.person, message.channel_info = person_of(who.get("id")), channel
    if changed := deleted or record.get("lastEditedDateTime"):
        message.edited = parse_instant(changed)
    if reactions := record.get("reactions"):
        message.reactions = reactions_of(
            (
                _REACTIONS.get(r["reactionType"], r["reactionType"]),
                1,
                [((r.get("user") or {}).get("user") or {}).get("id")],
            )
            for r in reactions
        )
    return message


def _text(record: Record) -> str:
    body = record["body"] or {}
    text = body.get("content") or ""
    if body.get("contentType") == "html":
        mentioned = {str(m.get("mentioned")) for m in record.get("mentions") or ()}
        html = _NEXT_WORD.sub(" ", text) if len(mentioned) == 1 else text
        html = _EMOJI.sub(r"\1", _MENTION.sub("@", html))
        text = html_text(html).replace("\xa0", " ").strip() or ("<img" in html and "[image]")
    if not text:
        text = lines_of(*map(_attachment, record.get("attachments") or ()))
    return lines_of(record.get("subject"), text)


def _attachment(attachment: Record) -> str:
    kind = attachment.get("contentType") or ""
    if kind == "forwardedMessageReference":
        return html_text(_content(attachment).get("originalMessageContent") or "")
    if ".card." in kind:
        return lines_of(*_card_texts(_content(attachment)))
    return f"[{attachment['name']}]" if attachment.get("name") else ""


def _card_texts(part: Any) -> Iterator[str]:
    if isinstance(part, dict):
        yield from (part[key] for key in ("title", "text") if isinstance(part.get(key), str))
        part = [inner for key, inner in part.items() if key not in ("actions", "buttons")]
    for inner in part if isinstance(part, list) else ():
        yield from _card_texts(inner)


def _quoted(record: Record) -> str | None:
    for attachment in record.get("attachments") or ():
        if attachment.get("contentType") == "messageReference":
            return optional_id(_content(attachment).get("messageId") or attachment.get("id"))
    return None


def _content(attachment: Record) -> Any:
    """An attachment's content is JSON inside a string."""
    return orjson.loads(attachment.get("content") or "{}")


def _event(record: Record) -> str:
    kind = str((record.get("eventDetail") or {}).get("@odata.type") or "").rpartition(".")[2]
    return re.sub(r"(?=[A-Z])", " ", kind.removesuffix("EventMessageDetail")).lower()
