"""The plain text of DiscordChatExporter, which has neither ids nor replies."""

import re
from collections.abc import Iterator
from pathlib import PureWindowsPath
from urllib.parse import unquote

from unbraid.chat import Message, Visibility
from unbraid.readers.app_json import lines_of
from unbraid.readers.base import Export, Hints, NotChat
from unbraid.readers.decoding import head
from unbraid.readers.files import File
from unbraid.readers.people import person_of, reactions_of
from unbraid.readers.stamped_text import StampedText
from unbraid.readers.stamps import Stamps, split_stamp

_FRAME = re.compile(r"\s*={20,} *\nGuild: (.*)\n(?:Category: .*\n)?Channel: (.*)\n")
_FOOTER = re.compile(r"^={20,}\nExported .{1,30} message\(s\)\n={20,}\s*\Z", re.MULTILINE)
_BLOCK = re.compile(r"^\{(Attachments|Embed|Stickers|Reactions|Forwarded Message)\}$", re.MULTILINE)
_EVENT = re.compile(
    r"Joined the server\.|Pinned a message\.|Started a thread\.|Started a call.{0,50}\."
    r"|Changed the channel (?:icon\.|name[.:].*)|Left the group\.|(?:Added|Removed) a recipient\."
    r"|Added .{1,80} to the group\.|Removed .{1,80} from the group\."
)


def read(file: File, hints: Hints) -> list[Export]:
    with file.open() as stream:
        start = head(stream)
    if not (frame := _FRAME.match(start)):
        raise NotChat(f"{file.name}: does not start as DiscordChatExporter's text does.")
    guild, name = frame[1].strip(), frame[2].rpartition(" / ")[2].strip()
    origin = file.origin._replace(channel=name, home=guild)
    is_direct = guild == "Direct Messages"
    channel = origin.info("discord", Visibility.PRIVATE if is_direct else Visibility.UNKNOWN)
    stamped = map(split_stamp, re.findall(r"^\[(.{8,60}?)\] \S", start, re.MULTILINE))
    if (first := next(filter(None, stamped), None)) is None:
        return [Export.of_file(file.name, origin, tuple, numbered=True)]
    stamps = Stamps(first)
    # A name has no colon, which tells a header from a line that was pasted from another chat.
    author = r"(?P<name>[^:\n]{1,100}?)(?P<tag>#\d{4})?(?: \(pinned\))? *$"
    text = StampedText(file, stamps, rf"\[{stamps.pattern}\] {author}", hints.date_order)

    def messages() -> Iterator[Message]:
        for line, header, time, lines in text.entries():
            said, *rest = _BLOCK.split(_FOOTER.sub("", "\n".join(lines)))
            blocks = list(zip(rest[::2], rest[1::2], strict=True))
            said = said.strip("\n") or lines_of(*(_shown(*block) for block in blocks))
            is_event = bool(_EVENT.fullmatch(said))
            message = Message(said, header["name"], time, str(line), name, is_event)
            message.channel_info, message.numbered = channel, True
            if header["tag"]:
                message.person = person_of(header["name"] + header["tag"])
            if reacted := dict(blocks).get("Reactions"):
                counted = re.findall(r"([^\s(]+)(?: \((\d{1,9})\))?", reacted)
                message.reactions = reactions_of((emoji, n or 1, ()) for emoji, n in counted)
            yield message

    return [Export.of_file(file.name, origin, messages, numbered=True)]


def _shown(kind: str, content: str) -> str:
    """What stands in for a message's text, as in the exporter's JSON."""
    if kind in ("Attachments", "Stickers"):
        paths = (re.sub(r"\?.*", "", link) for link in content.split("\n") if link)
        return lines_of(*(f"[{unquote(PureWindowsPath(path).name)}]" for path in paths))
    return "" if kind == "Reactions" else content.strip("\n")
