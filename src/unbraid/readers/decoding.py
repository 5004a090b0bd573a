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
    """Text whose lines end in a line feed alone. A line that is not UTF-8 is Windows-1252."""
    try:
        return _tidy(data.decode())
    except UnicodeDecodeError:
        return _tidy("".join(map(_decode_line, io.BytesIO(data))))


def _decode_line(line: bytes) -> str:
    try:
        return line.decode()
    except UnicodeDecodeError:
        # Only an old Mac ends its lines with a carriage return alone.
        return line.decode(
            "mac_roman" if b"\r" in line.rstrip(b"\r\n") and b"\n" not in line else "cp1252",
            "replace",
        )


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


def pieces(stream: IO[bytes]) -> Iterator[str]:
    """The whole text in pieces of about one size, however long its lines are."""
    source = _cuttable(stream)
    while block := source.read(_BLOCK_BYTES):
        block += source.readline(_BLOCK_BYTES)
        # Not inside a character, nor between the two of a line's end.
        parts = [block]
        while (not block[-1:].isascii() or block[-1] in ("\r", 13)) and (block := source.read(61)):
            parts.append(block)
        yield _piece(parts[0][:0].join(parts))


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
    if "\ufeff" in text:
        text = text.removeprefix("\ufeff").replace("\n\ufeff", "\n")
    return text
