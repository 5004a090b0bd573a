"""Follow a Discord server as a bot.

discord.py keeps the connection, the rate limits and the permissions. Messages are taken as raw
JSON, so that the reader of exports converts them too.
"""

import asyncio
import datetime as dt
import math
from collections.abc import AsyncIterator, Iterable, Mapping
from contextlib import suppress
from dataclasses import replace

import discord
import orjson

from unbraid.chat import ChannelInfo, Message, Reaction
from unbraid.chat.changes import Change, Deleted, Reacted
from unbraid.errors import UnbraidError
from unbraid.inbox.sources import SourceState
from unbraid.live.address import Address
from unbraid.live.discord_api import TOKEN, Api, Forbidden, Gone, translated
from unbraid.live.discord_server import Server, invitation
from unbraid.live.history import CatchUp
from unbraid.live.mirror import Mirror
from unbraid.live.secrets import secret
from unbraid.live.service import Service, patiently, quieten, together
from unbraid.readers.app_json import Record
from unbraid.readers.people import emoji_of
from unbraid.retrying import Transient
from unbraid.store.channels import digest
from unbraid.triage.effects import THANKS

_PAGE = 100
_THREAD_POINTER = 21
_INVALID_SESSION = 9
_SECONDS_FOR_THE_SERVER = 60
_QUICK_RESUMES = 3
_UNKNOWN_CHANNEL, _UNKNOWN_MESSAGE = 10003, 10008
_FIRST_ID_TIME = dt.datetime(2015, 1, 1, tzinfo=dt.UTC).timestamp()
# Discord resets a token that logs in 1,000 times in a day.
_QUICK_LOGINS, _SECONDS_BETWEEN_LATER_LOGINS = 100, 120


class Discord(Service):
    app, name, reply_limit = "discord", "Discord", 2000

    def __init__(self, address: Address) -> None:
        if not (address.place.isascii() and address.place.isdecimal()):
            raise address.refusal(
                "needs the server's id, which is the first number in any of its channels' links"
            )
        self.key = f"discord {address.place}"
        self._address = address
        self._token = secret(TOKEN, "your bot's token from the Discord Developer Portal")
        self._logins = 0
        # History gives only people's global names, so nicknames are remembered.
        self._nicks: dict[str, str | None] = {}
        quieten("discord")

    async def follow(self, mirror: Mirror) -> None:
        intents = discord.Intents(
            guilds=True, guild_messages=True, guild_reactions=True, message_content=True
        )
        client = discord.Client(
            intents=intents, enable_debug_events=True, max_messages=None, guild_ready_timeout=0.1
        )
        events: asyncio.Queue[str] = asyncio.Queue()

        @client.event
        async def on_socket_raw_receive(text: str) -> None:
            events.put_nowait(text)

        @client.event
        async def on_disconnect() -> None:
            events.put_nowait('{"t": "DISCONNECTED", "d": {}}')

        self._client, self._api, self._mirror = client, Api(client), mirror
        try:
            async with client:
                await translated(client.login, self._token)
                self._logins += 1
                await together(
                    translated(client.connect, reconnect=False), self._mirror_server(events)
                )
        except Transient as fault:
            if self._logins > _QUICK_LOGINS:
                fault.wait = max(fault.wait or 0, _SECONDS_BETWEEN_LATER_LOGINS)
            raise

    async def post(self, to: Message, text: str, key: str) -> Message:
        # A message that a thread has grown from is answered in that thread.
        place = to.id if to.id in self._server.threads else _place_of(to)
        body: Record = {"content": text, "nonce": digest(key), "enforce_nonce": True}
        body["allowed_mentions"] = {"parse": [], "replied_user": True}
        if place == _place_of(to):
            body["message_reference"] = {"message_id": to.id, "channel_id": place}
        if not await self._find(place):
            raise UnbraidError("its thread has been deleted, or the bot cannot see it")
        try:
            record = await self._api.call(
                "POST", "/channels/{channel_id}/messages", place, json=body
            )
        except Forbidden as error:
            link = invitation(self._client.application_id, self._address.place, replies=True)
            raise UnbraidError(f"the bot may not post there ({error}). Open {link}") from None
        [message] = self._messages(place, [record])
        return message

    async def history(
        self, channel: ChannelInfo, start: float, known: Mapping[str, Message]
    ) -> AsyncIterator[list[Change]]:
        assert channel.id
        for message in reversed(list(known.values())):
            if message.person and message.person.id and not message.bot:
                self._nicks.setdefault(message.person.id, message.author)
        after = _first_id_at(start)
        for place in await self._places(channel.id, after):
            async for page in self._pages(place, after, known):
                yield list(page)

    async def is_deleted(self, message: Message) -> bool:
        try:
            await self._api.get(f"messages/{message.id}", _place_of(message))
        except Gone as error:
            return error.code in (_UNKNOWN_CHANNEL, _UNKNOWN_MESSAGE)
        except Forbidden:
            pass
        return False

    async def _mirror_server(self, events: asyncio.Queue[str]) -> None:
        await self._client.wait_until_ready()
        async with asyncio.timeout(_SECONDS_FOR_THE_SERVER):
            # The library stops waiting for a large server's channels too soon.
            while getattr(self._client.get_guild(int(self._address.place)), "unavailable", False):
                await asyncio.sleep(0.1)
        assert self._client.user
        self.me = str(self._client.user.id)
        self._catch_up = CatchUp(self, self._mirror)
        self._server = Server(self._client, self._address, self._mirror, self._catch_up)
        await self._list_threads()
        self._server.connect()
        await together(self._catch_up.run(), self._listen(events))

    async def _list_threads(self) -> None:
        path = f"/guilds/{self._address.place}/threads/active"
        self._server.add_threads((await patiently(self._api.call, "GET", path))["threads"])
        for id in self._server.unknown_ids():
            await self._find(id)  # A private thread that is named, and has been archived.

    async def _listen(self, events: asyncio.Queue[str]) -> None:
        health, state, failures = self._mirror.health, SourceState.READING, 0
        while True:
            event = orjson.loads(await events.get())
            kind, data = event.get("t") or "", event.get("d")
            if event.get("op") == _INVALID_SESSION and not data:
                raise Transient("the connection was lost for too long to be resumed", wait=1)
            if kind == "DISCONNECTED":
                # The library tries to resume with no pause, however often that fails.
                if (failures := failures + 1) > _QUICK_RESUMES:
                    raise Transient("the connection cannot be resumed")
                state = health.now.state if health.now.ok else state
                health.enter(SourceState.RETRYING, "The connection was lost. Resuming it.")
            elif kind == "RESUMED":
                failures = 0
                health.enter(state)
                self._catch_up.show_state()
            elif kind.startswith(("MESSAGE_", "THREAD_", "CHANNEL_", "GUILD_")):
                with self._mirror.skipping_bad_records(), suppress(Forbidden):
                    if str(data.get("guild_id") or data.get("id")) == self._address.place:
                        await self._hear(kind, data)

    async def _hear(self, kind: str, data: Record) -> None:
        server, mirror = self._server, self._mirror
        if kind.startswith("MESSAGE_"):
            if channel := await self._find(str(data["channel_id"])):
                await self._hear_of_a_message(kind, data, channel)
        elif kind in ("THREAD_CREATE", "THREAD_UPDATE"):
            place = str(data["id"])
            if server.add_threads([data]) and server.followed(place):
                # Its title and tags are on its messages.
                async for page in self._pages(place, 0, {}):
                    mirror.put(page)
            server.choose_channels()
        elif kind == "THREAD_DELETE":
            place = str(data["id"])
            parent = mirror.channels.get(place) or mirror.channels.get(str(data["parent_id"]))
            server.threads.pop(place, None)
            await mirror.flush()
            for message in mirror.stored_since(parent, _time_of(place) - 1) if parent else ():
                if parent and _place_of(message) == place:
                    mirror.put([Deleted(parent, message.id)], live=True)
        elif kind == "THREAD_LIST_SYNC":
            server.add_threads(data["threads"])
        elif kind == "GUILD_DELETE" and data.get("unavailable"):
            raise Transient("the server is unavailable")
        elif kind.startswith(("CHANNEL_", "GUILD_")):
            server.choose_channels()

    async def _hear_of_a_message(self, kind: str, data: Record, channel: ChannelInfo) -> None:
        mirror, place = self._mirror, str(data["channel_id"])
        if kind in ("MESSAGE_CREATE", "MESSAGE_UPDATE"):
            # A link's preview arrives as an update, which may hold nothing else.
            if "author" in data and "content" in data:
                mirror.put(self._messages(place, [data]), live=True)
        elif kind in ("MESSAGE_DELETE", "MESSAGE_DELETE_BULK"):
            ids = data["ids"] if "ids" in data else [data["id"]]
            mirror.put([Deleted(channel, str(id)) for id in ids], live=True)
        elif kind.startswith("MESSAGE_REACTION_"):
            await mirror.flush()
            id, emoji = str(data["message_id"]), _emoji(data.get("emoji") or {})
            stored = mirror.stored(channel, id)
            before = stored.reactions if stored else ()
            if "user_id" not in data:  # A moderator has cleared one emoji, or all.
                left = tuple(r for r in before if "emoji" in data and r.emoji != emoji)
                mirror.put([replace(stored, reactions=left)] if stored else [])
            elif stored and any(r.emoji == emoji and r.total > len(r.people) for r in before):
                # The count may include this event already.
                counted = await self._who_reacted(place, id, data["emoji"])
                now = (counted if r.emoji == emoji else r for r in before)
                mirror.put([replace(stored, reactions=tuple(r for r in now if r.total))])
            else:
                who, added = str(data["user_id"]), kind == "MESSAGE_REACTION_ADD"
                mirror.put([Reacted(channel, id, emoji, who, added)], live=True)

    async def _find(self, place: str) -> ChannelInfo | None:
        """The followed channel that a channel or a thread belongs to."""
        if not self._server.knows(place):
            try:
                self._server.add_threads([await self._api.get("", place)])
            except (Gone, Forbidden):
                return None
        return self._server.followed(place)

    async def _places(self, id: str, after: int) -> list[str]:
        """The ids of a channel and of its public threads that may have messages after that id."""
        server = self._server
        server.check_history_permission(id)
        before = None
        while server.has_threads(id):
            page = await self._api.get("threads/archived/public", id, limit=_PAGE, before=before)
            server.add_threads(page["threads"])
            if not page["threads"] or not page.get("has_more"):
                break
            before = page["threads"][-1]["thread_metadata"]["archive_timestamp"]
            if _first_id_at(dt.datetime.fromisoformat(before).timestamp()) < after:
                break
        return server.places_in(id, archived_since=_time_of(str(after)))

    async def _pages(
        self, place: str, after: int, known: Mapping[str, Message]
    ) -> AsyncIterator[list[Message]]:
        while True:
            try:
                records = await self._api.get("messages", place, after=after, limit=_PAGE)
            except Gone:
                return
            messages = {message.id: message for message in self._messages(place, records)}
            for record in records:
                if record.get("reactions") and (message := messages.get(record["id"])):
                    await self._add_people(place, message, record, known.get(message.id))
            yield list(messages.values())[::-1]
            if len(records) < _PAGE:
                return
            after = max(int(record["id"]) for record in records)

    async def _add_people(
        self, place: str, message: Message, record: Record, stored: Message | None
    ) -> None:
        emojis = {_emoji(each["emoji"]): each["emoji"] for each in record["reactions"]}
        listed = {(r.emoji, len(r.people)): r for r in (stored.reactions if stored else ())}
        reactions = []
        for reaction in message.reactions:
            if same := listed.get((reaction.emoji, reaction.total)):
                reaction = same
            # Listing who reacted costs a request an emoji, and triage needs it only for these.
            elif reaction.emoji in THANKS and reaction.total < _PAGE:
                reaction = await self._who_reacted(place, message.id, emojis[reaction.emoji])
            reactions.append(reaction)
        message.reactions = tuple(reaction for reaction in reactions if reaction.total)

    async def _who_reacted(self, place: str, id: str, emoji: Record) -> Reaction:
        name = f"{emoji['name'] or '_'}:{emoji['id']}" if emoji.get("id") else emoji["name"]
        people: list[str] = []
        while len(people) % _PAGE == 0:
            try:
                page = await patiently(
                    translated,
                    self._client.http.get_reaction_users,
                    *(place, id, name, _PAGE, people[-1] if people else None),
                )
            except Gone:
                break
            people += (str(user["id"]) for user in page)
            if not page:
                break
        return Reaction(_emoji(emoji), len(people), tuple(people))

    def _messages(self, place: str, records: Iterable[Record]) -> list[Message]:
        reader, messages = self._server.reader(place), []
        for record in records:
            with self._mirror.skipping_bad_records():
                if record.get("type") != _THREAD_POINTER:
                    self._name_people(record)
                    message = reader.message(record)
                    message.channel_info = self._mirror.described[reader.info.id or ""]
                    messages.append(message)
        return messages

    def _name_people(self, record: Record) -> None:
        pairs = [(record["author"], record), *((user, user) for user in record.get("mentions", ()))]
        for user, holder in pairs:
            if "member" in holder:
                self._nicks[user["id"]] = holder["member"].get("nick")
            elif not record.get("webhook_id"):
                holder["member"] = {"nick": self._nicks.get(user["id"])}


def _emoji(emoji: Record) -> str:
    return emoji_of(str(emoji.get("name")))


def _place_of(message: Message) -> str:
    """The channel or thread that a message is in. The store has only its parent channel."""
    if message.url:
        return message.url.split("/")[-2]
    return (message.channel_info and message.channel_info.id) or ""


def _first_id_at(seconds: float) -> int:
    """The lowest id at that time. Discord's ids (snowflakes) start with a timestamp."""
    return max((math.floor((seconds - _FIRST_ID_TIME) * 1000) << 22) - 1, 0)


def _time_of(id: str) -> float:
    return discord.utils.snowflake_time(int(id)).timestamp()
