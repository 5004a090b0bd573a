"""Answered questions as chat-model training data: the asker is the user, the rest the assistant."""

import logging
from collections.abc import Iterable, Iterator
from itertools import groupby

from unbraid.chat import Message
from unbraid.chat.bots import is_bot, relayed
from unbraid.text.addressing import unaddressed
from unbraid.triage import State
from unbraid.writers.assessed import Assessed
from unbraid.writers.jsonl import json_lines
from unbraid.writers.layout import Layout

_log = logging.getLogger(__name__)


def render(conversations: Iterable[Assessed], layout: Layout) -> Iterator[bytes]:
    examples = ({"messages": turns} for each in conversations if (turns := _turns(each)))
    found = False
    for piece in json_lines(examples):
        found = True
        yield piece
    if not found:
        _log.warning("No conversation has both a question and an answer, so the output is empty.")


def _turns(conversation: Assessed) -> list[dict[str, str]]:
    """Turns that alternate from the question to the answer, as training services require."""
    question, answer = conversation.question, conversation.answer
    if not question or not answer or conversation.state not in (State.ANSWERED, State.DONE):
        return []
    messages = [m for m in conversation.messages if m.text.strip() and not is_bot(m)]
    start = next((n for n, message in enumerate(messages) if message is question), len(messages))
    end = next((n for n, message in enumerate(messages) if message is answer), -1)
    asker, answerer = _speaker(question), _speaker(answer)
    if end <= start or asker == answerer:
        return []
    # An answer often takes several messages in a row.
    while end + 1 < len(messages) and _speaker(messages[end + 1]) == answerer:
        end += 1
    names = {(relayed(m) or [m.author])[0] for m in messages}
    return [
        {
            "role": "user" if is_asker else "assistant",
            "content": "\n".join(_words(message, names) for message in turn),
        }
        for is_asker, turn in groupby(messages[start : end + 1], lambda m: _speaker(m) == asker)
    ]


def _speaker(message: Message) -> str:
    return (relayed(message) or [message.who])[0]


def _words(message: Message, names: set[str]) -> str:
    return unaddressed((relayed(message) or [message.text])[-1], names)
