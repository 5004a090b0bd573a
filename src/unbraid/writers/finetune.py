"""Answered questions as chat-model training data: the asker is the user, the rest the assistant."""

import logging
import re
from collections.abc import Iterable, Iterator
from itertools import dropwhile, groupby
from operator import attrgetter
from typing import NamedTuple

from unbraid.chat import Message, Thread
from unbraid.triage import Settings, State, assess
from unbraid.triage.acts import UNHELPFUL, Act, read_message
from unbraid.writers.jsonl import json_lines
from unbraid.writers.layout import Layout
from unbraid.writers.spool import conversations

_log = logging.getLogger(__name__)

_ADDRESS = re.compile(r"@?([^\s:,]+)[:,]?\s+")
_SATISFIED = (Act.THANKS, Act.SOLVED)


class _Line(NamedTuple):
    role: str
    message: Message


def render(messages: Iterable[Message], layout: Layout) -> Iterator[bytes]:
    settings = Settings()
    threads = conversations(m for m in messages if settings.is_person(m) and m.text.strip())
    examples = ({"messages": turns} for thread in threads if (turns := _turns(thread, settings)))
    found = False
    for piece in json_lines(examples):
        found = True
        yield piece
    if not found:
        _log.warning("No conversation has both a question and an answer, so the output is empty.")


def _turns(thread: Thread, settings: Settings) -> list[dict[str, str]]:
    """Turns that alternate from the question to the answer, as training services require."""
    names = {name.casefold() for name in thread.participants}
    row = assess(thread, settings) if len(names) > 1 else None
    if row is None or row.asker is None or row.state not in (State.ANSWERED, State.DONE):
        return []
    lines = [
        _Line("user" if message.author == row.asker else "assistant", message)
        for message in dropwhile(lambda message: message.id != row.question, thread.messages)
    ]
    return [
        {"role": role, "content": "\n".join(unaddressed(line.message, names) for line in turn)}
        for role, turn in groupby(_up_to_the_answer(lines), attrgetter("role"))
    ]


def _up_to_the_answer(lines: list[_Line]) -> list[_Line]:
    """Without the closing thanks, "you're welcome", or a question back that nobody took up."""
    for end, line in enumerate(lines, 1):
        if line.message.accepted and line.role == "assistant":
            return lines[:end]
    thanked = False
    for end in range(len(lines), 0, -1):
        role, message = lines[end - 1]
        act = read_message(message.text).act
        if role == "user":
            thanked = thanked or act in _SATISFIED
        elif act not in UNHELPFUL and (thanked or act is not Act.QUESTION):
            return lines[:end]
    return []


def unaddressed(message: Message, names: set[str]) -> str:
    """The text without an opening "ana:" or "@ana", given the casefolded names."""
    address = _ADDRESS.match(message.text)
    if address and address[1].casefold() in names and address[0].strip() != address[1]:
        return message.text[address.end() :] or message.text
    return message.text
