"""Split the chat in a pandas or Polars frame, and give the frame back with three more columns."""

from collections.abc import Iterable, Sequence
from typing import Any, NamedTuple, TypeVar, Unpack

from unbraid.chat import Message
from unbraid.engine.batch import place
from unbraid.errors import UnbraidError
from unbraid.methods.base import Method
from unbraid.methods.choose import as_method
from unbraid.readers import read
from unbraid.readers.columns import find_columns, parse_columns
from unbraid.readers.options import ReadOptions

Frame = TypeVar("Frame")

_ADDED = ("thread", "parent", "confidence")
# The readers sort messages and rename repeated ids, so each carries its row's number as a label.
_ROW = "unbraid row"
_READ_BY_ITS_OWN_NAME = ("link_id", "parent_id", "ts", "thread_ts", "id")


class _Places(NamedTuple):
    """For each row: the row that starts its conversation, its parent's row, and the confidence."""

    threads: list[int | None]
    parents: list[int | None]
    confidences: list[float | None]


def split_frame(
    frame: Frame,
    method: str | Method | None = None,
    *,
    prefix: str = "",
    ignore_replies: bool = False,
    **options: Unpack[ReadOptions],
) -> Frame:
    """A new frame with the same rows, order, index and columns, and three more.

    `thread` is the position of the row that starts the conversation, so it is unique across
    channels. `parent` is a value of the id column, in its type. `prefix` goes before the three
    names. `options` are those of `unbraid.read`, and rows that they leave out get nulls.
    """
    given: Any = frame
    is_polars = hasattr(given, "with_columns")
    if not is_polars and not (hasattr(given, "assign") and hasattr(given, "iloc")):
        raise UnbraidError(
            f"split_frame takes a pandas or Polars DataFrame, not {type(given).__name__}."
        )
    if not hasattr(given, "height" if is_polars else "index"):
        raise UnbraidError("split_frame cannot take a lazy frame. Call .collect() on it first.")
    names = [prefix + name for name in _ADDED]
    # With all three it is our own result, which is worked out again.
    if 0 < len(taken := [name for name in names if name in given.columns]) < len(names):
        raise UnbraidError(
            f'The frame already has a column "{taken[0]}". Rename it, or pass prefix="split_".'
        )

    table = given if is_polars else _with_index_as_columns(given)
    chosen = parse_columns(options.get("columns"))
    found = find_columns(tuple(table.columns), tuple(chosen.items()))
    places = _Places([None] * len(table), [None] * len(table), [None] * len(table))
    if len(table):
        chat = _chat_columns(table, found, is_polars)
        options["columns"] = chosen | {"label": _ROW}
        messages = list(read(chat, **options))
        rows = {(m.channel, m.id): int(m.label or "") for m in messages}
        placed = place(messages, as_method(method or "model"), ignore_replies=ignore_replies)
        _fill(places, rows, placed)
        _place_copies(places, table, found)
    ids = table[found["id"][0]] if "id" in found else None
    result: Frame = (_for_polars if is_polars else _for_pandas)(given, names, places, ids)
    return result


def _with_index_as_columns(frame: Any) -> Any:
    """An index with a name can hold the ids or the times."""
    levels = [name for name in frame.index.names if name is not None and name not in frame.columns]
    table = frame.reset_index(levels) if levels else frame
    return table.loc[:, ~table.columns.duplicated()].reset_index(drop=True)


def _chat_columns(table: Any, found: dict[str, list[Any]], is_polars: bool) -> Any:
    """The rest, such as embeddings, can be large. Without a text, the error lists them all."""
    if "text" in found:
        used = {name for names in found.values() for name in names}.union(_READ_BY_ITS_OWN_NAME)
        table = table[[name for name in table.columns if name in used]]
    return table.with_row_index(_ROW) if is_polars else table.assign(**{_ROW: range(len(table))})


def _fill(places: _Places, rows: dict[tuple[str, str], int], placed: Iterable[Message]) -> None:
    for message in placed:
        row = rows[message.channel, message.id]
        places.threads[row] = rows[message.channel, message.thread]
        places.parents[row] = rows.get((message.channel, message.parent or ""))
        places.confidences[row] = message.confidence


def _place_copies(places: _Places, table: Any, found: dict[str, list[Any]]) -> None:
    """A row that is there twice, id and all, is read once. Both get its place."""
    if "id" not in found or None not in places.threads:
        return
    fields = [field for field in ("channel", "id", "author", "time", "text") if field in found]
    cells = (map(str, table[found[field][0]].to_list()) for field in fields)
    keys = list(zip(*cells, strict=True))
    originals = {key: row for row, key in enumerate(keys) if places.threads[row] is not None}
    for row, key in enumerate(keys):
        if places.threads[row] is None and key in originals:
            for column in list[list[Any]](places):
                column[row] = column[originals[key]]


def _for_polars(frame: Any, names: Sequence[str], places: _Places, ids: Any) -> Any:
    import polars as pl

    parents = pl.Series(places.parents, dtype=pl.Int64)
    columns = (
        pl.Series(places.threads, dtype=pl.Int64),
        parents if ids is None else ids.gather(parents),
        pl.Series(places.confidences, dtype=pl.Float64),
    )
    return frame.with_columns(**dict(zip(names, columns, strict=True)))


def _for_pandas(frame: Any, names: Sequence[str], places: _Places, ids: Any) -> Any:
    import pandas as pd

    ids = frame.index.to_flat_index() if ids is None else ids
    # NumPy's integers have no null, and as floats long ids would lose digits.
    values = pd.array(ids.to_numpy()) if ids.dtype.kind in "iu" else ids.array
    threads = pd.array(places.threads, dtype="Int64")
    columns = (
        threads if None in places.threads else threads.to_numpy("int64"),
        values.take([-1 if row is None else row for row in places.parents], allow_fill=True),
        pd.Series(places.confidences, dtype="float64").to_numpy(),
    )
    return frame.assign(**dict(zip(names, columns, strict=True)))
