"""The trivial baseline: a new conversation starts after a silence."""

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
