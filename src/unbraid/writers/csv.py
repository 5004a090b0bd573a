"""The rows of JSON Lines as a table that is safe to open in a spreadsheet."""

import codecs
import csv
import io
import re
from collections.abc import Iterable, Iterator, Sequence

from unbraid.chat import Message
from unbraid.chat.message import ROW_FIELDS
from unbraid.writers.batching import blocks
from unbraid.writers.jsonl import json_line
from unbraid.writers.layout import Layout

# What a spreadsheet would run. Earlier apostrophes count, so that adding one can be undone.
_FORMULA = re.compile(r"'*(?:[\t\r]|\s*[=+\-@])")


def render(messages: Iterable[Message], layout: Layout) -> Iterator[bytes]:
    # Excel reads a file without this mark as Windows-1252. In a pipe it would only be in the way.
    yield (codecs.BOM_UTF8 if layout.download else b"") + _lines([ROW_FIELDS])
    for block in blocks(messages):
        yield _lines(map(_cells, block))


def _cells(message: Message) -> list[str]:
    cells = []
    row = message.to_dict()
    for value in map(row.get, ROW_FIELDS):
        if value is None:
            cells.append("")
        elif isinstance(value, str):
            cells.append(
                f"'{value}" if not value[:1].isalnum() and _FORMULA.match(value) else value
            )
        elif isinstance(value, list):
            cells.append(json_line(value).decode())
        else:
            cells.append(str(value).lower())
    return cells


def _lines(rows: Iterable[Sequence[str]]) -> bytes:
    text = io.StringIO()
    csv.writer(text).writerows(rows)
    return text.getvalue().encode(errors="replace")
