"""What a chat service has to offer, and the helpers that all of them use."""

import asyncio
import logging
from abc import ABC, abstractmethod
from collections.abc import Awaitable, Callable, Coroutine
from typing import TYPE_CHECKING, Any, TypeVar

from unbraid.chat import Message
from unbraid.retrying import Transient, async_retrying

if TYPE_CHECKING:
    from unbraid.live.mirror import Mirror

T = TypeVar("T")

_RETRIES_OF_A_CALL = 5


class Unanswered(Transient):
    """A request went out and no clear answer came, so the service may have carried it out."""


class Service(ABC):
    """A chat service's connector. All its methods run in one event loop.

    They raise `Transient` for a fault that is worth a retry, and `UnbraidError` for one that a
    person must fix.
    """

    app: str  # As in `ChannelInfo`.
    key: str  # Tells this source from every other, from one run to the next.
    name: str  # What to call it until it has connected.
    reply_limit: int
    has_history = True
    first_retries = 3  # Before an address that has never worked is taken to be wrong.
    me: str | None = None  # Our own account, as in `Message.who`.

    @abstractmethod
    async def follow(self, mirror: "Mirror") -> None:
        """Connect, start listening, catch up, and go on until the connection fails."""

    @abstractmethod
    async def post(self, to: Message, text: str, key: str) -> Message:
        """Post a reply, in one attempt, and return the message that it became."""


async def patiently(call: Callable[..., Awaitable[T]], *arguments: Any, **options: Any) -> T:
    """Make a request that is safe to repeat, waiting out rate limits and short faults."""
    return await async_retrying(_RETRIES_OF_A_CALL)(call, *arguments, **options)


async def together(*coroutines: Coroutine[Any, Any, Any]) -> None:
    """Run them until one returns or raises, and then stop the others."""
    tasks = [asyncio.create_task(coroutine) for coroutine in coroutines]
    try:
        done, _ = await asyncio.wait(tasks, return_when=asyncio.FIRST_COMPLETED)
    finally:
        for task in tasks:
            task.cancel()
        await asyncio.gather(*tasks, return_exceptions=True)
    for task in tasks:
        if task in done:
            task.result()


def network_fault(error: BaseException, *, sent: bool) -> Transient:
    cause = str(error) or type(error).__name__
    return Unanswered(f"no answer ({cause})") if sent else Transient(f"cannot connect ({cause})")


def quieten(library: str) -> None:
    """Keep a library's warnings off the terminal. `Health` reports those that matter."""
    logging.getLogger(library).addHandler(logging.NullHandler())
