"""Secrets come from the environment, and are masked in whatever is logged or stored."""

import logging
import os
import re
from urllib.parse import quote

from unbraid.errors import UnbraidError

# Masking a shorter one would garble ordinary words, and so give it away.
_SHORTEST_MASKED = 6
_known: set[str] = set()


def secret(variable: str, what: str) -> str:
    """A variable's value, without the spaces and quotes that get copied along with it."""
    value = os.environ.get(variable, "").strip().strip("\"'").removeprefix("Bot ")
    if not value:
        raise UnbraidError(f"Set {variable} to {what}.")
    if not re.fullmatch(r"[!-~]+", value):
        raise UnbraidError(f"{variable} has a space or an odd character in it. Set it to {what}.")
    return guarded(value)


def guarded(value: str) -> str:
    """The same value, which `masked` hides from now on."""
    if len(value) >= _SHORTEST_MASKED:
        _known.update((value, quote(value, errors="replace")))
        # It logs the address of every request, and Telegram's token is a part of that.
        logging.getLogger("httpx2").addFilter(_mask_record)
    return value


def masked(text: str) -> str:
    for value in sorted(_known, key=len, reverse=True):
        text = text.replace(value, "[secret]")
    return text


def _mask_record(record: logging.LogRecord) -> bool:
    record.msg, record.args = masked(record.getMessage()), ()
    return True
