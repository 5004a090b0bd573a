"""Turn exports, logs and records into messages."""

import datetime as dt
from collections.abc import Iterable, Iterator, Mapping
from contextlib import ExitStack
from os import PathLike
from typing import Any

from unbraid.chat import Message, Time
from unbraid.readers.base import Hints

# A pandas or Polars frame is read too.
Source = str | PathLike[str] | Iterable[str | PathLike[str]] | Iterable[Message | Mapping[str, Any]]


def read(
    source: Source,
    *,
    format: str | None = None,
    channels: str | Iterable[str] = (),
    since: str | Time | dt.date | None = None,
    until: str | Time | dt.date | None = None,
    columns: str | Mapping[str, str] | None = None,
    date_order: str | None = None,
    pattern: str | None = None,
    bots: str | Iterable[str] = (),
) -> Iterator[Message]:
    """Yield the messages of a path, "-", several paths, a frame, or an iterable of records.

    Each channel comes in time order, except that logs and `Message` objects keep their own.

    `format` overrides detection, `columns` names unusual columns (`{"text": "Body"}`), and
    `date_order` ("dmy", "mdy" or "ymd") settles dates like 03/04/24. `pattern` reads any other
    log: a regular expression with groups named like the columns. `channels`, `since` and
    `until` choose a part. `bots` names authors to mark as bots.
    """
    # Imported here, because `unbraid --help` imports this package.
    from unbraid.readers.columns import parse_columns
    from unbraid.readers.reading import messages_of
    from unbraid.readers.selection import Selection

    hints = Hints(format, parse_columns(columns), date_order, pattern)
    selection = Selection(channels, since, until, bots)
    with ExitStack() as cleanup:
        yield from selection.apply(messages_of(source, hints, cleanup))
