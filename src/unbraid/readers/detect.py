"""Tell a file's format from its content, and hand it to that format's reader."""

import re
from collections.abc import Iterator
from importlib import import_module

from unbraid.readers.base import Export, Hints, NotChat
from unbraid.readers.decoding import head
from unbraid.readers.files import SQLITE_HEADER, File

_LINES_LOOKED_AT = 200
_OTHER_KINDS = {
    b"\x28\xb5\x2f\xfd": "is packed with Zstandard. Unpack it first: zstd -d --long=31",
    b"7z\xbc\xaf": "is a 7-Zip archive. Unpack it first",
    b"Rar!\x1a": "is a RAR archive. Unpack it first",
    b"\xd0\xcf\x11\xe0": "is an office document. Save it as CSV or as plain text",
    b"PAR1": "is a Parquet file. Load it with pandas or Polars, and give unbraid the frame",
    b"%PDF-": "is a PDF. Export the chat as text or JSON",
}
# JSON can follow comments. An IRC log or an iPhone's export starts with a bracket too.
_JSON = re.compile(r"""(?:\s*+(?://|#|```).*+)*+\s*+(\{\s*+(?:["'}]|$)|\[\s*+(?:[\[\]{"]|$))""")
_CONTROLS = re.compile(r"[\x00\x01\x05-\x08\x0e\x10\x12-\x15]")


def read_file(file: File, hints: Hints) -> list[Export]:
    start = file.start(262)
    if file.found and _is_listing(file):
        return []
    if start.startswith(SQLITE_HEADER):
        return _read_as("store", file, hints)
    for mark, advice in _OTHER_KINDS.items():
        if start.startswith(mark):
            raise NotChat(f"{file.name}: {advice}.")
    if start[257:] == b"ustar" and b"\0" in start:
        raise NotChat(f"{file.name}: is a tar archive. Unpack it first.")
    with file.open() as stream:
        text = head(stream)
    if not text.strip() and len(text) < 1000:
        raise NotChat(f"{file.name}: is empty.")
    reader = _reader_of(text, hints)
    if reader is None:
        raise NotChat(f"{file.name}: {_why_unknown(text)}.")
    return _read_as(reader, file, hints)


def _read_as(format: str, file: File, hints: Hints) -> list[Export]:
    exports: list[Export] = import_module(f"unbraid.readers.formats.{format}").read(file, hints)
    return exports


def _is_listing(file: File) -> bool:
    """Whether this is one of the lists of users, channels and so on that an export has."""
    beside = (file.neighbour(file.path.with_name(name)) for name in ("users.json", "channels.json"))
    return file.path.name == "stream_index.json" or (file.path.suffix == ".json" and all(beside))


def _reader_of(text: str, hints: Hints) -> str | None:
    """The name of the module that reads a file that starts with this text."""
    if hints.format in ("irc", "whatsapp", "jsonl"):
        return hints.format
    if hints.format in ("csv", "tsv"):
        return "csv"
    if json := _JSON.match(text):
        return "jsonl" if _is_json_lines(text[json.start(1) :]) else "json"
    if hints.format:
        return "csv" if hints.format == "discord" else "json"
    if _is_binary(text):
        return None
    lines = text.split("\n", _LINES_LOOKED_AT)[:_LINES_LOOKED_AT]
    number, reader = next(_log_lines(lines), (len(lines), None))
    if number == 0:
        return reader
    from unbraid.readers.formats.csv import find_header

    # A cell can hold a pasted log, so a header above it wins. A log can have a title too.
    header = find_header(lines[:number], hints)
    if header and ("text" in header.fields or (reader is None and len(header.names) > 1)):
        return "csv"
    # A README that quotes a few lines of a log is not one.
    if reader == "irc" and 3 * len(list(_log_lines(lines))) < sum(map(bool, lines[:number])):
        reader = None
    return reader or ("csv" if hints.columns else None)


def _log_lines(lines: list[str]) -> Iterator[tuple[int, str]]:
    from unbraid.readers.formats.irc import is_irc_line

    for number, line in enumerate(lines):
        if is_irc_line(line[:1000]):
            yield number, "irc"
        elif line.lstrip("\u200e\u200f[")[:1].isdigit():
            from unbraid.readers.formats.whatsapp import is_whatsapp_line

            if is_whatsapp_line(line):
                yield number, "whatsapp"


def _is_json_lines(text: str) -> bool:
    # Records of the apps, and pages of them, go to their own readers even if they come one a line.
    first, _, rest = text.partition("\n")
    of_an_app = r'"(messages"\s*:\s*\[|origin_server_ts"|sender_full_name"|ts"\s*:\s*"\d+\.\d{6}")'
    one_a_line = first.rstrip().endswith(("}", "},")) or rest.startswith("{")
    return first[0] == "{" and one_a_line and bool(rest.strip()) and not re.search(of_an_app, first)


def _is_binary(text: str) -> bool:
    return len(_CONTROLS.findall(text[:4000])) > len(text[:4000]) / 50 + 2


def _why_unknown(text: str) -> str:
    if "\0" in text or _is_binary(text):
        return "is binary, or text in an unusual encoding. If it is chat, save it as UTF-8"
    if re.match(r"\s*<(!doctype|html|\?xml)", text, re.IGNORECASE):
        return "is a web page or XML. Export the chat as JSON or as plain text"
    return (
        "is not chat in a format that unbraid knows. If it is, name the format with --from, or "
        "the column that holds the message with --columns text=NAME"
    )
