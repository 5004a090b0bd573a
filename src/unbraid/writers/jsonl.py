"""One JSON object for each message."""

import json
from collections.abc import Iterable, Iterator
from typing import Any

import orjson

from unbraid.chat import Message
from unbraid.writers.layout import Layout, blocks

# JSON allows these bare, but many programs end a line at them.
_LINE_ENDS = [(end.encode(), json.dumps(end)[1:-1].encode()) for end in "\x85\u2028\u2029"]


def render(messages: Iterable[Message], layout: Layout) -> Iterator[bytes]:
    return json_lines(map(Message.fields, messages))


def json_lines(rows: Iterable[dict[str, Any]]) -> Iterator[bytes]:
    """Rows as JSON Lines, many to a piece."""
    for block in blocks(rows):
        try:
            lines = b"\n".join(map(orjson.dumps, block))
        except orjson.JSONEncodeError:
            lines = b"\n".join(map(json_line, block))
        for bare, escaped in _LINE_ENDS:
            if all(byte in lines for byte in bare):  # Far quicker to look for than the sequence.
                lines = lines.replace(bare, escaped)
        yield lines + b"\n"


def json_line(value: Any) -> bytes:
    try:
        return orjson.dumps(value)
    except orjson.JSONEncodeError:
        # Half an emoji, which a Python caller can hand in, has no UTF-8 form but can be escaped.
        return json.dumps(value, default=lambda time: time.isoformat()).encode()
