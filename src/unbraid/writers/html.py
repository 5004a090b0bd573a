"""One self-contained page: the log as it was written, with each conversation in its colour."""

import base64
import hashlib
from collections.abc import Iterable, Iterator

from unbraid.chat import Message, by_channel
from unbraid.writers.braid import ASSETS, Braid, as_html
from unbraid.writers.layout import Layout
from unbraid.writers.wording import count


def render(messages: Iterable[Message], layout: Layout) -> Iterator[bytes]:
    return (piece.encode(errors="replace") for piece in _page(by_channel(messages)))


def _page(channels: dict[str, list[Message]]) -> Iterator[str]:
    braids: dict[str, Braid] = {}
    conversations = 0
    for name, messages in channels.items():
        braids[name] = Braid(messages, first_number=conversations + 1)
        conversations += len(braids[name])
    said = sum(not message.system for messages in channels.values() for message in messages)
    title = as_html(next(iter(channels))) if len(channels) == 1 else count(len(channels), "channel")
    title = title or "Conversations"
    style = asset("theme.css") + asset("braid.css")
    script = asset("braid.js")

    yield f"""<!doctype html>
<html lang="en"><head><meta charset="utf-8">
<meta name="viewport" content="width=device-width, initial-scale=1">
<meta http-equiv="Content-Security-Policy"
 content="default-src 'none'; style-src {allow(style)}; script-src {allow(script)}">
<title>{title} · unbraid</title><style>{style}</style></head>
<body class="exported"><header class="page-head"><h1>{title}</h1>
<p>{count(said, "message")} in {count(conversations, "conversation")}.
Choose one to pick it out.</p>
<label><input type="checkbox" id="hide-others"> Hide the others</label></header>
<main class="loom"><nav class="legend" aria-label="Conversations">
"""
    for name, braid in braids.items():
        yield f"<h2>{as_html(name)}</h2>" if len(braids) > 1 else ""
        yield from braid.legend()
    yield '</nav><div class="log">'
    for name, braid in braids.items():
        yield f"<h2>{as_html(name)}</h2>" if len(braids) > 1 else ""
        yield from braid.rows()
    yield f"</div></main><script>{script}</script></body></html>\n"


def asset(name: str) -> str:
    return (ASSETS / name).read_text(encoding="utf-8")


def allow(source: str) -> str:
    """The hash by which a Content Security Policy allows this inline style sheet or script."""
    return f"'sha256-{base64.b64encode(hashlib.sha256(source.encode()).digest()).decode()}'"
