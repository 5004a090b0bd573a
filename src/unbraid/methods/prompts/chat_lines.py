"""Chat as an LLM is shown it: one line a message, in a bounded number of tokens."""

import datetime as dt
from collections.abc import Iterable, Sequence

from unbraid.chat import Message
from unbraid.llm.quoting import estimate_tokens, quote

# Long messages are shortened, as little as will do, before any is left out.
_TOKENS_A_TEXT = (200, 100, 50, 25)
_TOKENS_A_NAME = 16
_TOKENS_AROUND_A_LINE = 2


def recent_lines(messages: Sequence[Message], tokens: int, *, keep: int) -> list[str]:
    """Lines for as many of the latest messages as fit, with an effort to fit `keep` of them.

    The very last, which the question is about, may take a third of the tokens.
    """
    *earlier, last = messages
    last_line = _line(last, last, min(2 * _TOKENS_A_TEXT[0], tokens // 3))
    for text_tokens in _TOKENS_A_TEXT:
        lines, left = [last_line], tokens - _cost(last_line)
        for message in reversed(earlier):
            line = _line(message, last, text_tokens)
            left -= _cost(line)
            if left < 0:
                break
            lines.append(line)
        if len(lines) >= min(keep, len(messages)):
            break
    return lines[::-1]


def list_conversations(conversations: Iterable[Iterable[str]]) -> str:
    """Each conversation's lines under its number, from 1."""
    return "\n\n".join(
        "\n".join([f"Conversation {number}:", *lines])
        for number, lines in enumerate(conversations, 1)
    )


def words_of(message: Message, text_tokens: int) -> str:
    """Who said what."""
    return f"{quote(message.author, _TOKENS_A_NAME)}: {quote(message.text, text_tokens)}"


def _cost(line: str) -> int:
    return estimate_tokens(line) + _TOKENS_AROUND_A_LINE


def _line(message: Message, last: Message, text_tokens: int) -> str:
    words = words_of(message, text_tokens)
    time = message.time
    if time is None:
        return words
    dated = isinstance(time, dt.datetime) and isinstance(last.time, dt.datetime)
    other_day = dated and time.date() != last.time.date()  # type: ignore[union-attr]
    return f"{time:%Y-%m-%d %H:%M} {words}" if other_day else f"{time:%H:%M} {words}"
