"""Follow standard input or a named pipe until it ends."""

import datetime as dt
import sys
import time
from collections.abc import Mapping
from contextlib import nullcontext
from pathlib import Path
from queue import Queue
from threading import Event, Thread
from typing import Any

from unbraid.errors import UnbraidError
from unbraid.inbox.feed import Cursors
from unbraid.inbox.sources import SourceState
from unbraid.live.arrival import TICK_SECONDS, Arrivals, Lines, Source
from unbraid.live.health import Health
from unbraid.live.line_buffer import BLOCK_BYTES, LineBuffer

_PIECES_READ_AHEAD = 4


def follow_stream(source: str, reading: Mapping[str, Any], wake: Event) -> Source:
    health = Health("Standard input" if source == "-" else Path(source).name)
    health.enter(SourceState.LIVE)
    return Source(_arrivals(source, reading, wake), health)


def _arrivals(source: str, reading: Mapping[str, Any], wake: Event) -> Arrivals:
    lines = LineBuffer(source, reading)
    pieces: Queue[bytes | OSError] = Queue(_PIECES_READ_AHEAD)
    # A read cannot time out on every system, so it has a thread.
    Thread(target=_read, args=(source, pieces, wake), daemon=True).start()
    ended, has_paused, cursors, heard_at = False, False, Cursors(), time.monotonic()
    while not ended:
        data = b""
        while len(data) < BLOCK_BYTES and not ended and not pieces.empty():
            piece = pieces.get()
            if isinstance(piece, OSError):
                raise UnbraidError(f"{source}: cannot be read: {piece.strerror}") from piece
            data, ended = data + piece, not piece
        if data:
            messages = lines.feed(data)
            # Input before the first pause counts as backlog, unless zoned timestamps can show its
            # age.
            can_tell = all(isinstance(m.time, dt.datetime) and m.time.tzinfo for m in messages)
            yield Lines(messages, cursors, live=has_paused or can_tell)
            heard_at = time.monotonic()
        elif not ended:
            has_paused |= time.monotonic() - heard_at > TICK_SECONDS
            yield None
    yield Lines(lines.finish(), cursors)


def _read(source: str, pieces: Queue[bytes | OSError], wake: Event) -> None:
    try:
        # Unbuffered, because Python aborts at exit if a thread still waits on a buffer.
        stdin = getattr(sys.stdin.buffer, "raw", sys.stdin.buffer) if source == "-" else None
        with nullcontext(stdin) if stdin else Path(source).open("rb", buffering=0) as stream:
            while piece := stream.read(BLOCK_BYTES):
                pieces.put(piece)
                wake.set()
        pieces.put(b"")
    except OSError as error:
        pieces.put(error)
    wake.set()
