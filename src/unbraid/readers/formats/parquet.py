"""Parquet: a table like any other, read in batches."""

import datetime as dt
from collections.abc import Iterator
from functools import partial
from typing import Any

from unbraid.errors import UnbraidError, require_extra
from unbraid.readers.base import Export, Hints
from unbraid.readers.columns import Rows
from unbraid.readers.files import File
from unbraid.readers.tables import read_table

_ROWS_IN_A_BLOCK = 4000


def read(file: File, hints: Hints) -> list[Export]:
    require_extra("parquet", f"{file.name}: reading Parquet")
    import pyarrow as pa
    import pyarrow.parquet as pq

    def cells(batch: Any, name: Any) -> list[Any]:
        column = batch.column(batch.schema.names.index(name))
        if pa.types.is_binary(column.type):
            return [cell and cell.decode(errors="replace") for cell in column.to_pylist()]
        try:
            if pa.types.is_timestamp(column.type):  # Several times quicker than pyarrow's own way.
                epoch = dt.datetime(1970, 1, 1, tzinfo=dt.UTC if column.type.tz else None)
                counts = column.cast(pa.timestamp("us"), safe=False).cast(pa.int64()).to_pylist()
                return [None if n is None else epoch + dt.timedelta(0, 0, n) for n in counts]
            return list(column.to_pylist())
        except (ValueError, OverflowError) as error:
            raise UnbraidError(
                f'{file.name}: the column "{name}" cannot be read ({error}).'
            ) from None

    def blocks() -> Iterator[Rows]:
        first = 1
        with file.open() as stream:
            try:
                for batch in pq.ParquetFile(stream).iter_batches(
                    _ROWS_IN_A_BLOCK, use_threads=False
                ):
                    numbers = range(first, first := first + batch.num_rows)
                    yield Rows(tuple(batch.schema.names), partial(cells, batch), numbers)
            except (pa.ArrowException, OSError, UnicodeError):
                raise UnbraidError(
                    f"{file.name}: is not Parquet, or is damaged or cut short."
                ) from None

    return [read_table(file.name, "row", file.origin, blocks, hints)]
