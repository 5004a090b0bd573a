"""From the chances of single links to the chances of conversations."""

import math
from collections.abc import Iterator
from operator import itemgetter
from typing import NamedTuple

import numpy as np

from unbraid.chat import Message
from unbraid.methods.base import Stretch
from unbraid.methods.model.arrays import Array
from unbraid.methods.model.scorer import Chances

_LEAST_CHANCE = 0.003  # Below this a link changes no decision, and most links are below it.
_CHANCE_STEPS = 1000
_chance = itemgetter(0)

# For each conversation, with None for a new one: its chance, and its likeliest parent.
_Tally = dict[str | None, tuple[float, Message | None]]


class Option(NamedTuple):
    """A place for a message. No parent starts a conversation."""

    parent: Message | None
    confidence: float


class Decoder:
    """A message joins the conversation whose links have the largest sum. That is its confidence.

    `granularity` is added to the log-odds of starting one. `slope` and `offset` calibrate.
    """

    def __init__(self, granularity: float, slope: float, offset: float) -> None:
        self._start_weight = math.exp(granularity)
        chances = (np.arange(_CHANCE_STEPS + 1) + 0.25) / (_CHANCE_STEPS + 0.5)
        logits = slope * np.log(chances / (1 - chances)) + offset
        self._confidences = ((1 + np.tanh(logits / 2)) / 2).round(2)  # All that it can mean.

    def link(self, stretch: Stretch, chances: Chances) -> None:
        """Place the stretch's new messages."""
        distances, probabilities = chances = self._weighed(chances)
        rows, best = np.arange(len(distances)), probabilities.argmax(axis=1)
        # A link of more than half wins whatever the others add up to, so few rows need a tally.
        doubtful = probabilities[rows, best] <= 0.501
        links = _Links(chances, doubtful)
        steps = np.where(doubtful, -1, distances[rows, best]).tolist()
        messages, start, link = stretch.messages, stretch.start, stretch.link
        for index in stretch.undecided():
            if (step := steps[index - start]) < 0:
                link(index, max(links.tally(stretch, index).values(), key=_chance)[1])
            else:
                link(index, messages[index - step] if step else None)

        first = start - int(distances.max(initial=0))
        window = messages[max(first, 0) : stretch.stop]
        threads = np.fromiter(map(hash, [message.thread for message in window]), np.int64)
        rows += min(start, start - first)
        joined = threads[rows[:, None] - distances] == threads[rows, None]
        joined[:, 0] = ~joined[:, 1:].any(axis=1, where=probabilities[:, 1:] > 0)
        confidences = self._calibrated((probabilities * joined).sum(axis=1))
        new = slice(start, stretch.stop)
        for message, anchor, confidence in zip(
            messages[new], stretch.anchors[new], confidences, strict=True
        ):
            if anchor is None:
                message.confidence = confidence

    def rank(self, stretch: Stretch, chances: Chances) -> Iterator[tuple[int, list[Option]]]:
        """Each undecided message's possible conversations, best first. Link it before the next."""
        links = _Links(self._weighed(chances), np.ones(len(chances.distances), dtype=bool))
        for index in stretch.undecided():
            tally = links.tally(stretch, index)
            tally.setdefault(None, (0.0, None))
            sums, parents = zip(*sorted(tally.values(), key=_chance, reverse=True), strict=True)
            yield index, list(map(Option, parents, self._calibrated(np.array(sums))))

    def _weighed(self, chances: Chances) -> Chances:
        probabilities = chances.probabilities.astype(np.float64)
        if self._start_weight != 1:
            probabilities[:, 0] *= self._start_weight
            probabilities /= probabilities.sum(axis=1, keepdims=True)
        return Chances(chances.distances, probabilities * (probabilities >= _LEAST_CHANCE))

    def _calibrated(self, sums: Array) -> list[float]:
        return self._confidences[(sums * _CHANCE_STEPS).astype(int)].tolist()


class _Links:
    """The links of some rows as plain lists, likeliest first."""

    def __init__(self, chances: Chances, wanted: Array) -> None:
        rows, slots = np.nonzero((chances.probabilities > 0) & wanted[:, None])
        slots = slots[np.argsort(2 * rows - chances.probabilities[rows, slots], kind="stable")]
        self._distances = chances.distances[rows, slots].tolist()
        self._probabilities = chances.probabilities[rows, slots].tolist()
        self._bounds = rows.searchsorted(np.arange(len(wanted) + 1)).tolist()

    def tally(self, stretch: Stretch, index: int) -> _Tally:
        """Sum a message's links by conversation."""
        tally: _Tally = {}
        row = index - stretch.start
        for link in range(self._bounds[row], self._bounds[row + 1]):
            parent = stretch.messages[index - step] if (step := self._distances[link]) else None
            thread = parent.thread if parent else None
            so_far, parent = tally.get(thread, (0.0, parent))
            tally[thread] = so_far + self._probabilities[link], parent
        return tally
