"""A conversation's topic line: its first message that says something, shortened."""

import re
from collections.abc import Iterable
from itertools import islice

_WIDTH = 72
_MESSAGES_TRIED = 4
_SHORTEST_STATEMENT = 20
_GREETING = re.compile(
    r"^(?:hi|hey|hello|hiya|yo|good (?:morning|afternoon|evening))"
    r"(?: (?:all|there|every(?:one|body)|guys|folks|people|team))?\b[\s,.!:;)-]*",
    re.IGNORECASE,
)


def headline(texts: Iterable[str]) -> str:
    """The opening statement of a conversation, past any bare "hi" or "anyone here?"."""
    lines = [" ".join(text[: _WIDTH * 4].split()) for text in islice(texts, _MESSAGES_TRIED)]
    lines = [_GREETING.sub("", line) or line for line in lines]
    line = next((line for line in lines if len(line) >= _SHORTEST_STATEMENT), max(lines, key=len))
    if len(line) <= _WIDTH:
        return line
    last_space = line.rfind(" ", _WIDTH // 2, _WIDTH)
    return line[: last_space if last_space > 0 else _WIDTH - 1].rstrip(" ,.;:") + "…"
