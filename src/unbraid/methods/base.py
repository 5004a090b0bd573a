"""The interface that every method shares: place the new messages in a stretch of one channel."""

from abc import ABC, abstractmethod
from collections.abc import Iterable, Iterator
from dataclasses import dataclass, field
from typing import Any

from unbraid.chat import Message


@dataclass(slots=True)
class Stretch:
    """Consecutive messages of one channel, without system events.

    `messages[:start]` are placed already, `messages[start:stop]` are to be placed,
    and `messages[stop:]` are look-ahead.
    """

    messages: list[Message]
    # For each message, the one that the source ties it to: itself if it must start a
    # conversation, None if the method decides.
    anchors: list[Message | None]
    start: int
    stop: int
    offset: int = 0  # How many of the channel's messages came before `messages[0]`.
    last: bool = False  # The input has ended, so no more look-ahead will come.
    # Whatever the method leaves here, it finds again in the channel's next stretch.
    notes: dict[str, Any] = field(default_factory=dict)

    def undecided(self) -> Iterator[int]:
        """Yield each index that the method must `link`, and place the others on the way."""
        for index in range(self.start, self.stop):
            anchor = self.anchors[index]
            if anchor is None:
                yield index
            else:
                self.link(index, None if anchor is self.messages[index] else anchor, 1.0)

    def link(self, index: int, parent: Message | None, confidence: float | None = None) -> None:
        """Put a message in its parent's conversation, or with no parent in a new one."""
        message = self.messages[index]
        message.confidence = confidence
        if parent is None:
            message.thread, message.parent = message.id, None
        else:
            message.thread, message.parent = parent.thread, parent.id


# Stretches of different channels, which do not depend on each other.
Batch = list[Stretch]


class Method(ABC):
    """A way to split chat. It sees a bounded window, so it serves files and live channels alike."""

    history: int = 1  # How many placed messages it wants before the first new one.
    look_ahead: int = 0  # How many later messages can change its mind.
    batch_size: int = 2048  # How many new messages it likes to be handed at once.
    # Set by a method that is cheap and always gives the same result. It changes with its weights.
    identity: str | None = None
    live: bool = False  # Set by a run that must never stop, so that an LLM falls back instead.

    @abstractmethod
    def place(self, stretch: Stretch) -> None:
        """Call `stretch.link` for every index of `stretch.undecided()`, in order."""

    def pipe(self, batches: Iterable[Batch]) -> Iterator[Batch]:
        """Place each batch and yield it. An override may read ahead, but must keep the order."""
        for batch in batches:
            for stretch in batch:
                self.place(stretch)
            yield batch

    def finish(self) -> None:  # noqa: B027
        """The input has ended. Raise `UnbraidError` if the run as a whole has failed."""
