"""A stand-in for Telegram's Bot API."""

import asyncio
import json
import time
from contextlib import suppress

from aiohttp import web

from services.stand_in import BOT, PEOPLE, StandIn

TOKEN = "900:telegram-test-token"
CHATS = {"help": -1000000000077, "staff": -1000000000088, "family": -99}


def error(status, description, **more):
    body = {"ok": False, "error_code": status, "description": description, **more}
    return web.json_response(body, status=status)


def user(name):
    return {"id": PEOPLE[name], "first_name": name, "is_bot": name == BOT}


class Telegram(StandIn):
    address, private_address, app = "telegram://", f"telegram://@kiln,{CHATS['staff']}", "telegram"
    has_history = has_deletions = backdates = False

    def __init__(self, folder, monkeypatch):
        self.updates, self.privacy_mode, self.has_webhook = [], False, False
        self._news = asyncio.Event()
        super().__init__()
        monkeypatch.setenv("UNBRAID_TELEGRAM_API", self.site)
        self.secrets = {"UNBRAID_TELEGRAM_TOKEN": TOKEN}

    def routes(self):
        return [web.post("/bot{token}/{method}", self._call)]

    def new_id(self, when):
        return str(next(self._numbers))

    def on_said(self, said):
        if said.author != BOT:  # A bot does not hear itself.
            self._send(message=self.record(said))

    def on_edited(self, said):
        self._send(edited_message=self.record(said))

    def on_reacted(self, said, who, emoji, add):
        lists = [[], [{"type": "emoji", "emoji": emoji}]][:: 1 if add else -1]
        event = {"chat": self._chat(said.channel), "message_id": int(said.id), "user": user(who)}
        self._send(message_reaction=event | {"old_reaction": lists[0], "new_reaction": lists[1]})

    def on_renamed(self):
        event = {"message_id": next(self._numbers), "date": int(time.time()), "from": user("ana")}
        self._send(
            message=event | {"chat": self._chat("help"), "new_chat_title": self.names["help"]}
        )

    def record(self, said):
        record = {"message_id": int(said.id), "date": int(said.time), "text": said.text}
        record |= {"chat": self._chat(said.channel), "from": user(said.author)}
        if said.reply_to:
            record["reply_to_message"] = self.record(self.said[said.reply_to])
        record |= said.more | ({"edit_date": int(said.edited)} if said.edited else {})
        return {key: value for key, value in record.items() if value is not None}

    def export(self, folder, name="help"):
        """As Telegram Desktop writes it. In a small group, each account has its own numbers."""
        shift = 5000 * (name == "family")
        messages = [
            {
                **{"id": int(s.id) + shift, "type": "message", "date_unixtime": str(int(s.time))},
                "date": time.strftime("%Y-%m-%dT%H:%M:%S", time.gmtime(s.time)),
                **{"from": s.author, "from_id": f"user{PEOPLE[s.author]}", "text": s.text},
                **({"reply_to_message_id": int(s.reply_to) + shift} if s.reply_to else {}),
            }
            for s in self.said.values()
        ]
        kind = "private_group" if shift else "public_supergroup"
        whole = {"name": name, "type": kind, "id": -CHATS[name] % 1000, "messages": messages}
        (path := folder / "result.json").write_text(json.dumps(whole))
        return path

    def _chat(self, name):
        if name in PEOPLE:
            return {"id": PEOPLE[name], "type": "private", "first_name": name}
        chat = {"id": CHATS[name], "title": self.names.get(name, name)}
        chat["type"] = "group" if name == "family" else "supergroup"
        return chat | ({"username": "kiln"} if name == "help" else {})

    def _send(self, **update):
        self.updates += [update | {"update_id": next(self._numbers)} for _ in range(2)]
        self._news.set()

    async def _call(self, request):
        method, given = request.match_info["method"], await request.json()
        handles = {str(id): name for name, id in CHATS.items()} | {"@kiln": "help"}
        name = handles.get(str(given.get("chat_id")))
        if request.match_info["token"] != TOKEN:
            return error(401, "Unauthorized")
        if method == "sendMessage" and (pause := self.pause_asked_for()):
            return error(429, "Too Many Requests", parameters={"retry_after": pause})
        if method == "getMe":
            result = user(BOT) | {"username": "helper_bot"}
            result["can_read_all_group_messages"] = not self.privacy_mode
        elif method == "getUpdates" and self.has_webhook:
            return error(409, "Conflict: can't use getUpdates method while webhook is active")
        elif method == "getUpdates":
            result = await self._updates(given)
        elif name is None:
            return error(400, "Bad Request: chat not found")
        elif method == "getChat":
            result = self._chat(name)
        elif method == "getChatMember":
            result = {"status": "member", "user": user(BOT)}
        elif not self.may_post:
            return error(400, "Bad Request: not enough rights to send text messages to the chat")
        else:
            self.posts.append(given)
            target = str(given.get("reply_parameters", {}).get("message_id", "")) or None
            result = self.record(self.add(BOT, given["text"], target, time.time(), name))
        return web.json_response({"ok": True, "result": result})

    async def _updates(self, given):
        self.updates = [u for u in self.updates if u["update_id"] >= given.get("offset", 0)]
        if not self.updates:
            self._news.clear()
            with suppress(TimeoutError):
                await asyncio.wait_for(self._news.wait(), given["timeout"])
        return [u for u in self.updates[:100] if u.keys() & set(given["allowed_updates"])]
