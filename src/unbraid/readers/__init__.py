"""Turn files and records into messages."""

import re
from collections.abc import Iterable, Iterator, Mapping
from datetime import time
from pathlib import Path
from typing import Any

import orjson

from unbraid.chat import Message
from unbraid.readers.records import to_message

Source = str | Path | Iterable[str | Path] | Iterable[Message | Mapping[str, Any]]

_LINE = re.compile(r"\[(\d\d:\d\d)\] <([^>]*)> ?(.*)")


def read(source: Any, **options: Any) -> Iterator[Message]:
    """The messages of an Ubuntu IRC log, a JSON Lines file, or an iterable of records."""
    if isinstance(source, str | Path):
        path = Path(source)
        lines = path.read_bytes().decode(errors="replace").removesuffix("\n").split("\n")
        source = map(orjson.loads if path.suffix == ".jsonl" else _irc_message, lines)
    for number, record in enumerate(source):
        message = to_message(record).copy()
        message.id = message.id or str(number)
        yield message


def _irc_message(line: str) -> Message:
    if match := _LINE.match(line):
        return Message(match[3], match[2], time.fromisoformat(match[1]))
    return Message(line, system=True)
