"""Turn-taking features: who writes a message, relative to who wrote before."""

from collections.abc import Sequence

import numpy as np

from unbraid.methods.model.arrays import Array

_FLAGS = 8
_POSITIONS = 10
# Scaled up, or these few features would be learned slowly beside the many from the words.
_SCALE = 4
TURN_FEATURES = _FLAGS + 2
PEOPLE_REMEMBERED = 20
OPENING = 1  # The code of a conversation's first turn.
NEWCOMER = 7  # The flag, and feature, of somebody who joins later.


def take_turn(who: str, people: list[str], latest: list[str], position: int) -> int:
    """This turn's features as bit flags. Updates `people`, and the two `latest` authors."""
    if not people:
        people.append(who)
        latest.append(who)
        return OPENING
    opener, previous = people[0], latest[-1]
    code = (position == 1) << 1 | (who == opener) << 2 | (previous == opener) << 3
    if who == previous:
        code |= 1 << 4 | (len(people) == 1) << 5
    else:
        if who == latest[0]:
            code |= 1 << 6
        elif who not in people:
            code |= 1 << NEWCOMER
            if len(people) < PEOPLE_REMEMBERED:
                people.append(who)
        latest[:] = previous, who
    return code | min(position, _POSITIONS) << _FLAGS


def turn_features(codes: Sequence[int], pauses: Sequence[float]) -> Array:
    """From each message's code, and the seconds since the one before in its conversation."""
    packed = np.array(codes)
    features = np.empty((len(packed), TURN_FEATURES), dtype=np.float32)
    features[:, :_FLAGS] = packed[:, None] >> np.arange(_FLAGS) & 1
    features[:, -2] = (packed >> _FLAGS) / _POSITIONS
    features[:, -1] = np.log1p(np.clip(pauses, 0, 30 * 86_400) / 60) / 5
    return features * _SCALE
