"""The field's measures of agreement between two ways of grouping the same messages."""

from collections import Counter
from collections.abc import Hashable, Sequence, Set

import numpy as np
from numpy.typing import NDArray

from unbraid.evaluation.matching import heaviest_matching

Interval = tuple[float, float]
_RESAMPLES = 1000


class Agreement:
    """How true and predicted conversations overlap. Every measure is 1 where they are equal."""

    def __init__(self, true: Sequence[Hashable], predicted: Sequence[Hashable]) -> None:
        self._total = len(true)
        cells = Counter(zip(_numbered(true), _numbered(predicted), strict=True))
        # The table's cells that are not empty.
        self._rows, self._columns = np.array(list(cells)).T
        self._counts = np.array(list(cells.values()), dtype=np.float64)
        self._true_sizes = np.bincount(self._rows, self._counts).astype(np.float64)
        self._predicted_sizes = np.bincount(self._columns, self._counts).astype(np.float64)

    def nmi(self) -> float:
        """Mutual information over the mean of the two entropies, as scikit-learn defines it."""
        apart = self._entropy(self._true_sizes) + self._entropy(self._predicted_sizes)
        return 2 * (apart - self._entropy(self._counts)) / apart if apart else 1.0

    def ari(self) -> float:
        """The adjusted Rand index."""
        true, predicted = _pairs(self._true_sizes), _pairs(self._predicted_sizes)
        both = _pairs(self._counts)
        if true == predicted == both:
            return 1.0
        by_chance = true * predicted / _pairs(np.array([self._total]))
        return (both - by_chance) / ((true + predicted) / 2 - by_chance)

    def shen_f(self) -> float:
        """Each true conversation's best F against any predicted one, weighted by its size."""
        f = 2 * self._counts / (self._true_sizes[self._rows] + self._predicted_sizes[self._columns])
        best = np.zeros(len(self._true_sizes))
        np.maximum.at(best, self._rows, f)
        return float(best @ self._true_sizes / self._total)

    def vi(self) -> float:
        """One minus the variation of information, scaled by log n."""
        apart = self._entropy(self._true_sizes) + self._entropy(self._predicted_sizes)
        variation = 2 * self._entropy(self._counts) - apart
        return 1 - variation / float(np.log(max(self._total, 2)))

    def one_to_one(self) -> float:
        """The share of messages covered by the best one-to-one matching of conversations."""
        return sum(self.matched()[0]) / self._total

    def matched(self) -> tuple[list[float], list[int]]:
        """For each true conversation: its messages that the best matching covers, and its size."""
        weights: list[dict[int, int]] = [{} for _ in self._true_sizes]
        cells = np.stack([self._rows, self._columns, self._counts.astype(int)], axis=1)
        for row, column, count in cells.tolist():
            weights[row][column] = count
        return list(heaviest_matching(weights)), self._true_sizes.astype(int).tolist()

    def conversation_f(self) -> float:
        """F of exactly right conversations, leaving out those of one message."""
        whole = (self._counts == self._true_sizes[self._rows]) & (self._counts > 1)
        exact = whole & (self._counts == self._predicted_sizes[self._columns])
        return _f(exact.sum(), (self._true_sizes > 1).sum(), (self._predicted_sizes > 1).sum())

    def _entropy(self, sizes: NDArray[np.float64]) -> float:
        shares = sizes / self._total
        return float(-(shares * np.log(shares)).sum())


def link_f(true: Set[Hashable], predicted: Set[Hashable]) -> float:
    """F of reply links."""
    return _f(len(true & predicted), len(true), len(predicted))


def calibration_error(confidences: Sequence[float], right: Sequence[bool]) -> float:
    """The mean gap between confidence and accuracy, over ten bins of equal size."""
    gaps = np.subtract(confidences, right)[np.argsort(confidences, kind="stable")]
    return float(sum(abs(part.sum()) for part in np.array_split(gaps, 10)) / len(gaps))


def bootstrap(parts: Sequence[float], wholes: Sequence[int]) -> Interval:
    """The 95% percentile interval of sum(parts) / sum(wholes), resampling their pairs."""
    random, pairs = np.random.default_rng(0), np.array([parts, wholes])
    draws = (random.integers(len(parts), size=len(parts)) for _ in range(_RESAMPLES))
    shares = [np.divide(*pairs[:, draw].sum(axis=1)) for draw in draws]
    low, high = np.percentile(shares, [2.5, 97.5])
    return float(low), float(high)


def _f(right: int, true: int, predicted: int) -> float:
    return float(2 * right / (true + predicted)) if true + predicted else 1.0


def _pairs(sizes: NDArray[np.float64]) -> float:
    return float((sizes * (sizes - 1)).sum() / 2)


def _numbered(groups: Sequence[Hashable]) -> list[int]:
    numbers: dict[Hashable, int] = {}
    return [numbers.setdefault(group, len(numbers)) for group in groups]
