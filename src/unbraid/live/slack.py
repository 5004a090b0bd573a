"""Follow a Slack workspace as an app in Socket Mode."""

import datetime as dt
import re
import time
from collections.abc import AsyncIterator, Iterable, Mapping
from itertools import count
from typing import Any

import aiohttp
from slack_sdk.errors import SlackApiError
from slack_sdk.web.async_client import AsyncWebClient

from unbraid.chat import ChannelInfo, Message, Visibility, seconds
from unbraid.chat.changes import Change, Deleted, Reacted
from unbraid.errors import UnbraidError
from unbraid.live.address import Address, api_site
from unbraid.live.history import CatchUp
from unbraid.live.mirror import Mirror
from unbraid.live.secrets import guarded, secret
from unbraid.live.service import Service, Unanswered, network_fault, patiently, quieten, together
from unbraid.live.slack_socket import Socket
from unbraid.readers.app_json import Record
from unbraid.readers.formats.slack import Workspace
from unbraid.readers.people import emoji_of
from unbraid.retrying import Transient, retry_after
from unbraid.triage.ranking import DAY

TOKEN, APP_TOKEN = "UNBRAID_SLACK_TOKEN", "UNBRAID_SLACK_APP_TOKEN"

_WHAT = {
    TOKEN: "the Bot User OAuth Token (xoxb-...) from your app's page OAuth & Permissions",
    APP_TOKEN: "an App-Level Token (xapp-...) with the scope connections:write, from your app's "
    "page Basic Information",
}
_BAD_TOKEN = (
    *("invalid_auth", "not_authed", "account_inactive", "token_revoked", "token_expired"),
    "not_allowed_token_type",
)
_OUT_OF_ORDER = ("internal_error", "fatal_error", "service_unavailable", "request_timeout")
_KINDS = ("public_channel", "private_channel", "mpim", "im")
_PAGE = 200
# In a larger workspace, it is quicker to ask about each person who turns up.
_PAGES_OF_PEOPLE = 10
# A reply does not bring its thread back into the history, so older threads are looked through.
_DAYS_OF_OLDER_THREADS = 90
# The free plan hides what is older, and a hidden message has not been deleted.
_DAYS_SURELY_VISIBLE = 89
_MENTION = re.compile(r"<@([UW][A-Z0-9]+)")


class Refused(UnbraidError):
    def __init__(self, text: str, code: str) -> None:
        super().__init__(text)
        self.code = code


class Slack(Service):
    app, name, reply_limit = "slack", "Slack", 4000

    def __init__(self, address: Address) -> None:
        self.key = "slack"
        self._names = address.names
        self._site = api_site("UNBRAID_SLACK_API", "https://slack.com/api")
        self._tokens = {variable: secret(variable, what) for variable, what in _WHAT.items()}
        if self._tokens[TOKEN].startswith("xapp-") or self._tokens[APP_TOKEN].startswith("xox"):
            raise UnbraidError(f"{TOKEN} takes the xoxb- token, and {APP_TOKEN} the xapp- one.")
        quieten("slack_sdk")

    async def follow(self, mirror: Mirror) -> None:
        self._mirror, self._catch_up = mirror, CatchUp(self, mirror)
        self._strangers: set[str | None] = {None, ""}  # Those whom Slack would not name.
        socket = Socket(self._open_socket, mirror)
        async with aiohttp.ClientSession(timeout=aiohttp.ClientTimeout(total=60)) as self._http:
            self._client = AsyncWebClient(
                base_url=f"{self._site}/", session=self._http, retry_handlers=[]
            )
            if self._site.startswith("http:"):  # This machine, so no proxy may see the token.
                self._client.proxy = None
            account = await self._call("auth.test")
            self.me = account.get("user_id")
            self._invite = f"Type /invite @{account.get('user') or 'unbraid'} in it."
            self._workspace = Workspace(account["team_id"], account.get("team") or "")
            await together(socket.stay_open(), self._take_in(socket))

    async def post(self, to: Message, text: str, key: str) -> Message:
        assert to.channel_info
        channel, root = self._mirror.channels[to.channel_info.id or ""], to.reply_to or to.id
        # Escaped like this, <!channel> is only text. Without link_names, so is @channel.
        escaped = text.replace("&", "&amp;").replace("<", "&lt;").replace(">", "&gt;")
        answer = await self._call(
            "chat.postMessage", channel=channel.id, thread_ts=root, text=escaped
        )
        record = {"text": escaped, "user": self.me, "thread_ts": root} | answer.get("message", {})
        return self._workspace.message(record | {"ts": answer["ts"]}, channel)

    async def history(
        self, channel: ChannelInfo, start: float, known: Mapping[str, Message]
    ) -> AsyncIterator[list[Change]]:
        oldest = min(start, self._mirror.history_start()) - _DAYS_OF_OLDER_THREADS * DAY
        parents: list[Record] = []
        async for page in self._pages(
            "conversations.history", "messages", channel=channel.id, oldest=f"{max(oldest, 0):.6f}"
        ):
            parents += (record for record in page if record.get("reply_count"))
            yield await self._changes(channel, page, start)
        roots = {r["ts"] for r in parents if float(r.get("latest_reply") or "inf") >= start}
        roots.update(message.reply_to for message in known.values() if message.reply_to)
        for root in sorted(roots, key=float):
            try:
                async for page in self._pages(
                    "conversations.replies", "messages", channel=channel.id, ts=root
                ):
                    yield await self._changes(channel, page, start)
            except Refused as error:
                if error.code != "thread_not_found":
                    raise

    async def is_deleted(self, message: Message) -> bool:
        return seconds(message.time or dt.time()) > time.time() - _DAYS_SURELY_VISIBLE * DAY

    async def _open_socket(self) -> aiohttp.ClientWebSocketResponse:
        url = guarded((await self._call("apps.connections.open", APP_TOKEN))["url"])
        return await self._http.ws_connect(url, heartbeat=10, proxy=self._client.proxy)

    async def _take_in(self, socket: Socket) -> None:
        await socket.listening.wait()
        pages = count(1)
        async for people in self._pages("users.list", "members"):
            for person in people:
                self._workspace.add_person(person)
            if next(pages) == _PAGES_OF_PEOPLE:
                break
        await self._choose_channels()
        self._mirror.connected(f"Slack: {self._workspace.home}".removesuffix(": "))

        async def hear() -> None:
            while True:
                event = await socket.events.get()
                with self._mirror.skipping_bad_records():
                    await self._hear(event)

        await together(self._catch_up.run(), hear())

    async def _hear(self, event: Record) -> None:
        kind, subtype, mirror = event["type"], event.get("subtype"), self._mirror
        if kind in ("user_change", "team_join"):
            self._workspace.add_person(event["user"])
        elif kind in ("reaction_added", "reaction_removed"):
            item, emoji = event["item"], emoji_of(event["reaction"])
            if channel := mirror.channels.get(item.get("channel")):
                added = kind == "reaction_added"
                mirror.put([Reacted(channel, item["ts"], emoji, event["user"], added)], live=True)
        elif kind == "message":
            followed = mirror.channels.get(event["channel"])
            was_public = followed and followed.visibility is Visibility.PUBLIC
            has_closed = was_public and event.get("channel_type") == "group"
            if has_closed or str(subtype).startswith("channel_convert_to_"):
                await self._choose_channels()
            if not (channel := mirror.channels.get(event["channel"])):
                return
            if subtype == "message_deleted":
                mirror.put([Deleted(channel, event["deleted_ts"])], live=True)
            elif subtype != "message_replied":
                record = event["message"] if subtype == "message_changed" else event
                mirror.put(await self._changes(channel, [record], 0), live=True)
        elif kind.endswith("_rename") and event["channel"]["id"] in mirror.channels:
            renamed = event["channel"]
            info = mirror.channels[renamed["id"]]
            mirror.follow(self._workspace.add_channel(renamed, info.visibility))
        elif kind.startswith(("channel_", "group_")) or event.get("user") == self.me:
            await self._choose_channels()

    async def _choose_channels(self) -> None:
        """Follow what the address names, or else every public channel that the bot is in."""
        mirror, entries = self._mirror, []
        for kind in _KINDS if self._names else _KINDS[:1]:
            try:
                async for page in self._pages("conversations.list", "channels", types=kind):
                    entries += page
            except Refused as error:
                # Private channels and direct messages need scopes that are optional.
                if kind == _KINDS[0] or error.code != "missing_scope":
                    raise
        infos = {e["id"]: self._workspace.add_channel(e, Visibility.PUBLIC) for e in entries}
        joined = {entry["id"] for entry in entries if entry.get("is_member", entry.get("is_im"))}
        cure = f"If it is private: {self._invite} The app needs groups:read and groups:history too."
        named = mirror.named(self._names, list(infos.values()), cure)
        for stored in mirror.stored_channels(self.app, self._workspace.team):
            if stored.id not in infos:  # No longer public, if it ever was.
                mirror.describe(stored._replace(visibility=Visibility.PRIVATE))
        chosen = []
        for id, info in infos.items():
            mirror.describe(info)
            if id in named and id not in joined:
                mirror.health.report(id, f"The bot is not in #{info.name}. {self._invite}")
                continue
            mirror.health.clear(id)
            is_public = info.visibility is Visibility.PUBLIC
            if id in named or (id in joined and is_public and not self._names):
                chosen.append(info)
        if_none = f"The bot is in no public channel. Choose one. {self._invite}"
        self._catch_up.choose(chosen, "" if self._names else if_none)

    async def _changes(
        self, channel: ChannelInfo, records: Iterable[Record], start: float
    ) -> list[Change]:
        changes: list[Change] = []
        for record in records:
            with self._mirror.skipping_bad_records():
                if float(record["ts"]) < start:
                    continue
                if record.get("subtype") == "tombstone":  # A deleted message that has replies.
                    changes.append(Deleted(channel, record["ts"]))
                else:
                    await self._learn_names(record)
                    changes.append(self._workspace.message(record, channel))
        return changes

    async def _learn_names(self, record: Record) -> None:
        people = {record.get("user"), *_MENTION.findall(record.get("text") or "")}
        for id in people - self._workspace.names.keys() - self._strangers:
            try:
                self._workspace.add_person(
                    (await patiently(self._call, "users.info", user=id))["user"]
                )
            except (Refused, Transient):
                self._strangers.add(id)

    async def _pages(self, method: str, field: str, **query: Any) -> AsyncIterator[list[Record]]:
        cursor = None
        while True:
            page = await patiently(self._call, method, limit=_PAGE, cursor=cursor, **query)
            yield page[field]
            if not (cursor := (page.get("response_metadata") or {}).get("next_cursor")):
                return

    async def _call(self, method: str, variable: str = TOKEN, **arguments: Any) -> Record:
        given = {name: value for name, value in arguments.items() if value is not None}
        try:
            answer = await self._client.api_call(
                method, data=given, headers={"Authorization": f"Bearer {self._tokens[variable]}"}
            )
        except SlackApiError as error:
            raise self._fault(error.response, variable) from None
        except aiohttp.ClientConnectorError as error:
            raise network_fault(error, sent=False) from None
        except (OSError, aiohttp.ClientError) as error:
            raise network_fault(error, sent=True) from None
        assert isinstance(answer.data, dict)
        return answer.data

    def _fault(self, answer: Any, variable: str) -> Exception:
        body = getattr(answer, "data", None)
        body = body if isinstance(body, dict) else {}
        status, code = getattr(answer, "status_code", None), str(body.get("error") or "")
        if status == 429 or code == "ratelimited":
            return Transient("Slack asks for a pause", wait=retry_after(answer.headers))
        if not code or code in _OUT_OF_ORDER:
            return Unanswered(f"Slack answered {code or status}")
        if code in _BAD_TOKEN:
            cause = f"the token in {variable} was refused ({code}). Set it to {_WHAT[variable]}."
        elif code == "missing_scope":
            cause = f"the app lacks the scope {body.get('needed')}. Add it, and reinstall the app."
        elif code == "not_in_channel":
            cause = f"the bot is not in that channel. {self._invite}"
        else:
            cause = f"Slack answered {code}."
        return Refused(cause, code)
