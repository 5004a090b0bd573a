"""Puts the pages, the API and the guard together."""

from collections.abc import Iterable
from importlib.metadata import version
from pathlib import Path
from typing import Any

from fastapi import Depends, FastAPI, Response
from fastapi.exceptions import RequestValidationError
from fastapi.security import HTTPBearer
from fastapi.staticfiles import StaticFiles
from starlette.exceptions import HTTPException
from starlette.requests import ClientDisconnect

from unbraid.errors import UnbraidError
from unbraid.inbox import Inbox
from unbraid.inbox.slow_results import SlowResults
from unbraid.llm.client import LLM
from unbraid.store import Store
from unbraid.web import pages
from unbraid.web.api import corrections, drafts, files, live, messages, team, threads
from unbraid.web.api.schemas import Refusal
from unbraid.web.guard import Guard
from unbraid.web.printable import PrintableJSON
from unbraid.web.refusals import refusal
from unbraid.writers.braid import ASSETS

# This only describes the token in the OpenAPI document. The guard checks it, for the pages too.
_BEARER = HTTPBearer(
    scheme_name="token",
    description=(
        "Send the token as Authorization: Bearer TOKEN. It is in the link that the server prints. "
        "Unless --token or UNBRAID_TOKEN set it, it is also in the file that the server names: "
        "on Linux, ~/.local/share/unbraid/token."
    ),
    auto_error=False,
)
_TYPES = {".js": "text/javascript", ".css": "text/css", ".svg": "image/svg+xml"}


class _Assets(StaticFiles):
    """Windows' registry can call a script plain text, which a browser then refuses to run."""

    def file_response(self, full_path: Any, *rest: Any, **options: Any) -> Response:
        response = super().file_response(full_path, *rest, **options)
        if kind := _TYPES.get(Path(full_path).suffix):
            response.headers["content-type"] = f"{kind}; charset=utf-8"
        return response


def create_app(
    store: Store,
    *,
    llm: LLM | None = None,
    token: str | None = None,
    answers_from: Iterable[str] = (),
) -> FastAPI:
    """The ASGI app. Without a token it answers only on this machine."""
    app = FastAPI(
        title="unbraid",
        summary="Post chat messages, and read the conversations that wait for an answer.",
        version=version("unbraid"),
        # These two pages load their scripts from another host. /docs is ours instead.
        docs_url=None,
        redoc_url=None,
        # A trace would hold the address of each request, with the words that were searched for.
        telemetry={"tracing": False, "metrics": False, "logs": False, "auto_configure": False},
        generate_unique_id_function=lambda route: route.name,
    )
    app.state.inbox = as_inbox(store, llm, answers_from)
    app.state.slow_results = SlowResults(app.state.inbox)
    security = [Depends(_BEARER)] if token else []
    for subject in (threads, messages, corrections, team, drafts, live, files):
        refused = {"model": Refusal, "description": "Refused, with the reason."}
        app.include_router(
            subject.router, prefix="/api", responses={"4XX": refused}, dependencies=security
        )
    app.include_router(pages.router, include_in_schema=False)
    app.mount("/static/shared", _Assets(directory=ASSETS))
    app.mount("/static", _Assets(directory=Path(__file__).with_name("static")))
    for failure in (HTTPException, RequestValidationError, UnbraidError, OSError, ClientDisconnect):
        app.add_exception_handler(failure, refusal)
    app.add_middleware(PrintableJSON)
    app.add_middleware(Guard, token=token or None)
    return app


def as_inbox(store: Store, llm: LLM | None, answers_from: Iterable[str]) -> Inbox:
    inbox = store if isinstance(store, Inbox) else Inbox(store)
    inbox.llm, inbox.answers_from = llm or inbox.llm, (*inbox.answers_from, *answers_from)
    return inbox
