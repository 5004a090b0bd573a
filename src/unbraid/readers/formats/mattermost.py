"""Mattermost's bulk export: JSON Lines of teams, channels, users and then posts."""

from collections.abc import Iterator
from operator import attrgetter

from unbraid.chat import ChannelInfo, Message, Person, Visibility
from unbraid.readers.app_json import Record, expecting, exports_of, lines_of
from unbraid.readers.base import Export, Hints, NotChat
from unbraid.readers.decoding import line_blocks
from unbraid.readers.files import File
from unbraid.readers.json_text import parse_json
from unbraid.readers.people import person_of, reactions_of
from unbraid.readers.times import parse_instant

_KINDS = {"channel", "user", "bot", "post", "direct_post"}
_VISIBILITIES = {"O": Visibility.PUBLIC, "P": Visibility.PRIVATE}


def read(file: File, hints: Hints) -> list[Export]:
    exports = exports_of(file, _Server().messages(file), attrgetter("channel_info"))
    for channel, export in exports.items():
        if channel:
            export.key, export.home = ("mattermost", channel.id), channel.home
    return list(exports.values())


class _Server:
    def __init__(self) -> None:
        self._channels: dict[str, ChannelInfo] = {}
        self._people: dict[str, Person | None] = {}
        self._bots: set[str] = set()

    def messages(self, file: File) -> Iterator[Message]:
        number, has_version = 0, False
        with file.open() as stream, expecting("Mattermost", lambda: f"{file.name}, line {number}"):
            for first, lines in line_blocks(stream, file.name):
                for number, line in enumerate(lines, first + 1):
                    for record in parse_json(line, file.name, number):
                        if not (has_version := has_version or record.get("type") == "version"):
                            raise NotChat(
                                f"{file.name}: does not start as Mattermost's export does."
                            )
                        for kind in record.keys() & _KINDS:
                            yield from self._take(kind, record[kind])

    def _take(self, kind: str, entry: Record) -> Iterator[Message]:
        if kind == "channel":
            self._channel(entry["team"], entry["name"], entry.get("type"))
        elif kind == "user":
            name = entry["username"]
            whole = f"{entry.get('first_name') or ''} {entry.get('last_name') or ''}".strip()
            self._people[name] = person_of(None, name, whole, entry.get("nickname"))
        elif kind == "bot":
            self._bots.add(entry["username"])
        else:
            if kind == "post":
                channel = self._channel(entry["team"], entry["channel"], None)
            else:
                channel = self._channel("", ", ".join(sorted(entry["channel_members"])), "P")
            yield (post := self._message(entry, channel, None))
            for reply in entry.get("replies") or ():
                yield self._message(reply, channel, post.id)

    def _channel(self, team: str, name: str, kind: str | None) -> ChannelInfo:
        id = f"{team}/{name}"
        if id not in self._channels:
            visibility = _VISIBILITIES.get(kind or "", Visibility.UNKNOWN)
            self._channels[id] = ChannelInfo("mattermost", id, name, team, team, visibility)
        return self._channels[id]

    def _message(self, post: Record, channel: ChannelInfo, root: str | None) -> Message:
        user, props = post["user"], post.get("props") or {}
        cards, files = props.get("attachments") or (), post.get("attachments") or ()
        text = post.get("message") or lines_of(
            *(card.get(part) for card in cards for part in ("pretext", "title", "text")),
            *(f"[{file['path'].rpartition('/')[2]}]" for file in files),
        )
        message = Message(
            text,
            props.get("override_username") or user,
            parse_instant(post["create_at"]),
            f"{post['create_at']}-{user}",  # The export has no ids, and this much never changes.
            channel.name,
            str(post.get("type")).startswith("system_"),
            user in self._bots or "true" in (props.get("from_bot"), props.get("from_webhook")),
            reply_to=root,
        )
        message.channel_info = channel
        message.person = self._people.get(user) if message.author == user else None
        if post.get("edit_at"):
            message.edited = parse_instant(post["edit_at"])
        if reactions := post.get("reactions"):
            message.reactions = reactions_of((r["emoji_name"], 1, [r["user"]]) for r in reactions)
        return message
