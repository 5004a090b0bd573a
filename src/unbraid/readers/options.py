"""The options of `read`, for the functions that pass them on."""

import datetime as dt
from collections.abc import Iterable, Mapping
from typing import TypedDict

from unbraid.chat import Time


class ReadOptions(TypedDict, total=False):
    format: str | None
    channels: str | Iterable[str]
    since: str | Time | dt.date | None
    until: str | Time | dt.date | None
    columns: str | Mapping[str, str] | None
    pattern: str | None
    date_order: str | None
    bots: str | Iterable[str]
