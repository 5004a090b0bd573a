"""Keeps control characters out of the API's answers, which curl prints to a terminal."""

from starlette.datastructures import Headers, MutableHeaders
from starlette.types import ASGIApp, Message, Receive, Scope, Send

from unbraid.text.safe import printable_json


class PrintableJSON:
    """Rewrites each JSON answer. They are all sent in one piece."""

    def __init__(self, app: ASGIApp) -> None:
        self._app = app

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        start: Message | None = None

        async def send_printable(message: Message) -> None:
            nonlocal start
            if start is not None:
                message["body"] = printable_json(message["body"])
                MutableHeaders(scope=start)["content-length"] = str(len(message["body"]))
                await send(start)
            elif _starts_json(message):
                start = message
                return
            await send(message)

        await self._app(scope, receive, send_printable)


def _starts_json(message: Message) -> bool:
    headers = Headers(raw=message.get("headers", []))
    return "content-length" in headers and headers.get("content-type") == "application/json"
