"""Put chat into a prompt so that it stays text, and within a known size."""

import json
import re

# Servers read a chat template's markers as real control tokens even inside a message:
# <|im_end|>, </s>, <start_of_turn>, <｜User｜>, [INST], [gMASK] and so on.
_MARKER_OPENING = re.compile(r"<(?=[|｜]|[^\s<>]{1,40}>)|\[(?=/?[a-z]?[A-Z_]{3,30}\])")
# What JSON leaves alone, though it ends a line, hides text or cannot be encoded.
_INVISIBLE = re.compile("[\x7f-\x9f\u2028\u2029\ud800-\udfff\U000e0000-\U000e007f]")
_BYTES_PER_TOKEN = 3


def quote(text: str, max_tokens: int | None = None) -> str:
    """The text as one JSON string on one line, with no control token left in it.

    Past about `max_tokens` its middle is left out: a question tends to come first or last.
    """
    if max_tokens is not None and len(text) > max_tokens * _BYTES_PER_TOKEN:
        text = _without_middle(text, max_tokens * _BYTES_PER_TOKEN)
    while True:
        inert = _INVISIBLE.sub("\ufffd", defuse(json.dumps(text, ensure_ascii=False)))
        if max_tokens is None or len(text) < 8 or estimate_tokens(inert) <= max_tokens + 2:
            return inert
        # Escapes and other scripts take several bytes a character.
        text = _without_middle(text, len(text) * 3 // 4)


def defuse(text: str) -> str:
    """The text with a space put into anything that looks like a chat template's marker."""
    return _MARKER_OPENING.sub(r"\g<0> ", text)


def estimate_tokens(text: str) -> int:
    """About how many tokens a prompt takes, without knowing the model's tokenizer."""
    return -(-len(text.encode(errors="replace")) // _BYTES_PER_TOKEN)


def _without_middle(text: str, length: int) -> str:
    tail = length // 3
    return f"{text[: length - tail - 1]}…{text[len(text) - tail :]}"
