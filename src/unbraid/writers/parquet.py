"""The rows of JSON Lines as a Parquet file, with a type for each column."""

import datetime as dt
import io
from collections.abc import Iterable, Iterator
from typing import Any

import pyarrow as pa
import pyarrow.parquet as pq

from unbraid.chat import Message
from unbraid.chat.batching import blocks
from unbraid.chat.message import ROW_FIELDS
from unbraid.writers.layout import Layout
from unbraid.writers.spool import replayable

_ROWS_IN_A_GROUP = 65_536
_REACTION = {"emoji": pa.string(), "count": pa.int64(), "users": pa.list_(pa.string())}
_NOT_TEXT = {
    "system": pa.bool_(),
    "bot": pa.bool_(),
    "confidence": pa.float64(),
    "reactions": pa.list_(pa.struct(_REACTION)),
    "source_solved": pa.bool_(),
}
_TIME_TYPES = {
    (dt.datetime, True): pa.timestamp("us", "UTC"),
    (dt.datetime, False): pa.timestamp("us"),
    (dt.time, False): pa.time64("us"),
}


def render(messages: Iterable[Message], layout: Layout) -> Iterator[bytes]:
    # Two passes, because a column has one type, and the last channel's times can differ in kind.
    with replayable(messages) as (first_pass, second_pass):
        kinds = {(type(m.time), m.time.tzinfo is not None) for m in first_pass if m.time}
        is_mixed = len(kinds) > 1
        time_type = pa.string() if is_mixed else _TIME_TYPES[min(kinds or [(dt.datetime, True)])]
        types = dict.fromkeys(ROW_FIELDS, pa.string()) | _NOT_TEXT | {"time": time_type}
        schema, written = pa.schema(types), io.BytesIO()
        with pq.ParquetWriter(written, schema, compression="zstd") as writer:
            for block in blocks(second_pass, _ROWS_IN_A_GROUP):
                rows = list(map(Message.to_dict if is_mixed else Message.fields, block))
                writer.write_table(_table(rows, schema))
                yield _drained(written)
        yield _drained(written)


def _table(rows: list[dict[str, Any]], schema: pa.Schema) -> pa.Table:
    try:
        return pa.Table.from_struct_array(pa.array(rows, pa.struct(schema)))
    except UnicodeEncodeError:  # Half an emoji, which a Python caller can hand in.
        whole = [{name: _encodable(value) for name, value in row.items()} for row in rows]
        return pa.Table.from_pylist(whole, schema)


def _encodable(value: Any) -> Any:
    return value.encode(errors="replace").decode() if isinstance(value, str) else value


def _drained(written: io.BytesIO) -> bytes:
    """Arrow counts the bytes that it has written itself, so the buffer can start again."""
    piece = written.getvalue()
    written.seek(0)
    written.truncate()
    return piece
