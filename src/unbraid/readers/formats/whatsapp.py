"""WhatsApp's text exports, from Android and iPhone, in any locale."""

import datetime as dt
import logging
import re
from collections.abc import Iterator

from unbraid.chat import Message, Visibility
from unbraid.readers.base import Export, Hints, NotChat
from unbraid.readers.decoding import blocks, head
from unbraid.readers.files import File
from unbraid.readers.locales import hour_of_day, words_in
from unbraid.readers.stamped_text import StampedText
from unbraid.readers.stamps import MARKS, Stamps, split_stamp, without_marks

log = logging.getLogger(__name__)

# An iPhone puts a direction mark before text that the app wrote, such as events and media notes.
_RIGHT_TO_LEFT = "\u200f"
_OWN_WORDS = ("\u200e", _RIGHT_TO_LEFT)
_SPACE = "[ \u00a0\u202f]"
# What stands before and after the stamp: on an iPhone, on Android, and on an iPhone until 2018.
_FRAMES = {
    r"\[([^\]]{8,90})\]": (r"\[", rf"\][{MARKS}]*{_SPACE}?"),
    rf"(.{{8,90}}?){_SPACE}[-–]{_SPACE}": ("", rf"{_SPACE}[-–](?:{_SPACE}|$)"),
    r"(.{4,60}?\d[:.]\d\d[:.]\d\d[^:]{0,30}): ": ("", f":{_SPACE}"),
}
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
# A notice is a whole sentence. In any language, notes on media, calls and deletions are shorter.
_NOTICE = re.compile(r"(?:[^\s\u200e]+ ){5}[^\u200e]+|[\u0e00-\u0e7f\u3000-\u9fff，]{20}[^\u200e]*")
_EDITED = re.compile(r" ?(?:<This message was edited>|(?<=.) [\u200e\u200f]<[^<>:.]{4,60}\.?>)$")
_LONGEST_NAME = 100
# What stands in for a deleted message, someone else's and one's own. Android does not mark it.
_DELETED = frozenset(
    note + stop
    for note in (
        *("This message was deleted", "You deleted this message"),
        *("Se eliminó este mensaje", "Este mensaje fue eliminado", "Eliminaste este mensaje"),
        *("Mensagem apagada", "Esta mensagem foi apagada", "Você apagou esta mensagem"),
        *("Diese Nachricht wurde gelöscht", "Du hast diese Nachricht gelöscht"),
        *("Ce message a été supprimé", "Vous avez supprimé ce message"),
        *("Questo messaggio è stato eliminato", "Hai eliminato questo messaggio"),
        *("Dit bericht is verwijderd", "Je hebt dit bericht verwijderd"),
        *("Данное сообщение удалено", "Вы удалили данное сообщение"),
        *("Это сообщение удалено", "Вы удалили это сообщение"),
        *("Bu mesaj silindi", "Bu mesajı sildiniz"),
        *("Pesan ini telah dihapus", "Anda menghapus pesan ini"),
        *("تم حذف هذه الرسالة", "لقد حذفت هذه الرسالة"),
    )
    for stop in ("", ".")
)


def header_in(line: str, *, strictly: bool = True) -> tuple[re.Match[str], str, str] | None:
    """The line's stamp, and the patterns before and after it, if it starts as a message does."""
    line = without_marks(line[:200])
    for frame, (opening, closing) in _FRAMES.items():
        if not (framed := re.match(frame, line)) or not (stamp := split_stamp(framed[1])):
            continue
        is_a_sentence = len(re.split(r"\d", stamp[0])[0].split()) > 3
        if not is_a_sentence and (opening or not _is_from_a_log(stamp, closing, strictly)):
            return stamp, opening, closing
    return None


def _is_from_a_log(stamp: re.Match[str], closing: str, strictly: bool) -> bool:
    """Whether the stamp is from a program's log: it has seconds, an ISO date or a log level."""
    if "–" in closing:
        return strictly and bool(re.search(r"\d[:.]\d\d[:.]\d\d", stamp["clock"]))
    after = words_in(re.split(r"\d", stamp["clock"])[-1])
    return (strictly and bool(re.match(r"\d{4}-", stamp[0]))) or (
        bool(after) and hour_of_day(1, after) is None
    )


def read(file: File, hints: Hints) -> list[Export]:
    with file.open() as stream:
        lines = head(stream).split("\n", 1000)[:1000]
    headers = (header_in(line, strictly=not hints.format) for line in lines)
    number, first = next(((n, found) for n, found in enumerate(headers) if found), (0, None))
    if first is None:
        raise NotChat(f"{file.name}: has no line like `15/03/2024, 21:05 - name: text`.")
    if above := sum(1 for line in lines[:number] if line.strip()):
        log.warning(f"{file.name}: skipped {above:,} line(s) above the first message.")
    # A phone writes every header alike, so a pasted line of another shape is only text.
    stamps, opening, closing = Stamps(first[0]), first[1], first[2]
    header = rf"(?P<marks>[{MARKS}]*+){opening}{stamps.pattern}{closing}(?P<body>.*)"
    text = StampedText(file, stamps, header, hints.date_order)
    signer = _signer(text.header.match(lines[number]))
    group = None if signer is None or _speaks(file, signer) else signer
    origin = file.origin
    # An iPhone's file is always _chat.txt, and a zip's name can have been changed.
    if signer and file.path.name.startswith("_chat") and (group or origin.channel == "chat"):
        name = without_marks(signer).strip()
        origin = origin._replace(channel=name, key=(origin.key[0], name))
    channel = origin.info("whatsapp", Visibility.PRIVATE, is_log=True)

    def messages() -> Iterator[Message]:
        for line, match, time, more in text.entries():
            author, said, system = _parts(match["body"], match["marks"], group)
            said = ("\n".join([said.rstrip(), *more]) if more else said).rstrip()
            is_notice = bool(signer) and line == number
            message = Message("", author, time, str(line), channel.name, system or is_notice)
            if said.endswith(">") and (note := _EDITED.search(said, max(len(said) - 70, 0))):
                said = said[: note.start()]
                message.edited = time if isinstance(time, dt.datetime) else None
            message.text = without_marks(said).rstrip()
            if message.text in _DELETED:
                message.text = ""
                message.edited = time if isinstance(time, dt.datetime) else None
            message.channel_info, message.numbered = channel, True
            yield message

    return [Export.of_file(file.name, origin, messages, numbered=True)]


def _signer(first: re.Match[str] | None) -> str | None:
    """The name on an iPhone export's opening notice: the group's, or the other person's."""
    if first is None or first["marks"].strip("\ufeff"):
        return None
    name, _, text = first["body"].partition(": ")
    return name if text.startswith(_OWN_WORDS) and not _SENT.match(text, 1, 300) else None


def _speaks(file: File, name: str) -> bool:
    speech = re.compile(rf" {re.escape(name)}: [^\u200e\u200f]")
    with file.open() as stream:
        return any(map(speech.search, blocks(stream, file.name)))


def _parts(body: str, marks: str, group: str | None) -> tuple[str, str, bool]:
    """The author, the text, and whether this is an event. A line with media starts with a mark."""
    name, colon, text = body.partition(": ")
    if not colon and (odd := re.match(r"([^:]+):(?:\xa0|$)", body)):
        name, colon, text = odd[1], ":", body[odd.end() :]
    if not colon or (" " in name and _is_no_name(name)):
        return "", body, True
    author = without_marks(name).strip()
    if not text.startswith(_OWN_WORDS) or marks or _SENT.match(text, 1, 300):
        return author, text, False
    if name == group:
        return "", text, True
    # Keyboards put the right-to-left mark before what people type, too.
    if text.startswith(_RIGHT_TO_LEFT):
        return author, text, without_marks(text).lstrip("~\u202f ").startswith(f"{author} ")
    is_notice = _EVENT.search(text) or _NOTICE.fullmatch(text, 1)
    return author, text, author in without_marks(text) or bool(is_notice)


def _is_no_name(name: str) -> bool:
    """Whether the colon is inside an event: `ana created group "Trip: May"`."""
    if len(name) > _LONGEST_NAME or (" (" in name and name.count(" ") > 2 and ")" not in name):
        return True
    if name.isascii() and '"' not in name:
        return False
    unclosed = sum(map(name.count, '"“”„«»「」')) % 2 == 1
    return unclosed and (name.count(" ") > 2 or "「" in name or not name[-1].isascii())
