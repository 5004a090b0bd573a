"""A stand-in for Zulip's REST API and event queues."""

import asyncio
import json
import time
from base64 import b64encode

from aiohttp import web

from services.stand_in import BOT, PEOPLE, StandIn

STREAMS = {"help": 1, "staff": 2}
PAGE = 40  # A server may cap what it gives.


def error(code, message, status=400, **more):
    body = {"result": "error", "code": code, "msg": message, **more}
    return web.json_response(body, status=status)


def reaction(emoji, who):
    fields = {"reaction_type": "unicode_emoji", "emoji_code": f"{ord(emoji):x}", "emoji_name": "e"}
    return fields | {"user_id": PEOPLE[who]}


class Zulip(StandIn):
    app, has_threads = "zulip", False

    def __init__(self, folder, monkeypatch):
        self.queues, self.realm, self.visible_from = {}, "kiln", 0
        self._news = asyncio.Event()
        super().__init__()
        self.address = f"zulip://127.0.0.1:{self.cable.port}/"
        self.private_address = f"{self.address}help,staff"
        monkeypatch.setenv("UNBRAID_ZULIP_EMAIL", "helper-bot@kiln.test")
        self.secrets = {"UNBRAID_ZULIP_KEY": "zulip-test-key"}

    def routes(self):
        return [web.route("*", "/api/v1/{path:.*}", self._call)]

    def new_id(self, when):
        return str(next(self._numbers))

    def add(self, author, text, reply_to, when, channel, more=None):
        topic = self.said[reply_to].more["subject"] if reply_to else f"topic {len(self.said)}"
        return super().add(author, text, reply_to, when, channel, {"subject": topic} | (more or {}))

    def move(self, topic, to, channel=None):
        moved = [said for said in self.said.values() if said.more["subject"] == topic]
        event = {"type": "update_message", "stream_id": STREAMS[moved[0].channel]}
        event |= {"message_id": int(moved[0].id), "message_ids": [int(s.id) for s in moved]}
        event |= {"orig_subject": topic, "subject": to}
        for said in moved:
            said.more["subject"], said.channel = to, channel or said.channel
        self.do(self._send, event | ({"new_stream_id": STREAMS[channel]} if channel else {}))

    def on_said(self, said):
        self._send({"type": "message", "message": self.record(said)})

    def on_edited(self, said):
        event = {"type": "update_message", "stream_id": STREAMS[said.channel], "content": said.text}
        self._send(event | {"message_id": int(said.id), "message_ids": [int(said.id)]})

    def on_deleted(self, said):
        event = {"type": "delete_message", "message_ids": [int(said.id)]}
        self._send(event | {"stream_id": STREAMS[said.channel], "message_type": "stream"})

    def on_reacted(self, said, who, emoji, add):
        event = {"type": "reaction", "op": "add" if add else "remove", "message_id": int(said.id)}
        self._send(event | reaction(emoji, who))

    def on_renamed(self):
        self._send({"type": "stream", "op": "update", "property": "name", "stream_id": 1})

    def record(self, said):
        record = {
            **{"id": int(said.id), "timestamp": int(said.time), "type": "stream"},
            **{"content": said.text, "content_type": "text/x-markdown"},
            **{"sender_id": PEOPLE[said.author], "sender_full_name": said.author},
            **{"sender_email": f"{said.author}@kiln.test", "sender_realm_str": self.realm},
            **{"stream_id": STREAMS[said.channel], "display_recipient": self.names[said.channel]},
            "reactions": [reaction(*pair) for pair in said.reactions],
        }
        return (
            record | said.more | ({"last_edit_timestamp": int(said.edited)} if said.edited else {})
        )

    def export(self, folder):
        records = list(map(self.record, self.said.values()))
        (path := folder / "help.json").write_text(json.dumps({"messages": records}))
        return path

    def _send(self, event):
        for events in self.queues.values():
            events += [event | {"id": len(events) // 2}] * 2
        self._news.set()

    async def _call(self, request):
        path, given = request.match_info["path"], {**request.query, **await request.post()}
        login = b64encode(b"helper-bot@kiln.test:zulip-test-key").decode()
        if path == "server_settings":
            result = {"zulip_version": "11.0", "zulip_feature_level": 421}
        elif request.headers["Authorization"] != f"Basic {login}":
            return error("UNAUTHORIZED", "Invalid API key", 401)
        elif path == "messages" and (pause := self.pause_asked_for()):
            return error("RATE_LIMIT_HIT", "API usage exceeded", 429, **{"retry-after": pause})
        elif path == "users/me":
            result = {"user_id": PEOPLE[BOT]}
        elif path == "users/me/subscriptions":
            result = {"subscriptions": list(map(self._subscription, STREAMS))}
        elif path == "register":
            self.queues[id := str(next(self._numbers))] = []
            result = {"queue_id": id, "last_event_id": -1, "max_message_length": 10000}
        elif path == "events":
            if given["queue_id"] not in self.queues:
                return error("BAD_EVENT_QUEUE_ID", "Bad event queue ID")
            result = {"events": await self._events(given["queue_id"], int(given["last_event_id"]))}
        elif request.method == "GET":
            result = self._messages(given)
        elif not self.may_post:
            return error("BAD_REQUEST", "You do not have permission to post in this channel.")
        else:
            result = {"id": int(self._post(given).id)}
        return web.json_response({"result": "success", "msg": "", **result})

    def _subscription(self, name):
        entry = {
            "stream_id": STREAMS[name],
            "name": self.names[name],
            "invite_only": name != "help",
        }
        return entry | {"history_public_to_subscribers": not self.visible_from}

    async def _events(self, queue, last):
        while not (new := [event for event in self.queues[queue] if event["id"] > last]):
            self._news.clear()
            await self._news.wait()
        return new

    def _messages(self, given):
        narrow = {term["operator"]: term["operand"] for term in json.loads(given["narrow"])}
        found = [
            record
            for record in map(self.record, self.said.values())
            if narrow.get("stream") in (None, record["stream_id"])
            and narrow.get("topic") in (None, record["subject"])
            and record["id"] >= self.visible_from
        ]
        anchor = 10**16 if given["anchor"] == "newest" else int(given["anchor"])
        before, after = (min(int(given[f"num_{side}"]), PAGE) for side in ("before", "after"))
        older, newer = (
            [r for r in found if r["id"] < anchor],
            [r for r in found if r["id"] > anchor],
        )
        page = older[max(len(older) - before, 0) :] + [r for r in found if r["id"] == anchor]
        ends = {"found_oldest": len(older) <= before, "found_newest": len(newer) <= after}
        return {"messages": page + newer[:after], **ends}

    def _post(self, given):
        self.posts.append(given)
        [name] = (name for name, id in STREAMS.items() if str(id) == given["to"])
        there = (s for s in self.said.values() if s.channel == name)
        first = next(said.id for said in there if said.more["subject"] == given["topic"])
        return self.add(BOT, given["content"], first, time.time(), name)
