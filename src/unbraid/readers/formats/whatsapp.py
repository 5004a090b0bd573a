"""WhatsApp's text exports, from Android and iPhone, in any locale."""

import datetime as dt
import logging
import re
from collections.abc import Iterator
from functools import cache

from unbraid.chat import Message, Visibility
from unbraid.errors import UnbraidError
from unbraid.readers.base import MAX_MESSAGE_CHARS, TOO_LONG, Export, Hints, NotChat
from unbraid.readers.decoding import blocks, head, line_blocks
from unbraid.readers.files import File
from unbraid.readers.times import (
    HALF_OF_DAY,
    NUMERIC_DATE,
    AmbiguousDate,
    parse_clock,
    parse_date,
    settle_date_order,
)

log = logging.getLogger(__name__)

_MARK = "\u200e"
_MARKS = "\u200e\u200f\ufeff"
_SPACE = "[ \u00a0\u202f]"
_CLOCK = rf"(?:{HALF_OF_DAY}{_SPACE}?)?\d\d?[:.]\d\d(?:[:.]\d\d)?(?:{_SPACE}?{HALF_OF_DAY})?"
_GAP = rf"[,،]?{_SPACE}(?:(?:à|às|om|klo|kl\.|um|at|в) )?"
_DIRECTIONS = re.compile("[\u200e\u200f\ufeff\u202a-\u202e\u2066-\u2069]")
# An iPhone starts these with the same mark as its events, though a person sent them.
_SENT = re.compile(
    r"[<\[]|POLL|.*(https?://|omit|weggelassen|absent|omess|ocult|weggelaten|отсутствует"
    r"|deleted this message|message was deleted"
    r"|Nachricht.*gelöscht|mensaje.*elimin|elimin.*mensaje)"
)
_EVENT = re.compile(
    r"\b(end-to-end|security code|created (this |the )?group|added|removed|left|joined|changed"
    r"|pinned|admin|turned o(n|ff)|disappearing|is a contact|blocked)\b"
)


def is_whatsapp_line(line: str) -> bool:
    return bool(_any_header().match(line))


def read(file: File, hints: Hints) -> list[Export]:
    with file.open() as stream:
        first = _any_header().search(head(stream))
    if first is None:
        raise NotChat(f"{file.name}: has no line like `15/03/2024, 21:05 - name: text`.")
    # A phone writes every header alike, so a pasted line of another shape is only text.
    date = re.sub(r"\d+", r"\\d{1,4}", re.escape(first[2]))
    gap = re.sub(r"\s", _SPACE, first[3].replace(".", r"\."))
    opening, closing = (
        (r"\[", rf"\]{_SPACE}?") if first[1] else ("", rf"{_SPACE}[-–](?:{_SPACE}|$)")
    )
    header = re.compile(rf"^([{_MARKS}]*){opening}({date}){gap}({_CLOCK}){closing}(.*)", re.M)
    order, signer, group = _survey(file, header, hints.date_order)
    origin = file.origin
    # An iPhone's file is always _chat.txt, and a zip's name can have been changed.
    if signer and file.path.name.startswith("_chat") and (group or origin.channel == "chat"):
        name = _clean(signer).strip()
        origin = origin._replace(channel=name, key=(origin.key[0], name))
    channel = origin.info("whatsapp", Visibility.PRIVATE, is_log=True)

    def messages() -> Iterator[Message]:
        for number, match, more in _entries(file, header):
            try:
                time = dt.datetime.combine(parse_date(match[2], order), parse_clock(match[3]))
            except ValueError:
                raise UnbraidError(
                    f"{file.name}, line {number + 1}: {match[2]} {match[3]} is not a time when "
                    f"read as {order}. Mend it, or pass --date-order."
                ) from None
            author, text, system = _parts(match[4], bool(match[1]), group)
            text = _clean("\n".join([text.rstrip(), *more]) if more else text)
            if len(text) > MAX_MESSAGE_CHARS:
                raise UnbraidError(f"{file.name}, line {number + 1}: {TOO_LONG}.")
            message = Message(text, author, time, str(number), channel.name, system)
            message.channel_info, message.numbered = channel, True
            yield message

    if above := first.string[: first.start()].strip():
        count = above.count("\n") + 1
        log.warning(f"{file.name}: skipped {count:,} line(s) above the first message.")
    return [Export.of_file(file.name, origin, messages, numbered=True)]


@cache
def _any_header() -> re.Pattern[str]:
    # Android writes no seconds, which tells its header from that of a program's log.
    closing = rf"(?(1)\]|(?<!:\d\d:\d\d){_SPACE}[-–]{_SPACE})"
    return re.compile(rf"^[{_MARKS}]*(\[)?({NUMERIC_DATE})({_GAP}){_CLOCK}{closing}", re.M)


def _survey(
    file: File, header: re.Pattern[str], order: str | None
) -> tuple[str, str | None, str | None]:
    """The order of the dates, who signed an iPhone's first notice, and that name if a group's."""
    dates: list[str] = []
    signer, group, looked = None, None, False
    with file.open() as stream:
        for block in blocks(stream, file.name):
            found = header.findall(block)
            dates += dict.fromkeys(date for _, date, _, _ in found)
            if found and not looked:
                name, marked, _ = found[0][3].partition(f": {_MARK}")
                group, looked = name if marked and not found[0][0] else None, True
                signer = group
            # A chat of two opens with a notice under the other person's name.
            if group and re.search(rf"\] {re.escape(group)}: [^{_MARK}]", block):
                group = None
    try:
        return order or settle_date_order(dates), signer, group
    except AmbiguousDate as error:
        raise UnbraidError(f"{file.name}: {error}.") from None


def _entries(file: File, header: re.Pattern[str]) -> Iterator[tuple[int, re.Match[str], list[str]]]:
    """Each header with its line's number, and the lines that continue it."""
    entry: tuple[int, re.Match[str], list[str]] | None = None
    with file.open() as stream:
        for first, lines in line_blocks(stream, file.name):
            for number, line in enumerate(lines, first):
                if match := header.match(line):
                    if entry:
                        yield entry
                    entry = number, match, []
                elif entry:
                    entry[2].append(line.rstrip())
            if entry and len(entry[2]) > MAX_MESSAGE_CHARS:
                raise UnbraidError(f"{file.name}, line {entry[0] + 1}: {TOO_LONG}.")
    if entry:
        yield entry


def _parts(body: str, is_media: bool, group: str | None) -> tuple[str, str, bool]:
    """The author, the text, and whether this is an event."""
    name, colon, text = body.partition(": ")
    if not colon and (odd := re.match(r"([^:]+):(?:\xa0|$)", body)):
        name, colon, text = odd[1], ":", body[odd.end() :]
    if not colon or _inside_quotes(name):
        return "", body, True
    author = _clean(name).lstrip()
    if not text.startswith(_MARK) or is_media or _SENT.match(text, 1, 300):
        return author, text, False
    if name == group:
        return "", text, True
    return author, text, author in _clean(text) or bool(_EVENT.search(text))


def _inside_quotes(name: str) -> bool:
    """Whether the colon is in an event's quotation: `ana created group "Trip: May"`."""
    if name.isascii() and '"' not in name:
        return False
    return sum(map(name.count, '"“”„«»')) % 2 == 1 and name.count(" ") > 2


def _clean(text: str) -> str:
    text = text.rstrip().removesuffix("<This message was edited>")
    return (text if text.isascii() else _DIRECTIONS.sub("", text)).rstrip()
