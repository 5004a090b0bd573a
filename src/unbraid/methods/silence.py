"""The trivial baselines."""

from unbraid.chat import seconds_between
from unbraid.methods.base import Method, Stretch


class Silence(Method):
    """Link each message to the one before, unless more than `seconds` passed between them."""

    def __init__(self, seconds: float) -> None:
        self.seconds = seconds

    def place(self, stretch: Stretch) -> None:
        for index in stretch.undecided():
            previous = stretch.messages[index - 1] if index else None
            time = stretch.messages[index].time
            if previous and seconds_between(previous.time, time) > self.seconds:
                previous = None
            stretch.link(index, previous)


class LastOther(Method):
    """Link each message to the last one by someone else: the baseline for finding a parent."""

    history = 100

    def place(self, stretch: Stretch) -> None:
        messages = stretch.messages
        for index in stretch.undecided():
            earlier = reversed(messages[max(index - self.history, 0) : index])
            stretch.link(index, next((m for m in earlier if m.who != messages[index].who), None))
