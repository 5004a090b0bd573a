"""One JSON object for each message."""

import json
from collections.abc import Iterable, Iterator
from typing import Any

import orjson

from unbraid.chat import Message
from unbraid.text.safe import printable_json
from unbraid.writers.layout import Layout

_BYTES_IN_A_PIECE = 1 << 16


def render(messages: Iterable[Message], layout: Layout) -> Iterator[bytes]:
    return json_lines(map(Message.fields, messages))


def json_lines(rows: Iterable[dict[str, Any]]) -> Iterator[bytes]:
    """Rows as JSON Lines, many to a piece."""
    lines = bytearray()
    for row in rows:
        # Each row is encoded while it is still in the processor's cache.
        try:
            lines += orjson.dumps(row, None, orjson.OPT_APPEND_NEWLINE)
        except orjson.JSONEncodeError:
            lines += json_line(row) + b"\n"
        if len(lines) > _BYTES_IN_A_PIECE:
            yield printable_json(bytes(lines))
            lines.clear()
    if lines:
        yield printable_json(bytes(lines))


def json_line(value: Any) -> bytes:
    try:
        return orjson.dumps(value)
    except orjson.JSONEncodeError:
        # Half an emoji, which a Python caller can hand in, has no UTF-8 form but can be escaped.
        return json.dumps(value, default=lambda time: time.isoformat()).encode()
