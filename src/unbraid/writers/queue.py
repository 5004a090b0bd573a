"""Triage rows as a table that is safe to open in a spreadsheet."""

import codecs
from collections.abc import Iterable, Iterator

from unbraid.triage.rows import ROW_FIELDS, Row
from unbraid.writers.csv import _FORMULA, _lines


def table(rows: Iterable[Row], *, download: bool) -> Iterator[bytes]:
    yield (codecs.BOM_UTF8 if download else b"") + _lines([ROW_FIELDS])
    yield _lines(map(_cells, rows))


def _cells(row: Row) -> list[str]:
    lists = {"messages": " ".join(row.messages), "reasons": "; ".join(row.reasons)}
    texts = ("" if value is None else str(value) for value in (row.to_dict() | lists).values())
    return [f"'{text}" if _FORMULA.match(text) else text for text in texts]
