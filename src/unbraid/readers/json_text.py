"""Parse JSON, including what other programs write that is not quite JSON."""

import re
from collections.abc import Iterator
from contextlib import suppress
from typing import Any

import orjson

from unbraid.errors import UnbraidError
from unbraid.readers.base import MAX_JSON_BYTES, MAX_JSON_DEPTH
from unbraid.readers.decoding import blocks, head, without_surrogates
from unbraid.readers.files import File

# Between values, a comment or the fence of a Markdown code block counts as space.
_SPACE = re.compile(r"(?:\s++|(?://|#|```).*+)*+")
# Parsed whole, a document takes about ten times its size in memory.
_LARGE_BYTES = 4 << 20
_LIST_START = re.compile(r'(?:\A\s*|"messages"\s*:\s*)\[(?=(\s*\{\s*"[^"]*"))')


def load_json(file: File) -> list[Any]:
    """The values in a file, as `parse_json` gives them."""
    _check_size(file, file.size)
    with file.open() as stream:
        text = "".join(blocks(stream, file.name, MAX_JSON_BYTES))
    return parse_json(text, file.name)


def stream_json(file: File) -> tuple[dict[str, Any], Iterator[Any]] | None:
    """For a large list of messages: the fields that stand before it, and its items in turn."""
    if file.size < _LARGE_BYTES:
        return None
    with file.open() as stream:
        start = _LIST_START.search(head(stream))
    if start is None:
        return None
    if "\n" not in start.string:  # Blocks are whole lines, so this one would be held whole.
        _check_size(file, file.size)
    before = start.string[: start.end()]
    is_bare = before.lstrip() == "["
    with suppress(orjson.JSONDecodeError):  # The list lies deeper, as in a Telegram account.
        fields = {} if is_bare else orjson.loads(before + "]}")
        return fields, _items(file, before, "[" if is_bare else '{"messages":[', f",{start[1]}")
    return None


def _items(file: File, before: str, opening: str, seam: str) -> Iterator[Any]:
    """Cuts the list where an item starts like the first. A cut is right if what it ends parses."""
    pending, skip, line, enough = "", len(before), before.count("\n") + 1, 0
    with file.open() as stream:
        for block in blocks(stream, file.name, MAX_JSON_BYTES):
            pending += block[skip:]
            skip = max(skip - len(block), 0)
            _check_size(file, len(pending))
            if len(pending) < enough:
                continue
            enough, cut = 2 * len(pending), pending.rfind(seam)
            with suppress(orjson.JSONDecodeError):
                items = orjson.loads(f"[{pending[:cut]}]" if cut > 0 else "")
                line += pending.count("\n", 0, cut)
                pending, enough = pending[cut + 1 :], 0
                yield from items
    rest, *more = parse_json(opening + pending, file.name, line)
    if more:
        raise UnbraidError(f"{file.name}: holds several documents. Give each as a file of its own.")
    yield from rest if isinstance(rest, list) else rest["messages"]


def _check_size(file: File, size: int) -> None:
    if size > MAX_JSON_BYTES:
        raise UnbraidError(
            f"{file.name}: is past the limit of {MAX_JSON_BYTES >> 30} GiB for a JSON document. "
            "Export it in parts."
        )


def parse_json(text: str, name: str, first_line: int = 1) -> list[Any]:
    """The values in the text: one, unless documents were written one after another."""
    try:
        return [orjson.loads(text)]
    except orjson.JSONDecodeError as error:
        too_deep = "depth" in error.msg or "recursion" in error.msg
    try:
        if not too_deep:
            return _parse_leniently(text, name, first_line)
    except RecursionError:
        pass
    raise UnbraidError(
        f"{name}, line {first_line}: the JSON is nested past the limit of {MAX_JSON_DEPTH} levels."
    )


def _parse_leniently(text: str, name: str, first_line: int) -> list[Any]:
    """Unlike orjson, json reads NaN, half an emoji, and a raw control character in a string."""
    import json

    decoder, values, position = json.JSONDecoder(strict=False), [], 0
    has_surrogates = re.search(r"\\u[dD][89a-fA-F]", text)
    try:
        while (position := _end_of_space(text, position)) < len(text):
            value, position = decoder.raw_decode(text, position)
            if has_surrogates:
                value = decoder.decode(without_surrogates(json.dumps(value, ensure_ascii=False)))
            values.append(value)
    except json.JSONDecodeError as error:
        cut = error.msg.startswith("Unterminated") or error.pos >= len(text.rstrip())
        cause = "is cut short" if cut else f"is damaged: {error.msg.removesuffix(' at').lower()}"
        raise UnbraidError(
            f"{name}, line {first_line + error.lineno - 1}, column {error.colno}: "
            f"the JSON {cause}. Mend it, or export the chat again."
        ) from None
    except ValueError:
        raise UnbraidError(f"{name}: the JSON has a number with thousands of digits.") from None
    return values


def _end_of_space(text: str, position: int) -> int:
    space = _SPACE.match(text, position)
    return space.end() if space else position
