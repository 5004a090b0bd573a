"""Zulip: an answer of its API, or the topic files of zulip-archive."""

import re
from collections.abc import Iterable
from functools import lru_cache
from itertools import chain, islice
from operator import attrgetter
from typing import Any
from urllib.parse import unquote

from unbraid.chat import ChannelInfo, Message, Visibility
from unbraid.readers.app_json import Record, converted, exports_of, id_of
from unbraid.readers.base import Export
from unbraid.readers.decoding import without_surrogates
from unbraid.readers.files import File
from unbraid.readers.html_text import html_text
from unbraid.readers.people import person_of, reactions_of
from unbraid.readers.times import parse_instant

_NO_CHANNEL = ChannelInfo("zulip")
# Since Zulip 10, the empty topic is "general chat" for a client that does not ask otherwise.
_NO_TOPIC = ("", "(no topic)", "general chat")
_BOTS = ("Notification Bot", "Welcome Bot", "Email Gateway")
# "Said" is translated, so only the shape tells: a name, a link to a message, a colon, a quote.
_QUOTED_IN_HTML = re.compile(
    r'<p>.{0,400}?<a href="[^"]*/near/(\d+)"[^<]*</a>\s?:</p>\s*<blockquote'
)
_QUOTED_IN_MARKDOWN = re.compile(
    r".{0,200}?\[[^\]\[]*\]\([^\s\]]*/near/(\d+)\)\s?:\s*\n[`~]{3,} ?quote"
)
_MENTION = re.compile(r"@_?\*\*([^*|\n]*)(?:\|(\d+))?\*\*|@_?\*([^*\n]+)\*|#\*\*([^*\n]+)\*\*")
_SAID = re.compile(r"\[([^\]\[]*)\]\([^\s\]]*/near/\d+\)")


def read(file: File, document: Record, records: Iterable[Any]) -> list[Export]:
    # zulip-archive has the channel and the topic only in the path: ID-CHANNEL/TOPIC.json.
    folder = re.fullmatch(r"(\d+)-(.+)", file.path.parent.name)
    in_folder = file.path.parent.name if file.found else file.origin.channel
    name = _decoded(folder[2]) if folder else without_surrogates(in_folder)
    by_path = ChannelInfo("zulip", folder and f"{folder[1]}-{name}", name)
    if not folder:
        by_path = by_path._replace(folder=without_surrogates(file.path.parent.as_posix()))
    topic = _decoded(re.sub(r"\.json(\.gz)?$", "", file.path.name))
    rest = iter(records)
    first = list(islice(rest, 1000))
    realm = Realm(realm_of(first), by_path, topic)
    messages = converted("Zulip", file.name, chain(first, rest), realm.message)
    exports = exports_of(file, messages, attrgetter("channel_info"))
    for channel, export in exports.items():
        export.key = ("zulip", channel and (channel.id or channel))
    return list(exports.values())


def realm_of(records: Iterable[Record]) -> str:
    """The organisation's short name. Zulip's own bots write from a realm of their own."""
    realms = (record.get("sender_realm_str") for record in records)
    return next((str(realm) for realm in realms if realm and realm != "zulipinternal"), "")


class Realm:
    """One organisation's messages. `channel` and `topic` are for those that name none."""

    def __init__(self, name: str, channel: ChannelInfo = _NO_CHANNEL, topic: str = "") -> None:
        self._name, self._channel, self._topic = name, channel, topic
        self._spellings: dict[tuple[str, str], str] = {}

    def message(self, record: Record) -> Message:
        """One message as the API gives it, in HTML or in Markdown."""
        channel = self._channel_of(record)
        topic = record.get("subject", record.get("topic", self._topic)) or ""
        content, author = record.get("content") or "", record["sender_full_name"]
        is_markdown = record.get("content_type") == "text/x-markdown"
        quoted = "/near/" in content and (
            _QUOTED_IN_MARKDOWN if is_markdown else _QUOTED_IN_HTML
        ).match(content)
        text = _markdown_text(content) if is_markdown else html_text(content)
        message = Message(
            text.removeprefix("/me "),
            author,
            parse_instant(record["timestamp"]),
            id_of(record["id"]),
            channel.name,
            False,
            author in _BOTS or "-bot@" in (record.get("sender_email") or ""),
            None,
            quoted[1] if quoted else None,
        )
        # Topics ignore case. Messages without one are not a conversation, but join no topic.
        if topic.lower() not in _NO_TOPIC:
            message.topic = self._spellings.setdefault((channel.name, topic.lower()), topic)
            message.solved = topic.startswith("✔ ")
        elif channel.visibility is not Visibility.PRIVATE:
            message.section = "(no topic)"
        message.person, message.channel_info = person_of(record.get("sender_id")), channel
        if edited := record.get("last_edit_timestamp"):
            message.edited = parse_instant(edited)
        if reactions := record.get("reactions"):
            message.reactions = reactions_of((_emoji(r), 1, [r.get("user_id")]) for r in reactions)
        return message

    def _channel_of(self, record: Record) -> ChannelInfo:
        recipient = record.get("display_recipient")
        if not recipient:
            return self._channel
        if isinstance(recipient, list):
            people = sorted(
                (person["full_name"], str(person.get("id", ""))) for person in recipient
            )
            names, ids = zip(*people, strict=True)
            return _direct(self._name, ",".join(sorted(filter(None, ids))), ", ".join(names))
        return _stream(self._name, record.get("stream_id"), recipient)


@lru_cache(maxsize=4096)
def _stream(realm: str, id: Any, name: str) -> ChannelInfo:
    # Each server counts its channels from 1, so without a realm the name is part of the id.
    whole = f"{realm}/{id}" if realm and id else f"{id or ''}-{name}"
    return ChannelInfo("zulip", whole, name, realm, realm)


@lru_cache(maxsize=4096)
def _direct(realm: str, ids: str, name: str) -> ChannelInfo:
    channel = _stream(realm, ids and f"direct:{ids}", name)
    return channel._replace(visibility=Visibility.PRIVATE)


def _emoji(reaction: Record) -> Any:
    if reaction.get("reaction_type") == "unicode_emoji":
        return "".join(chr(int(code, 16)) for code in reaction["emoji_code"].split("-"))
    return reaction["emoji_name"]


def _decoded(name: str) -> str:
    return without_surrogates(unquote(re.sub(r"\.(?=[0-9A-Fa-f]{2})", "%", name)))


def _markdown_text(content: str) -> str:
    def shown(mention: re.Match[str]) -> str:
        return f"#{mention[4]}" if mention[4] else f"@{mention[1] or mention[2] or mention[3]}"

    content = _SAID.sub(r"\1", content) if "/near/" in content else content
    return _MENTION.sub(shown, content) if "*" in content else content
