"""How well an entry fits a question, from 0 to 1: partly by its words, and partly by meaning."""

from typing import Any

import numpy as np
from numpy.typing import NDArray

from unbraid.search.entries import SCALE, in_bytes
from unbraid.search.index import Index, Rows
from unbraid.text.vectors import Keys, sum_runs, unit, word_vectors

Scores = NDArray[np.float64]

_SHARE_OF_WORDS = 0.43
_SATURATION, _LENGTH_EFFECT = 1.2, 0.15  # BM25's k1 and b.
# The weight of a term that matches in a question. BM25 gives one match elsewhere about 0.45.
_WORD_OF_A_QUESTION = 0.65
_LEAST_COSINE_OF_SYNONYMS = 0.45


def rarity(having: NDArray[Any], total: int) -> Scores:
    """Inverse document frequency, smoothed so that no word looks common in a small chat."""
    rarities: Scores = np.log((total + 50) / (having + 1.0))
    return rarities


class Query:
    """A question's terms, weighed against the rows `within`. No other row has any effect."""

    def __init__(self, index: Index, keys: Keys, within: NDArray[np.bool_]) -> None:
        self._index, self._keys, self._within = index, keys, within
        self._uses = index.occurrences(keys, within)
        self._vectors, self.unknown = word_vectors().of(keys)
        self.having = np.bincount(self._uses.which, minlength=len(keys))
        rarities = rarity(self.having, int(within.sum()))
        weights = rarities * (np.linalg.norm(self._vectors, axis=1) + self.unknown)
        self.weights: Scores = weights / weights.sum()
        # The query's vector sums its terms' vectors. A term without one gets a dimension of its
        # own.
        emphasis = np.sqrt(rarities, dtype=np.float32)
        meaning, apart = emphasis @ self._vectors, emphasis * self.unknown
        magnitude = np.sqrt(meaning @ meaning + apart @ apart)
        self._meaning = in_bytes(meaning, magnitude).astype(np.int32)
        self._products = apart * self.unknown / magnitude

    def fit(self) -> Scores:
        """Score every whole entry, by a mix of normalised BM25 and cosine similarity."""
        facts, (rows, which, counts) = self._index.facts, self._uses
        relative = facts["length"][rows] / facts["length"][self._within].mean()
        saturated = counts / (counts + _SATURATION * (1 + _LENGTH_EFFECT * (relative - 1)))
        words = np.bincount(rows, self.weights[which] * saturated, len(facts))
        known = np.einsum("rd,d->r", self._index.meanings, self._meaning) / SCALE**2
        products = self._products[which] * np.sqrt(counts, dtype=np.float64)
        return _mixed(words, known + np.bincount(rows, products, len(facts)) / facts["magnitude"])

    def fit_of_questions(self, rows: Rows) -> Scores:
        """Score only these rows' questions, which the rest of a long conversation would dilute."""
        keys, lengths = self._index.terms_of(rows, "question_terms")
        vectors, unknown = word_vectors().of(keys)
        sums = np.zeros((len(rows), vectors.shape[1]))
        sums[lengths > 0] = sum_runs(vectors, lengths[lengths > 0])
        owners = np.repeat(np.arange(len(rows)), lengths)
        which = self._keys.searchsorted(keys).clip(max=len(self._keys) - 1)
        shared = self._keys[which] == keys
        words = np.bincount(owners, shared * self.weights[which], len(rows))
        products = np.bincount(owners, shared * self._products[which], len(rows))
        magnitudes = np.sqrt((sums**2).sum(axis=1) + np.bincount(owners, unknown**2, len(rows)))
        cosines = (sums @ self._meaning / SCALE + products) / magnitudes.clip(min=1e-9)
        return _mixed(_WORD_OF_A_QUESTION * words, cosines)

    def has_synonym(self, rows: Rows) -> NDArray[np.bool_]:
        """For each term, whether one of these rows has another of nearly its meaning."""
        theirs, _ = word_vectors().of(self._index.terms_of(rows)[0])
        nearest: Scores = (unit(self._vectors) @ unit(theirs).T).max(axis=1)
        return nearest >= _LEAST_COSINE_OF_SYNONYMS


def _mixed(words: NDArray[Any], cosines: NDArray[Any]) -> Scores:
    scores: Scores = _SHARE_OF_WORDS * words + (1 - _SHARE_OF_WORDS) * cosines
    return scores
