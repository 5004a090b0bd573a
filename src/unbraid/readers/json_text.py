"""Parse JSON, including what other programs write that is not quite JSON."""

import re
from typing import Any

import orjson

from unbraid.errors import UnbraidError
from unbraid.readers.base import MAX_JSON_DEPTH
from unbraid.readers.text import without_surrogates

_SPACE = re.compile(r"\s*")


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
            f"{name}, line {first_line + error.lineno - 1}, column {error.colno}: the JSON {cause}. "
            "Mend it, or export the chat again."
        ) from None
    except ValueError:
        raise UnbraidError(f"{name}: the JSON has a number with thousands of digits.") from None
    return values


def _end_of_space(text: str, position: int) -> int:
    space = _SPACE.match(text, position)
    return space.end() if space else position
