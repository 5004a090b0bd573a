"""Slack's workspace export: a list of messages for each channel and day, beside lists of names."""

import re
from collections.abc import Iterable, Iterator
from functools import partial
from pathlib import Path
from typing import Any

from unbraid.chat import Message
from unbraid.readers.app_json import (
    Record,
    convert_all,
    expecting,
    export_of,
    lines_of,
    optional_id,
)
from unbraid.readers.base import Export
from unbraid.readers.decoding import unescape, without_surrogates
from unbraid.readers.files import File
from unbraid.readers.json_text import load_json
from unbraid.readers.times import parse_instant

_EVENTS = (
    *("channel_", "group_", "pinned_item", "unpinned_item", "reminder_add", "joiner_notification"),
    *("bot_add", "bot_remove", "bot_enable", "bot_disable", "app_conversation_", "sh_room_"),
    *("message_changed", "message_deleted", "tabbed_canvas_updated"),
)
_BRACKETS = re.compile(r"<([@#!]|(?=[a-zA-Z][\w+.-]{0,30}:))([^<>|]+)(?:\|([^<>]*))?>")


def read(file: File, document: Record, records: Iterable[Any]) -> list[Export]:
    folder = file.path.parent
    top = folder.parent if file.origin.day else folder
    if top not in file.shared:
        file.shared[top] = _Workspace(file, top)
    workspace: _Workspace = file.shared[top]
    folder_name = without_surrogates(folder.name)
    id = workspace.channel_of_folder.get(folder_name)
    in_export = id or (file.origin.day and workspace.people)
    channel = workspace.channels[id] if id else folder_name if in_export else file.origin.channel

    def convert(record: Record) -> Message:
        ts, subtype = str(record["ts"]), record.get("subtype") or ""
        root = optional_id(record.get("thread_ts"))
        root = None if root == ts else root
        url = id and f"https://slack.com/archives/{id}/p{ts.replace('.', '')}"
        return Message(
            workspace.text(record),
            workspace.author(record),
            parse_instant(record["ts"]),
            ts,
            channel,
            subtype.startswith(_EVENTS),
            workspace.is_bot(record),
            f"{url}?thread_ts={root}&cid={id}" if url and root else url,
            root,
        )

    messages = convert_all("Slack", file.name, records, convert)
    key = ("slack", id, workspace.team) if id else folder if in_export else file.origin.key
    return [export_of(file.name, messages, key, without_surrogates(top.stem))]


class _Workspace:
    def __init__(self, file: File, root: Path) -> None:
        self.people: dict[str, str] = {}
        self.channels: dict[str, str] = {}
        self.channel_of_folder: dict[str, str] = {}
        self.team = ""
        self._bots = {"USLACKBOT"}
        for listing in ("org_users", "users", "channels", "groups", "mpims", "dms"):
            if found := file.neighbour(root / f"{listing}.json"):
                add = self._add_person if listing.endswith("users") else self._add_channel
                with expecting("Slack", partial(str, found.name)):
                    for entry in load_json(found)[0]:
                        add(entry)

    def _add_person(self, user: Record) -> None:
        self.people[user["id"]] = _name(user.get("profile") or {}, user) or user["id"]
        self.team = self.team or str(user.get("team_id", ""))
        if user.get("is_bot"):
            self._bots.add(user["id"])

    def _add_channel(self, channel: Record) -> None:
        # Direct messages have no name, and their folder has their id.
        members = (self.people.get(member, member) for member in channel.get("members") or ())
        id = str(channel["id"])
        self.channels[id] = str(channel.get("name") or ", ".join(members) or id)
        self.channel_of_folder[channel.get("name") or id] = self.channel_of_folder[id] = id

    def author(self, record: Record) -> Any:
        user = record.get("user") or (record.get("comment") or {}).get("user") or ""
        if record.get("username") and record.get("subtype") == "bot_message":
            return record["username"]
        if user in self.people:
            return self.people[user]
        if name := _name(record.get("user_profile") or {}, {}):
            self.people[user] = name  # A guest, whom others can mention.
        bot = record.get("username") or (record.get("bot_profile") or {}).get("name")
        return name or bot or user or record.get("bot_id") or ""

    def is_bot(self, record: Record) -> bool:
        # What a person sends through an app has a bot_id too.
        user = record.get("user")
        by_app = bool(record.get("bot_id")) and user not in self.people
        return by_app or user in self._bots or record.get("subtype") == "bot_message"

    def text(self, record: Record) -> str:
        text = record.get("text")
        if not text or text == "This content can't be displayed.":
            files = record.get("files") or ([record["file"]] if record.get("file") else ())
            text = lines_of(
                *self._words(record.get("blocks") or []),
                *(self._attachment(attachment) for attachment in record.get("attachments") or ()),
                *(f"[{file.get('name') or file.get('title') or 'file'}]" for file in files),
            )
        return unescape(_BRACKETS.sub(self._resolved, text) if "<" in text else text)

    def _attachment(self, attachment: Record) -> Any:
        shown = lines_of(
            *(attachment.get(part) for part in ("pretext", "title", "text")),
            *(
                f"{f.get('title', '')}: {f.get('value', '')}"
                for f in attachment.get("fields") or ()
            ),
            *self._words(attachment.get("blocks") or []),
        )
        return shown or attachment.get("fallback")

    def _words(self, blocks: list[Any]) -> Iterator[str]:
        """The lines of Block Kit blocks, in the markup that `text` has."""
        for block in blocks:
            kind, inner = block.get("type") or "", block.get("elements") or block.get("fields")
            if kind in ("rich_text_section", "rich_text_preformatted", "rich_text_quote"):
                yield "".join(map(_marked_up, inner or ()))
            elif kind != "actions":
                text = block.get("text") or ""
                yield text if isinstance(text, str) else text.get("text", "")
                yield from self._words(inner or [])

    def _resolved(self, match: re.Match[str]) -> str:
        sign, target, label = match.groups()
        if sign == "@":
            return "@" + (self.people.get(target) or label or target)
        if sign == "#":
            return "#" + (label or self.channels.get(target) or target)
        if sign == "!" and not target.startswith("date^"):
            return "@" + (label or target.rpartition("^")[2]).removeprefix("@")
        return label or target.removeprefix("mailto:")


def _name(profile: Record, user: Record) -> Any:
    names = (profile.get("display_name"), profile.get("real_name"), user.get("real_name"))
    return next(filter(None, names), None) or profile.get("name") or user.get("name")


def _marked_up(element: Record) -> str:
    for key, form in ("user_id", "<@{}>"), ("channel_id", "<#{}>"), ("range", "<!{}>"):
        if key in element:
            return form.format(element[key])
    if element.get("type") == "emoji":
        return f":{element['name']}:"
    text: str = element.get("text") or element.get("url") or ""
    return text.replace("&", "&amp;").replace("<", "&lt;")
