"""Split a finished stream: every message comes out once, in its final place."""

from collections import defaultdict, deque
from collections.abc import Iterable, Iterator
from itertools import islice

from unbraid.chat import Message
from unbraid.engine.lanes import Lanes
from unbraid.methods.base import Batch, Method


def place(
    messages: Iterable[Message], method: Method, *, ignore_replies: bool = False
) -> Iterator[Message]:
    """Yield a placed copy of each message. Each channel keeps its order."""
    lanes = Lanes(method, ignore_replies=ignore_replies)
    waiting: defaultdict[str, deque[Message]] = defaultdict(deque)

    def batches() -> Iterator[Batch]:
        incoming = iter(messages)
        while True:
            block = list(islice(incoming, method.batch_size))
            for message in block:
                waiting[message.channel].append(lanes.add(message))
            if len(block) < method.batch_size:
                yield lanes.last_batch()
                return
            yield lanes.batch(to_the_end=False)

    def release(channels: Iterable[str]) -> Iterator[Message]:
        for channel in channels:
            queue = waiting[channel]
            while queue and queue[0].thread:
                yield queue.popleft()

    for batch in method.pipe(batches()):
        yield from release(stretch.messages[0].channel for stretch in batch)
    method.finish()
    yield from release(waiting)
