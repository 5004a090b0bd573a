"""Everyone who writes in a chat."""

from collections.abc import Iterable, Iterator

from unbraid.chat.bots import relayed
from unbraid.chat.identity import Person
from unbraid.chat.message import Message


class People:
    """Authors with their ids and other names, and those whom a bridge speaks for."""

    def __init__(self) -> None:
        self.authors: set[tuple[str, Person | None]] = set()

    def noting(self, messages: Iterable[Message]) -> Iterator[Message]:
        """Yield the messages and record their authors. Call it before a filter, to miss nobody."""
        note = self.authors.add
        for message in messages:
            note((message.author, message.person))
            if spoken_for := relayed(message):
                note((spoken_for[0], None))
            yield message
