"""The field's measures of agreement between two ways of grouping the same messages."""

from collections.abc import Hashable, Sequence, Set

import numpy as np
from numpy.typing import NDArray
from scipy import sparse
from scipy.sparse.csgraph import min_weight_full_bipartite_matching


class Agreement:
    """How true and predicted conversations overlap. Every measure is 1 where they are equal."""

    def __init__(self, true: Sequence[Hashable], predicted: Sequence[Hashable]) -> None:
        self._total = len(true)
        table = sparse.coo_array((np.ones(self._total), (_numbered(true), _numbered(predicted))))
        table.sum_duplicates()
        self._table = table
        self._true_sizes = table.sum(axis=1)
        self._predicted_sizes = table.sum(axis=0)

    def nmi(self) -> float:
        """Mutual information over the mean of the two entropies, as scikit-learn defines it."""
        apart = self._entropy(self._true_sizes) + self._entropy(self._predicted_sizes)
        return 2 * (apart - self._entropy(self._table.data)) / apart if apart else 1.0

    def ari(self) -> float:
        """The adjusted Rand index."""
        true, predicted = _pairs(self._true_sizes), _pairs(self._predicted_sizes)
        both = _pairs(self._table.data)
        if true == predicted == both:
            return 1.0
        by_chance = true * predicted / _pairs(np.array([self._total]))
        return (both - by_chance) / ((true + predicted) / 2 - by_chance)

    def shen_f(self) -> float:
        """Each true conversation's best F against any predicted one, weighted by its size."""
        table = self._table
        f = 2 * table.data / (self._true_sizes[table.row] + self._predicted_sizes[table.col])
        best = np.zeros(len(self._true_sizes))
        np.maximum.at(best, table.row, f)
        return float(best @ self._true_sizes / self._total)

    def vi(self) -> float:
        """One minus the variation of information, scaled by log n."""
        apart = self._entropy(self._true_sizes) + self._entropy(self._predicted_sizes)
        variation = 2 * self._entropy(self._table.data) - apart
        return 1 - variation / float(np.log(max(self._total, 2)))

    def one_to_one(self) -> float:
        """The share of messages covered by the best one-to-one matching of conversations."""
        count = len(self._true_sizes)
        # The solver must match every row, so each gets a spare partner that is worth nothing.
        weights = self._table.copy()
        weights.data += 1
        weights = sparse.hstack([weights, sparse.eye_array(count)], format="csr")
        rows, columns = min_weight_full_bipartite_matching(weights, maximize=True)
        return float(weights[rows, columns].sum() - count) / self._total

    def conversation_f(self) -> float:
        """F of exactly right conversations, leaving out those of one message."""
        table = self._table
        whole = (table.data == self._true_sizes[table.row]) & (table.data > 1)
        exact = whole & (table.data == self._predicted_sizes[table.col])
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


def _f(right: int, true: int, predicted: int) -> float:
    return float(2 * right / (true + predicted)) if true + predicted else 1.0


def _pairs(sizes: NDArray[np.float64]) -> float:
    return float((sizes * (sizes - 1)).sum() / 2)


def _numbered(groups: Sequence[Hashable]) -> list[int]:
    numbers: dict[Hashable, int] = {}
    return [numbers.setdefault(group, len(numbers)) for group in groups]
