"""JSON documents: find the list of messages, and tell whose export it is."""

from collections.abc import Iterable, Iterator
from importlib import import_module
from itertools import chain, islice
from typing import Any

from unbraid.readers.app_json import Record, expecting
from unbraid.readers.base import Export, Hints, NotChat
from unbraid.readers.columns import find_columns
from unbraid.readers.files import File
from unbraid.readers.json_text import load_json, stream_json
from unbraid.readers.tables import OUR_OWN_FIELDS, read_records

_APPS = ("slack", "discord", "telegram", "matrix", "zulip", "movie")
_LISTS = ("messages", "chunk", "data", "items", "results", "records", "rows", "comments", "events")


def read(file: File, hints: Hints) -> list[Export]:
    if large := stream_json(file):
        return _read(file, *large, hints)
    values = load_json(file)
    if len(values) > 1 and not _list_in(values[0]):
        values = [values]  # Records, one after another.
    return [export for value in values for export in _read(file, *_opened(value), hints)]


def _list_in(value: Any) -> list[list[Any]]:
    """The list of records, if there is one, itself in a list."""
    if not isinstance(value, dict):
        return [value] if isinstance(value, list) else []
    lists = {key.lower(): inner for key, inner in value.items() if isinstance(inner, list)}
    if "messages" not in lists and "text" in find_columns(tuple(value.keys() - lists.keys())):
        return []
    return [lists[key] for key in _LISTS if key in lists][:1]


def _opened(value: Any) -> tuple[Record, Iterable[Any]]:
    document = value if isinstance(value, dict) else {}
    return document, next(iter(_list_in(value)), [value])


def _read(file: File, document: Record, records: Iterable[Any], hints: Hints) -> list[Export]:
    rest: Iterator[Any] = iter(records)
    first = list(islice(rest, 20))
    records = chain(first, rest)
    app = hints.format or (None if hints.columns else _app_of(document, first))
    if app in _APPS:
        with expecting(app.title(), lambda: file.name):
            reader = import_module(f"unbraid.readers.formats.{app}")
            exports: list[Export] = reader.read(file, document, records)
            return exports
    if document.get("result") == "error" or document.get("ok") is False:
        cause = str(document.get("msg") or document.get("error"))[:200]
        raise NotChat(f"{file.name}: is an error from an API ({cause}), not its messages.")
    if first and not isinstance(first[0], dict):
        raise NotChat(f'{file.name}: is JSON, but not a list of objects like {{"text": "hi"}}.')
    return [read_records(file.name, file.origin, list(records), hints)]


def _app_of(document: Record, records: list[Any]) -> str | None:
    if "guild" in document and "channel" in document:
        return "discord"
    if any(isinstance(document.get(part), dict) for part in ("chats", "left_chats")):
        return "telegram"
    for record in records:
        if isinstance(record, list):
            if record and isinstance(record[0], dict) and "utterance" in record[0]:
                return "movie"
        elif not isinstance(record, dict) or record.keys() >= OUR_OWN_FIELDS:
            return None
        elif "origin_server_ts" in record:
            return "matrix"
        elif "sender_full_name" in record:
            return "zulip"
        elif record.get("type") in ("message", "service") and _is_telegram(record):
            return "telegram"
        elif "ts" in record and "channel" not in record and _is_slack(record):
            return "slack"
    return None


def _is_telegram(record: Record) -> bool:
    return record.keys() >= {"id", "date"} and bool(record.keys() & {"from_id", "actor", "from"})


def _is_slack(record: Record) -> bool:
    marked = record.get("type") == "message" or record.keys() & {"thread_ts", "subtype"}
    return bool(marked) and str(record["ts"]).replace(".", "").isdigit()
