"""What every route works with."""

from typing import Annotated

from fastapi import Depends, Request

from unbraid.inbox import Inbox


async def _inbox_of(request: Request) -> Inbox:
    inbox: Inbox = request.app.state.inbox
    return inbox


TheInbox = Annotated[Inbox, Depends(_inbox_of)]
