"""Which messages are worth a call: the doubtful ones that others follow."""

from collections import defaultdict, deque
from dataclasses import dataclass, field, replace
from math import sqrt

from unbraid.methods.base import Stretch
from unbraid.methods.llm_method import with_copies
from unbraid.methods.model import Model

FOLLOWED_FOR = 20  # Followers are counted among this many later messages.
_LEAST_DOUBT = 0.005  # Confidences have two decimals.
_COMPARED_WITH = 200
# Typical stakes, which seed the comparison so that a channel's first messages don't all get calls.
_USUAL_STAKES = (0.02, 0.05, 0.1, 0.2, 0.3, 0.5, 0.7, 1.0)
_EVENED_OUT_OVER = 30  # Messages over which calls that were saved or borrowed are made up.


def expected_followers(model: Model, stretch: Stretch, stop: int) -> dict[int, float]:
    """For each new message before `stop`: the expected number of its descendants."""
    if stop <= stretch.start:
        return {}
    end = min(stop + FOLLOWED_FOR, len(stretch.messages))
    trial = with_copies(replace(stretch, stop=end))
    index_of = {id(message): index for index, message in enumerate(trial.messages)}
    parents: defaultdict[int, list[tuple[int, float]]] = defaultdict(list)
    for index, options in model.rank(trial):
        parents[index] = [(index_of[id(parent)], chance) for parent, chance in options if parent]
        # Kept apart, so that the next messages' options are single links and not conversations.
        trial.link(index, None)
    for index in range(trial.start, end):
        if id(trial.anchors[index]) in index_of:
            parents[index] = [(index_of[id(trial.anchors[index])], 1.0)]

    def followers(root: int) -> float:
        follows = {root: 1.0}  # The chance that a message descends from the root.
        for later in range(root + 1, min(root + 1 + FOLLOWED_FOR, end)):
            follows[later] = sum(follows.get(p, 0) * chance for p, chance in parents[later])
        return sum(follows.values()) - 1

    return {root: followers(root) for root in range(stretch.start, stop)}


@dataclass(slots=True)
class Budget:
    """Picks the top `share` of a stream, judging each message against the recent ones.

    Every message earns `share` of a call. A call may be borrowed from the messages that have
    already arrived, so a channel never goes over its share.
    """

    share: float
    saved: float = 0.0
    recent: deque[float] = field(default_factory=lambda: deque(_USUAL_STAKES, _COMPARED_WITH))

    def covers(self, confidence: float, followers: float, to_come: int) -> bool:
        # On dev logs the square root did better than the plain count, and than the doubt alone.
        stake = round(max(1 - confidence, _LEAST_DOUBT) * sqrt(1 + followers), 4)
        rank = (sum(other > stake for other in self.recent) + 0.5) / (len(self.recent) + 1)
        self.recent.append(stake)
        rate = self.share + self.saved / min(_EVENED_OUT_OVER, to_come + 1)
        self.saved += self.share
        ask = rank < rate and self.saved + self.share * to_come >= 1
        self.saved -= ask
        return ask
