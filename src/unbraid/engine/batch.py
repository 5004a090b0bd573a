"""Split a finished stream: every message comes out once, in its final place."""

from collections import defaultdict, deque
from collections.abc import Iterable, Iterator
from itertools import groupby, islice, takewhile
from operator import attrgetter

from unbraid.chat import Message
from unbraid.engine.lane import is_placed
from unbraid.engine.lanes import Lanes
from unbraid.methods.base import Batch, Method

_READ_AT_ONCE = 256
_CHARACTERS_OF_A_MESSAGE = 2000  # A long message counts as several, for the memory it takes.
# Lanes let go of events sooner than of messages. Python fills those gaps with new messages, and
# scattered messages are slower to work on. So each batch is held until it can be freed whole.
_BATCHES_HELD = 6
_channel, _text = attrgetter("channel"), attrgetter("text")


def place(
    messages: Iterable[Message], method: Method, *, ignore_replies: bool = False
) -> Iterator[Message]:
    """Write each message's place into it, and yield it. Each channel keeps its order."""
    lanes = Lanes(method, ignore_replies=ignore_replies)
    waiting: defaultdict[str, list[Message]] = defaultdict(list)

    def batches() -> Iterator[Batch]:
        unread, room = iter(messages), method.batch_size
        held: deque[list[Message]] = deque([[]], maxlen=_BATCHES_HELD)
        while block := list(islice(unread, min(room, _READ_AT_ONCE))):
            lanes.extend(block)
            held[-1] += block
            for channel, run in groupby(block, _channel):
                waiting[channel] += run
            room -= max(len(block), sum(map(len, map(_text, block))) // _CHARACTERS_OF_A_MESSAGE)
            if room <= 0:
                room = method.batch_size
                held.append([])
                yield from _portions(lanes.ripe_batch(), method.batch_size)
        yield from _portions(lanes.last_batch(), method.batch_size)

    def release(channel: str) -> list[Message]:
        placed = list(takewhile(is_placed, waiting[channel]))
        del waiting[channel][: len(placed)]
        return placed

    for batch in method.pipe(batches()):
        for stretch in batch:
            yield from release(stretch.messages[0].channel)
    method.finish()
    for channel in waiting:
        yield from release(channel)


def _portions(batch: Batch, size: int) -> Iterator[Batch]:
    """Thousands of channels can come due together, and a method holds a whole batch at once."""
    portion: Batch = []
    count = 0
    for stretch in batch:
        if count >= size:
            yield portion
            portion, count = [], 0
        portion.append(stretch)
        count += stretch.stop - stretch.start
    yield portion
