"""Follow Matrix rooms as an account of its own."""

import asyncio
import re
import time
from contextlib import suppress
from typing import Any

import aiohttp
from nio import Api, AsyncClient, MessageDirection

from unbraid.chat import Message
from unbraid.errors import UnbraidError
from unbraid.live.address import Address
from unbraid.live.matrix_room import Room
from unbraid.live.mirror import Mirror
from unbraid.live.secrets import secret
from unbraid.live.service import Service, Unanswered, network_fault, patiently, quieten
from unbraid.readers.app_json import Record
from unbraid.retrying import Transient, retry_after
from unbraid.store.bookmarks import Bookmark
from unbraid.store.channels import digest

TOKEN = "UNBRAID_MATRIX_TOKEN"

_WHAT = "an access token of the account that unbraid is to use"
_PAGE = 1000
_EVENTS_IN_A_SYNC = 50
_SECONDS_OF_A_SYNC = 25
_SECONDS_BEFORE_ANOTHER_TRY = 60
_NOTHING: Record = {"not_types": ["*"]}


class Refused(UnbraidError):
    pass


class Matrix(Service):
    # An event has 65,536 bytes, and JSON writes an emoji in twelve.
    app, reply_limit = "matrix", 5000

    def __init__(self, address: Address) -> None:
        self._site, self._names = address.site(), address.names
        if not self._names or any(name[0] not in "#!" for name in self._names):
            raise address.refusal("needs a room's alias or id")
        self.key = self.name = f"Matrix: {address.place.lower()}"
        self._token = secret(TOKEN, _WHAT)
        quieten("nio")

    async def follow(self, mirror: Mirror) -> None:
        self._mirror = mirror
        self._rooms: dict[str, Room] = {}  # Those that are up to date, by the address's names.
        self._client = AsyncClient(self._site)
        try:
            try:
                self.me = (await self._call(Api.whoami("")))["user_id"]
            except Refused as error:
                cure = "Give the address of the homeserver itself, as your client's settings do."
                raise UnbraidError(f"it is no Matrix server ({error}). {cure}") from None
            await self._sync_for_ever()
        finally:
            await self._client.close()

    async def post(self, to: Message, text: str, key: str) -> Message:
        assert to.channel_info
        room = next((r for r in self._rooms.values() if r.id == to.channel_info.id), None)
        if room is None:
            raise Transient("the room is not being followed")
        target = await self._event(room.id, to.id) or {}
        thread = (target.get("content") or {}).get("m.relates_to") or {}
        relation: Record = {"m.in_reply_to": {"event_id": to.id}}
        if thread.get("rel_type") == "m.thread":
            relation |= {"rel_type": "m.thread", "event_id": thread["event_id"]}
        # Where `m.mentions` is given, only those in it are pinged, and "@room" is only text.
        mentions = {"user_ids": [to.who]} if to.who.startswith("@") else {}
        content = {"msgtype": "m.text", "body": text, "m.mentions": mentions}
        content["m.relates_to"] = relation
        try:
            # The same transaction id makes the same event, so this is safe to repeat.
            sent = await self._get(
                Api.room_send("", room.id, "m.room.message", content, digest(key))
            )
            event = await self._event(room.id, sent["event_id"])
        except Transient as error:
            raise Unanswered(str(error)) from None
        if not event:
            raise Unanswered("the server does not show it")
        [message] = room.changes([event])[0]
        assert isinstance(message, Message)
        return message

    async def _sync_for_ever(self) -> None:
        mirror = self._mirror
        opened = await self._open_rooms()
        mirror.connected(self.name)
        token = (await self._sync(opened, None))["next_batch"]
        while True:
            await self._catch_up(opened, token)
            await mirror.flush()
            mirror.up_to_date()
            next_try = time.monotonic() + _SECONDS_BEFORE_ANOTHER_TRY
            while len(self._rooms) == len(self._names) or time.monotonic() < next_try:
                answer = await self._sync(self._rooms, token)
                for name, room in list(self._rooms.items()):
                    await self._take_in(name, room, answer, token)
                token = answer["next_batch"]
            opened = await self._open_rooms()

    async def _open_rooms(self) -> dict[str, Room]:
        """Join the rooms that are not being followed, and learn their state."""
        mirror, opened = self._mirror, {}
        joined = (await self._get(Api.joined_rooms("")))["joined_rooms"]
        for name in [name for name in self._names if name not in self._rooms]:
            try:
                id = name
                if name.startswith("#"):
                    id = (await self._get(Api.room_resolve_alias(name)))["room_id"]
                if id not in joined:
                    await self._get(Api.join("", name))
                room = Room(id, await self._get(Api.room_get_state("", id)), mirror)
            except (Refused, Transient) as error:
                cure = f"Check its name, and invite {self.me} to it."
                mirror.health.report(name, f"Cannot join {name} ({error}). {cure}")
                continue
            if self._is_readable(name, room) and mirror.follow(room.info):
                opened[name] = room
        return opened

    def _is_readable(self, name: str, room: Room) -> bool:
        problem = None
        if room.is_encrypted:
            problem = (
                f"{name} is encrypted, and unbraid cannot decrypt it. Follow a room that is not."
            )
        elif room.successor:
            problem = f"{name} has been replaced. Follow {room.successor} instead."
        if problem:
            self._drop(name, room, problem)
        return not problem

    def _drop(self, name: str, room: Room, problem: str) -> None:
        self._rooms.pop(name, None)
        self._mirror.unfollow(room.id)
        self._mirror.health.report(name, problem)

    async def _catch_up(self, rooms: dict[str, Room], token: str) -> None:
        mirror = self._mirror
        for name, room in rooms.items():
            position, start = mirror.bookmark(self._key(room)), mirror.history_start()
            room.read_from = min(start, position.get("from", start))
            try:
                if position:
                    await self._store(room, await self._between(room, position["token"], token))
                if start < position.get("from", start + 1):
                    await self._store(room, await self._back_to(room, start, token))
            except (Refused, Transient) as error:
                self._drop(name, room, f"Cannot read {name}: {error}.")
                continue
            self._mark(room, token)
            await mirror.flush()
            mirror.health.clear(name)
            mirror.caught_up.add(room.id)
            self._rooms[name] = room

    async def _take_in(self, name: str, room: Room, answer: Record, since: str) -> None:
        rooms = answer.get("rooms") or {}
        news = rooms.get("join", {}).get(room.id) or rooms.get("leave", {}).get(room.id)
        if not news or not (timeline := news.get("timeline") or {}).get("events"):
            return
        events = timeline["events"]
        try:
            if timeline.get("limited"):
                events = await self._between(room, since, timeline["prev_batch"]) + events
            with self._mirror.skipping_bad_records():
                room.update(events)
            self._mirror.follow(room.info)
            await self._store(room, events, live=True)
        except Refused as error:
            self._drop(name, room, f"Cannot read {name}: {error}.")
            return
        self._mark(room, answer["next_batch"], live=True)
        if room.id in rooms.get("leave", {}):
            # Joining again by itself would defy whoever removed it.
            self._names = tuple(other for other in self._names if other != name)
            self._drop(name, room, f"{self.me} has been removed from {name}.")
        else:
            self._is_readable(name, room)

    async def _store(self, room: Room, events: list[Record], *, live: bool = False) -> None:
        """Store events. A stored message that they edit or react to is fetched afresh."""
        mirror = self._mirror
        changes, outdated = await asyncio.to_thread(room.changes, events)
        mirror.put(changes, live=live)
        if live:  # Our own reply is stored already, and would keep the reactions that it had.
            outdated.update(c.id for c in changes if isinstance(c, Message) and c.reactions)
        if outdated:
            await mirror.flush()
        for id in outdated:
            stored = mirror.stored(room.info, id)
            if stored and (event := await self._event(room.id, id)):
                related = await self._relations(room.id, id)
                fresh = await asyncio.to_thread(room.refreshed, stored, [event, *related])
                mirror.put(fresh)

    def _mark(self, room: Room, token: str, *, live: bool = False) -> None:
        position = {"token": token, "from": room.read_from}
        self._mirror.put([], Bookmark(self._key(room), position), live=live)

    def _key(self, room: Room) -> str:
        return f"{self.key} {room.id} {self._mirror.until or ''}"

    async def _between(self, room: Room, start: str, end: str) -> list[Record]:
        events: list[Record] = []
        while True:
            page = await self._page(room, start, end, MessageDirection.front)
            events += page["chunk"]
            if page.get("end") in (None, start):
                return events
            start = page["end"]

    async def _back_to(self, room: Room, time: float, token: str | None) -> list[Record]:
        events: list[Record] = []
        while token and not (events and events[-1]["origin_server_ts"] < time * 1000):
            page = await self._page(room, token, None, MessageDirection.back)
            events += page["chunk"]
            token = page.get("end") if page.get("end") != token else None
        return [event for event in reversed(events) if event["origin_server_ts"] >= time * 1000]

    async def _page(
        self, room: Room, start: str, end: str | None, direction: MessageDirection
    ) -> Any:
        page = await self._get(Api.room_messages("", room.id, start, end, direction, _PAGE))
        self._mirror.count_read(len(page["chunk"]))
        return page

    async def _sync(self, rooms: dict[str, Room], since: str | None) -> Any:
        timeline = {"limit": _EVENTS_IN_A_SYNC if since else 1}
        ids = [room.id for room in rooms.values()]
        only = dict.fromkeys(("state", "ephemeral", "account_data"), _NOTHING)
        wanted = dict.fromkeys(("presence", "account_data"), _NOTHING)
        wanted["room"] = {"rooms": ids, "timeline": timeline, **only}
        return await self._call(
            Api.sync("", since, _SECONDS_OF_A_SYNC * 1000 * bool(since), wanted)
        )

    async def _event(self, room: str, id: str) -> Record | None:
        with suppress(Refused):
            event: Record = await self._get(Api.room_get_event("", room, id))
            return event
        return None

    async def _relations(self, room: str, id: str) -> list[Record]:
        events, start = [], None
        while True:
            request = Api.room_get_event_relations("", room, id, paginate_from=start, limit=100)
            page = await self._get(request)
            events += page["chunk"]
            if not (start := page.get("next_batch")):
                return events

    async def _get(self, request: tuple[Any, ...]) -> Any:
        return await patiently(self._call, request)

    async def _call(self, request: tuple[Any, ...]) -> Any:
        """Send one of nio's requests. Its answer stays JSON, since the reader takes raw events."""
        method, path, *data = request
        path = re.sub(r"(?<=[?&])access_token=(&|$)", "", path)
        headers = {"Authorization": f"Bearer {self._token}", "Content-Type": "application/json"}
        try:
            answer = await self._client.send(method, path, *data, headers=headers)
            body = await answer.json(content_type=None) or {}
        except aiohttp.ClientConnectorError as error:
            raise network_fault(error, sent=False) from None
        except (OSError, aiohttp.ClientError) as error:
            raise network_fault(error, sent=True) from None
        except ValueError:
            body = {}
        if answer.status == 200:
            return body
        if answer.status == 429:
            wait = retry_after(answer.headers) or body.get("retry_after_ms", 0) / 1000
            raise Transient("the server asks for a pause", wait=wait)
        if answer.status == 401:
            raise UnbraidError(f"the token in {TOKEN} was refused. Set it to {_WHAT}.")
        said = str(body.get("error") or f"the server answered {answer.status}").rstrip(".")
        raise (Unanswered if answer.status >= 500 else Refused)(said)
