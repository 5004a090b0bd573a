"""The rows of JSON Lines as a table that is safe to open in a spreadsheet."""

import codecs
import csv
import io
import re
from collections.abc import Iterable, Iterator, Mapping, Sequence
from typing import Any

from unbraid.chat import Message
from unbraid.chat.batching import blocks
from unbraid.chat.message import ROW_FIELDS
from unbraid.writers.jsonl import json_line
from unbraid.writers.layout import Layout

# What a spreadsheet would run. Earlier apostrophes count, so that adding one can be undone.
_FORMULA = re.compile(r"'*(?:[\t\r]|\s*[=+\-@])")


def render(messages: Iterable[Message], layout: Layout) -> Iterator[bytes]:
    return table(ROW_FIELDS, map(Message.to_dict, messages), download=layout.download)


def table(
    columns: Sequence[str], rows: Iterable[Mapping[str, Any]], *, download: bool
) -> Iterator[bytes]:
    """Any rows as CSV. A list becomes JSON. With `download` it is a file, and not a pipe."""
    # Excel reads a file without this mark as Windows-1252. In a pipe it would only be in the way.
    yield (codecs.BOM_UTF8 if download else b"") + _lines([columns])
    for block in blocks(rows):
        yield _lines(_cells(map(row.get, columns)) for row in block)


def _cells(values: Iterable[Any]) -> list[str]:
    cells = []
    for value in values:
        if value is None:
            cells.append("")
        elif isinstance(value, str):
            is_formula = not value[:1].isalnum() and _FORMULA.match(value)
            cells.append(f"'{value}" if is_formula else value)
        elif isinstance(value, list):
            cells.append(json_line(value).decode())
        else:
            cells.append(str(value).lower())
    return cells


def _lines(rows: Iterable[Sequence[str]]) -> bytes:
    text = io.StringIO()
    csv.writer(text).writerows(rows)
    return text.getvalue().encode(errors="replace")
