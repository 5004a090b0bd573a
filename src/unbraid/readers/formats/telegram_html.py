"""The web pages that Telegram Desktop exports: messages.html, messages2.html and so on."""

import datetime as dt
import re
from collections.abc import Iterator

from unbraid.chat import ChannelInfo, Message
from unbraid.errors import UnbraidError
from unbraid.readers.app_json import export_of
from unbraid.readers.base import Export, Hints, NotChat
from unbraid.readers.decoding import blocks
from unbraid.readers.files import File
from unbraid.readers.formats.telegram import Topics
from unbraid.readers.html_text import html_text
from unbraid.readers.people import reactions_of
from unbraid.readers.times import parse_time

# Chat text is escaped, so these can only be the page's own tags.
_MESSAGE = re.compile(r'<div class="message ([\w ]+)" id="message(-?\d+)"[^<>]*>')
_DATE = re.compile(r'class="[\w ]*date details" title="([^"]+)"')
_REPLY = re.compile(r'class="reply_to details">[^<]*<a href="[^"#]*#go_to_message(\d+)"')
_REACTION = re.compile(r'class="emoji">\s*([^<\s]+)')
_COUNT = re.compile(r'class="count">\s*(\d{1,9})')
_MEDIA = re.compile(r'class="(?:media_)?(photo|video|sticker|animated|voice|audio|location)')


def read(file: File, hints: Hints) -> list[Export]:
    with file.open() as stream:
        page = "".join(blocks(stream, file.name))
    top, *parts = _MESSAGE.split(page)
    if 'class="history"' not in top:
        raise NotChat(f"{file.name}: is not a page of messages from Telegram Desktop.")
    if "</html>" not in page[-200:]:
        raise UnbraidError(f"{file.name}: the page is cut short. Export the chat again.")
    name = _text_of("text bold", top) or file.origin.home
    folder = file.path.parent.as_posix()
    channel = ChannelInfo("telegram", None, name, home=file.origin.home, folder=folder)
    topics = Topics()
    export = export_of(file, _messages(file, parts, channel, topics), (folder, name), channel.home)
    export.named_after_file = True
    return [topics.applied_to(export)]


def _messages(
    file: File, parts: list[str], channel: ChannelInfo, topics: Topics
) -> Iterator[Message]:
    author = ""
    for classes, id, html in zip(parts[::3], parts[1::3], parts[2::3], strict=True):
        if id.startswith("-"):  # A day's divider.
            continue
        if "service" in classes:
            message = Message(_text_of("body details", html), "", None, id, channel.name, True)
            if re.search(r"created topic [«\"“]", message.text):
                topics.add(id, f"topic {id}")  # Later pages know it only by its id.
        else:
            # A forward has a second name and date, which are the original's.
            own = html.partition('<div class="forwarded body"')[0]
            if "joined" not in classes:
                author = re.sub(r" via @\w+$", "", _text_of("from_name", own)).rstrip()
            text = _text_of("text", html) or _media(html)
            message = Message(text, author, _time(file, id, own), id, channel.name)
            if reply := _REPLY.search(html):
                message.reply_to = reply[1]
            if 'class="reactions"' in html:
                message.reactions = reactions_of(_reactions(html))
        message.channel_info = channel
        yield topics.noted(message)


def _text_of(kind: str, html: str) -> str:
    content = html.partition(f'<div class="{kind}">')[2].partition("</div>")[0]
    # Line breaks in the page are only layout.
    return html_text(content.strip().replace("\n", " "))


def _time(file: File, id: str, html: str) -> dt.datetime | dt.time | None:
    date = _DATE.search(html)
    try:
        return parse_time(date[1], "dmy") if date else None
    except ValueError as error:
        raise UnbraidError(f"{file.name}, message {id}: {error}.") from None


def _media(html: str) -> str:
    if question := _text_of("question bold", html):
        return question
    kind = _MEDIA.search(html)
    name = _text_of("title bold", html) or (kind and kind[1])
    return f"[{name}]" if name else ""


def _reactions(html: str) -> Iterator[tuple[str, int, tuple[()]]]:
    for reaction in re.split(r'class="reaction[ "]', html)[1:]:
        if emoji := _REACTION.search(reaction):
            count = _COUNT.search(reaction)
            yield emoji[1], int(count[1]) if count else reaction.count('class="initials"') or 1, ()
