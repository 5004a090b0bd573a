"""Zulip: an answer of its API, or the topic files of zulip-archive."""

import re
from collections.abc import Iterable
from html import unescape
from typing import Any
from urllib.parse import unquote

from unbraid.chat import Message, by_channel
from unbraid.readers.app_json import Record, convert_all, export_of, id_of
from unbraid.readers.base import Export
from unbraid.readers.decoding import without_surrogates
from unbraid.readers.files import File
from unbraid.readers.times import parse_instant

_BOTS = ("Notification Bot", "Welcome Bot", "Email Gateway")
# "Said" is translated, so only the shape tells: a name, a link to a message, a colon, a quote.
_QUOTED_IN_HTML = re.compile(
    r'<p>.{0,400}?<a href="[^"]*/near/(\d+)"[^<]*</a>\s?:</p>\s*<blockquote'
)
_QUOTED_IN_MARKDOWN = re.compile(
    r".{0,200}?\[[^\]\[]*\]\([^\s\]]*/near/(\d+)\)\s?:\s*\n[`~]{3,} ?quote"
)
_MENTION = re.compile(r"@_?\*\*([^*|\n]*)(?:\|(\d+))?\*\*|@_?\*([^*\n]+)\*|#\*\*([^*\n]+)\*\*")
_SAID = re.compile(r"\[([^\]\[]*)\]\([^\s\]]*/near/\d+\)")
_TAG = re.compile(r"<(/?)(\w++)([^<>]*+)>")
_EMOJI = re.compile(r'emoji-([0-9a-f]{2,5}(?:-[0-9a-f]{2,5}){0,9})"')
_BLOCKS = {"p", "div", "pre", "li", "tr", "blockquote", "h1", "h2", "h3", "h4", "h5", "h6", "hr"}
# Link previews, and the parts of a formula that repeat its source.
_UNSEEN = re.compile(r'class="(?:message_embed|message_inline_image|katex-html)')


def read(file: File, document: Record, records: Iterable[Any]) -> list[Export]:
    # zulip-archive has them only in the path: ID-CHANNEL/TOPIC.json.
    folder = re.fullmatch(r"(\d+)-(.+)", file.path.parent.name)
    in_folder = file.path.parent.name if file.found else file.origin.channel
    path_channel = _decoded(folder[2]) if folder else without_surrogates(in_folder)
    path_topic = _decoded(re.sub(r"\.json(\.gz)?$", "", file.path.name))
    stream_ids = {path_channel: folder[1] if folder else file.path.parent}
    spellings: dict[tuple[str, str], str] = {}

    def convert(record: Record) -> Message:
        channel = record.get("display_recipient") or path_channel
        topic = record.get("subject", record.get("topic", path_topic)) or ""
        if direct := isinstance(channel, list):
            channel = ", ".join(sorted(person["full_name"] for person in channel))
        if "display_recipient" in record:
            stream_ids[channel] = str(record.get("stream_id"))
        content, author = record.get("content") or "", record["sender_full_name"]
        is_markdown = record.get("content_type") == "text/x-markdown"
        quoted = "/near/" in content and (
            _QUOTED_IN_MARKDOWN if is_markdown else _QUOTED_IN_HTML
        ).match(content)
        text = _markdown_text(content) if is_markdown else _html_text(content)
        # Topics ignore case. Messages without one are not a conversation, but join no topic.
        named = topic not in ("", "(no topic)")
        return Message(
            text.removeprefix("/me "),
            author,
            parse_instant(record["timestamp"]),
            id_of(record["id"]),
            channel,
            bot=author in _BOTS or "-bot@" in (record.get("sender_email") or ""),
            reply_to=quoted[1] if quoted else None,
            topic=spellings.setdefault((channel, topic.lower()), topic) if named else None,
            section=None if named or direct else "(no topic)",
        )

    channels = by_channel(convert_all("Zulip", file.name, records, convert)) or {path_channel: []}
    return [
        export_of(file.name, messages, ("zulip", stream_ids.get(channel), channel))
        for channel, messages in channels.items()
    ]


def _decoded(name: str) -> str:
    return without_surrogates(unquote(re.sub(r"\.(?=[0-9A-Fa-f]{2})", "%", name)))


def _markdown_text(content: str) -> str:
    def shown(mention: re.Match[str]) -> str:
        return f"#{mention[4]}" if mention[4] else f"@{mention[1] or mention[2] or mention[3]}"

    content = _SAID.sub(r"\1", content) if "/near/" in content else content
    return _MENTION.sub(shown, content) if "*" in content else content


def _html_text(html: str) -> str:
    """The text on the page, with "> " before quoted lines. html.parser takes ten times as long."""
    if html.count("<") == 2 and html.startswith("<p>") and html.endswith("</p>"):
        return unescape(html[3:-4])
    lines: list[tuple[int, list[str]]] = [(0, [])]
    quotes = in_code = 0
    hidden_tag, hidden_depth, file_name = "", 0, ""
    parts = _TAG.split(f"<p>{html}")
    for closing, tag, attributes, text in zip(*(parts[at::4] for at in range(1, 5)), strict=True):
        step = -1 if closing else 1
        if hidden_depth:
            hidden_depth += step * (tag == hidden_tag)
        elif attributes and _UNSEEN.search(attributes) and tag in ("div", "span"):
            hidden_tag, hidden_depth, file_name = tag, 1, "[image]"
        elif tag == "mrow" and not closing:
            hidden_tag, hidden_depth = tag, 1
        elif tag in _BLOCKS or tag == "br":
            quotes += step * (tag == "blockquote")
            in_code += step * (tag == "pre")
            if tag != "br" and not lines[-1][1]:
                lines.pop()
            lines.append((quotes, []))
        elif "emoji-" in attributes and (emoji := _EMOJI.search(attributes)):
            text = "".join(chr(int(code, 16)) for code in emoji[1].split("-"))
        elif tag in ("td", "th") and not closing and lines[-1][1]:
            text = f" | {text}"
        text = text if in_code else text.strip("\n")
        if text and not hidden_depth:
            lines[-1][1].append(text)
    shown = (
        "> " * min(depth, 5) + line
        for depth, words in lines
        if words or depth == 0
        for line in "".join(words).rstrip("\n").split("\n")
    )
    return unescape("\n".join(shown).strip("\n")) or file_name
