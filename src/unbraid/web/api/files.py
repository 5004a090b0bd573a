"""Whole files in and out."""

import datetime as dt
import threading
from collections.abc import AsyncIterator, Iterable, Iterator
from typing import Annotated, Any, Literal

from fastapi import APIRouter, Depends, Path, Query, Request
from fastapi.responses import StreamingResponse
from pydantic import BaseModel, Field, NonNegativeInt, TypeAdapter, ValidationError

from unbraid.chat import Message
from unbraid.errors import UnbraidError
from unbraid.inbox import Inbox
from unbraid.inbox.uploads import Upload
from unbraid.readers.options import ReadOptions
from unbraid.web.api.schemas import Limit, OnlyChannel, Person
from unbraid.web.dependencies import TheInbox
from unbraid.web.interruption import until_abandoned
from unbraid.writers import FORMATS, render
from unbraid.writers.layout import Layout

router = APIRouter(tags=["Files"])

_BYTES = {"application/octet-stream": {"schema": {"type": "string", "format": "binary"}}}
_RAW_BODY = {"requestBody": {"required": True, "content": _BYTES}}
_SUFFIXES = {
    "text": "txt",
    "markdown": "md",
    "chunks": "chunks.jsonl",
    "finetune": "finetune.jsonl",
}
_LISTING = TypeAdapter(list[tuple[str, NonNegativeInt]])
_LONGEST_LISTING = 32 << 20


class Imported(BaseModel):
    messages: int = Field(description="That it held.")
    new: int
    changed: int
    known: int = Field(description="Stored already, or erased earlier.")
    warnings: list[str] = Field(description="What was skipped, and why.")
    number: int | None = Field(description="To take it back by. Null if nothing was new.")


class Import(BaseModel):
    number: int
    who: str
    time: dt.datetime
    messages: int = Field(description="That it added.")
    channels: list[str]


async def _options(
    date_order: Annotated[
        Literal["dmy", "mdy", "ymd"] | None, Query(description="For dates such as 03/04/24.")
    ] = None,
    columns: Annotated[str | None, Query(description="Such as text=Body,author=From.")] = None,
    format: Annotated[str | None, Query(description="As for `split --from`.")] = None,
) -> ReadOptions:
    return {"date_order": date_order, "columns": columns, "format": format}


Options = Annotated[ReadOptions, Depends(_options)]


@router.post("/imports", openapi_extra=_RAW_BODY)
async def import_file(
    inbox: TheInbox,
    request: Request,
    name: Annotated[str, Query(description="The file's name, which can give a log its day.")],
    options: Options,
    who: Person = "",
) -> Imported:
    """Add an export or a log, in any format that `split` reads. The body is the file."""
    with Upload() as upload:
        with upload.create(name) as file:
            async for part in request.stream():
                file.write(part)
        return await _load(inbox, request, upload, options, who)


@router.post("/imports/folder", openapi_extra=_RAW_BODY)
async def import_folder(
    inbox: TheInbox, request: Request, options: Options, who: Person = ""
) -> Imported:
    """Add a folder. The body is a line of JSON, `[[path, size], ...]`, then those files' bytes."""
    with Upload() as upload:
        await _unpack(request.stream(), upload)
        return await _load(inbox, request, upload, options, who)


@router.get("/imports", response_model=list[Import])
def list_imports(inbox: TheInbox, limit: Limit = 20) -> Any:
    """The latest imports that added messages."""
    return inbox.imports(limit)


@router.delete("/imports/{number}")
def take_back_import(
    inbox: TheInbox, number: Annotated[int, Path(ge=0, le=2**61)]
) -> dict[str, int]:
    """Remove the messages that only this import held. They can be imported again."""
    return {"removed": inbox.take_back(number)}


async def _unpack(parts: AsyncIterator[bytes], upload: Upload) -> None:
    start = bytearray()
    async for part in parts:
        start += part
        if b"\n" in part or len(start) > _LONGEST_LISTING:
            break
    line, _, after = start.partition(b"\n")
    try:
        listing = _LISTING.validate_json(line)
    except ValidationError:
        raise UnbraidError("The body must start with a line of [[path, size], ...].") from None
    rest = memoryview(after)
    for path, size in listing:
        with upload.create(*path.split("/")) as file:
            while size:
                rest = rest or memoryview(await anext(parts, b""))
                if not rest:
                    raise UnbraidError(f"{path}: was cut short. Send the folder again.")
                written = file.write(rest[:size])
                rest, size = rest[written:], size - written


async def _load(
    inbox: Inbox, request: Request, upload: Upload, options: ReadOptions, who: str
) -> Imported:
    def load(abandoned: threading.Event) -> Imported:
        def while_wanted(messages: Iterable[Message]) -> Iterator[Message]:
            for message in messages:
                if abandoned.is_set():
                    raise UnbraidError("The import was stopped.")
                yield message

        done = inbox.load(while_wanted(upload.messages(**options)), while_wanted, who=who)
        return Imported(
            messages=done.messages,
            new=done.new,
            changed=done.changed,
            known=done.known,
            warnings=list(map(upload.as_sent, done.warnings)),
            number=done.number,
        )

    return await until_abandoned(request, load)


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
