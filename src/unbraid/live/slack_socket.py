"""Slack's Socket Mode. The SDK's own client would retry a refused token for ever, in silence."""

import asyncio
from collections.abc import Awaitable, Callable

import aiohttp
import orjson

from unbraid.errors import UnbraidError
from unbraid.live.mirror import MISSHAPEN, Mirror
from unbraid.live.service import network_fault
from unbraid.readers.app_json import Record
from unbraid.retrying import Transient

_SHARED = (
    "Another program may be connected with this app, and Slack sends each event to only one of "
    "them. If so, stop it, or give unbraid an app of its own."
)


class Socket:
    """`connect` opens a WebSocket. Once `listening` is set, no event is missed."""

    def __init__(
        self, connect: Callable[[], Awaitable[aiohttp.ClientWebSocketResponse]], mirror: Mirror
    ) -> None:
        self.events: asyncio.Queue[Record] = asyncio.Queue()
        self.listening = asyncio.Event()
        self._connect, self._mirror = connect, mirror

    async def stay_open(self) -> None:
        async with asyncio.TaskGroup() as sockets:
            fault = None
            while fault is None:
                # Slack warns before it closes a socket, and the next one opens meanwhile.
                ending: asyncio.Future[Exception | None] = asyncio.Future()
                sockets.create_task(self._listen(ending))
                fault = await ending
        raise fault

    async def _listen(self, ending: asyncio.Future[Exception | None]) -> None:
        fault: Exception = Transient("the connection was closed")
        try:
            async with await self._connect() as socket:
                async for frame in socket:
                    with self._mirror.skipping_bad_records():
                        is_text = frame.type is aiohttp.WSMsgType.TEXT
                        envelope = orjson.loads(frame.data) if is_text else {}
                        if id := envelope.get("envelope_id"):
                            await socket.send_json({"envelope_id": id})
                        if self._open(envelope) and not ending.done():
                            ending.set_result(None)
        except (Transient, UnbraidError) as error:
            fault = error
        except (OSError, aiohttp.ClientError, *MISSHAPEN) as error:
            fault = network_fault(error, sent=False)
        if not ending.done():
            ending.set_result(fault)

    def _open(self, envelope: Record) -> bool:
        """Returns whether it warns that this socket will soon close."""
        kind, health = envelope.get("type"), self._mirror.health
        if kind == "events_api" and (event := envelope["payload"].get("event")):
            self.events.put_nowait(event)
        elif kind == "hello" and not self.listening.is_set():
            health.clear("shared")
            if envelope.get("num_connections", 1) > 1:
                health.report("shared", _SHARED)
            self.listening.set()
        elif kind == "disconnect":
            if envelope.get("reason") == "link_disabled":
                raise UnbraidError("Socket Mode is off. Switch it on in the app's settings.")
            if envelope.get("reason") != "warning":
                raise Transient("Slack asked for a new connection")
            return True
        return False
