"""Sorts incoming messages into lanes, and hands the method what has changed."""

from unbraid.chat import Message
from unbraid.engine.lane import Lane
from unbraid.engine.past import LaneKey, Past, ScratchPast
from unbraid.methods.base import Batch, Method

_MESSAGES_KEPT_IN_MEMORY = 50_000


class Lanes:
    """The state of a split. Batch and live splitting differ only in when they ask for a batch."""

    def __init__(
        self, method: Method, *, ignore_replies: bool = False, past: Past | None = None
    ) -> None:
        self._method = method
        self._ignore_replies = ignore_replies
        self._past = past or ScratchPast()
        self._lanes: dict[LaneKey, Lane] = {}
        self._touched: dict[LaneKey, Lane] = {}
        self._added_since_forgetting = 0

    def add(self, message: Message) -> Message:
        """Take a message in. Returns the copy that the method will place."""
        message = message.copy()
        message.label, message.thread = None, ""
        key = (message.channel, None if self._ignore_replies else message.section)
        lane = self._touched.get(key)
        if lane is None:
            if key not in self._lanes:
                self._lanes[key] = Lane(key, self._method, self._past)
            lane = self._touched[key] = self._lanes[key]
        lane.add(message, ignore_replies=self._ignore_replies)
        self._added_since_forgetting += 1
        return message

    def batch(self, *, to_the_end: bool, last: bool = False) -> Batch:
        """A stretch for each lane that has had messages since the last batch."""
        if self._added_since_forgetting > _MESSAGES_KEPT_IN_MEMORY:
            self._added_since_forgetting = 0
            for lane in self._lanes.values():
                lane.forget_settled()
        lanes, self._touched = self._touched, {}
        stretches = (lane.stretch(to_the_end=to_the_end, last=last) for lane in lanes.values())
        return [stretch for stretch in stretches if stretch.stop > stretch.start]

    def last_batch(self) -> Batch:
        """Whatever still waits for look-ahead, once the input has ended."""
        self._touched = self._lanes.copy()
        return self.batch(to_the_end=True, last=True)
