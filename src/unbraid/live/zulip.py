"""Follow a Zulip organisation as a generic bot."""

import asyncio
import os
import re
from collections.abc import AsyncIterator, Callable, Iterable, Mapping
from concurrent.futures import Future
from functools import partial
from threading import Thread
from typing import Any, TypeVar

import requests
import zulip
from urllib3.exceptions import MaxRetryError

from unbraid.chat import ChannelInfo, Message, Visibility
from unbraid.chat.changes import Change, Deleted, Reacted
from unbraid.errors import UnbraidError
from unbraid.live.address import Address
from unbraid.live.history import CatchUp
from unbraid.live.mirror import Mirror
from unbraid.live.secrets import secret
from unbraid.live.service import Service, Unanswered, network_fault, patiently, together
from unbraid.readers.app_json import Record
from unbraid.readers.formats.zulip import Realm, realm_of
from unbraid.retrying import Transient
from unbraid.store.bookmarks import Bookmark

T = TypeVar("T")

EMAIL, KEY = "UNBRAID_ZULIP_EMAIL", "UNBRAID_ZULIP_KEY"

_EVENTS = ("message", "update_message", "delete_message", "reaction", "subscription", "stream")
_BAD_LOGIN = ("UNAUTHORIZED", "INVALID_API_KEY", "UNAUTHENTICATED_USER", "USER_DEACTIVATED")
_PAGE = 1000
# The server sends a heartbeat about every 50 s.
_SECONDS_OF_SILENCE = 90
_PINGS_MANY = re.compile(r"@(?=\*\*(?:all|everyone|channel|stream|topic)\*\*|\*(?!\*))", re.I)


class Refused(UnbraidError):
    pass


class Zulip(Service):
    app, reply_limit = "zulip", 10_000

    def __init__(self, address: Address) -> None:
        self._site, self._names = address.site(), address.names
        self.key = self.name = f"Zulip: {address.place.lower()}"
        self._email = os.environ.get(EMAIL, "").strip().strip("\"'")
        if not re.fullmatch(r"[!-~]+@[!-~]+", self._email):
            raise UnbraidError(f"Set {EMAIL} to the bot's email address, as in its zuliprc.")
        self._api_key = secret(KEY, "the bot's API key, as in its zuliprc")

    async def follow(self, mirror: Mirror) -> None:
        self._mirror, self._catch_up = mirror, CatchUp(self, mirror)
        self._streams: dict[int, ChannelInfo] = {}
        self._has_all_history: dict[int, bool] = {}
        self._oldest_seen: dict[str | None, float] = {}
        self._client = await self._request(
            partial(
                zulip.Client,
                *(self._email, self._api_key),
                config_file=os.devnull,  # Or else ~/.zuliprc could switch off certificate checks.
                site=self._site,
                retry_on_errors=False,
                insecure=False,
            )
        )
        self.me = str((await self._call("GET", "users/me"))["user_id"])
        queue = await self._call(
            "POST",
            "register",
            event_types=_EVENTS,
            fetch_event_types=["realm"],
            apply_markdown=False,
            client_capabilities={
                "notification_settings_null": True,
                "bulk_message_deletion": True,
                "empty_topic_name": True,
            },
        )
        self.reply_limit = queue.get("max_message_length") or self.reply_limit
        await self._choose_channels()
        mirror.connected(self.name)
        await together(self._catch_up.run(), self._poll(queue["queue_id"], queue["last_event_id"]))

    async def post(self, to: Message, text: str, key: str) -> Message:
        # Its topic may have been renamed, or withheld from the store.
        found = await self._fetch(anchor=int(to.id), num_before=0, num_after=0)
        target = next((r for r in found["messages"] if str(r["id"]) == to.id), None)
        if not target:
            raise UnbraidError("the message that it answers has been deleted")
        if len(text) > self.reply_limit:  # Zulip would cut it short.
            raise UnbraidError(f"this server takes at most {self.reply_limit:,} characters")
        content = _PINGS_MANY.sub("@\u200b", text)
        where = {"type": "stream", "to": target["stream_id"], "topic": target["subject"]}
        answer = await self._call("POST", "messages", content=content, **where)
        try:
            posted = await self._fetch(anchor=answer["id"], num_before=0, num_after=0)
        except (Transient, UnbraidError) as error:
            raise Unanswered(str(error)) from None
        return self._messages(posted["messages"])[0]

    async def history(
        self, channel: ChannelInfo, start: float, known: Mapping[str, Message]
    ) -> AsyncIterator[list[Change]]:
        [stream] = (id for id, info in self._streams.items() if info.id == channel.id)
        anchor: str | int = "newest"
        while True:
            page = await self._fetch(stream, anchor=anchor, num_before=_PAGE, num_after=0)
            records = page["messages"]
            yield list(self._messages(r for r in records if r["timestamp"] >= start))
            if not records or page.get("found_oldest") or records[0]["timestamp"] < start:
                break
            anchor = records[0]["id"] - 1
        # A private channel can hide what came before the bot, and a free plan what is old.
        sees_all = self._has_all_history[stream] and not page.get("history_limited")
        oldest = records[0]["id"] if records else anchor
        self._oldest_seen[channel.id] = (
            0 if sees_all else float(str(oldest).replace("newest", "inf"))
        )

    async def is_deleted(self, message: Message) -> bool:
        assert message.channel_info
        return int(message.id) > self._oldest_seen[message.channel_info.id]

    async def _poll(self, queue: str, last: int) -> None:
        while True:
            answer = await self._call("GET", "events", queue_id=queue, last_event_id=last)
            for event in answer["events"]:
                if event["id"] > last:
                    last = event["id"]
                    try:
                        with self._mirror.skipping_bad_records():
                            await self._hear(event)
                    except Refused as error:  # Catching up will find what the event was about.
                        raise Transient(str(error)) from None

    async def _hear(self, event: Record) -> None:
        kind, mirror = event["type"], self._mirror
        if kind == "message":
            mirror.put(self._messages([event["message"]]), live=True)
        elif kind == "delete_message":
            if channel := self._followed(event.get("stream_id")):
                ids = event.get("message_ids") or [event["message_id"]]
                # It comes too for a message that was moved to where the bot cannot see it.
                mirror.put([Deleted(channel, str(id)) for id in ids], live=True)
        elif kind == "update_message" and not event.get("rendering_only"):
            await self._hear_of_an_update(event)
        elif kind == "reaction":
            await mirror.flush()
            id, who = str(event["message_id"]), str(event["user_id"])
            like = self._stand_in(0, "") | {"reactions": [event]}
            emoji = Realm("").message(like).reactions[0].emoji
            for channel in [c for c in mirror.channels.values() if mirror.stored(c, id)]:
                mirror.put([Reacted(channel, id, emoji, who, event["op"] == "add")], live=True)
        elif kind == "stream" or (kind == "subscription" and event["op"] in ("add", "remove")):
            await self._choose_channels()

    async def _hear_of_an_update(self, event: Record) -> None:
        """An edit, or a move of many messages to another topic or channel."""
        ids = set(event.get("message_ids") or [event["message_id"]])
        before = event.get("stream_id")
        after = event.get("new_stream_id") or before
        if after != before and (left := self._followed(before)):
            self._mirror.put([Deleted(left, str(id)) for id in sorted(ids)])
        if not (channel := self._followed(after)):
            return
        if after != before:
            await self._mirror.welcome_back(channel, map(str, ids))
        topic = event.get("subject", event.get("orig_subject"))
        anchor = min(ids)
        while anchor <= max(ids):
            count = _PAGE if len(ids) > 1 else 0
            page = await self._fetch(
                after, topic if count else None, anchor=anchor, num_before=0, num_after=count
            )
            self._mirror.put(self._messages(r for r in page["messages"] if r["id"] in ids))
            if not page["messages"] or page.get("found_newest"):
                break
            anchor = page["messages"][-1]["id"] + 1

    async def _choose_channels(self) -> None:
        """Follow what the address names, or else every public channel that the bot is in."""
        mirror = self._mirror
        entries = (await patiently(self._call, "GET", "users/me/subscriptions"))["subscriptions"]
        position = mirror.bookmark(self.key)
        realm = position.get("realm")
        if realm is None and entries:
            realm = await self._find_realm([entry["stream_id"] for entry in entries])
        self._realm = Realm(realm or "")
        # Without a realm's name, the reader's id for a channel has the channel's name in it.
        ids: dict[str, str | None] = position.get("ids", {})
        self._streams.clear()
        for entry in entries:
            stream = entry["stream_id"]
            info = self._realm.message(self._stand_in(stream, entry["name"])).channel_info
            assert info
            self._has_all_history[stream] = entry.get("history_public_to_subscribers", True)
            self._streams[stream] = info._replace(
                id=ids.setdefault(str(stream), info.id),
                visibility=Visibility.PRIVATE if entry["invite_only"] else Visibility.PUBLIC,
            )
        mirror.put([], Bookmark(self.key, {"realm": realm, "ids": ids}))
        await mirror.flush()
        cure = "Subscribe the bot to it, under the channel's settings, Subscribers."
        named = mirror.named(self._names, list(self._streams.values()), cure)
        chosen = [
            info
            for info in self._streams.values()
            if info.id in named or (not self._names and info.visibility is Visibility.PUBLIC)
        ]
        if_none = "The bot is subscribed to no public channel. Subscribe it to one."
        for info in self._streams.values():
            mirror.describe(info)
        self._catch_up.choose(chosen, "" if self._names else if_none)

    async def _find_realm(self, streams: list[int]) -> str:
        """The organisation's short name. Only its people's messages carry it."""
        for stream in streams:
            page = await self._fetch(stream, anchor="newest", num_before=100, num_after=0)
            records = [r for r in page["messages"] if r.get("sender_realm_str") != "zulipinternal"]
            if records:
                return realm_of(records)
        subdomain = re.fullmatch(r"https://([\w-]+)\.zulipchat\.com", self._site)
        return subdomain[1] if subdomain else ""

    def _followed(self, stream: int | None) -> ChannelInfo | None:
        info = self._streams.get(stream or 0)
        return info and self._mirror.channels.get(info.id or "")

    def _messages(self, records: Iterable[Record]) -> list[Message]:
        messages = []
        for record in records:
            with self._mirror.skipping_bad_records():
                if channel := self._followed(record.get("stream_id")):
                    message = self._realm.message({"content_type": "text/x-markdown"} | record)
                    message.channel, message.channel_info = channel.name, channel
                    # With no name in it, the link outlasts a rename and gives nothing away.
                    place = f"channel/{record['stream_id']}/near/{message.id}"
                    message.url = f"{self._site}/#narrow/{place}"
                    messages.append(message)
        return messages

    def _stand_in(self, stream: int, name: str) -> Record:
        """A minimal fake message, to have the export reader convert a channel or an emoji."""
        empty = {"id": 0, "timestamp": 1e9, "sender_full_name": ""}
        return empty | {"stream_id": stream, "display_recipient": name}

    async def _fetch(
        self, stream: int | None = None, topic: str | None = None, **range: Any
    ) -> Any:
        terms = (("stream", stream), ("topic", topic))
        narrow = [
            {"operator": name, "operand": value} for name, value in terms if value is not None
        ]
        query = {"narrow": narrow, "apply_markdown": False, "allow_empty_topic_name": True}
        return await patiently(self._call, "GET", "messages", **query, **range)

    async def _call(self, method: str, path: str, **arguments: Any) -> Record:
        # Not as `longpolling`, with which the library would hide a dead connection for ever.
        timeout = _SECONDS_OF_SILENCE if path == "events" else 60
        call = partial(self._client.call_endpoint, path, method, arguments, timeout=timeout)
        answer: Record = await self._request(call)
        code, said = answer.get("code"), answer.get("msg") or ""
        if answer.get("result") == "success":
            return answer
        if code == "RATE_LIMIT_HIT" or answer.get("status_code") == 429:
            raise Transient("Zulip asks for a pause", wait=answer.get("retry-after"))
        if code == "BAD_EVENT_QUEUE_ID":
            raise Transient("the server has dropped our queue of events")
        if code in _BAD_LOGIN or (path == "users/me" and answer.get("result") == "error"):
            raise UnbraidError(
                f"the login was refused ({said}). Copy {EMAIL} and {KEY} from the bot's zuliprc."
            )
        if answer.get("result") != "error" or "internal server error" in said.lower():
            raise Unanswered(f"the server answered {answer.get('status_code') or said}")
        raise (Transient if path == "events" else Refused)(f"Zulip said: {said}")

    async def _request(self, call: Callable[[], T]) -> T:
        try:
            return await _in_a_thread(call)
        except AssertionError:
            raise Transient("it does not answer as a Zulip server does") from None
        except zulip.ZulipError as error:
            raise network_fault(error.__cause__ or error, sent=False) from None
        except requests.RequestException as error:
            never_sent = bool(error.args) and isinstance(error.args[0], MaxRetryError)
            raise network_fault(error, sent=not never_sent) from None


async def _in_a_thread(call: Callable[[], T]) -> T:
    """Unlike with `asyncio.to_thread`, the program can end while a long poll is still waiting."""
    result: Future[T] = Future()

    def run() -> None:
        if result.set_running_or_notify_cancel():
            try:
                result.set_result(call())
            except Exception as error:
                result.set_exception(error)

    Thread(target=run, daemon=True).start()
    return await asyncio.wrap_future(result)
