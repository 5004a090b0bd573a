"""Turn bytes into text, and text into lines."""

import codecs
import io
import re
from collections.abc import Iterator
from typing import IO, Any

from unbraid.errors import UnbraidError
from unbraid.readers.base import MAX_LINE_BYTES

_BLOCK_BYTES = 1 << 17
_HEAD_BYTES = 1 << 15
_FIRST_LINE_BYTES = 1 << 20
_UTF16_MARKS = (codecs.BOM_UTF16_LE, codecs.BOM_UTF16_BE)
_SURROGATE = re.compile("[\ud800-\udfff]")


def decode(data: bytes) -> str:
    """Text whose lines end in a line feed alone. Each line can have its own encoding."""
    try:
        text = data.decode()  # What guess_bytes would say, without its 0.1 s of imports.
    except UnicodeDecodeError:
        from ftfy import guess_bytes

        # The space keeps a line that happens to start like UTF-16 from being taken for it.
        text = "".join(guess_bytes(b" " + line)[0][1:] for line in io.BytesIO(data))
        text = without_surrogates(text)
    return _tidy(text)


def head(stream: IO[bytes]) -> str:
    """The start of a file, which can end in the middle of a line."""
    source = _cuttable(stream)
    # The second line tells JSON Lines from JSON, however long the first message is.
    first = source.readline(_FIRST_LINE_BYTES)
    return _piece(first + source.read(_HEAD_BYTES) + source.readline(_HEAD_BYTES))


def blocks(stream: IO[bytes], name: str, longest_line: int = MAX_LINE_BYTES) -> Iterator[str]:
    """The whole text, in blocks of whole lines."""
    source, lines_before = _cuttable(stream), 0
    while block := source.read(_BLOCK_BYTES):
        rest = source.readline(longest_line)
        if len(rest) == longest_line:
            line = lines_before + _piece(block).count("\n") + 1
            raise UnbraidError(
                f"{name}, line {line}: is longer than the limit of {longest_line >> 20:,} MiB."
            )
        text = _piece(block + rest)
        lines_before += text.count("\n")
        yield text


def line_blocks(stream: IO[bytes], name: str) -> Iterator[tuple[int, list[str]]]:
    """Blocks of lines, each with the zero-based number of its first line."""
    number = 0
    for block in blocks(stream, name):
        # Not splitlines, which also cuts at characters that occur inside messages.
        lines = block.removesuffix("\n").split("\n")
        yield number, lines
        number += len(lines)


def without_surrogates(text: str) -> str:
    """The text with each half of a broken emoji replaced, because UTF-8 cannot hold it."""
    return text if text.isascii() else _SURROGATE.sub("\ufffd", text)


def unescape(text: str) -> str:
    """Decode, once, the only three entities that Slack and Reddit write."""
    return text.replace("&lt;", "<").replace("&gt;", ">").replace("&amp;", "&")


def _cuttable(stream: IO[bytes]) -> IO[Any]:
    # UTF-16 cannot be cut into lines before it is decoded.
    wide = stream.read(2) in _UTF16_MARKS
    stream.seek(0)
    return io.TextIOWrapper(stream, "utf-16", "replace", newline="\n") if wide else stream


def _piece(data: bytes | str) -> str:
    return _tidy(data) if isinstance(data, str) else decode(data)


def _tidy(text: str) -> str:
    if "\r" in text:
        # Spreadsheets on a Mac can still end every line with a carriage return alone.
        text = text.replace("\r\n", "\n") if "\n" in text else text.replace("\r", "\n")
    # Files joined with cat have a byte order mark at each seam.
    return text.removeprefix("\ufeff").replace("\n\ufeff", "\n")
