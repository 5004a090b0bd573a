"""Parse JSON, including what other programs write that is not quite JSON."""

import re
from typing import Any

import orjson

from unbraid.errors import UnbraidError
from unbraid.readers.base import MAX_JSON_BYTES, MAX_JSON_DEPTH
from unbraid.readers.decoding import blocks, without_surrogates
from unbraid.readers.files import File

# Between values, a comment or the fence of a Markdown code block counts as space.
_SPACE = re.compile(r"(?:\s++|(?://|#|```).*+)*+")
# Telegram Desktop writes a control character as \x1B.
_HEX_ESCAPE = re.compile(r"\\(?:\\|x([0-9a-fA-F]{2}))")


def load_json(file: File) -> list[Any]:
    """The values in a file, as `parse_json` gives them."""
    check_size(file, file.size)
    with file.open() as stream:
        text = "".join(blocks(stream, file.name, MAX_JSON_BYTES))
    return parse_json(text, file.name)


def check_size(file: File, size: int) -> None:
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

    if "\\x" in text:
        text = _HEX_ESCAPE.sub(lambda found: f"\\u00{found[1]}" if found[1] else found[0], text)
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
