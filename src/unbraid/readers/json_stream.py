"""Parse a large JSON document's list of messages a part at a time."""

import re
from collections.abc import Iterable, Iterator
from contextlib import suppress
from typing import Any

import orjson

from unbraid.errors import UnbraidError
from unbraid.readers.decoding import blocks, head, pieces
from unbraid.readers.files import File
from unbraid.readers.json_text import check_size, parse_json

# Parsed whole, a document takes about ten times its size in memory.
_LARGE_BYTES = 4 << 20
_LIST_START = re.compile(r'(?:\A\s*|"(?:messages|value|comments)"\s*:\s*)\[(?=(\s*\{\s*"[^"]*"))')
_TELEGRAM_ACCOUNT = re.compile(
    r'\{\n(?: +"about": .*\n)? +"(?:personal_information|profile_pictures|contacts|chats)": [{[]\n'
)
_NESTED_LIST = re.compile(r'^( +)"messages": \[$', re.MULTILINE)

Listed = tuple[dict[str, Any], Iterator[Any]]


def stream_json(file: File) -> Listed | None:
    """For a large list of messages: the document's fields, and the list's items in turn.

    The fields that stand after the list are added when it has been read.
    """
    if file.size < _LARGE_BYTES:
        return None
    with file.open() as stream:
        start = _LIST_START.search(head(stream))
    if start is None:
        return None
    if "\n" not in start.string:
        check_size(file, file.size)
    before = start.string[: start.end()]
    is_bare = before.lstrip() == "["
    try:
        fields = {} if is_bare else parse_json(before + "]}", file.name)[0]
    except UnbraidError:  # The list lies deeper.
        return None

    def texts() -> Iterator[str]:
        skip = len(before)
        with file.open() as stream:
            for piece in pieces(stream):
                yield piece[skip:]
                skip = max(skip - len(piece), 0)

    line = before.count("\n") + 1
    return fields, _items(file, texts(), line, f",{start[1]}", None if is_bare else fields)


def stream_nested_lists(file: File) -> Iterator[Listed] | None:
    """For a large Telegram account: each chat's fields and messages, found by their indentation.

    Each chat's messages must be read before the next chat is taken.
    """
    if file.size < _LARGE_BYTES:
        return None
    with file.open() as stream:
        is_account = _TELEGRAM_ACCOUNT.match(head(stream))
    return _Account(file).chats() if is_account else None


class _Account:
    def __init__(self, file: File) -> None:
        self._file = file
        self._line = 1
        self._unread = ""
        self._blocks: Iterator[str] = iter(())

    def chats(self) -> Iterator[Listed]:
        outline: list[str] = []  # The document without its messages.
        with self._file.open() as stream:
            self._blocks = blocks(stream, self._file.name)
            since_last = ""
            while text := self._next():
                if not (start := _NESTED_LIST.search(text)):
                    since_last += self._taken(text, len(text))
                    check_size(self._file, len(since_last))
                    continue
                since_last += self._taken(text, start.end())
                fields = "{" + since_last.rpartition("{\n")[2] + "]}"
                outline.append(since_last + "]")
                since_last = ""
                texts = self._until(f"\n{start[1]}]")
                # A chat's fields are four levels deep, and its messages five.
                seam = f",\n{' ' * (len(start[1]) // 4 * 5)}{{"
                chat = parse_json(fields, self._file.name, self._line)[0]
                yield chat, _items(self._file, texts, self._line, seam, None)
        try:
            parse_json("".join(outline) + since_last, self._file.name)
        except UnbraidError:
            raise UnbraidError(
                f"{self._file.name}: the JSON is damaged or cut short. Export the chat again."
            ) from None

    def _next(self) -> str:
        return self._unread or next(self._blocks, "")

    def _taken(self, text: str, end: int) -> str:
        self._line += text.count("\n", 0, end)
        self._unread = text[end:]
        return text[:end]

    def _until(self, closing: str) -> Iterator[str]:
        """The text up to the line that closes the list. A block starts at the start of a line."""
        while text := self._next():
            if (at := f"\n{text}".find(closing)) >= 0:
                yield self._taken(text, at - 1 + len(closing))
                return
            yield self._taken(text, len(text))


def _items(
    file: File, texts: Iterable[str], line: int, seam: str, fields: dict[str, Any] | None
) -> Iterator[Any]:
    """Parse a list in parts, cut at `seam`, the text between two items.

    The seam can also occur inside an item. Then the part does not parse, and a later cut is tried.
    """
    pending, enough = "", 0
    for text in texts:
        pending += text
        check_size(file, len(pending))
        if len(pending) < enough or (cut := pending.rfind(seam)) <= 0:
            continue
        enough = 2 * len(pending)
        if (items := _parsed(f"[{pending[:cut]}]", leniently=enough > _LARGE_BYTES)) is not None:
            line += pending.count("\n", 0, cut)
            pending, enough = pending[cut + 1 :], 0
            yield from items
    opening = "[" if fields is None else '{"":['
    rest, *more = parse_json(opening + pending, file.name, line)
    if more:
        raise UnbraidError(f"{file.name}: holds several documents. Give each as a file of its own.")
    if fields is not None:
        fields |= rest
        rest = fields.pop("")
    yield from rest


def _parsed(text: str, *, leniently: bool) -> Any:
    with suppress(orjson.JSONDecodeError, UnbraidError, ValueError):
        [items] = parse_json(text, "") if leniently else [orjson.loads(text)]
        return items
    return None
