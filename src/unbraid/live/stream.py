"""Follow standard input or a named pipe until it ends."""

import sys
from collections.abc import Generator, Mapping
from contextlib import nullcontext, suppress
from pathlib import Path
from queue import Empty, Queue
from threading import Thread
from typing import Any

from unbraid.errors import UnbraidError
from unbraid.inbox.feed import Cursors
from unbraid.live.arrival import TICK_SECONDS, Arrival
from unbraid.live.line_buffer import BLOCK_BYTES, LineBuffer

_PIECES_READ_AHEAD = 4


def follow_stream(source: str, reading: Mapping[str, Any]) -> Generator[Arrival, None, None]:
    lines = LineBuffer(source, reading)
    pieces: Queue[bytes | OSError] = Queue(_PIECES_READ_AHEAD)
    # A read cannot time out on every system, so it has a thread.
    Thread(target=_read, args=(source, pieces), daemon=True).start()
    ended, cursors = False, Cursors()
    while not ended:
        data = b""
        with suppress(Empty):
            while len(data) < BLOCK_BYTES and not ended:
                piece = pieces.get(block=not data, timeout=TICK_SECONDS)
                if isinstance(piece, OSError):
                    raise UnbraidError(f"{source}: cannot be read: {piece.strerror}") from piece
                data, ended = data + piece, not piece
        yield Arrival(lines.feed(data) if data else [], cursors=cursors)
    yield Arrival(lines.finish(), cursors=cursors)


def _read(source: str, pieces: Queue[bytes | OSError]) -> None:
    try:
        # Unbuffered, because Python aborts at exit if a thread still waits on a buffer.
        stdin = getattr(sys.stdin.buffer, "raw", sys.stdin.buffer) if source == "-" else None
        with nullcontext(stdin) if stdin else Path(source).open("rb", buffering=0) as stream:
            while piece := stream.read(BLOCK_BYTES):
                pieces.put(piece)
        pieces.put(b"")
    except OSError as error:
        pieces.put(error)
