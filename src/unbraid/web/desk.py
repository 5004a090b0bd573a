"""What every route works with."""

from dataclasses import dataclass
from typing import Annotated

from fastapi import Depends, HTTPException, Request

from unbraid.live import Feed
from unbraid.llm.client import LLM
from unbraid.store import NotFound, Store


@dataclass(frozen=True, slots=True)
class Desk:
    store: Store
    feed: Feed
    llm: LLM | None
    answers_from: tuple[str, ...]  # Channels whose answers may be offered in any other.

    def channel_of(self, id: str, channel: str | None) -> str:
        """A caller may leave the channel out where only one has the id."""
        if channel is not None:
            return channel
        channels = self.store.channels_with(id)
        if not channels:
            raise NotFound(f'There is no message "{id}".')
        if len(channels) > 1:
            raise HTTPException(409, f'{len(channels)} channels have "{id}". Add "channel".')
        return channels[0]


async def _desk_of(request: Request) -> Desk:
    desk: Desk = request.app.state.desk
    return desk


AtDesk = Annotated[Desk, Depends(_desk_of)]
