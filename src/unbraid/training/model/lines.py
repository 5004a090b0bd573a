"""Labelled logs in the form that training cuts up and varies."""

import re
from collections.abc import Sequence
from dataclasses import dataclass
from itertools import accumulate
from statistics import median

from unbraid.evaluation.corpus import LabelledLog
from unbraid.methods.model.transcript import NO_TIME, excerpt, pauses_of, person

FOLDS = 4
_LINES_IN_A_FOLD = 2048  # In a row, so that a scene seldom spans two.
_SHORT_CHAT = 128
_WORD = re.compile(r"@?([^\s@:,;>.!?()]+)[:,;>]*\s*")


@dataclass(slots=True, eq=False)
class Line:
    """A message and what is known of its place. Variations share it and never change it."""

    text: str
    unaddressed: str  # The text with no names in it.
    author: str
    clock: int | None
    key: int  # Unique among all logs.
    thread: int | None  # The key of its conversation's first message, where known.
    parents: tuple[int, ...] = ()  # The keys of its true parents, where known.
    taught: bool = False  # The network is to learn this line's place.

    @property
    def starts(self) -> bool:
        return self.key == self.thread

    @property
    def fold(self) -> int:
        """Its part of the chat, for cross-fitting."""
        return self.key // _LINES_IN_A_FOLD % FOLDS

    def as_context(self, author: str | None = None) -> "Line":
        text, unaddressed, author = self.text, self.unaddressed, author or self.author
        return Line(text, unaddressed, author, self.clock, self.key, self.thread, self.parents)

    def answers(self, other: "Line") -> bool:
        if self.parents:
            return other.key in self.parents
        return self.thread is not None and other.thread == self.thread


def lines_of(log: LabelledLog, first_key: int) -> list[Line]:
    """The log without its system events, which the model never sees."""
    kept = {index: message for index, message in enumerate(log.messages) if not message.system}
    key_of = {message.id: first_key + index for index, message in enumerate(log.messages)}
    parents: dict[int, list[int]] = {}
    for reply, parent in sorted(log.links):
        parents.setdefault(reply, []).append(first_key + parent)
    # A chain of reply links is only part of a conversation.
    label_of = {i: m.label for i, m in kept.items() if m.label and i not in log.chained}
    taught = {index for index in log.scored if index in label_of or index in parents}
    names = {message.author.lower() for message in kept.values()}
    pauses = pauses_of(list(kept.values())).tolist()
    timed = any(pause != NO_TIME for pause in pauses)
    clocks = accumulate(max(pause, 0) for pause in pauses)
    return [
        Line(
            text=excerpt(message.text),
            unaddressed=_without_names(excerpt(message.text), names),
            author=person(message),
            clock=clock if timed else None,
            key=first_key + index,
            thread=key_of.get(label_of.get(index, "")),
            parents=tuple(parents.get(index, ())),
            taught=index in taught,
        )
        for (index, message), clock in zip(kept.items(), clocks, strict=True)
    ]


def are_short(logs: Sequence[list[Line]]) -> bool:
    """Whether these are short chats that are labelled throughout, as everyday ones are."""
    is_short = median(map(len, logs)) < _SHORT_CHAT
    return is_short and all(line.taught for log in logs for line in log)


def _without_names(text: str, names: set[str]) -> str:
    def unless_a_name(word: re.Match[str]) -> str:
        named = word[1].lower() in names or word[0].startswith("@")
        return "" if named or (word.start() == 0 and word[0].endswith(": ")) else word[0]

    return _WORD.sub(unless_a_name, text).strip(" |") or text
