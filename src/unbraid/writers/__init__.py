"""Write placed messages in one of several formats. Each format is the module with its name."""

import os
import shutil
from collections.abc import Iterable, Iterator
from importlib import import_module
from pathlib import Path

from unbraid.chat import Message, Thread
from unbraid.errors import UnbraidError
from unbraid.output import open_output
from unbraid.terminal import printable
from unbraid.writers.layout import DEFAULT_MAX_CHARS, Layout

FORMATS = ("text", "jsonl")
_FORMAT_OF_SUFFIX = {".jsonl": "jsonl", ".ndjson": "jsonl"}


def write(
    chat: Iterable[Message] | Iterable[Thread],
    output: str | Path | None = None,
    *,
    to: str | None = None,
    max_chars: int = DEFAULT_MAX_CHARS,
    inputs: Iterable[str | Path] = (),
) -> None:
    """Write what `stream` or `split` gave to a file, or to standard output."""
    to = to or _FORMAT_OF_SUFFIX.get(Path(output or "").suffix.lower(), "text")
    with open_output(output, inputs) as stream:
        on_screen = stream.isatty()
        layout = Layout(
            max_chars=max_chars,
            colour=on_screen and not os.environ.get("NO_COLOR") and os.getenv("TERM") != "dumb",
            width=shutil.get_terminal_size().columns if on_screen else None,
        )
        for piece in render(_messages_of(chat), to, layout):
            if on_screen and to != "text":
                piece = printable(piece.decode()).encode()
            stream.write(piece)


def render(messages: Iterable[Message], to: str, layout: Layout) -> Iterator[bytes]:
    """The output of one format, piece by piece."""
    if to not in FORMATS:
        raise UnbraidError(f'There is no output format "{to}". Choose from {", ".join(FORMATS)}.')
    pieces: Iterator[bytes] = import_module(f"{__name__}.{to}").render(messages, layout)
    return pieces


def _messages_of(chat: Iterable[Message] | Iterable[Thread]) -> Iterator[Message]:
    for item in chat:
        if isinstance(item, Thread):
            yield from item.messages
        else:
            yield item
