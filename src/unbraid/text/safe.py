"""Make chat text safe to print."""

import json
import re
from urllib.parse import quote

# Control characters start escape sequences, and direction overrides reorder what follows.
_CONTROLS = "\x00-\x08\x0b-\x1f\x7f-\x9f\u2028\u2029\u202a-\u202e\u2066-\u2069"
_UNSAFE = re.compile(f"[{_CONTROLS}]")
_UNSAFE_IN_AN_ID = re.compile(f"[%\t\n{_CONTROLS}]")
# The control characters that JSON leaves unescaped, keyed by their first byte in UTF-8 for speed.
_BARE_IN_JSON = {
    b"\x7f": re.compile(b"\x7f"),
    b"\xc2": re.compile(b"\xc2[\x80-\x9f]"),
    b"\xe2": re.compile(b"\xe2(?:\x80[\xa8-\xae]|\x81[\xa6-\xa9])"),
}


def printable(text: str) -> str:
    """The text with whatever a terminal would obey replaced. Tabs and line feeds stay."""
    return text if text.isprintable() else _UNSAFE.sub("\ufffd", text.replace("\r\n", "\n"))


def one_line(text: str) -> str:
    """A name or title, which must not be able to start a line of its own."""
    return text if text.isprintable() else " ".join(text.split())


def printable_json(encoded: bytes) -> bytes:
    """The same JSON value, with whatever a terminal would obey written as an escape."""
    for first_byte, bare in _BARE_IN_JSON.items():
        if first_byte in encoded:
            encoded = bare.sub(lambda found: json.dumps(found[0].decode())[1:-1].encode(), encoded)
    return encoded


def printable_id(id: str) -> str:
    """An id for a page, whose script gets it back with decodeURIComponent.

    HTML has no way to write NUL or U+009B so that a browser reads the same character.
    """
    return _UNSAFE_IN_AN_ID.sub(lambda found: quote(found[0]), id)
