"""Make chat text safe to print."""

import re

# Control characters start escape sequences, and direction overrides reorder what follows.
_UNSAFE = re.compile("[\x00-\x08\x0b-\x1f\x7f-\x9f\u2028\u2029\u202a-\u202e\u2066-\u2069]")


def printable(text: str) -> str:
    """The text with whatever a terminal would obey replaced. Tabs and line feeds stay."""
    return text if text.isprintable() else _UNSAFE.sub("\ufffd", text.replace("\r\n", "\n"))


def one_line(text: str) -> str:
    """A name or title, which must not be able to start a line of its own."""
    return text if text.isprintable() else " ".join(text.split())
