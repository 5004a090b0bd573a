"""Find the granularity that agrees best with conversations that people have corrected."""

from collections.abc import Iterable, Iterator, Sequence

import numpy as np

from unbraid.chat import Message
from unbraid.methods.base import Stretch
from unbraid.methods.model.arrays import Array
from unbraid.methods.model.method import Model

_CHOICES = np.arange(-6, 7) / 2
# People correct only what is wrong, so it takes a few corrections that agree to move the setting.
_CAUTION = 2.0
_LEAST_CHANCE = 1e-3  # No granularity mends a mistake that the model was this sure of.


def fit_granularity(model: Model, stretches: Iterable[Sequence[Message]]) -> float:
    """From -3 to 3 in halves, whatever the model's own setting. It scores each stretch once.

    A stretch is consecutive messages of one channel. Those of a corrected conversation share a
    `label`, from its first message on, and the others have None.
    """
    fit = -_CAUTION * _CHOICES**2
    boost = np.exp(_CHOICES)[:, None]
    for messages in stretches:
        for starts, start_chance, right_chance in _evidence(model, messages):
            right = np.where(starts, start_chance * boost, right_chance)
            total = 1 + start_chance * (boost - 1)
            fit += np.log(right / total + _LEAST_CHANCE).sum(axis=1)
    return float(_CHOICES[fit.argmax()])


def _evidence(model: Model, stretch: Sequence[Message]) -> Iterator[tuple[Array, Array, Array]]:
    """By labelled message: whether it starts, the chance of that, and that of its conversation."""
    messages = [message for message in stretch if not message.system]
    by_id = {message.id: message for message in messages}
    anchors = [by_id.get(message.reply_to or "") for message in messages]
    firsts: dict[str | None, int] = {None: -1}
    first = np.array([firsts.setdefault(m.label, row) for row, m in enumerate(messages)])
    # The model had no say in a message that the source ties down.
    judged = (first >= 0) & np.array([(m.reply_to or m.topic) is None for m in messages], bool)
    for piece, (distances, chances) in model.chances(Stretch(messages, anchors, 0, len(messages))):
        rows = np.arange(piece.start, piece.stop)
        same = (first[rows[:, None] - distances] == first[rows, None]) & (distances > 0)
        chosen = judged[rows]
        yield (first[rows] == rows)[chosen], chances[chosen, 0], (chances * same).sum(1)[chosen]
