"""What every route works with."""

import datetime as dt
import re
from dataclasses import dataclass
from typing import Annotated
from urllib.parse import unquote
from zoneinfo import ZoneInfo

from fastapi import Depends, Request

from unbraid.inbox import Inbox
from unbraid.store.team import MAX_NAME_CHARS


@dataclass(frozen=True, slots=True)
class Reader:
    """The person who looks at a page, from the cookies that its script sets."""

    name: str
    zone: dt.tzinfo

    @property
    def is_guest(self) -> bool:
        return re.fullmatch(r"(Guest \d+)?", self.name) is not None


async def _inbox_of(request: Request) -> Inbox:
    inbox: Inbox = request.app.state.inbox
    return inbox


async def _reader_of(request: Request) -> Reader:
    name, zone = (unquote(request.cookies.get(f"unbraid-{key}", "")) for key in ("name", "zone"))
    try:
        return Reader(name[:MAX_NAME_CHARS], ZoneInfo(zone))
    except (KeyError, ValueError, OSError):
        return Reader(name[:MAX_NAME_CHARS], dt.UTC)


TheInbox = Annotated[Inbox, Depends(_inbox_of)]
TheReader = Annotated[Reader, Depends(_reader_of)]
