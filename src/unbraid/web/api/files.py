"""Whole files in and out."""

import os
import tempfile
from pathlib import Path
from typing import Annotated, Literal

from fastapi import APIRouter, Query, Request
from fastapi.concurrency import run_in_threadpool
from fastapi.responses import StreamingResponse

from unbraid.errors import UnbraidError
from unbraid.inbox import Inbox
from unbraid.web.api.schemas import OnlyChannel
from unbraid.web.dependencies import TheInbox
from unbraid.writers import FORMATS, render
from unbraid.writers.layout import Layout

router = APIRouter(tags=["Files"])

_BYTES = {"application/octet-stream": {"schema": {"type": "string", "format": "binary"}}}
_SUFFIXES = {
    "text": "txt",
    "markdown": "md",
    "chunks": "chunks.jsonl",
    "finetune": "finetune.jsonl",
}
# One part of a path on any system. The name matters: it can give a log its channel and date.
_FILE_NAME = r"^[^/\\:\x00-\x1f]*[^/\\:\x00-\x1f.]$"


@router.post("/imports", openapi_extra={"requestBody": {"required": True, "content": _BYTES}})
async def import_file(
    inbox: TheInbox,
    request: Request,
    name: Annotated[str, Query(pattern=_FILE_NAME, description="The file's name.")],
    date_order: Annotated[
        Literal["dmy", "mdy"] | None, Query(description="For dates such as 03/04/24.")
    ] = None,
) -> dict[str, int]:
    """Add an export or a log, in any format that `split` reads. The body is the file."""
    if len(os.fsencode(name)) > 255:
        raise UnbraidError("The file's name is too long. Give it a shorter one.")
    with tempfile.TemporaryDirectory(prefix="unbraid-") as folder:
        path = Path(folder, name)
        with path.open("wb") as file:
            async for part in request.stream():
                file.write(part)
        try:
            return {"messages": await run_in_threadpool(_load, inbox, path, date_order)}
        except UnbraidError as error:
            raise UnbraidError(str(error).replace(folder + os.sep, "")) from error


def _load(inbox: Inbox, path: Path, date_order: str | None) -> int:
    return inbox.add(path, date_order=date_order).messages


@router.get("/export", response_class=StreamingResponse, responses={200: {"content": _BYTES}})
def export(
    inbox: TheInbox,
    to: Annotated[Literal[FORMATS], Query()] = "jsonl",  # type: ignore[valid-type]
    channel: OnlyChannel = None,
) -> StreamingResponse:
    """Everything stored, with its corrections, in any format of `split --to`."""
    return StreamingResponse(
        render(inbox.messages(channel), to, Layout(download=True)),
        media_type="application/octet-stream",
        headers={"Content-Disposition": f'attachment; filename="chat.{_SUFFIXES.get(to, to)}"'},
    )
