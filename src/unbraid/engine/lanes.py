"""Sorts incoming messages into lanes, and hands the method what has changed."""

from collections.abc import Iterable
from itertools import groupby
from operator import attrgetter

from unbraid.chat import Message
from unbraid.engine.lane import Lane
from unbraid.engine.past import LaneKey, Past, ScratchPast
from unbraid.methods.base import Batch, Method, Stretch

_lane_key = attrgetter("channel", "section")


class Lanes:
    """The state of a split. Batch and live splitting differ only in when they ask for a batch."""

    def __init__(
        self, method: Method, *, ignore_replies: bool = False, past: Past | None = None
    ) -> None:
        self._method = method
        self._ignore_replies = ignore_replies
        self._key_of = _whole_channel if ignore_replies else _lane_key
        self._past = past or ScratchPast()
        self._lanes: dict[LaneKey, Lane] = {}
        self._touched: dict[LaneKey, Lane] = {}

    def extend(self, messages: Iterable[Message]) -> None:
        """Take messages in. The method will write their places into them."""
        for key, run in groupby(messages, self._key_of):
            lane = self._touched.get(key)
            if lane is None:
                if key not in self._lanes:
                    self._lanes[key] = Lane(key, self._method, self._past)
                lane = self._touched[key] = self._lanes[key]
            lane.extend(run, ignore_replies=self._ignore_replies)

    def ripe_batch(self) -> Batch:
        """The messages that have their look-ahead, in lanes with enough to be worth the history."""
        enough = min(self._method.history, self._method.batch_size)
        ripe = (lane for lane in self._take_touched() if lane.ready >= enough)
        return _not_empty(lane.stretch(to_the_end=False) for lane in ripe)

    def live_batch(self) -> Batch:
        """Every unsettled message of the lanes that have had new ones."""
        return _not_empty(lane.stretch(to_the_end=True) for lane in self._take_touched())

    def last_batch(self) -> Batch:
        """Whatever still waits, once the input has ended."""
        return _not_empty(lane.stretch(to_the_end=True, last=True) for lane in self._lanes.values())

    def _take_touched(self) -> Iterable[Lane]:
        lanes, self._touched = self._touched, {}
        for lane in lanes.values():
            lane.forget_old()
        return lanes.values()


def _whole_channel(message: Message) -> LaneKey:
    return message.channel, None


def _not_empty(stretches: Iterable[Stretch]) -> Batch:
    return [stretch for stretch in stretches if stretch.stop > stretch.start]
