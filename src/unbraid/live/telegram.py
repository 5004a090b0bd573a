"""Follow Telegram groups as a bot, through the Bot API."""

import datetime as dt
import re
import time
from typing import Any

import httpx2

from unbraid.chat import ChannelInfo, Message, Visibility
from unbraid.chat.changes import Change, Reacted
from unbraid.chat.naming import plain_name
from unbraid.errors import UnbraidError
from unbraid.live.address import Address, api_site
from unbraid.live.http import direct_or_proxied, fault_of
from unbraid.live.mirror import Mirror
from unbraid.live.secrets import secret
from unbraid.live.service import Service, Unanswered, patiently
from unbraid.live.telegram_records import (
    WITH_SHARED_IDS,
    as_exported,
    chat_of,
    id_in,
    number_of,
    sender_id,
)
from unbraid.readers.app_json import Record
from unbraid.readers.people import emoji_of
from unbraid.retrying import Transient
from unbraid.store.bookmarks import Bookmark
from unbraid.store.channels import digest
from unbraid.triage.ranking import DAY

TOKEN = "UNBRAID_TELEGRAM_TOKEN"

_WHAT = "the token that @BotFather gave your bot, such as 123456:ABC-DEF"
_MESSAGES = ("message", "edited_message", "channel_post", "edited_channel_post")
_UPDATES = (*_MESSAGES, "message_reaction", "my_chat_member")
_SECONDS_OF_A_POLL = 25
_SECONDS_BETWEEN_BOOKMARKS = 600
_FILL_IT = "To add it, export the chat from Telegram Desktop as JSON, and `unbraid import` that."
_PRIVACY_MODE = (
    "Privacy mode is on, so the bot hears only commands, except where it is an administrator. "
    "Send /setprivacy to @BotFather, choose Disable, then remove the bot and add it again."
)


class Refused(UnbraidError):
    pass


class Telegram(Service):
    app, name, reply_limit = "telegram", "Telegram", 4096
    has_history = False

    def __init__(self, address: Address) -> None:
        token = secret(TOKEN, _WHAT)
        if not re.fullmatch(r"\d+:[\w-]+", token):
            raise UnbraidError(f"{TOKEN} is not a bot's token. Set it to {_WHAT}.")
        self.key = f"telegram {token.partition(':')[0]}"
        self._names = address.names
        self._site = f"{api_site('UNBRAID_TELEGRAM_API', 'https://api.telegram.org')}/bot{token}"
        self._topics: dict[tuple[str | None, str], str] = {}

    async def follow(self, mirror: Mirror) -> None:
        self._mirror, position = mirror, mirror.bookmark(self.key)
        # The chats that have been followed, each with a digest of what the address called it.
        # It stays followed when it is renamed, or grows into a supergroup with a new id.
        self._chats: dict[str, str] = position.get("chats", {})
        options = direct_or_proxied(self._site)
        async with httpx2.AsyncClient(timeout=_SECONDS_OF_A_POLL + 15, **options) as self._http:
            account = await self._call("getMe")
            self._id, self.me = account["id"], sender_id(account)
            await self._find_chats()
            await self._check_privacy_mode(account)
            updates = await self._call("getUpdates", timeout=0, allowed_updates=_UPDATES)
            could_come = any(not _is_handle(name) for name in self._names) or not self._names
            mirror.connected(f"Telegram: @{account['username']}", needs_a_channel=not could_come)
            self._say_what_is_missing(position.get("polled"))
            await self._poll(updates)

    async def post(self, to: Message, text: str, key: str) -> Message:
        assert to.channel_info and to.channel_info.id
        number = number_of(to)
        # With no parse_mode the text stays text, and Telegram has no mention of everyone.
        record = await self._call(
            "sendMessage",
            chat_id=int(to.channel_info.id),
            text=text,
            reply_parameters={"message_id": number} if number else None,
        )
        return self._message(record)

    async def _poll(self, updates: list[Record]) -> None:
        mirror, offset, live, saved_at = self._mirror, None, False, 0.0
        while True:
            for update in updates:
                with mirror.skipping_bad_records():
                    mirror.put(self._changes(update), live=live)
                offset = update["update_id"] + 1
            if updates or time.time() - saved_at > _SECONDS_BETWEEN_BOOKMARKS:
                saved_at = time.time()
                mirror.put([], Bookmark(self.key, {"polled": saved_at, "chats": dict(self._chats)}))
            # Asking for later updates discards these, so they must be stored first.
            await mirror.flush()
            if not live and updates:
                mirror.count_read(len(updates))
            elif not live:
                live = True
                mirror.up_to_date()
            # After a quiet week Telegram restarts update ids at random, so use an offset only once.
            updates = await self._call(
                "getUpdates",
                offset=offset if updates else None,
                timeout=_SECONDS_OF_A_POLL if live else 0,
                allowed_updates=_UPDATES,
            )

    def _changes(self, update: Record) -> list[Change]:
        kind = next((kind for kind in _UPDATES if kind in update), None)
        record = update[kind] if kind else None
        if not record:
            return []
        id = str(record["chat"]["id"])
        if older := record.get("migrate_from_chat_id"):
            self._note_migration(str(older), id)
        if not (channel := self._admit(record["chat"])):
            return []
        if newer := record.get("migrate_to_chat_id"):
            self._note_migration(id, str(newer))
        if kind in _MESSAGES:
            return [self._message(record)]
        if kind == "my_chat_member":
            if record["new_chat_member"]["status"] in ("left", "kicked"):
                self._mirror.unfollow(id)
                self._mirror.health.report(id, f"The bot was removed from {channel.name}.")
            return []
        who = sender_id(record.get("user") or record["actor_chat"])
        old, new = (
            {emoji_of(each.get("emoji") or each["type"]) for each in record[side]}
            for side in ("old_reaction", "new_reaction")
        )
        target = id_in(record["chat"], record["message_id"])
        return [Reacted(channel, target, emoji, who, emoji in new) for emoji in sorted(old ^ new)]

    def _message(self, record: Record) -> Message:
        chat = chat_of(record["chat"])
        message = chat.message(as_exported(record))
        if record["chat"]["type"] not in WITH_SHARED_IDS:
            message.id, message.numbered = id_in(record["chat"], message.id), True
            message.reply_to = message.reply_to and id_in(record["chat"], message.reply_to)
        message.bot = bool(record.get("from", {}).get("is_bot")) and "sender_chat" not in record
        if record.get("is_topic_message") or "forum_topic_created" in record:
            topic = str(record.get("message_thread_id") or message.id)
            message.section = self._title_of(topic, record, chat.info)
            # Every plain post in a topic looks like a reply to the event that made the topic.
            message.reply_to = None if message.reply_to == topic else message.reply_to
        return message

    def _title_of(self, topic: str, record: Record, channel: ChannelInfo) -> str:
        if (channel.id, topic) not in self._topics:
            target = record.get("reply_to_message") or {}
            made = record.get("forum_topic_created") or target.get("forum_topic_created") or {}
            near = (
                self._mirror.stored(channel, str(id)) for id in (topic, target.get("message_id"))
            )
            known = next((message.section for message in near if message and message.section), None)
            self._topics[channel.id, topic] = known or made.get("name") or f"topic {topic}"
        return self._topics[channel.id, topic]

    def _admit(self, entry: Record) -> ChannelInfo | None:
        """The chat, if the address names it, or names none and the chat is public."""
        mirror, info, id = self._mirror, chat_of(entry).info, str(entry["id"])
        names = {name.lower() if _is_handle(name) else plain_name(name) for name in self._names}
        by_handle = names & {id, f"@{entry.get('username', '').lower()}"}
        # Anybody can give a group any title, so a title stands for the first chat that has it.
        by_title = names & {plain_name(info.name)} if not _is_handle(info.name) else set()
        by_title = {title for title in by_title if digest(title) not in self._chats.values()}
        if found := by_handle or by_title:
            self._chats[id] = digest(min(found))
        is_named = self._chats.get(id, "") in map(digest, names)
        if not is_named and (self._names or info.visibility is not Visibility.PUBLIC):
            mirror.describe(info)
            mirror.unfollow(id)
            if not self._names and entry["type"] != "private":
                cure = f"Private groups are read only when named, as in 'telegram://{id}'."
                mirror.health.report(id, f"The bot is in {info.name}, which is private. {cure}")
            return None
        self._chats.setdefault(id, "")
        mirror.health.clear(id)
        mirror.caught_up.add(id)
        return info if mirror.follow(info) else None

    def _note_migration(self, older: str, newer: str) -> None:
        if older in self._chats:
            self._chats[newer] = self._chats[older]

    async def _find_chats(self) -> None:
        for handle in dict.fromkeys((*filter(_is_handle, self._names), *self._chats)):
            try:
                self._admit(await patiently(self._call, "getChat", chat_id=handle))
            except Refused as error:
                has_moved = list(self._chats.values()).count(digest(handle)) > 1
                if handle in self._names and not has_moved:
                    cure = "Add the bot to it, and check the id."
                    self._mirror.health.report(handle, f"Cannot open {handle} ({error}). {cure}")

    async def _check_privacy_mode(self, account: Record) -> None:
        is_deaf = not account.get("can_read_all_group_messages")
        if is_deaf and self._mirror.channels:
            is_deaf = False
            for id in [id for id in self._mirror.channels if id.startswith("-")]:
                try:
                    member = await patiently(
                        self._call, "getChatMember", chat_id=id, user_id=self._id
                    )
                    is_deaf |= member["status"] != "administrator"
                except Refused:
                    is_deaf = True
        if is_deaf:
            self._mirror.health.report("privacy", _PRIVACY_MODE)
        else:
            self._mirror.health.clear("privacy")

    def _say_what_is_missing(self, polled: float | None) -> None:
        if polled is None:
            self._mirror.note_gap(f"A bot cannot read history, so the past is missing. {_FILL_IT}")
        elif time.time() - polled > DAY:
            start, end = (dt.datetime.fromtimestamp(t, dt.UTC) for t in (polled, time.time() - DAY))
            self._mirror.note_gap(
                f"Telegram keeps messages for a bot for one day, so what was said from "
                f"{start:%Y-%m-%d %H:%M} to {end:%Y-%m-%d %H:%M} UTC is missing. {_FILL_IT}"
            )

    async def _call(self, method: str, **arguments: Any) -> Any:
        given = {name: value for name, value in arguments.items() if value is not None}
        try:
            answer = await self._http.post(f"{self._site}/{method}", json=given)
            body = answer.json() if answer.status_code < 500 else {}
        except httpx2.RequestError as error:
            raise fault_of(error) from None
        except ValueError:
            body = {}
        if body.get("ok"):
            return body["result"]
        status, said = answer.status_code, str(body.get("description") or "")
        if status == 429:
            wait = body.get("parameters", {}).get("retry_after")
            raise Transient("Telegram asks for a pause", wait=wait)
        if not said:
            raise Unanswered(f"Telegram answered {status}")
        if status == 401 or (status == 404 and method == "getMe"):
            raise UnbraidError(f"the token in {TOKEN} was refused. Set it to {_WHAT}.")
        if status == 409 and "webhook" in said.lower():
            raise UnbraidError("this bot has a webhook, which gets its messages. Make a new bot.")
        if status == 409:
            raise Transient("another program is reading this bot's messages. Stop it")
        raise Refused(said)


def _is_handle(name: str) -> bool:
    """Whether Telegram can look a chat up by it. It cannot by a title."""
    return re.fullmatch(r"-?\d+|@\w+", name) is not None
