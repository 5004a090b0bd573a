"""Split a finished stream: every message comes out once, in its final place."""

from collections import defaultdict, deque
from collections.abc import Iterable, Iterator

from unbraid.chat import Message
from unbraid.engine.lanes import Lanes
from unbraid.methods.base import Batch, Method


def place(
    messages: Iterable[Message], method: Method, *, ignore_replies: bool = False
) -> Iterator[Message]:
    """Write each message's place into it, and yield it. Each channel keeps its order."""
    lanes = Lanes(method, ignore_replies=ignore_replies)
    waiting: defaultdict[str, deque[Message]] = defaultdict(deque)

    def batches() -> Iterator[Batch]:
        next_batch = method.batch_size
        for message in messages:
            lanes.add(message)
            waiting[message.channel].append(message)
            if lanes.intake >= next_batch:
                next_batch = lanes.intake + method.batch_size
                yield from _portions(lanes.ripe_batch(), method.batch_size)
        yield from _portions(lanes.last_batch(), method.batch_size)

    def release(channels: Iterable[str]) -> Iterator[Message]:
        for channel in channels:
            queue = waiting[channel]
            while queue and queue[0].thread:
                yield queue.popleft()

    for batch in method.pipe(batches()):
        yield from release(stretch.messages[0].channel for stretch in batch)
    method.finish()
    yield from release(waiting)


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
