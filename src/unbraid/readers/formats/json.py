"""JSON documents: find the list of messages, and tell whose export it is."""

from collections.abc import Iterable, Iterator
from importlib import import_module
from itertools import chain, islice
from typing import Any

from unbraid.readers.app_json import Record, expecting
from unbraid.readers.base import Export, Hints, NotChat
from unbraid.readers.columns import find_columns
from unbraid.readers.files import File
from unbraid.readers.json_stream import stream_json, stream_nested_lists
from unbraid.readers.json_text import load_json
from unbraid.readers.tables import OUR_OWN_FIELDS, read_records, read_streamed_records

_APPS = (
    "slack",
    "discord",
    "telegram",
    "matrix",
    "zulip",
    "teams",
    "google-chat",
    "messenger",
    "movie",
)
_LISTS = (
    *("messages", "chunk", "data", "items", "results", "records", "rows", "comments", "events"),
    *("value", "posts"),
)
# How APIs say that there is a further page.
_MORE = ("has_more", "hasMore", "@odata.nextLink", "nextPageToken", "next_cursor", "_next", "next")


def read(file: File, hints: Hints) -> list[Export]:
    if hints.format in (None, "telegram") and (chats := stream_nested_lists(file)):
        return [export for chat in chats for export in _read_app("telegram", file, *chat)]
    pages: list[tuple[Record, Iterable[Any]]]
    if large := stream_json(file):
        pages = [large]
    else:
        values = load_json(file)
        if len(values) > 1 and not _list_in(values[0]):
            values = [values]  # Records, one after another.
        elif len(values) == 1 and _are_pages(values[0]):
            values = values[0]
        pages = list(map(_opened, values))
    exports = [export for page in pages for export in _read(file, *page, hints, bool(large))]
    file.is_last_page = _is_last_page(pages[-1][0]) if pages else None
    return exports


def _are_pages(value: Any) -> bool:
    return (
        bool(value)
        and isinstance(value, list)
        and all(
            isinstance(page, dict) and _is_last_page(page) is not None and _list_in(page)
            for page in value
        )
    )


def _is_last_page(document: Record) -> bool | None:
    """None for what is not a page of an API's answer."""
    fields = document
    for part in "response_metadata", "meta", "paging":
        fields = fields | document[part] if isinstance(document.get(part), dict) else fields
    if "found_newest" in fields or "found_oldest" in fields:  # Zulip's pages go either way.
        return bool(fields.get("found_newest", True) and fields.get("found_oldest", True))
    if "chunk" in fields and "start" in fields:  # Matrix
        return not (fields.get("end") and fields["chunk"])
    if "@odata.context" in fields or not fields.keys().isdisjoint(_MORE):
        return not any(map(fields.get, _MORE))
    return None


def _list_in(value: Any) -> list[list[Any]]:
    """`[records]`, or `[]` if there is no list of them. An empty list of records is `[[]]`."""
    if not isinstance(value, dict):
        return [value] if isinstance(value, list) else []
    lists = {key.lower(): inner for key, inner in value.items() if isinstance(inner, list)}
    if "order" in lists and isinstance(value.get("posts"), dict):  # Mattermost's API
        return [list(value["posts"].values())]
    if "messages" not in lists and "text" in find_columns(tuple(value.keys() - lists.keys())):
        return []
    inner = (value[key] for key in ("data", "result") if isinstance(value.get(key), dict))
    return [lists[key] for key in _LISTS if key in lists][:1] or _list_in(next(inner, None))


def _opened(value: Any) -> tuple[Record, Iterable[Any]]:
    document = value if isinstance(value, dict) else {}
    return document, next(iter(_list_in(value)), [value])


def _read(
    file: File, document: Record, records: Iterable[Any], hints: Hints, is_large: bool
) -> list[Export]:
    rest: Iterator[Any] = iter(records)
    first = list(islice(rest, 20))
    records = chain(first, rest)
    app = hints.format or (None if hints.columns else _app_of(document, first))
    if app in _APPS:
        if hints.format and (found := _app_of(document, first)) not in (None, app):
            raise NotChat(f"{file.name}: is an export of {found}, not of {app}.")
        return _read_app(app, file, document, records)
    if document.get("result") == "error" or document.get("ok") is False:
        cause = str(document.get("msg") or document.get("error"))[:200]
        raise NotChat(f"{file.name}: is an error from an API ({cause}), not its messages.")
    if first and not isinstance(first[0], dict):
        raise NotChat(f'{file.name}: is JSON, but not a list of objects like {{"text": "hi"}}.')
    if not is_large:
        return [read_records(file.name, file.origin, list(records), hints)]
    unread = [records]

    def again() -> Iterable[Any]:
        return unread.pop() if unread else (stream_json(file) or ({}, ()))[1]

    return [read_streamed_records(file.name, file.origin, again, hints)]


def _read_app(app: str, file: File, document: Record, records: Iterable[Any]) -> list[Export]:
    with expecting(app.title(), lambda: file.name):
        reader = import_module(f"unbraid.readers.formats.{app.replace('-', '_')}")
        exports: list[Export] = reader.read(file, document, records)
        return exports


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
        elif app := _app_of_record(record, document):
            return app
    return None


def _app_of_record(record: Record, document: Record) -> str | None:
    fields = record.keys()
    if "origin_server_ts" in fields:
        return "matrix"
    if "sender_full_name" in fields:
        return "zulip"
    if "createdDateTime" in fields and isinstance(record.get("body"), dict):
        return "teams"
    if "message_state" in fields or (
        isinstance(record.get("creator"), dict) and fields & {"created_date", "topic_id"}
    ):
        return "google-chat"
    if "participants" in document and (
        "timestamp_ms" in fields or fields >= {"senderName", "timestamp"}
    ):
        return "messenger"
    if record.get("type") in ("message", "service") and _is_telegram(record):
        return "telegram"
    if (
        "ts" in fields
        and ("channel" not in fields or "channel_id" in document)
        and _is_slack(record)
    ):
        return "slack"
    return None


def _is_telegram(record: Record) -> bool:
    return record.keys() >= {"id", "date"} and bool(record.keys() & {"from_id", "actor", "from"})


def _is_slack(record: Record) -> bool:
    marked = record.get("type") == "message" or record.keys() & {"thread_ts", "subtype"}
    return bool(marked) and str(record["ts"]).replace(".", "").isdigit()
