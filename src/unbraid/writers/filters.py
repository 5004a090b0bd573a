"""Choose among conversations once they are split."""

from collections import Counter
from collections.abc import Iterable, Iterator

from unbraid.chat import Message
from unbraid.writers.spool import replayable


def of_size(messages: Iterable[Message], least: int, most: int | None) -> Iterator[Message]:
    """The messages whose conversations have between `least` and `most`, in the same order."""
    with replayable(messages) as (first_pass, second_pass):
        sizes = Counter((message.channel, message.thread) for message in first_pass)
        for message in second_pass:
            size = sizes[message.channel, message.thread]
            if size >= least and (most is None or size <= most):
                yield message
