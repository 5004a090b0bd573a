"""What the hybrid shows the LLM: the likeliest conversations, and the lines around the message."""

from collections.abc import Iterator, Sequence
from functools import partial
from itertools import chain

from unbraid.chat import Message, Time, seconds_between
from unbraid.llm.question import Question
from unbraid.llm.quoting import estimate_tokens
from unbraid.methods.base import Stretch
from unbraid.methods.direct_assignment import read_conversation_id
from unbraid.methods.model.decode import Option
from unbraid.methods.prompts.chat_lines import list_conversations, words_of

_FROM_THE_MODEL = 5
_CONVERSATIONS = 8
_LINES_BEFORE, _LINES_AFTER = 6, 3
_MOST_TOKENS = 1500  # Of chat. Keeps the hybrid's cost under a sixth of a full method's.
# Tokens of a text, a conversation's last lines, and lines before and after: the first that fits.
_SIZES = (
    (100, 3, _LINES_BEFORE, _LINES_AFTER),
    (60, 3, _LINES_BEFORE, _LINES_AFTER),
    (50, 2, _LINES_BEFORE, _LINES_AFTER),
    (30, 2, _LINES_BEFORE, _LINES_AFTER),
    (25, 1, 3, 2),
    (15, 0, 2, 1),
    (15, 0, 0, 0),
)
_UNITS = (("days", 86_400), ("h", 3600), ("min", 60))


def offered_parents(stretch: Stretch, index: int, options: list[Option], history: int) -> list[int]:
    """A message of each conversation to choose from, the likeliest first.

    The model can miss the right one altogether, so those of the lines just before are added, then
    that of the author's last message, then the most recently active.
    """
    messages = stretch.messages
    earlier = range(index - 1, max(index - history, 0) - 1, -1)
    index_of = {id(messages[i]): i for i in earlier}
    ranked = [index_of[id(parent)] for parent, _ in options if parent]
    own = [i for i in earlier if messages[i].who == messages[index].who]
    parents: dict[str, int] = {}
    for i in chain(ranked[:_FROM_THE_MODEL], earlier[:_LINES_BEFORE], own[:1], ranked, earlier):
        parents.setdefault(messages[i].thread, i)
    return list(parents.values())[:_CONVERSATIONS]


def which_conversation(
    instructions: str,
    messages: Sequence[Message],
    first: int,
    index: int,
    parents: list[int],
    tokens: int,
) -> Question[int]:
    """The answer is one of `parents`, or `index` for a new conversation."""
    tokens = min(tokens, _MOST_TOKENS)
    tries = [(parents, size) for size in _SIZES]
    tries += [(parents[:count], _SIZES[-1]) for count in range(len(parents) - 1, 0, -1)]
    for offered, size in tries:
        prompt = _Prompt(messages, first, index, offered)
        text = prompt.text(min(300, tokens // 4), *size)
        if estimate_tokens(text) <= tokens:
            break
    read = partial(read_conversation_id, [index, *prompt.parents])
    return Question(instructions, text, {"conversation_id": int}, read)


class _Prompt:
    def __init__(
        self, messages: Sequence[Message], first: int, index: int, parents: list[int]
    ) -> None:
        self._messages = messages
        self._first = first
        self._index = index
        parent_in = {messages[parent].thread: parent for parent in parents}
        # In order of their start, so that the order does not give the model's ranking away.
        self._members: dict[str, list[int]] = {}
        for earlier in range(first, index):
            if messages[earlier].thread in parent_in:
                self._members.setdefault(messages[earlier].thread, []).append(earlier)
        self.parents = [parent_in[thread] for thread in self._members]

    def text(self, own_tokens: int, tokens: int, latest: int, before: int, after: int) -> str:
        index = self._index
        conversations = [
            self._excerpt(members, parent, latest, tokens)
            for members, parent in zip(self._members.values(), self.parents, strict=True)
        ]
        parts = [list_conversations(conversations)]
        if before:
            around = range(max(index - before, self._first), index + 1 + after)
            lines = (
                f"({self._label(i)}) {self._line(i, tokens)}"
                for i in around
                if i < len(self._messages)
            )
            parts.append("\n".join(["Latest messages, as they were written:", *lines]))
        parts.append(f"Message to place:\n{self._line(index, own_tokens)}")
        return "\n\n".join(parts)

    def _excerpt(self, members: list[int], parent: int, latest: int, tokens: int) -> Iterator[str]:
        """How a conversation began, the line that the model links to, and how it stands now."""
        shown = {parent, members[0], *members[-latest:]} if latest else {parent}
        start = self._messages[members[0]]
        if start.id != start.thread:
            yield "… earlier messages"
        left_out = 0
        for member in members:
            if member in shown:
                yield from _gap(left_out)
                yield self._line(member, tokens)
            left_out = 0 if member in shown else left_out + 1
        yield from _gap(left_out)

    def _label(self, index: int) -> str:
        if index >= self._index:
            return "to place" if index == self._index else "not placed yet"
        threads, thread = list(self._members), self._messages[index].thread
        return f"conversation {threads.index(thread) + 1}" if thread in threads else "another"

    def _line(self, index: int, tokens: int) -> str:
        return f"{self._when(index)} {words_of(self._messages[index], tokens)}"

    def _when(self, index: int) -> str:
        if index == self._index:
            return "now"
        earlier, later = (self._time(i) for i in sorted((index, self._index)))
        direction = "ago" if index < self._index else "later"
        if earlier is None or later is None:
            lines = abs(index - self._index)
            return f"{lines} {'line' if lines == 1 else 'lines'} {direction}"
        return f"{_duration(seconds_between(earlier, later))} {direction}"

    def _time(self, index: int) -> Time | None:
        """Some logs give an action no time, so it borrows that of a message just before."""
        nearby = self._messages[max(index - _LINES_BEFORE, self._first) : index + 1]
        return next(
            (message.time for message in reversed(nearby) if message.time is not None), None
        )


def _gap(count: int) -> list[str]:
    return [f"… {count} more"] if count else []


def _duration(seconds: float) -> str:
    # Many logs keep only the minute, so less is not told apart from none.
    for unit, length in _UNITS:
        if seconds >= 2 * length:
            return f"{seconds / length:.0f} {unit}"
    return "1 min" if seconds >= 60 else "<1 min"
