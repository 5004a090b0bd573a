"""Runs the app on a socket."""

import logging
import os
import socket
import threading
from collections.abc import Iterable
from contextlib import suppress

import uvicorn

from unbraid.chat import Message
from unbraid.errors import UnbraidError
from unbraid.hosts import is_loopback
from unbraid.llm.client import LLM
from unbraid.store import Store
from unbraid.web.app import as_inbox, create_app
from unbraid.web.templating import compile_templates, link
from unbraid.web.token import kept_token, token_file

_log = logging.getLogger(__name__)


def serve(
    store: Store,
    *,
    messages: Iterable[Message] = (),
    host: str = "127.0.0.1",
    port: int = 8000,
    token: str | None = None,
    no_token: bool = False,
    llm: LLM | None = None,
    answers_from: Iterable[str] = (),
) -> None:
    """Add `messages` to the store, then serve it until interrupted.

    Clients must send `token`, or else UNBRAID_TOKEN, or else the one in the user's token file.
    `no_token` admits every user of this machine instead.
    """
    if token and no_token:
        raise UnbraidError("Give --token or --no-token, not both.")
    inbox = as_inbox(store, llm, answers_from)
    # Bound first, so that a port in use shows before a long load rather than after it.
    with _bound(host, port) as listener:
        address, port = listener.getsockname()[:2]
        if no_token and not is_loopback(address):
            raise UnbraidError(f"Other machines can reach {host}. Leave out --no-token.")
        inbox.load(messages)
        given = token or os.getenv("UNBRAID_TOKEN")
        token = None if no_token else given or kept_token()
        app = create_app(inbox, token=token)
        config = uvicorn.Config(
            app, log_level="warning", ws="none", lifespan="off", timeout_graceful_shutdown=1
        )
        listener.listen(config.backlog)
        name = socket.gethostname() if address in ("0.0.0.0", "::") else address
        name = f"[{name}]" if ":" in name else name
        _log.info("The inbox is at http://%s:%d%s", name, port, link("/", token=token))
        if token and not given and token_file().is_file():
            _log.info("Scripts find the token in %s", token_file())
        threading.Thread(target=compile_templates, daemon=True).start()
        with suppress(KeyboardInterrupt):
            uvicorn.Server(config).run([listener])


def _bound(host: str, port: int) -> socket.socket:
    # asyncio turns Nagle's algorithm off only where the protocol is named. It costs 40 ms a reply.
    family = socket.AF_INET6 if ":" in host else socket.AF_INET
    listener = socket.socket(family, socket.SOCK_STREAM, socket.IPPROTO_TCP)
    if os.name == "posix":  # On Windows this would let two servers share the port.
        listener.setsockopt(socket.SOL_SOCKET, socket.SO_REUSEADDR, 1)
    try:
        listener.bind((host, port))
    except OSError as error:
        listener.close()
        raise UnbraidError(
            f"Cannot listen on {host}, port {port}: {error.strerror}. "
            "Choose another with --host or --port."
        ) from error
    return listener
