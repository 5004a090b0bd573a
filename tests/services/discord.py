"""A stand-in for Discord's HTTP API and gateway, version 10."""

import asyncio
import datetime as dt
import json
import os
import time

from aiohttp import web

from services.stand_in import BOT, PEOPLE, StandIn, pump

GUILD = "5000"
CHANNELS = {"help": "5001", "staff": "5002", "forum": "5003"}
VIEW, HISTORY = 1 << 10, 1 << 16
# discord.py has no setting for another server. Both lines are needed to keep it on loopback.
AIM = """
import discord, yarl
discord.http.Route.BASE = "{site}"
discord.gateway.DiscordWebSocket.DEFAULT_GATEWAY = yarl.URL("{site}/gateway")
"""


def answer(body, status=200):
    headers = {"Content-Type": "application/json", "Via": "1.1 google"}
    return web.Response(body=json.dumps(body), status=status, headers=headers)


def iso(seconds):
    return seconds and dt.datetime.fromtimestamp(round(seconds, 3), dt.UTC).isoformat()


def user(name):
    fields = {"id": str(PEOPLE[name]), "username": name, "global_name": None, "avatar": None}
    return fields | {"discriminator": "0", "bot": name == BOT}


class Discord(StandIn):
    address, app = f"discord://{GUILD}", "discord"
    private_address = f"{address}/help,staff"

    def __init__(self, folder, monkeypatch):
        import discord

        self.threads, self.nicks = {}, {}
        self.has_intent, self.permissions, self.can_resume = True, VIEW | HISTORY, True
        self._log, self._outgoing = [], None
        super().__init__()
        for owner, name in (
            (discord.http.Route, "BASE"),
            (
                discord.gateway.DiscordWebSocket,
                "DEFAULT_GATEWAY",
            ),
        ):
            monkeypatch.setattr(owner, name, None)
        exec(AIM.format(site=self.site))
        (folder / "sitecustomize.py").write_text(AIM.format(site=self.site))
        monkeypatch.setenv("PYTHONPATH", str(folder), prepend=os.pathsep)
        self.secrets = {"UNBRAID_DISCORD_TOKEN": "discord-test-token"}

    def routes(self):
        one = "/channels/{place}/messages/{id}"
        calls = {
            "/users/@me": lambda request: user(BOT),
            "/oauth2/applications/@me": self._application,
            f"/guilds/{GUILD}/threads/active": lambda request: self._threads(None),
            "/channels/{place}/threads/archived/public": self._threads,
            "/channels/{place}/messages": self._history,
            "/channels/{place}": lambda request: self.threads[request.match_info["place"]],
            one: lambda request: self.record(self.said[request.match_info["id"]]),
            one + "/reactions/{emoji}": self._who_reacted,
        }
        return [
            web.get("/gateway", self._gateway),
            web.post("/channels/{place}/messages", self._post),
            *(web.get(path, self._guarded(call)) for path, call in calls.items()),
        ]

    def new_id(self, when):
        return str((round(when * 1000) - 1420070400000 << 22) + next(self._numbers))

    def start_thread(self, id, name, parent="help", *, archived=False, kind=11):
        stamp = iso(time.time() + len(self.threads))
        metadata = {"archived": archived, "archive_timestamp": stamp, "auto_archive_duration": 60}
        self.threads[id] = {
            **{"id": id, "guild_id": GUILD, "parent_id": CHANNELS[parent], "owner_id": "101"},
            **{"name": name, "type": kind, "message_count": 0, "member_count": 1},
            "thread_metadata": metadata | {"locked": False},
        }
        self.do(self._dispatch, "THREAD_CREATE", self.threads[id])

    def post_in_forum(self, author, title, text):
        id = self.new_id(time.time())
        self.start_thread(id, title, "forum")
        self.new_id = lambda when: id
        self.say(author, text, channel=id)
        del self.new_id
        return id

    def change_thread(self, id, **fields):
        self.threads[id] = self.threads[id] | fields
        self.do(self._dispatch, "THREAD_UPDATE", self.threads[id])

    def delete_thread(self, id):
        self.said = {key: said for key, said in self.said.items() if said.channel != id}
        self.do(self._dispatch, "THREAD_DELETE", self.threads.pop(id))

    def hide(self):
        self.do(self._dispatch, "CHANNEL_UPDATE", self._channel("help", is_private=True))

    def on_said(self, said, kind="MESSAGE_CREATE"):
        member = {"roles": [], "flags": 0, "nick": self.nicks.get(said.author)}
        self._dispatch(kind, self.record(said) | {"reactions": [], "member": member})

    def on_edited(self, said):
        self.on_said(said, "MESSAGE_UPDATE")

    def on_deleted(self, said):
        self._dispatch("MESSAGE_DELETE", {"id": said.id, "channel_id": self._place(said)})

    def on_reacted(self, said, who, emoji, add):
        event = {"message_id": said.id, "channel_id": self._place(said), "type": 0, "burst": False}
        event |= {"user_id": str(PEOPLE[who]), "emoji": {"id": None, "name": emoji}}
        self._dispatch(f"MESSAGE_REACTION_{'ADD' if add else 'REMOVE'}", event)

    def on_renamed(self):
        self._dispatch("CHANNEL_UPDATE", self._channel("help"))

    def record(self, said):
        emojis = [emoji for emoji, _ in said.reactions]
        record = {
            **{"id": said.id, "channel_id": self._place(said), "author": user(said.author)},
            **{"content": said.text, "timestamp": iso(said.time), "type": 0, "tts": False},
            **{"edited_timestamp": iso(said.edited), "pinned": False, "mention_everyone": False},
            **{key: [] for key in ("mentions", "mention_roles", "attachments", "embeds")},
            "reactions": [
                {"emoji": {"id": None, "name": emoji}, "count": emojis.count(emoji), "me": False}
                for emoji in dict.fromkeys(emojis)
            ],
        }
        if said.reply_to:
            reference = {"message_id": said.reply_to, "channel_id": self._place(said)}
            record |= {"type": 19, "message_reference": reference}
        return record | said.more

    def export(self, folder):
        """As DiscordChatExporter writes it."""
        messages = [
            {
                **{"id": s.id, "type": "Reply" if s.reply_to else "Default", "content": s.text},
                **{"timestamp": iso(s.time), "reference": s.reply_to and {"messageId": s.reply_to}},
                "author": {"id": str(PEOPLE[s.author]), "name": s.author, "isBot": s.author == BOT},
            }
            for s in self.said.values()
        ]
        channel = {"id": CHANNELS["help"], "name": "help", "type": "GuildTextChat"}
        whole = {"guild": {"id": GUILD, "name": "Kiln"}, "channel": channel, "messages": messages}
        (path := folder / "help.json").write_text(json.dumps(whole))
        return path

    def _place(self, said):
        return CHANNELS.get(said.channel, said.channel)

    def _channel(self, name, is_private=False):
        hidden = [{"id": GUILD, "type": 0, "allow": "0", "deny": str(VIEW)}]
        hidden.append({"id": str(PEOPLE[BOT]), "type": 1, "allow": str(VIEW), "deny": "0"})
        return {
            **{"id": CHANNELS[name], "name": self.names.get(name, name), "position": 0},
            "type": 15 if name == "forum" else 0,
            "available_tags": [
                {
                    "id": "7",
                    "name": "Solved",
                    "moderated": False,
                    "emoji_id": None,
                    "emoji_name": "",
                }
            ],
            "permission_overwrites": hidden if is_private or name == "staff" else [],
        }

    def _guarded(self, call):
        async def handle(request):
            if refusal := self._refusal(request):
                return refusal
            try:
                return answer(call(request))
            except KeyError:
                code = 10008 if "id" in request.match_info else 10003
                return answer({"message": "Unknown", "code": code}, 404)

        return handle

    def _refusal(self, request):
        if request.headers["Authorization"] != "Bot discord-test-token":
            return answer({"message": "401: Unauthorized", "code": 0}, 401)
        if request.path.endswith("/messages") and (pause := self.pause_asked_for()):
            return answer({"message": "Rate limited", "retry_after": pause, "global": False}, 429)
        return None

    def _application(self, request):
        return {
            **{"id": "42", "name": BOT, "description": "", "icon": None, "verify_key": ""},
            **{"bot_public": False, "bot_require_code_grant": False, "owner": user("ana")},
        }

    def _threads(self, request):
        """The active threads, or one channel's archived ones, two to a page."""
        threads = [
            thread
            for thread in reversed(self.threads.values())
            if thread["thread_metadata"]["archived"] == bool(request)
        ]
        if request is None:
            return {"threads": threads, "members": []}
        before, parent = request.query.get("before", "9"), request.match_info["place"]
        threads = [t for t in threads if t["thread_metadata"]["archive_timestamp"] < before]
        threads = [t for t in threads if (t["parent_id"], t["type"]) == (parent, 11)]
        return {"threads": threads[:2], "members": [], "has_more": len(threads) > 2}

    def _history(self, request):
        place, after = request.match_info["place"], int(request.query["after"])
        there = [s for s in self.said.values() if self._place(s) == place and int(s.id) > after]
        page = sorted(there, key=lambda s: int(s.id))[: min(int(request.query["limit"]), 100)]
        return [self.record(said) for said in reversed(page) if self.permissions & HISTORY]

    def _who_reacted(self, request):
        reactions = self.said[request.match_info["id"]].reactions
        return [user(who) for emoji, who in reactions if emoji == request.match_info["emoji"]]

    async def _post(self, request):
        if refusal := self._refusal(request):
            return refusal
        if not self.may_post:
            return answer({"message": "Missing Permissions", "code": 50013}, 403)
        self.posts.append(body := await request.json())
        place, target = request.match_info["place"], body.get("message_reference", {})
        name = next((name for name, id in CHANNELS.items() if id == place), place)
        # The nonce is ignored, as it is by Discord after a few minutes.
        said = self.add(BOT, body["content"], target.get("message_id"), time.time(), name)
        return answer(self.record(said))

    def _dispatch(self, kind, data):
        event = {"op": 0, "t": kind, "s": len(self._log) + 1, "d": {"guild_id": GUILD} | data}
        self._log.append(event)
        for _ in range(2 if kind.startswith("MESSAGE") else 1) if self._outgoing else ():
            self._outgoing.put_nowait(event)

    async def _gateway(self, request):
        socket, outgoing = web.WebSocketResponse(), asyncio.Queue()
        await socket.prepare(request)
        outgoing.put_nowait({"op": 10, "d": {"heartbeat_interval": 41250}})
        sending = asyncio.create_task(pump(outgoing, socket))
        try:
            async for frame in socket:
                op, data = frame.json()["op"], frame.json()["d"]
                if op == 1:
                    outgoing.put_nowait({"op": 11})
                elif op == 2 and not self.has_intent and data["intents"] & 1 << 15:
                    await socket.close(code=4014)
                elif op == 2:
                    self._outgoing = outgoing
                    self._welcome()
                elif op == 6 and self.can_resume:
                    self._outgoing = outgoing
                    for event in self._log[data["seq"] :]:
                        outgoing.put_nowait(event)
                    self._dispatch("RESUMED", {})
                elif op == 6:
                    outgoing.put_nowait({"op": 9, "d": False})
        finally:
            sending.cancel()
        return socket

    def _welcome(self):
        ready = {"user": user(BOT), "guilds": [{"id": GUILD, "unavailable": True}]}
        ready |= {"session_id": "s", "resume_gateway_url": f"{self.site}/gateway"}
        self._dispatch("READY", ready)
        everyone = {"id": GUILD, "name": "@everyone", "permissions": str(self.permissions)}
        guild = {
            **{"id": GUILD, "name": "Kiln", "unavailable": False, "owner_id": "101"},
            **{"roles": [everyone], "members": [{"user": user(BOT), "roles": [], "flags": 0}]},
            "channels": [self._channel(name) for name in CHANNELS],
        }
        self._dispatch("GUILD_CREATE", guild)
