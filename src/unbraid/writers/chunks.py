"""Conversations as documents for a search index, cut to a length that it can embed."""

import hashlib
import uuid
from collections.abc import Iterable, Iterator
from typing import Any, NamedTuple

from unbraid.chat import Message, Thread
from unbraid.text.safe import one_line
from unbraid.writers.assessed import Assessed
from unbraid.writers.jsonl import json_line, json_lines
from unbraid.writers.layout import Layout

_QUESTION_COMES_WITHIN = 5  # Messages, which leaves room for "hi" and its replies.
# A long question, repeated whole, makes every part rank like the first and crowds out the replies.
_LONGEST_REPEAT = 200


class _Line(NamedTuple):
    message: Message
    text: str


def render(conversations: Iterable[Assessed], layout: Layout) -> Iterator[bytes]:
    return json_lines(chunks_of(conversations, layout))


def chunks_of(conversations: Iterable[Assessed], layout: Layout) -> Iterator[dict[str, Any]]:
    """A new message leaves the text of all but its conversation's last chunk as it was."""
    return (chunk for each in conversations for chunk in _chunks(each, layout.max_chars))


def _chunks(conversation: Assessed, max_chars: int) -> Iterator[dict[str, Any]]:
    thread, question, answer = conversation.thread, conversation.question, conversation.answer
    # Outside the hash: a reply changes these in every part, and no part needs embedding again.
    verdict = {
        "state": conversation.state.value,
        "question": question and question.id,
        "answer": answer and answer.id,
    }
    topic = thread.topic
    for part, lines in enumerate(_pieces(thread, conversation.first_question, max_chars)):
        piece = Thread(thread.id, thread.channel, [line.message for line in lines])
        times = [message.time for message in piece.messages if message.time is not None]
        chunk = {
            "id": _stable_id(thread, part),
            "channel": thread.channel,
            "thread": thread.id,
            "part": part,
            "topic": topic,
            "participants": piece.participants,
            "start": times[0].isoformat() if times else None,
            "end": times[-1].isoformat() if times else None,
            "message_ids": list(dict.fromkeys(message.id for message in piece.messages)),
            "url": thread.messages[0].url,
            "text": "\n".join(line.text for line in lines),
        }
        yield chunk | {"hash": _digest(list(chunk.values())).hex()} | verdict


def _stable_id(thread: Thread, part: int) -> str:
    # A UUID, because some indexes take nothing else. The time tells two logs' "line 0" apart.
    key = [thread.channel, thread.id, str(thread.messages[0].time), part]
    return str(uuid.UUID(bytes=_digest(key), version=5))


def _digest(values: list[Any]) -> bytes:
    return hashlib.sha256(json_line(values)).digest()[:16]


def _pieces(thread: Thread, asking: Message | None, max_chars: int) -> Iterator[list[_Line]]:
    lines = [_Line(message, _said(message)) for message in thread.messages]
    if sum(len(line.text) + 1 for line in lines) - 1 <= max_chars:
        yield lines
        return
    opening = lines[:_QUESTION_COMES_WITHIN]
    question = next((line for line in opening if line.message is asking), lines[0])
    # Where the question and a message cannot share a piece, the repeat is shortened further.
    least = min(len(question.text), max_chars // 4, _LONGEST_REPEAT)
    most = min(max_chars * 3 // 4, _LONGEST_REPEAT)
    piece: list[_Line] = []
    length = -1
    asked = False
    for whole in lines:
        is_first = whole is lines[0]
        for text in _cut(whole.text, max_chars if is_first else 0, max_chars - least - 1):
            if length + 1 + len(text) > max_chars:
                yield piece
                room = min(most, max_chars - len(text) - 1)
                piece = [_Line(question.message, _shortened(question.text, room))] if asked else []
                length = len(piece[0].text) if asked else -1
            piece.append(_Line(whole.message, text))
            length += 1 + len(text)
            asked = asked or whole is question
    yield piece


def _said(message: Message) -> str:
    return f"{one_line(message.author)}: {message.text}" if message.author else message.text


def _shortened(text: str, width: int) -> str:
    return text if len(text) <= width else text[: width - 1] + "…"


def _cut(text: str, first_width: int, width: int) -> Iterator[str]:
    """The text whole if it fits, else in parts that end at a line break or space if possible."""
    start, end = 0, first_width or width
    while end < len(text):
        middle = (start + end) // 2
        end = text.rfind("\n", middle, end) + 1 or text.rfind(" ", middle, end) + 1 or end
        yield text[start:end]
        start, end = end, end + width
    yield text[start:]
