"""Split a channel as it is written: each message is placed at once, and revised if need be."""

from collections import Counter
from collections.abc import Iterable, Mapping
from typing import Any

from unbraid.chat import Message
from unbraid.engine.lanes import Lanes
from unbraid.engine.past import Past
from unbraid.methods.base import Batch, Method
from unbraid.methods.choose import as_method
from unbraid.readers.records import to_messages


class Splitter:
    """The engine of `split`, one message at a time and in flat memory.

    For messages in time order, the last version returned of each equals what `split` gives.
    """

    def __init__(
        self,
        method: str | Method = "model",
        *,
        ignore_replies: bool = False,
        past: Past | None = None,
    ) -> None:
        self._method = as_method(method)
        self._lanes = Lanes(self._method, ignore_replies=ignore_replies, past=past)
        self._counts: Counter[str] = Counter()

    def add(self, message: Message | Mapping[str, Any]) -> list[Message]:
        """Place a message. Returns the earlier messages that it moved, then the message."""
        return self.extend([message])

    def extend(self, messages: Iterable[Message | Mapping[str, Any]]) -> list[Message]:
        """Like `add` for each message, but much quicker for a backlog."""
        # Converted first, so that a bad message leaves the splitter as it was.
        added = [message.copy() for message in to_messages(messages)]
        for message in added:
            # Without an id it gets its position in its channel, as it does in `split`.
            message.id = message.id or str(self._counts[message.channel])
            self._counts[message.channel] += 1
        return [message.copy() for message in self.place(added) + added]

    def place(self, messages: Iterable[Message]) -> list[Message]:
        """Like `extend` for sound messages with ids, but writes the places into those themselves.

        Returns the earlier messages that moved.
        """
        self._lanes.extend(messages)
        return self._place(self._lanes.live_batch())

    def finish(self) -> list[Message]:
        """End the input, so that the critic and the hybrid stop waiting for later messages.

        Returns the messages that moved.
        """
        changed = self._place(self._lanes.last_batch())
        self._method.finish()
        return [message.copy() for message in changed]

    def _place(self, batch: Batch) -> list[Message]:
        """Returns the messages that had a place before, and have another now."""
        open_to_change = [
            (message, _place_of(message))
            for stretch in batch
            for message in stretch.messages[stretch.start : stretch.stop]
            if message.thread
        ]
        try:
            list(self._method.pipe([batch]))
        except BaseException:
            # The splitter may be used again, so nothing in its window can stay without a place.
            for stretch in batch:
                for message in stretch.messages:
                    message.thread = message.thread or message.id
            raise
        return [message for message, place in open_to_change if _place_of(message) != place]


def _place_of(message: Message) -> tuple[str, str | None, float | None]:
    return message.thread, message.parent, message.confidence
