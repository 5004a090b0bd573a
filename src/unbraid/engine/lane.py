"""The window over one channel, and the source's own links inside it."""

from collections.abc import Iterable
from itertools import chain, takewhile
from operator import attrgetter
from typing import Any

from unbraid.chat import Message
from unbraid.engine.past import LaneKey, Past
from unbraid.methods.base import Method, Stretch

_FORGOTTEN_AT_ONCE = 512

is_placed = attrgetter("thread")


class Lane:
    """The recent messages of one channel, or of one section of it."""

    def __init__(self, key: LaneKey, method: Method, past: Past) -> None:
        self._key = key
        self._method = method
        self._past = past
        self._messages: list[Message] = []
        self._anchors: list[Message | None] = []
        self._outside: list[Message] = []  # Events, and messages that have left the window.
        self._by_id: dict[str, Message] | None = None  # Made only once something refers to an id.
        self._by_topic: dict[str, Message] = {}
        self._first_reply_to_missing: dict[str, Message] = {}
        self._offset = 0
        self._notes: dict[str, Any] = {}

        resumed = past.recent(key, method.history + method.look_ahead)
        for message in resumed:
            self._resume(message)
        self._settled = max(len(resumed) - method.look_ahead, 0)

    def extend(self, messages: Iterable[Message], *, ignore_replies: bool) -> None:
        window, anchors, awaited = self._messages, self._anchors, self._first_reply_to_missing
        for message in messages:
            message.label, message.thread = None, ""
            if message.system:
                message.thread, message.parent, message.confidence = message.id, None, 1.0
                self._outside.append(message)
            else:
                if message.tie is not None:
                    anchors.append(self._tied(message, message.tie))
                elif ignore_replies or (message.reply_to is None and message.topic is None):
                    anchors.append(awaited.pop(message.id, None) if awaited else None)
                else:
                    anchors.append(self._anchor(message))
                window.append(message)
            if self._by_id is not None:
                self._by_id[message.id] = message

    @property
    def ready(self) -> int:
        """How many unsettled messages have their look-ahead."""
        return len(self._messages) - self._method.look_ahead - self._settled

    def stretch(self, *, to_the_end: bool, last: bool = False) -> Stretch:
        """The messages that are not settled yet: all of them, or those with full look-ahead."""
        surplus = self._settled - self._method.history
        if surplus > 0:
            self._outside += self._messages[:surplus]
            del self._messages[:surplus], self._anchors[:surplus]
            self._settled -= surplus
            self._offset += surplus
        start = self._settled
        self._settled = max(start, len(self._messages) - self._method.look_ahead)
        stop = len(self._messages) if to_the_end else self._settled
        messages, anchors = self._messages.copy(), self._anchors.copy()
        return Stretch(messages, anchors, start, stop, self._offset, last, self._notes)

    def forget_old(self) -> None:
        """Hand the placed messages outside the window over to the past."""
        if len(self._outside) < _FORGOTTEN_AT_ONCE:
            return
        if old := list(takewhile(is_placed, self._outside)):
            self._past.keep(self._key, old)
            del self._outside[: len(old)]
            if self._by_id:
                for message in old:
                    self._by_id.pop(message.id, None)

    def _resume(self, message: Message) -> None:
        anchor = self._first_reply_to_missing.pop(message.id, None)
        if message.reply_to is not None and message.parent is None:
            self._first_reply_to_missing[message.reply_to] = message
        if (message.reply_to, message.topic, message.tie) != (None, None, None):
            anchor = self._tied(message, message.tie or message.parent or message.id)
        self._messages.append(message)
        self._anchors.append(anchor)
        if self._by_id is not None:
            self._by_id[message.id] = message

    def _tied(self, message: Message, id: str) -> Message:
        if message.topic is not None:
            self._by_topic[message.topic] = message
        return message if id == message.id else self._find(id) or message

    def _anchor(self, message: Message) -> Message:
        """The message whose conversation the source says that this one is in."""
        target = None
        if message.reply_to is not None:
            target = self._find(message.reply_to)
            if target is None:
                # Replies to a message that the export lacks still belong together.
                self._first_reply_to_missing[message.reply_to] = message
        if message.topic is not None:
            if target is None or target.topic != message.topic:
                target = self._by_topic.get(message.topic)
                target = target or self._past.find_topic(self._key, message.topic)
            self._by_topic[message.topic] = message
        return target or self._first_reply_to_missing.pop(message.id, message)

    def _find(self, id: str) -> Message | None:
        if self._by_id is None:
            self._by_id = {known.id: known for known in chain(self._outside, self._messages)}
        target = self._by_id.get(id) or self._first_reply_to_missing.get(id)
        return target or self._past.find(self._key, id)
