"""Slow work that ends when nobody waits for it any more."""

import asyncio
import threading
from collections.abc import Callable
from typing import TypeVar

from fastapi import Request
from fastapi.concurrency import run_in_threadpool

Result = TypeVar("Result")


async def until_abandoned(request: Request, work: Callable[[threading.Event], Result]) -> Result:
    """Run `work` in a thread. Its event is set when the client leaves or the server stops.

    The request's body must have been read.
    """
    abandoned = threading.Event()

    async def watch() -> None:
        while (await request.receive())["type"] != "http.disconnect":
            pass
        abandoned.set()

    watcher = asyncio.create_task(watch())
    try:
        return await run_in_threadpool(work, abandoned)
    finally:
        abandoned.set()
        watcher.cancel()
