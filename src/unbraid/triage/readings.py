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
    helps: float  # It answers or asks back.
    owed: float  # Somebody is owed a reply after it.
    asked: float  # If nobody is, something was asked all the same.
    best: float  # It is the best answer so far.
    asks_alone: float  # It would ask if it opened a conversation. 0 unless its author is new here.
