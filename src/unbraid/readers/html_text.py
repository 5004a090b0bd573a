"""The text that a message in HTML shows."""

import re
from html import unescape

_TAG = re.compile(r"<(/?)(\w++)([^<>]*+)>")
_EMOJI = re.compile(r'emoji-([0-9a-f]{2,5}(?:-[0-9a-f]{2,5}){0,9})"')
_BLOCKS = {"p", "div", "pre", "li", "tr", "blockquote", "h1", "h2", "h3", "h4", "h5", "h6", "hr"}
# Zulip's link previews, and the parts of a formula that repeat its source.
_UNSEEN = re.compile(r'class="(?:message_embed|message_inline_image|katex-html)')


def html_text(html: str) -> str:
    """The text on the page, with "> " before quoted lines. html.parser takes ten times as long."""
    if "<" not in html:
        return unescape(html)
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
