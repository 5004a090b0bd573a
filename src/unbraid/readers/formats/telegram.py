"""The JSON of Telegram Desktop: one chat, or all the chats of an account."""

from collections import Counter, defaultdict
from collections.abc import Iterable, Iterator
from functools import partial
from typing import Any

from unbraid.chat import ChannelInfo, Message, Visibility
from unbraid.readers.app_json import Record, converted, export_of, id_of, lines_of, optional_id
from unbraid.readers.base import Export
from unbraid.readers.files import File
from unbraid.readers.people import person_of, reactions_of
from unbraid.readers.times import parse_instant

# A partial export lacks the events that created its forum topics. If this many messages link to
# one missing message, they are taken as posts in a topic, and not as replies.
_POSTS_THAT_SHOW_A_TOPIC = 20
_MEDIA = ("photo", "file", "location_information", "contact_information")
_FIRST_CHANNEL_ID = 10**12


def read(file: File, document: Record, records: Iterable[Any]) -> list[Export]:
    lists = [document[part] for part in ("chats", "left_chats") if part in document]
    if not lists:
        return [_export(file, document, records)]
    return [
        _export(file, chat, chat.get("messages") or ()) for part in lists for chat in part["list"]
    ]


class Chat:
    """A chat, by the export's `id` and `type`. `info.id` is the id that the Bot API gives it."""

    def __init__(self, id: str | None, kind: str, name: str) -> None:
        is_large = kind.endswith(("supergroup", "channel"))
        self._link = f"https://t.me/c/{id}/" if id and is_large else None
        self._bot = f"user{id}" if kind == "bot_chat" else ""
        self._own_ids = (f"channel{id}", f"chat{id}")
        if id and id.isdigit() and (is_large or kind.endswith("group")):
            id = str(-int(id) - _FIRST_CHANNEL_ID * is_large)
        visibility = Visibility.PRIVATE if kind else Visibility.UNKNOWN
        if kind.startswith("public"):
            visibility = Visibility.PUBLIC
        self.info = ChannelInfo("telegram", id, name, visibility=visibility)
        self.topics = Topics()

    def message(self, record: Record) -> Message:
        """One message as Desktop exports it. A person's id is like `user215`, or `channel7`."""
        id, is_event = id_of(record["id"]), record["type"] == "service"
        author, author_id = ("actor", "actor_id") if is_event else ("from", "from_id")
        time, who = record.get("date_unixtime") or record.get("date"), record.get(author_id)
        if record.get("action") == "topic_created":
            self.topics.add(id, str(record.get("title") or id))
        peer = record.get("reply_to_peer_id")
        elsewhere = peer is not None and str(peer) not in self._own_ids
        message = Message(
            _plain(record.get("text")) or (_event(record) if is_event else _media(record)),
            record.get(author) or str(who or ""),
            parse_instant(time) if time else None,
            id,
            self.info.name,
            is_event,
            who == self._bot and not is_event,
            self._link and self._link + id,
            None if elsewhere else optional_id(record.get("reply_to_message_id")),
        )
        message.person = person_of(f"user{who}" if type(who) is int else who)
        message.channel_info = self.info
        # Old exports give every unedited message the start of 1970.
        if (edited := record.get("edited_unixtime") or record.get("edited")) and (
            not str(edited).startswith(("1970-", "1969-", "0"))
        ):
            message.edited = parse_instant(edited)
        if reactions := record.get("reactions"):
            message.reactions = reactions_of(
                (
                    r.get("emoji") or r.get("type"),
                    r.get("count"),
                    (person.get("from_id") for person in r.get("recent") or ()),
                )
                for r in reactions
            )
        return message


def _export(file: File, entry: Record, records: Iterable[Any]) -> Export:
    id, kind = optional_id(entry.get("id")), str(entry.get("type") or "")
    unnamed = "Saved Messages" if kind == "saved_messages" else id or file.origin.channel
    chat = Chat(id, kind, str(entry.get("name") or unnamed))
    if id is None:
        chat.info = chat.info._replace(folder=file.origin.key[0])
    messages = converted("Telegram", f"{file.name}, {chat.info.name}", records, chat.message)
    key = ("telegram", chat.info.id) if id else (file.origin.key, chat.info.name)
    if kind.endswith("supergroup"):
        messages = map(chat.topics.noted, messages)
    return chat.topics.applied_to(export_of(file, messages, key))


class Topics:
    """A forum's topics. Every plain post in one links to the event that made it."""

    def __init__(self) -> None:
        self.titles: dict[str, str] = {}  # By that event's id.
        self._used: set[str] = set()
        self._first_id: tuple[int, str] | None = None
        self._links_to_older: dict[str, Counter[str]] = defaultdict(Counter)  # By author.

    def add(self, id: str, title: str) -> None:
        self.titles[id] = f"{title} ({id})" if title in self._used else title
        self._used.add(title)

    def noted(self, message: Message) -> Message:
        """Count a link to a message from before the export. Ids are numbers, and grow."""
        self._first_id = self._first_id or (len(message.id), message.id)
        if (target := message.reply_to) and (len(target), target) < self._first_id:
            self._links_to_older[target][message.who] += 1
        return message

    def applied_to(self, export: Export) -> Export:
        is_forum = bool(self.titles)
        for id, authors in self._links_to_older.items():
            # A popular message gets about one reply from each person. In a topic they go on.
            talk = is_forum or authors.total() >= 2 * len(authors)
            if talk and authors.total() >= _POSTS_THAT_SHOW_A_TOPIC:
                self.titles.setdefault(id, f"topic {id}")
        if not self.titles:
            return export
        targets = {message.reply_to for message in export.messages()}
        return export.through(partial(self._in_sections, targets))

    def _in_sections(
        self, targets: set[str | None], messages: Iterable[Message]
    ) -> Iterator[Message]:
        sections: dict[str | None, str] = {}
        for message in messages:
            if message.id in self.titles:
                message.section = self.titles[message.id]
            elif message.reply_to in self.titles:
                message.section, message.reply_to = self.titles[message.reply_to], None
            elif message.reply_to in sections:
                message.section = sections[message.reply_to]
            if message.section and message.id in targets:
                sections[message.id] = message.section
            yield message


def _plain(text: Any) -> Any:
    if isinstance(text, list):
        return "".join([part if isinstance(part, str) else part["text"] for part in text])
    return text


def _event(record: Record) -> str:
    members = ", ".join(filter(None, record.get("members") or ()))
    action = str(record.get("action") or "").replace("_", " ")
    return ": ".join(filter(None, (action, record.get("title") or members)))


def _media(record: Record) -> Any:
    if poll := record.get("poll"):
        return _plain(poll.get("question")) or ""
    if checklist := record.get("todo_list"):
        items = (_plain(item.get("text")) for item in checklist.get("answers") or ())
        return lines_of(_plain(checklist.get("title")), *items)
    if invoice := record.get("invoice_information"):
        return lines_of(invoice.get("title"), invoice.get("description"))
    if words := lines_of(*map(record.get, ("place_name", "address", "game_title"))):
        return words
    kind = record.get("media_type") or next((kind for kind in _MEDIA if kind in record), "")
    name = record.get("file_name") or kind.removesuffix("_information").replace("_", " ")
    return record.get("sticker_emoji") or (name and f"[{name}]")
