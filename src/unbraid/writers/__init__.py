"""Write placed messages in one of several formats. Each format is the module with its name."""

import os
import shutil
from collections.abc import Iterable, Iterator
from importlib import import_module
from itertools import chain, filterfalse
from pathlib import Path
from typing import TYPE_CHECKING, Any

from unbraid.chat import Message, Thread
from unbraid.chat.bots import is_bot
from unbraid.errors import UnbraidError
from unbraid.output import choose_format, open_output
from unbraid.writers.layout import DEFAULT_MAX_CHARS, LEAST_MAX_CHARS, Layout

if TYPE_CHECKING:
    from unbraid.writers.pseudonyms import People

FORMATS = ("text", "jsonl", "csv", "markdown", "html", "chunks", "finetune")


def write(
    chat: Iterable[Message] | Iterable[Thread],
    output: str | Path | None = None,
    *,
    to: str | None = None,
    min_size: int = 1,
    max_size: int | None = None,
    no_bots: bool = False,
    pseudonyms: bool = False,
    secret: str | bytes | None = None,
    people: "People | None" = None,
    max_chars: int = DEFAULT_MAX_CHARS,
    inputs: Iterable[str | Path] = (),
) -> None:
    """Write what `stream` or `split` gave to a file, or to standard output.

    The settings are those of `unbraid split`. The output may not replace any of `inputs`.
    `people` holds those to hide besides the authors of `chat`.
    """
    if max_size is not None and max_size < min_size:
        raise UnbraidError(
            f"No conversation has at least {min_size} and at most {max_size} messages."
        )
    if max_chars < LEAST_MAX_CHARS:
        raise UnbraidError(f"A chunk needs room for at least {LEAST_MAX_CHARS} characters.")
    to = choose_format(output, to, FORMATS)

    with open_output(output, inputs, coloured=to == "text") as stream:
        messages = _messages_of(chat)
        if pseudonyms:
            from unbraid.writers.pseudonyms import People, with_pseudonyms

            # Before the filters, so that the names of those who are left out are hidden too.
            people = people or People()
            messages = people.noting(messages) if no_bots else messages
        if no_bots:
            messages = filterfalse(is_bot, messages)
        if pseudonyms:
            messages = with_pseudonyms(messages, secret, people)
        if min_size > 1 or max_size is not None:
            from unbraid.writers.filters import of_size

            messages = of_size(messages, min_size, max_size)

        on_screen = stream.isatty()
        layout = Layout(
            max_chars=max_chars,
            colour=on_screen and not os.getenv("NO_COLOR") and os.getenv("TERM") != "dumb",
            width=shutil.get_terminal_size().columns if on_screen else None,
            download=output not in (None, "-"),
        )
        stream.writelines(render(messages, to, layout))


def render(messages: Iterable[Message], to: str, layout: Layout) -> Iterator[bytes]:
    """The output of one format, piece by piece."""
    if to not in FORMATS:
        raise UnbraidError(f'There is no output format "{to}". Choose from {", ".join(FORMATS)}.')
    pieces: Iterator[bytes] = import_module(f"{__name__}.{to}").render(messages, layout)
    return pieces


def _messages_of(chat: Iterable[Message] | Iterable[Thread]) -> Iterator[Message]:
    # Looking at the first item now also means that unreadable input prints no header.
    items: Iterator[Any] = iter(chat)
    first = next(items, None)
    if first is None:
        return items
    items = chain([first], items)
    if isinstance(first, Thread):
        return (message for thread in items for message in thread.messages)
    if not (isinstance(first, Message) and first.thread):
        raise UnbraidError("write() takes what unbraid.split() or unbraid.stream() returns.")
    return items
