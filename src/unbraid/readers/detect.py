"""Tell a file's format from its content, and hand it to that format's reader."""

import re
from collections.abc import Iterator
from importlib import import_module

from unbraid.readers.base import Export, Hints, NotChat
from unbraid.readers.choices import FormatNeeded
from unbraid.readers.companions import is_companion
from unbraid.readers.decoding import head
from unbraid.readers.files import SQLITE_HEADER, File

_LINES_LOOKED_AT = 200
_PICTURE = "is a picture, not chat. Export the chat itself from its app"
_OTHER_KINDS = {
    rb"\x28\xb5\x2f\xfd": "is packed with Zstandard. Unpack it first: zstd -d --long=31",
    rb"7z\xbc\xaf": "is a 7-Zip archive. Unpack it first",
    rb"Rar!\x1a": "is a RAR archive. Unpack it first",
    rb"\xd0\xcf\x11\xe0": "is an office document. Save it as CSV or as plain text",
    rb"%PDF-": "is a PDF. Export the chat as text or JSON",
    rb"\{\\rtf": "is rich text. Save it as plain text",
    rb"\x89PNG|\xff\xd8\xff|GIF8[79]a|RIFF....WEBP|II\*\0|MM\0\*|BM....\0{4}": _PICTURE,
    rb"....ftyp(hei|mif|avif)": _PICTURE,
    rb"....ftyp|OggS\0|ID3[\2-\4]|RIFF....(WAVE|AVI )|\x1aE\xdf\xa3": "is a recording, not chat",
    rb"(?=.*\0).{257}ustar": "is a tar archive. Unpack it first",
}
# JSON can follow comments. An IRC log or an iPhone's export starts with a bracket too.
_JSON = re.compile(r"""(?:\s*+(?://|#|```).*+)*+\s*+(\{\s*+(?:["'}]|$)|\[\s*+(?:[\[\]{"]|$))""")
_CONTROLS = re.compile(r"[\x00\x01\x05-\x08\x0e\x10\x12-\x15]")
_MATTERMOST = r'\s*\{(?=.*"type"\s*:\s*"version").*"version"\s*:\s*1\b'
_DISCORD_TEXT = r"\s*={20,} *\nGuild: "
_WEB_PAGE = r"(?i)\s*<(!doctype|html|\?xml)"
_LOG_LEVEL = (
    r"[^\]]*\] \[?(?:\w+\.)?(?:TRACE|DEBUG|INFO|NOTICE|WARN|WARNING|ERROR|CRITICAL|FATAL)\b"
)
_BY_NAME = ("irc", "whatsapp", "jsonl", "zoom", "mattermost", "discord-txt", "telegram-html")


def read_file(file: File, hints: Hints) -> list[Export]:
    if is_companion(file):
        return []
    module = import_module(f"unbraid.readers.formats.{_format_of(file, hints).replace('-', '_')}")
    exports: list[Export] = module.read(file, hints)
    return exports


def _format_of(file: File, hints: Hints) -> str:
    """The format whose reader gets the file. `json` goes on to tell the apps apart."""
    start = file.start(262)
    if start.startswith(SQLITE_HEADER):
        return "store"
    if start.startswith(b"PAR1") or hints.format == "parquet":
        return "parquet"
    for mark, advice in _OTHER_KINDS.items() if _may_be_no_text(start) else ():
        if re.match(mark, start, re.DOTALL):
            raise NotChat(f"{file.name}: {advice}.")
    with file.open() as stream:
        text = head(stream)
    if not text.strip() and len(text) < 1000:
        raise NotChat(f"{file.name}: is empty.")
    if format := _format_of_text(file, text, hints):
        return format
    if "\0" in text or _is_binary(text):
        raise NotChat(
            f"{file.name}: is binary, or text in an unusual encoding. "
            "If it is chat, save it as UTF-8."
        )
    if re.match(_WEB_PAGE, text):
        raise NotChat(
            f"{file.name}: is a web page or XML. Export the chat as JSON or as plain text."
        )
    cause = "is not chat in a format that unbraid knows."
    raise FormatNeeded(
        f"{file.name}: {cause} If it is, name the format with --from, the column that holds the "
        "message with --columns text=NAME, or the shape of its lines with --pattern.",
        file=file.name,
        cause=f"It {cause}",
        sample=[line[:200] for line in text.split("\n", 5)[:5]],
    )


def _may_be_no_text(start: bytes) -> bool:
    return (
        not start.isascii()
        or b"\0" in start
        or start.startswith((b"%PDF", b"{\\", b"Rar!", b"GIF"))
    )


def _format_of_text(file: File, text: str, hints: Hints) -> str | None:
    if hints.pattern:
        return None if _is_binary(text) else "pattern"
    if re.match(_DISCORD_TEXT, text):  # Its headers look like an iPhone's.
        if hints.format not in (None, "discord", "discord-txt"):
            raise NotChat(f"{file.name}: is DiscordChatExporter's text, not {hints.format}.")
        return "discord-txt"
    if hints.format in _BY_NAME:
        return hints.format
    if hints.format in ("csv", "tsv"):
        return "csv"
    if json := _JSON.match(text):
        if not hints.format and re.match(_MATTERMOST, text[:500]):
            return "mattermost"
        return "jsonl" if _is_json_lines(text[json.start(1) :]) else "json"
    if hints.format in (None, "telegram") and re.match(_WEB_PAGE, text):
        return "telegram-html" if '<div class="history">' in text else None
    if hints.format:
        return "csv" if hints.format == "discord" else "json"
    return None if _is_binary(text) else _log_or_table(file, text, hints)


def _log_or_table(file: File, text: str, hints: Hints) -> str | None:
    lines = text.split("\n", _LINES_LOOKED_AT)[:_LINES_LOOKED_AT]
    number, format = next(_log_lines(file, lines), (len(lines), None))
    if number == 0:
        return format
    from unbraid.readers.formats.csv import find_header

    # A cell can hold a pasted log, so a header above it wins. A log can have a title too.
    header = find_header(lines[:number], hints)
    if header and ("text" in header.fields or (format is None and len(header.names) > 1)):
        return "csv"
    # A README that quotes a few lines of a log is not one.
    if format == "irc" and 3 * len(list(_log_lines(file, lines))) < sum(map(bool, lines[:number])):
        format = None
    if format is None and not hints.columns and _looks_like_a_table(lines):
        return "csv"  # Which says what columns there are.
    return format or ("csv" if hints.columns else None)


def _log_lines(file: File, lines: list[str]) -> Iterator[tuple[int, str]]:
    from unbraid.readers.formats.irc import has_bare_nick, is_irc_line

    for number, line in enumerate(lines):
        line = line[:1000]
        if is_irc_line(line):
            yield number, "irc"
        elif any(map(str.isdigit, line[:30])) and not re.match(_LOG_LEVEL, line):
            from unbraid.readers.formats.whatsapp import header_in
            from unbraid.readers.formats.zoom import is_zoom_line

            if is_zoom_line(line):
                yield number, "zoom"
            elif re.match(r"\[\d{4}-\d\d-\d\d \d\d:\d\d(:\d\d)?\] ", line):
                yield number, "whatsapp" if _is_from_an_iphone(file, lines[number:]) else "irc"
            elif header_in(line):
                yield number, "whatsapp"
            elif has_bare_nick(line):
                yield number, "irc"


def _is_from_an_iphone(file: File, lines: list[str]) -> bool:
    """A Swedish iPhone and an IRC bot both write `[2024-03-05 10:00:00] name: text`."""
    if re.search("_chat|WhatsApp", file.path.name):
        return True
    lines = [line[:300] for line in lines]
    if any(
        re.match(r"[^\]]*\] (<\S+> |\*+ |[^:]*[ (][#&]\w|\S+,? (quit|join))", line)
        for line in lines
    ):
        return False
    # Only a phone has marks, names with spaces, and messages of several lines.
    phone = re.compile(r".*[\u200e\u200f]|[^\]]*\] [^:,(]+ [^:,(]+: |(?!\[\d{4}-)\S")
    return any(map(phone.match, lines[:-1] or lines))


def _looks_like_a_table(lines: list[str]) -> bool:
    first = [line for line in lines[:5] if line.strip()]
    counts = (
        {line.count(mark) for line in first}
        for mark in ",;\t"
        if re.search(rf"\w{mark}\w", lines[0])
    )
    return len(first) > 1 and any(len(count) == 1 for count in counts)


def _is_json_lines(text: str) -> bool:
    # Records of the apps, and pages of them, go to their own readers even if they come one a line.
    first, _, rest = text.partition("\n")
    of_an_app = (
        r'"(messages"\s*:\s*\[|origin_server_ts"|sender_full_name"|ts"\s*:\s*"\d+\.\d{6}"'
        r'|createdDateTime")'
    )
    one_a_line = first.rstrip().endswith(("}", "},")) or rest.startswith("{")
    return first[0] == "{" and one_a_line and bool(rest.strip()) and not re.search(of_an_app, first)


def _is_binary(text: str) -> bool:
    return len(_CONTROLS.findall(text[:4000])) > len(text[:4000]) / 50 + 2
