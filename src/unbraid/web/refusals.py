"""Failures as one sentence: JSON for the API, a page for a person."""

from typing import Any

from fastapi import Request, Response
from fastapi.exceptions import RequestValidationError
from starlette.exceptions import HTTPException
from starlette.requests import ClientDisconnect

from unbraid.inbox.inbox import AmbiguousId
from unbraid.inbox.replies import RepliesOff
from unbraid.readers.choices import ChoiceNeeded
from unbraid.store import NotFound, Taken
from unbraid.web.templating import page
from unbraid.writers.jsonl import json_line


def refusal(request: Request, error: Exception) -> Response:
    headers = None
    more: dict[str, Any] = {}
    if isinstance(error, HTTPException):
        status, detail, headers = error.status_code, error.detail, error.headers
    elif isinstance(error, RequestValidationError):
        status, detail = 422, _first_fault(error)
    elif isinstance(error, OSError):
        status, detail = 507, f"The server cannot use its disk: {error.strerror or error}."
    elif isinstance(error, ClientDisconnect):
        status, detail = 400, "The request was cut short."
    elif isinstance(error, ChoiceNeeded):
        status, detail = 422, f'{error.file}: {error.cause} Add "{error.option}".'
        more["choice"] = {"option": error.option, "formats": getattr(error, "formats", [])}
        more["choice"] |= vars(error)
    elif isinstance(error, RepliesOff):
        status, detail = 403, str(error)
    elif isinstance(error, AmbiguousId | Taken):
        status, detail = 409, str(error)
    else:
        status, detail = 404 if isinstance(error, NotFound) else 422, str(error)

    if request.scope["path"].startswith("/api/"):
        return Response(json_line({"detail": detail} | more), status, headers, "application/json")
    query = [pair for pair in request.query_params.multi_items() if pair[0] != "token"]
    response = page("refusal.html", status=status, detail=detail, query=query)
    response.status_code = status
    response.headers.update(headers or {})
    return response


def _first_fault(error: RequestValidationError) -> str:
    fault = error.errors()[0]
    if fault["type"] == "json_invalid":
        return f"body, character {fault['loc'][-1]}: not JSON: {fault['ctx']['error']}."
    place = (f"item {step}" if isinstance(step, int) else step for step in fault["loc"][:3])
    return f"{', '.join(place)}: {fault['msg']}."
