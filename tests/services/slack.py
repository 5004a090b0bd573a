"""A stand-in for Slack's Web API and Socket Mode."""

import asyncio
import json
import time

from aiohttp import web

from services.stand_in import BOT, PEOPLE, StandIn, pump

CHANNELS = {"help": "C100", "staff": "C200", "lobby": "C300"}
EMOJI = {"👍": "+1", "👀": "eyes"}
# Slack may give fewer than it is asked for, and gives some apps only this many.
PAGE = 15


def user(name):
    return {"id": f"U{PEOPLE[name]}", "name": name, "team_id": "T1", "is_bot": name == BOT}


class Slack(StandIn):
    address, private_address, app = "slack://", "slack://#help,#staff", "slack"

    def __init__(self, folder, monkeypatch):
        self.joined, self.unacknowledged, self.sockets = {"help", "staff"}, set(), []
        super().__init__()
        monkeypatch.setenv("UNBRAID_SLACK_API", f"{self.site}/api")
        self.secrets = {
            "UNBRAID_SLACK_TOKEN": "xoxb-test-token",
            "UNBRAID_SLACK_APP_TOKEN": "xapp-test-token",
        }

    def routes(self):
        return [web.post("/api/{method}", self._call), web.get("/socket", self._socket)]

    def new_id(self, when):
        return f"{when + next(self._numbers) / 1e6:.6f}"

    def invite(self, name):
        self.joined.add(name)
        event = {"type": "member_joined_channel", "user": user(BOT)["id"]}
        self.do(self._send, event | {"channel": CHANNELS[name]})

    def warn_of_a_refresh(self):
        self.do(self.sockets[-1].put_nowait, {"type": "disconnect", "reason": "warning"})

    def on_said(self, said):
        self._send(self.record(said) | {"channel": CHANNELS[said.channel]})

    def on_edited(self, said):
        record = {key: value for key, value in self.record(said).items() if key != "reactions"}
        self._hidden(said, subtype="message_changed", message=record)

    def on_deleted(self, said):
        self._hidden(said, subtype="message_deleted", deleted_ts=said.id)

    def on_reacted(self, said, who, emoji, add):
        item = {"type": "message", "channel": CHANNELS[said.channel], "ts": said.id}
        event = {"type": f"reaction_{'added' if add else 'removed'}", "reaction": EMOJI[emoji]}
        self._send(event | {"user": user(who)["id"], "item": item})

    def on_renamed(self):
        channel = {"id": CHANNELS["help"], "name": self.names["help"]}
        self._send({"type": "channel_rename", "channel": channel})

    def record(self, said):
        record = {"type": "message", "ts": said.id, "user": user(said.author)["id"]}
        record |= {"text": said.text} | ({"bot_id": "B1"} if said.author == BOT else {})
        if replies := [s.id for s in self.said.values() if s.reply_to == said.id]:
            record |= {"thread_ts": said.id, "reply_count": len(replies)}
            record["latest_reply"] = max(replies)
        if said.reply_to:
            record["thread_ts"] = said.reply_to
        if said.edited:
            record["edited"] = {"user": record["user"], "ts": f"{int(said.edited)}.000000"}
        for emoji in {emoji for emoji, _ in said.reactions}:
            users = [user(who)["id"] for each, who in said.reactions if each == emoji]
            reaction = {"name": EMOJI[emoji], "count": len(users), "users": users}
            record.setdefault("reactions", []).append(reaction)
        return record | said.more

    def export(self, folder):
        (folder / "kiln/help").mkdir(parents=True)
        for name, content in {
            "users.json": list(map(user, PEOPLE)),
            "channels.json": [self._channel("help")],
            "help/2026-01-01.json": list(map(self.record, self.said.values())),
        }.items():
            (folder / "kiln" / name).write_text(json.dumps(content))
        return folder / "kiln"

    def _channel(self, name):
        entry = {"id": CHANNELS[name], "name": self.names.get(name, name)}
        return entry | {"is_private": name == "staff", "is_member": name in self.joined}

    def _hidden(self, said, **fields):
        event = {"type": "message", "hidden": True, "ts": self.new_id(time.time())}
        self._send(event | {"channel": CHANNELS[said.channel], **fields})

    def _send(self, event):
        for attempt in (0, 1) if self.sockets else ():
            self.unacknowledged.add(id := str(next(self._numbers)))
            envelope = {"type": "events_api", "envelope_id": id, "retry_attempt": attempt}
            self.sockets[-1].put_nowait(envelope | {"payload": {"event": dict(event)}})

    async def _socket(self, request):
        socket, outgoing = web.WebSocketResponse(), asyncio.Queue()
        await socket.prepare(request)
        self.sockets.append(outgoing)
        outgoing.put_nowait({"type": "hello", "num_connections": len(self.sockets)})
        sending = asyncio.create_task(pump(outgoing, socket))
        try:
            async for frame in socket:
                self.unacknowledged.discard(frame.json()["envelope_id"])
        finally:
            self.sockets.remove(outgoing)
            sending.cancel()
        return socket

    async def _call(self, request):
        method, given = request.match_info["method"], dict(await request.post())
        kind = "xapp" if method == "apps.connections.open" else "xoxb"
        is_limited = method in ("conversations.history", "chat.postMessage")
        if request.headers["Authorization"] != f"Bearer {kind}-test-token":
            result = "invalid_auth"
        elif is_limited and (pause := self.pause_asked_for()):
            body, headers = {"ok": False, "error": "ratelimited"}, {"Retry-After": str(pause)}
            return web.json_response(body, status=429, headers=headers)
        else:
            result = self._answer(method, given)
        is_error = isinstance(result, str)
        return web.json_response({"ok": not is_error} | ({"error": result} if is_error else result))

    def _answer(self, method, given):
        def paged(field, items):
            start = int(given.get("cursor", 0))
            more = str(start + PAGE) if start + PAGE < len(items) else ""
            return {field: items[start : start + PAGE], "response_metadata": {"next_cursor": more}}

        name = next((name for name, id in CHANNELS.items() if id == given.get("channel")), None)
        there = sorted((s for s in self.said.values() if s.channel == name), key=lambda s: s.id)
        if name and name not in self.joined:
            return "not_in_channel"
        match method:
            case "auth.test":
                return {"team": "Kiln", "team_id": "T1", "user": BOT, "user_id": user(BOT)["id"]}
            case "apps.connections.open":
                return {"url": f"{self.site}/socket".replace("http", "ws")}
            case "users.list":
                return paged("members", [user(name) for name in PEOPLE if name != "chen"])
            case "users.info":
                found = [each for each in map(user, PEOPLE) if each["id"] == given["user"]]
                return {"user": found[0]} if found else "user_not_found"
            case "conversations.list" if given["types"].endswith("_channel"):
                is_private = given["types"] == "private_channel"
                entries = [c for c in map(self._channel, CHANNELS) if c["is_private"] == is_private]
                return paged("channels", entries)
            case "conversations.history":
                top = [s for s in there if not s.reply_to and s.time > float(given["oldest"])]
                return paged("messages", list(map(self.record, reversed(top))))
            case "conversations.replies":
                thread = [self.record(s) for s in there if given["ts"] in (s.id, s.reply_to)]
                return paged("messages", thread) if thread else "thread_not_found"
            case "chat.postMessage" if self.may_post:
                self.posts.append(given)
                said = self.add(BOT, given["text"], given.get("thread_ts"), time.time(), name)
                return {"channel": given["channel"], "ts": said.id, "message": self.record(said)}
        return "missing_scope"
