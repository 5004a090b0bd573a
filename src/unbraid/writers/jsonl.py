"""One JSON object for each message."""

import json
from collections.abc import Iterable, Iterator
from typing import Any

import orjson

from unbraid.chat import Message
from unbraid.chat.batching import blocks
from unbraid.text.safe import printable_json
from unbraid.writers.layout import Layout


def render(messages: Iterable[Message], layout: Layout) -> Iterator[bytes]:
    return json_lines(map(Message.fields, messages))


def json_lines(rows: Iterable[dict[str, Any]]) -> Iterator[bytes]:
    """Rows as JSON Lines, many to a piece."""
    for block in blocks(rows):
        try:
            lines = b"\n".join(map(orjson.dumps, block))
        except orjson.JSONEncodeError:
            lines = b"\n".join(map(json_line, block))
        yield printable_json(lines) + b"\n"


def json_line(value: Any) -> bytes:
    try:
        return orjson.dumps(value)
    except orjson.JSONEncodeError:
        # Half an emoji, which a Python caller can hand in, has no UTF-8 form but can be escaped.
        return json.dumps(value, default=lambda time: time.isoformat()).encode()
