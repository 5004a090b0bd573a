"""What the stand-ins share: a small community, and an HTTP server in a thread."""

import asyncio
import time
from dataclasses import dataclass, field
from itertools import count
from threading import Thread

from aiohttp import web

from services.cable import Cable

PEOPLE = {"ana": 101, "bo": 102, "chen": 103, "helper-bot": 900}
BOT = "helper-bot"


@dataclass
class Said:
    id: str
    author: str
    text: str
    time: float
    channel: str
    reply_to: str | None = None
    edited: float | None = None
    reactions: list = field(default_factory=list)  # Pairs of an emoji and a name.
    more: dict = field(default_factory=dict)


class StandIn:
    """It has a public channel `help` and a private one, `staff`. It says every event twice."""

    has_history = has_deletions = has_edits = has_threads = True
    backdates = True

    def __init__(self):
        self.said = {}
        self.names = {"help": "help", "staff": "staff"}
        self.posts = []  # The body of each request that posted something.
        self.throttle = 0  # So many of the next calls about messages get a 429.
        self.too_soon = False  # Whether a client has ignored the pause that one asked for.
        self.may_post = True
        self._pause_ends, self._numbers = 0.0, count(1)
        self._loop = asyncio.new_event_loop()
        Thread(target=self._loop.run_forever, daemon=True).start()
        app = web.Application()
        app.add_routes(self.routes())
        self._runner = web.AppRunner(app, shutdown_timeout=0.01, handler_cancellation=True)
        self._wait_for(self._runner.setup())
        self._wait_for(web.TCPSite(self._runner, "127.0.0.1", 0).start())
        self.cable = Cable(self._runner.addresses[0][1])
        self.site = f"http://127.0.0.1:{self.cable.port}"

    def close(self):
        self.cable.close()
        self._wait_for(self._runner.cleanup())
        self._loop.call_soon_threadsafe(self._loop.stop)

    def say(self, author, text, reply_to=None, *, ago=0, channel="help", **more):
        return self.do(self.add, author, text, reply_to, time.time() - ago, channel, more).id

    def add(self, author, text, reply_to, when, channel, more=None):
        said = Said(self.new_id(when), author, text, when, channel, reply_to, more=more or {})
        self.said[said.id] = said
        self.on_said(said)
        return said

    def edit(self, id, text):
        self.said[id].text, self.said[id].edited = text, time.time()
        self.do(self.on_edited, self.said[id])

    def delete(self, id):
        self.do(lambda: self.on_deleted(self.said.pop(id)))

    def react(self, id, who, emoji="👍", *, add=True):
        (self.said[id].reactions.append if add else self.said[id].reactions.remove)((emoji, who))
        self.do(self.on_reacted, self.said[id], who, emoji, add)

    def rename(self, name):
        self.names["help"] = name
        self.do(self.on_renamed)

    def forbid_posting(self):
        self.may_post = False

    def replies(self):
        """What the bot has posted, each with the id of the message or thread that it answers."""
        return [(s.text, s.reply_to) for s in list(self.said.values()) if s.author == BOT]

    def pause_asked_for(self):
        """The seconds that this call must wait, if any."""
        self.too_soon |= time.monotonic() < self._pause_ends
        if self.throttle:
            self.throttle -= 1
            self._pause_ends = time.monotonic() + 1
            return 1
        return None

    def do(self, action, *arguments):
        async def run():
            return action(*arguments)

        return self._wait_for(run())

    def _wait_for(self, coroutine):
        return asyncio.run_coroutine_threadsafe(coroutine, self._loop).result()


async def pump(outgoing, socket):
    while True:
        await socket.send_json(await outgoing.get())
