"""The chat of a Zoom meeting, as a participant saves it or as a cloud recording has it."""

import re
from collections.abc import Iterator
from functools import cache
from itertools import islice

from unbraid.chat import ChannelInfo, Message, Reaction, Visibility
from unbraid.errors import UnbraidError
from unbraid.readers.app_json import exports_of
from unbraid.readers.base import Export, Hints, NotChat, Origin
from unbraid.readers.decoding import line_blocks
from unbraid.readers.files import File
from unbraid.readers.people import reactions_of
from unbraid.readers.times import parse_time

_STAMP = r"(?P<time>(?:\d{4}-\d\d-\d\d )?\d\d:\d\d:\d\d)"
_SAVED = re.compile(
    rf"{_STAMP}\s++(?:From|Von|De|Da|Van|Från|Fra|Od|От) ++(?P<who>.{{1,300}}?)"
    r"(?: {1,9}: ?|: ?\t|: |:$)(?P<text>.*)"
)
_RECORDED = re.compile(rf"{_STAMP}\t(?P<who>[^\t]{{1,300}}):(?:\t| *$)(?P<text>.*)")
_TO = re.compile(r"(.+) +(?:[Tt]o|an|à|para|a|aan|naar|till|til|do|кому) +(.+)")
_EVERYONE = re.compile(
    r"(?:Everyone|All (?:Panelists and )?Attendees|Alle|Tout le monde|Tod[oa]s|Tutti|Iedereen"
    r"|Alla(?! (?-i:[A-Z]))|Wszys[ct]\w+|Все)\b",  # Alla is also a first name.
    re.IGNORECASE,
)
_DIRECT = re.compile(
    r" ?\((?:Privately|Direct Message|Direktnachricht|Privat\w*)\)$", re.IGNORECASE
)
_QUOTING = re.compile(r'(Replying to|Reacted to|Removed a \S+ reaction from) ["“]')
_REACTION = re.compile(
    r"([^:\t]{1,100}): ?((?:[\u2190-\u2bff\U0001f000-\U0001faff\ufe0f\u200d],? ?)+)"
)
_LONGEST_QUOTE = 100
_FURTHEST_TARGET = 2000


def is_zoom_line(line: str) -> bool:
    return bool(_SAVED.match(line) or _RECORDED.match(line))


def read(file: File, hints: Hints) -> list[Export]:
    origin = _origin_of(file)
    everyone = origin.info("zoom")

    @cache
    def channel_of(readers: tuple[str, ...]) -> ChannelInfo:
        if not readers:
            return everyone
        name = f"{everyone.name} ({', '.join(readers)})"
        return everyone._replace(name=name, visibility=Visibility.PRIVATE)

    said: dict[str, list[Message]] = {}
    messages = []
    for number, header, lines in _entries(file):
        author, readers = _author_and_readers(header)
        channel = channel_of(readers)
        try:
            time = parse_time(header["time"])
        except ValueError as error:
            raise UnbraidError(f"{file.name}, line {number + 1}: {error}.") from None
        message = Message("", author, time, str(number), channel.name)
        message.channel_info, message.numbered = channel, True
        message.text, message.reactions = _without_reactions(lines)
        earlier = said.setdefault(channel.name, [])
        _follow_quote(message, earlier)
        messages.append(message)
        if not message.system:
            earlier.append(message)
    if not messages:
        raise NotChat(f"{file.name}: has no line like `10:00:00 From name to Everyone:`.")
    return [
        Export.of_file(
            file.name, origin._replace(key=(origin.key[0], name)), export.messages, numbered=True
        )
        for name, export in exports_of(file, messages).items()
    ]


def _origin_of(file: File) -> Origin:
    """Every saved chat has the same name, in a folder with the meeting's time and title."""
    origin = file.origin
    folder = re.fullmatch(r"\d{4}-\d\d-\d\d \d\d\.\d\d\.\d\d (.+)", origin.home)
    return origin._replace(channel=origin.home) if folder else origin


def _entries(file: File) -> Iterator[tuple[int, re.Match[str], list[str]]]:
    entry: tuple[int, re.Match[str], list[str]] | None = None
    with file.open() as stream:
        for first, lines in line_blocks(stream, file.name):
            for number, line in enumerate(lines, first):
                if header := _RECORDED.match(line) or _SAVED.match(line):
                    if entry:
                        yield entry
                    entry = number, header, [header["text"].rstrip()]
                elif entry:
                    entry[2].append(line.removeprefix("\t").rstrip())
                elif line.strip():
                    raise NotChat(f"{file.name}, line {number + 1}: is not from a Zoom chat.")
    if entry:
        yield entry


def _author_and_readers(header: re.Match[str]) -> tuple[str, tuple[str, ...]]:
    """The author and, for a private message, the people who could read it."""
    who = header["who"].strip()
    if header.re is _RECORDED:
        parts = who.startswith("From ") and _TO.fullmatch(who[5:])
    else:
        parts = _TO.fullmatch(who)
    if not parts:
        return who, ()
    author, reader = parts[1].strip(), parts[2].strip()
    if _EVERYONE.match(reader) and not _DIRECT.search(reader):
        return author, ()
    if "panelists" in reader.lower():
        return author, (reader,)
    return author, tuple(sorted((author, _DIRECT.sub("", reader))))


def _without_reactions(lines: list[str]) -> tuple[str, tuple[Reaction, ...]]:
    """Newer files have a line `name:emoji` under a message for each person who reacted."""
    lines = "\n".join(lines).strip("\n").split("\n")
    found = []
    while len(lines) > 1 and (not lines[-1] or _REACTION.fullmatch(lines[-1])):
        if reaction := _REACTION.fullmatch(lines.pop()):
            found += [(emoji, 1, [reaction[1]]) for emoji in re.findall("[^, ]+", reaction[2])]
    return "\n".join(lines), reactions_of(reversed(found)) if found else ()


def _follow_quote(message: Message, earlier: list[Message]) -> None:
    """A reply or a reaction names its target only by quoting its first words."""
    if not (opening := _QUOTING.match(message.text)):
        return
    rest = message.text[opening.end() :]
    # The quote can hold quotation marks itself. One that was cut ends in three dots.
    ends = [mark.start() for mark in re.finditer('["”]', rest[:_LONGEST_QUOTE])]
    ends = [end for end in ends if rest[:end].endswith(("...", "…"))][:1] or ends
    if not ends:
        return
    targets = ((end, _starting_with(rest[:end], earlier)) for end in reversed(ends))
    end, target = next((found for found in targets if found[1]), (ends[0], None))
    after = rest[end + 1 :].removeprefix(":").lstrip()
    if opening[1] == "Replying to":
        message.text, message.reply_to = after, target.id if target else None
        return
    message.system = True
    if target and opening[1] == "Reacted to" and (emoji := after.removeprefix("with ")):
        target.reactions = reactions_of([*target.reactions, (emoji, 1, [message.author])])


def _starting_with(quote: str, earlier: list[Message]) -> Message | None:
    words = " ".join(quote.removesuffix("...").removesuffix("…").split())
    for message in islice(reversed(earlier), _FURTHEST_TARGET if words else 0):
        if " ".join(message.text[: 2 * _LONGEST_QUOTE].split()).startswith(words):
            return message
    return None
