"""The Bot API's objects in the shape of Telegram Desktop's export, which the reader converts."""

from unbraid.chat import Message
from unbraid.readers.app_json import Record
from unbraid.readers.formats.telegram import Chat

# Elsewhere each account numbers the messages for itself, so an export's ids are not the bot's.
WITH_SHARED_IDS = ("supergroup", "channel")

_OWN_ID = "bot-"
_FIRST_CHANNEL_ID = 10**12
_MEDIA_TYPES = {
    "sticker": "sticker",
    "animation": "animation",
    "voice": "voice_message",
    "video_note": "video_message",
    "video": "video_file",
    "audio": "audio_file",
}
_ACTIONS = {
    "new_chat_members": "invite_members",
    "left_chat_member": "remove_members",
    "new_chat_title": "edit_group_title",
    "new_chat_photo": "edit_group_photo",
    "delete_chat_photo": "delete_group_photo",
    "group_chat_created": "create_group",
    "migrate_to_chat_id": "migrate_to_supergroup",
    "migrate_from_chat_id": "migrate_from_group",
    "pinned_message": "pin_message",
    "forum_topic_created": "topic_created",
}
# What a person can send. A message with none of these is an event.
_CONTENT = (
    *("text", "caption", "photo", "document", "poll", "checklist", "location", "contact"),
    *("dice", "game", "story", "paid_media", "invoice", *_MEDIA_TYPES),
)


def chat_of(entry: Record) -> Chat:
    kind = entry["type"]
    if kind == "private":
        kind = "personal_chat"
    else:
        kind = f"{'public' if entry.get('username') else 'private'}_{kind}"
    return Chat(str(_own_number(entry["id"])), kind, _name(entry))


def id_in(chat: Record, number: int | str) -> str:
    return str(number) if chat["type"] in WITH_SHARED_IDS else f"{_OWN_ID}{number}"


def number_of(message: Message) -> int | None:
    """A stored message's Bot API id, or None if it only has an export's own id.

    A message with a link is from a chat where exports and bots share ids.
    """
    is_known = message.url or message.id.startswith(_OWN_ID)
    return int(message.id.removeprefix(_OWN_ID)) if is_known else None


def sender_id(sender: Record) -> str:
    """A person's id, or that of a chat in whose name someone writes."""
    id = sender["id"]
    kind = "user" if id > 0 else "channel" if id < -_FIRST_CHANNEL_ID else "chat"
    return f"{kind}{_own_number(id)}"


def as_exported(message: Record) -> Record:
    sender = message.get("sender_chat") or message.get("from") or message["chat"]
    record = {"id": message["message_id"], "date_unixtime": message["date"]}
    if message.keys().isdisjoint(_CONTENT):
        people = message.get("new_chat_members") or [message.get("left_chat_member")]
        other = next((key for key in message if key.startswith(("forum_", "video_chat_"))), "event")
        return record | {
            "type": "service",
            "actor": _name(sender),
            "actor_id": sender_id(sender),
            "action": next((name for key, name in _ACTIONS.items() if key in message), other),
            "title": message.get("new_chat_title")
            or message.get("forum_topic_created", {}).get("name"),
            "members": [_name(person) for person in people if person],
        }
    record |= {
        "type": "message",
        "from": _name(sender),
        "from_id": sender_id(sender),
        "text": _text(message),
        "edited_unixtime": message.get("edit_date"),
        "reply_to_message_id": message.get("reply_to_message", {}).get("message_id"),
    }
    return record | _media(message)


def _text(message: Record) -> list[Record | str]:
    """The text in parts, where a link that hides behind words is a part of its own."""
    text: str = message.get("text") or message.get("caption") or ""
    units, parts, position = text.encode("utf-16-le", "surrogatepass"), list[Record | str](), 0

    def between(start: int, end: int | None) -> str:
        return units[2 * start : end and 2 * end].decode("utf-16-le", "replace")

    for entity in message.get("entities") or message.get("caption_entities") or ():
        if entity["type"] == "text_link" and entity["offset"] >= position:
            start, end = entity["offset"], entity["offset"] + entity["length"]
            link = {"type": "text_link", "text": between(start, end), "href": entity["url"]}
            parts += between(position, start), link
            position = end
    return [*parts, between(position, None)]


def _media(message: Record) -> Record:
    kind = next((kind for kind in (*_MEDIA_TYPES, "document") if kind in message), None)
    file, venue = message[kind] if kind else {}, message.get("venue", {})
    checklist = message.get("checklist")
    found = {
        "media_type": _MEDIA_TYPES.get(kind or ""),
        "file": kind,
        "file_name": file.get("file_name"),
        "sticker_emoji": file.get("emoji") or message.get("dice", {}).get("emoji"),
        "photo": message.get("photo"),
        "poll": message.get("poll"),
        "todo_list": checklist and {"title": checklist["title"], "answers": checklist["tasks"]},
        "invoice_information": message.get("invoice"),
        "game_title": message.get("game", {}).get("title"),
        "place_name": venue.get("title"),
        "address": venue.get("address"),
        "location_information": message.get("location"),
        "contact_information": message.get("contact"),
    }
    return {name: value for name, value in found.items() if value}


def _name(entry: Record) -> str:
    names = (entry.get(part) for part in ("title", "first_name", "last_name"))
    return " ".join(filter(None, names)) or str(entry["id"])


def _own_number(id: int) -> int:
    """The id as in an export. The Bot API negates a group's, and also offsets a supergroup's."""
    return abs(id) % _FIRST_CHANNEL_ID if id < 0 else id
