"""Who may use the server, and how much they may send."""

import asyncio
import hashlib
import hmac
from urllib.parse import urlencode, urlsplit

from fastapi import HTTPException, Request, Response
from fastapi.responses import RedirectResponse
from starlette.datastructures import MutableHeaders
from starlette.types import ASGIApp, Message, Receive, Scope, Send

from unbraid.hosts import is_loopback
from unbraid.web.refusals import refusal

MAX_REQUEST_BYTES = 16 << 20
MAX_IMPORT_BYTES = 1 << 30
_IMPORT_PATHS = ("/api/imports", "/api/imports/folder")
_SECONDS_SIGNED_IN = 365 * 86400

_HEADERS = {
    "Content-Security-Policy": (
        "default-src 'none'; script-src 'self'; style-src 'self'; img-src 'self'; "
        "connect-src 'self'; form-action 'self'; base-uri 'none'; frame-ancestors 'none'"
    ),
    "Cross-Origin-Opener-Policy": "same-origin",
    "Cross-Origin-Resource-Policy": "same-origin",
    "Referrer-Policy": "same-origin",
    "X-Content-Type-Options": "nosniff",
}


class Guard:
    """Without a token it admits this machine's programs and the inbox's own pages, nobody else."""

    def __init__(self, app: ASGIApp, token: str | None) -> None:
        self._app = app
        self._token = token
        # Named after the token, because a host's cookies are shared by all its ports.
        self._cookie = "unbraid-" + _digest(f"name {token}")[:8]

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        if scope["type"] != "http":
            await self._app(scope, receive, send)
            return
        request = Request(scope)
        is_static = scope["path"].startswith("/static/")
        has_answered = False

        async def send_with_headers(message: Message) -> None:
            nonlocal has_answered
            has_answered = True
            if message["type"] == "http.response.start":
                caching = {"Cache-Control": "no-cache" if is_static else "no-store"}
                MutableHeaders(scope=message).update(_HEADERS | caching)
            await send(message)

        try:
            self._check_site(request)
            answer = None if is_static else self._check_token(request)
            receive = _limited(request, receive)
        except HTTPException as error:
            answer = refusal(request, error)
        if scope["path"] not in _IMPORT_PATHS:
            # `curl -d` calls JSON a form. The checks above keep real forms out.
            MutableHeaders(scope=scope)["content-type"] = "application/json"
        try:
            await (answer or self._app)(scope, receive, send_with_headers)
        except asyncio.CancelledError:
            # The server is stopping. Left alone, it would say "500" and print a traceback.
            if not has_answered:
                stopped = HTTPException(503, "The server was stopped before it had finished.")
                await refusal(request, stopped)(scope, receive, send_with_headers)

    def _check_site(self, request: Request) -> None:
        headers = request.headers
        host = headers.get("host", "").lower()
        # Another site can point its own name at 127.0.0.1, and would then be its own origin.
        if self._token is None and not (is_loopback(_name_in(host)) and _is_local(request)):
            raise HTTPException(403, "Open this server as 127.0.0.1, or start it with a token.")
        origin = headers.get("origin")
        site = headers.get("sec-fetch-site")
        is_link = request.method == "GET" and headers.get("sec-fetch-dest") == "document"
        if site is None:
            is_foreign = origin is not None and origin.lower().partition("://")[2] != host
        else:
            # The browser's own verdict, which also holds behind a proxy that rewrites Host.
            is_foreign = site not in ("same-origin", "none") and not is_link
        if is_foreign:
            raise HTTPException(403, "Requests from other web pages are refused.")

    def _check_token(self, request: Request) -> Response | None:
        """Nothing if the request may go on, or the redirect that signs a browser in."""
        if self._token is None:
            return None
        proof = _digest(self._token)
        scheme, _, bearer = request.headers.get("authorization", "").partition(" ")
        bearer = bearer.strip() if scheme.lower() == "bearer" else ""
        linked = request.query_params.get("token") if request.method == "GET" else None
        cookie = request.cookies.get(self._cookie, "")
        if not (
            _same(bearer, self._token) or _same(linked or "", self._token) or _same(cookie, proof)
        ):
            cause = "That token is wrong." if bearer or linked else "This server needs its token."
            advice = "Use the one in the link that the server printed when it started."
            raise HTTPException(401, f"{cause} {advice}", {"WWW-Authenticate": "Bearer"})
        if linked is None:
            return None
        # Away from the address that holds a token, so that it stays out of the address bar.
        rest = urlencode(
            [pair for pair in request.query_params.multi_items() if pair[0] != "token"]
        )
        path = "/" + request.scope["path"].lstrip("/\\")
        signed_in = RedirectResponse(f"{path}?{rest}" if rest else path, 303)
        secure = request.scope["scheme"] == "https"
        signed_in.set_cookie(self._cookie, proof, _SECONDS_SIGNED_IN, httponly=True, secure=secure)
        return signed_in


def _same(given: str, secret: str) -> bool:
    return hmac.compare_digest(_digest(given), _digest(secret))


def _digest(secret: str) -> str:
    return hashlib.sha256(secret.encode(errors="replace")).hexdigest()


def _name_in(host: str) -> str | None:
    try:
        return None if "@" in host else urlsplit(f"//{host}").hostname
    except ValueError:
        return None


def _is_local(request: Request) -> bool:
    """False if the app was mounted on an open address, where anyone can claim any Host."""
    address, port = request.scope.get("server") or (None, None)
    return port is None or is_loopback(address)


def _limited(request: Request, receive: Receive) -> Receive:
    """Refuse a body that is too large: at once if it says so, else when it passes the limit."""
    limit = MAX_IMPORT_BYTES if request.scope["path"] in _IMPORT_PATHS else MAX_REQUEST_BYTES
    too_large = HTTPException(
        413, f"A request may hold {limit >> 20:,} MB. Send it in parts.", {"Connection": "close"}
    )
    if int(request.headers.get("content-length", 0)) > limit:
        raise too_large
    received = 0

    async def counting() -> Message:
        nonlocal received
        message = await receive()
        received += len(message.get("body", b""))
        if received > limit:
            raise too_large
        return message

    return counting
