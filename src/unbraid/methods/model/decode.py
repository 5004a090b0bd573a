"""From the chances of single links to the chances of conversations."""

import math
from collections.abc import Iterator
from typing import NamedTuple

import numpy as np

from unbraid.chat import Message
from unbraid.methods.base import Stretch
from unbraid.methods.model.scorer import Chances

_LEAST_CHANCE = 0.003  # Below this a link changes no decision, and most links are below it.

# For each conversation, with None for a new one: its chance, and its likeliest parent.
Tally = dict[str | None, tuple[float, Message | None]]


class Option(NamedTuple):
    """A place for a message. No parent starts a conversation."""

    parent: Message | None
    confidence: float


def with_granularity(chances: Chances, granularity: float) -> Chances:
    """Add to the log-odds that each message starts a conversation."""
    if not granularity:
        return chances
    weights = chances.probabilities.astype(np.float64)
    weights[:, 0] *= math.exp(granularity)
    return Chances(chances.distances, weights / weights.sum(axis=1, keepdims=True))


def tallies(stretch: Stretch, chances: Chances) -> Iterator[tuple[int, Tally]]:
    """Sum each undecided message's links by conversation. Link it before taking the next."""
    rows, slots = np.nonzero(chances.probabilities >= _LEAST_CHANCE)
    likeliest_first = np.argsort(2 * rows - chances.probabilities[rows, slots], kind="stable")
    slots = slots[likeliest_first]
    distances = chances.distances[rows, slots].tolist()
    probabilities = chances.probabilities[rows, slots].tolist()
    bounds = rows.searchsorted(np.arange(len(chances.distances) + 1)).tolist()

    messages, start = stretch.messages, stretch.start
    for index in stretch.undecided():
        tally: Tally = {}
        for link in range(bounds[index - start], bounds[index - start + 1]):
            parent = messages[index - distances[link]] if distances[link] else None
            thread = parent.thread if parent else None
            if thread in tally:
                so_far, parent = tally[thread]
                tally[thread] = so_far + probabilities[link], parent
            else:
                tally[thread] = probabilities[link], parent
        yield index, tally


def calibration_table(slope: float, offset: float, size: int) -> list[float]:
    """The confidence for chances from 0 to 1 in `size` steps, to the two decimals it can mean."""
    chances = ((step + 0.25) / (size + 0.5) for step in range(size + 1))
    logits = (slope * math.log(chance / (1 - chance)) + offset for chance in chances)
    return [round(1 / (1 + math.exp(-logit)), 2) for logit in logits]
