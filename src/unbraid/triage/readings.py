"""What the model makes of one message."""

from enum import IntEnum
from typing import NamedTuple


class Act(IntEnum):
    ASKS = 0  # Or reports a problem, and expects a reply.
    ANSWERS = 1
    ASKS_BACK = 2
    ADDS_DETAIL = 3  # Or asks again: "anyone?"
    PERSISTS = 4  # "It still fails", or a follow-up question.
    CLOSES = 5  # Thanks, accepts, or solves it alone.
    RESPONDS = 6  # Without answering: "same here", sympathy.
    CHATS = 7


class Urgency(IntEnum):
    ORDINARY = 0
    PRESSING = 1  # The writer is blocked, or has a deadline soon.
    SERIOUS = 2  # Many are affected, or it is about money or security.
    EMERGENCY = 3


class Reading(NamedTuple):
    """The likeliest act and urgency, and some probabilities."""

    act: int
    urgency: int
    asks: float
    answers: float
    helps: float  # The probability that it answers, or asks for details.
    owed: float  # That somebody is owed a reply after it.
    asked: float  # That something was asked, though nobody is owed a reply.
    best: float  # That it is the best answer so far.
    # That it would be a question if it opened a conversation. 0 unless its author is new here.
    asks_alone: float
