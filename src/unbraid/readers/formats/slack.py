"""Slack's workspace export: a list of messages for each channel and day, beside lists of names."""

import re
from collections import Counter
from collections.abc import Iterable, Iterator
from functools import partial
from pathlib import Path
from typing import Any

from unbraid.chat import ChannelInfo, Message, Person, Visibility, seconds
from unbraid.readers.app_json import Record, converted, expecting, export_of, lines_of, optional_id
from unbraid.readers.base import Export
from unbraid.readers.decoding import unescape, without_surrogates
from unbraid.readers.files import File
from unbraid.readers.json_text import load_json
from unbraid.readers.people import person_of, reactions_of
from unbraid.readers.times import parse_instant

_EVENTS = (
    *("channel_", "group_", "pinned_item", "unpinned_item", "reminder_add", "joiner_notification"),
    *("bot_add", "bot_remove", "bot_enable", "bot_disable", "app_conversation_", "sh_room_"),
    *("message_changed", "message_deleted", "tabbed_canvas_updated", "huddle_", "tombstone"),
    *("ekm_access_denied", "document_mention", "canvas_sharing_message"),
)
_CHANGES = ("message_changed", "message_deleted")
_BRACKETS = re.compile(r"<([@#!]|(?=[a-zA-Z][\w+.-]{0,30}:))([^<>|]+)(?:\|([^<>]*))?>")
_PRIVATE_KINDS = ("is_private", "is_group", "is_im", "is_mpim")


def read(file: File, document: Record, records: Iterable[Any]) -> list[Export]:
    top = file.path.parent.parent if file.origin.day else file.path.parent
    if top not in file.shared:
        file.shared[top] = _listed_workspace(file, top)
    workspace: Workspace = file.shared[top]
    channel = _channel_of(file, document, workspace)
    key = ("slack", channel.id) if channel.id else (channel.folder, channel.name)
    # An edit or a deletion is in the file of its own day, which can be later than its target's.
    changes: dict[str, Record] = file.shared.setdefault(("changes", key), {})

    def convert(record: Record) -> Message:
        if record.get("subtype") in _CHANGES:
            _note_change(record, changes)
        return workspace.message(record, channel)

    def apply_changes(messages: Iterable[Message]) -> Iterator[Message]:
        for message in messages:
            if change := changes.get(message.id):
                time = parse_instant(change["ts"])
                if not message.edited or seconds(message.edited) <= seconds(time):
                    message.text, message.edited = workspace.text(change), time
            yield message

    messages = converted("Slack", file.name, _with_nested_replies(records), convert)
    export = export_of(file, messages, key, channel.home)
    return [export.through(lambda found: apply_changes(found) if changes else found)]


class Workspace:
    """The people and channels of a workspace, which its messages know only by id."""

    def __init__(self, team: str = "", home: str = "") -> None:
        self.team, self.home = team, home
        self.names: dict[str, str] = {}
        self.channels: dict[str, ChannelInfo] = {}
        self.channel_of_folder: dict[str, ChannelInfo] = {}
        self._people: dict[str, Person | None] = {}
        self._bots = {"USLACKBOT"}

    def add_person(self, user: Record) -> None:
        """Take an entry of `users.json`, or of `users.list`."""
        id, profile = user["id"], user.get("profile") or {}
        names = [profile.get("display_name"), profile.get("real_name"), user.get("real_name")]
        names += profile.get("name"), user.get("name")
        self.names[id] = next(filter(None, names), id)
        self._people[id] = person_of(id, self.names[id], *names)
        if user.get("is_bot"):
            self._bots.add(id)

    def add_channel(self, entry: Record, visibility: Visibility) -> ChannelInfo:
        """Take an entry of `channels.json` and the like, or of `conversations.list`."""
        id = str(entry["id"])
        if any(entry.get(kind) for kind in _PRIVATE_KINDS) or id.startswith("D"):
            visibility = Visibility.PRIVATE
        # Direct messages have no name, and their folder has their id.
        members = (self.names.get(member, member) for member in entry.get("members") or ())
        name = str(entry.get("name") or ", ".join(members) or id)
        channel = self.channels[id] = ChannelInfo(
            "slack", id, name, self.team, self.home, visibility
        )
        self.channel_of_folder[entry.get("name") or id] = self.channel_of_folder[id] = channel
        return channel

    def message(self, record: Record, channel: ChannelInfo) -> Message:
        """One message of an export, of `conversations.history` or of an event."""
        ts, subtype = str(record["ts"]), record.get("subtype") or ""
        root = optional_id(record.get("thread_ts"))
        root = None if root == ts else root
        url = channel.id and f"https://slack.com/archives/{channel.id}/p{ts.replace('.', '')}"
        is_gone = subtype in _CHANGES or subtype == "tombstone" or record.get("is_deleted")
        author, person = self._author(record)
        message = Message(
            "" if is_gone else self.text(record),
            author,
            parse_instant(record["ts"]),
            ts,
            channel.name,
            subtype.startswith(_EVENTS),
            self._is_bot(record),
            f"{url}?thread_ts={root}&cid={channel.id}" if url and root else url,
            root,
        )
        message.person, message.channel_info = person, channel
        if edited := (record.get("edited") or {}).get("ts"):
            message.edited = parse_instant(edited)
        if reactions := record.get("reactions"):
            message.reactions = reactions_of(
                (r["name"], r.get("count"), r.get("users") or ()) for r in reactions
            )
        return message

    def _author(self, record: Record) -> tuple[Any, Person | None]:
        user = record.get("user") or (record.get("comment") or {}).get("user") or ""
        if record.get("username") and record.get("subtype") == "bot_message":
            # A bridge posts for many people under one bot_id, so only the name tells them apart.
            return record["username"], None
        if user and user not in self.names and (profile := record.get("user_profile")):
            self.add_person({"id": user, "profile": profile})  # A guest, whom others can mention.
        if user in self.names:
            return self.names[user], self._people[user]
        bot = record.get("username") or (record.get("bot_profile") or {}).get("name")
        id = user or record.get("bot_id") or ""
        return bot or id, person_of(id)

    def _is_bot(self, record: Record) -> bool:
        # What a person sends through an app has a bot_id too.
        user = record.get("user")
        by_app = bool(record.get("bot_id")) and user not in self.names
        return by_app or user in self._bots or record.get("subtype") == "bot_message"

    def text(self, record: Record) -> str:
        """What a reader of the message saw."""
        text = record.get("text") or ""
        if text == "This content can't be displayed.":
            text = ""
        if not text or not record.keys().isdisjoint(("blocks", "attachments", "files", "file")):
            text = lines_of(*_shown(text, record))
        return unescape(_BRACKETS.sub(self._resolved, text) if "<" in text else text)

    def _resolved(self, match: re.Match[str]) -> str:
        sign, target, label = match.groups()
        if sign == "@":
            return "@" + (self.names.get(target) or label or target)
        if sign == "#":
            return "#" + (
                label or (target in self.channels and self.channels[target].name) or target
            )
        if sign == "!" and not target.startswith("date^"):
            return "@" + (label or target.rpartition("^")[2]).removeprefix("@")
        if not label or not target.startswith("http"):
            return label or target.removeprefix("mailto:")
        # An address that was typed bare is its own label, at times cut short.
        if label.rstrip("/") == target.partition("//")[2].rstrip("/"):
            return label
        is_address = "/" in label and label.rstrip("…") in target
        return target if is_address else f"{label} ({target})"


def _listed_workspace(file: File, root: Path) -> Workspace:
    def entries(folder: Path, listing: str) -> list[Any]:
        found = file.neighbour(folder / f"{listing}.json")
        return load_json(found)[0] if found else []

    workspace = Workspace(home=without_surrogates(root.stem))
    with expecting("Slack", partial(str, root / "users.json")):
        # Enterprise Grid has each workspace in teams/NAME, and lists the people at the top.
        above = entries(root.parent.parent, "org_users") if root.parent.name == "teams" else []
        users = entries(root, "users")
        for user in (*above, *entries(root, "org_users"), *users):
            workspace.add_person(user)
        # Guests from other workspaces are listed too.
        teams = Counter(str(user["team_id"]) for user in users if user.get("team_id"))
        workspace.team = max(teams, key=teams.__getitem__, default="")
    for listing in "channels", "groups", "mpims", "dms":
        visibility = Visibility.PUBLIC if listing == "channels" else Visibility.PRIVATE
        with expecting("Slack", partial(str, root / f"{listing}.json")):
            for entry in entries(root, listing):
                workspace.add_channel(entry, visibility)
    return workspace


def _channel_of(file: File, document: Record, workspace: Workspace) -> ChannelInfo:
    if id := optional_id(document.get("channel_id")):  # From slackdump.
        entry = {"id": id, "name": document.get("name")}
        return workspace.channels.get(id) or workspace.add_channel(entry, Visibility.UNKNOWN)
    folder = without_surrogates(file.path.parent.name)
    if listed := workspace.channel_of_folder.get(folder):
        return listed
    channel = file.origin.info("slack")._replace(workspace=workspace.team)
    if file.origin.day and workspace.names:
        channel = channel._replace(name=folder, home=workspace.home)
    if re.fullmatch(r"D[A-Z0-9]{8,}|mpdm-.*", channel.name):
        channel = channel._replace(visibility=Visibility.PRIVATE)
    return channel


def _with_nested_replies(records: Iterable[Any]) -> Iterator[Any]:
    for record in records:
        yield record
        if "slackdump_thread_replies" in record:
            replies = record["slackdump_thread_replies"] or ()
            yield from (reply for reply in replies if reply["ts"] != record["ts"])


def _note_change(record: Record, changes: dict[str, Record]) -> None:
    """Where a workspace keeps its edits and deletions, each is a record of its own."""
    before = record.get("original") or record.get("previous_message") or {}
    after = record.get("message") or record
    target = str(record.get("deleted_ts") or before.get("ts") or after["ts"])
    if target not in changes or float(record["ts"]) >= float(changes[target]["ts"]):
        is_deleted = record["subtype"] == "message_deleted"
        changes[target] = ({} if is_deleted else after) | {"ts": record["ts"]}


def _shown(text: str, record: Record) -> Iterator[Any]:
    """The parts of a message. What a person types is in `text`, and again in a rich text block."""
    yield text
    blocks = record.get("blocks") or []
    if text:
        blocks = [block for block in blocks if block.get("type") != "rich_text"]
    yield from (line for line in _words(blocks) if line not in text)
    for attachment in record.get("attachments") or ():
        is_forward = attachment.get("is_share") or attachment.get("is_msg_unfurl")
        is_preview = attachment.keys() & {"from_url", "original_url", "app_unfurl_url"}
        if not text or is_forward or not is_preview:
            yield _attachment(attachment)
    yield from _file_names(record)


def _file_names(record: Record) -> Iterator[str]:
    for file in record.get("files") or ([record["file"]] if record.get("file") else ()):
        yield f"[{file.get('name') or file.get('title') or 'file'}]"


def _attachment(attachment: Record) -> Any:
    fields = attachment.get("fields") or ()
    words = lines_of(
        *(attachment.get(part) for part in ("pretext", "title", "text")),
        *(f"{field.get('title', '')}: {field.get('value', '')}" for field in fields),
    )
    return lines_of(*_shown(words, attachment)) or attachment.get("fallback")


def _words(blocks: list[Any]) -> Iterator[str]:
    """The lines of Block Kit blocks, in the markup that `text` has."""
    for block in blocks:
        kind, inner = block.get("type") or "", block.get("elements") or block.get("fields")
        if kind in ("rich_text_section", "rich_text_preformatted", "rich_text_quote"):
            yield "".join(map(_marked_up, inner or ()))
        elif kind != "actions":
            text = block.get("text") or ""
            yield text if isinstance(text, str) else text.get("text", "")
            yield from _words(inner or [])


def _marked_up(element: Record) -> str:
    for key, form in ("user_id", "<@{}>"), ("channel_id", "<#{}>"), ("range", "<!{}>"):
        if key in element:
            return form.format(element[key])
    if element.get("type") == "emoji":
        return f":{element['name']}:"
    text: str = element.get("text") or element.get("url") or ""
    return text.replace("&", "&amp;").replace("<", "&lt;")
