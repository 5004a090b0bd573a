"""Score answered conversations for a question: by meaning, and by BM25 on the words."""

from collections.abc import Iterable
from typing import Any

import numpy as np
from numpy.typing import NDArray

from unbraid.search.entries import NO_ANSWER, SCALE, in_bytes
from unbraid.search.index import Index, Rows, Uses
from unbraid.text.vectors import Floats, unit, word_vectors

Scores = NDArray[np.float64]

_SATURATION, _LENGTH_EFFECT = 1.2, 0.15  # BM25's k1 and b.
_SHARE_OF_WORDS = 0.43
_SHARE_OF_WORTH = 0.35
_SEARCHED_FOR_SYNONYMS, _LEAST_COSINE_OF_SYNONYMS = 3, 0.45
# The more conversations there are, the better the best of them fits by chance. These were set so
# that most questions from outside a corpus find nothing in it.
_SIZES = (20, 200, 2000, 20_000)
_LEAST_FIT = (0.18, 0.22, 0.27, 0.31)
_WEIGHT_OF_NEW_WORDS = (0.2, 0.8, 1.0, 1.0)
_DOUBT_OF_A_TYPO = 0.4  # A new word that has no vector may be only a name or a slip.


def best(
    index: Index, terms: Iterable[int], within: NDArray[np.bool_], limit: int
) -> list[tuple[int, float]]:
    """The keys and scores of the conversations that fit, best first.

    Rows outside `within` have no effect, not even on which words count as rare.
    """
    keys = np.unique(np.fromiter(terms, np.uint32))
    if not len(keys) or not within.any() or limit <= 0:
        return []
    facts, total = index.facts, int(within.sum())
    uses = index.occurrences(keys, within)
    having = np.bincount(uses.which, minlength=len(keys))
    rarities = rarity(having, total)
    vectors, unknown = word_vectors().of(keys)
    weights = rarities * (np.linalg.norm(vectors, axis=1) + unknown)
    fit = _SHARE_OF_WORDS * _by_words(facts["length"], within, uses, weights)
    fit += (1 - _SHARE_OF_WORDS) * _by_meaning(index, uses, vectors, unknown, np.sqrt(rarities))
    fit[~within | (facts["worth"] == NO_ANSWER)] = 0
    least = _by_size(total, _LEAST_FIT) * _ease(weights)
    if fit.max() >= least and not having.all():
        # In a large chat, a word that nobody has ever used says that the subject is new.
        closest = _first(np.flatnonzero(fit >= least), fit.round(3), facts, _SEARCHED_FOR_SYNONYMS)
        new = (having == 0) * ~_has_synonym(index, closest, vectors)
        share = (weights * new) @ np.where(unknown, _DOUBT_OF_A_TYPO, 1) / weights.sum()
        least /= max(1 - share * _by_size(total, _WEIGHT_OF_NEW_WORDS), 0.01)
    fitting = np.flatnonzero(fit >= least)
    scores = (fit * (1 - _SHARE_OF_WORTH * (1 - facts["worth"]))).round(3)
    chosen = _first(fitting, scores, facts, limit)
    return list(zip(facts["key"][chosen].tolist(), scores[chosen].tolist(), strict=True))


def rarity(having: NDArray[Any], total: int) -> Scores:
    """Inverse document frequency. A few conversations can't show that a word is common."""
    rarities: Scores = np.log((total + 50) / (having + 1.0))
    return rarities


def _by_words(lengths: Rows, within: NDArray[np.bool_], uses: Uses, weights: Scores) -> Scores:
    """BM25, as a share of the most that it could be."""
    relative = lengths[uses.rows] / lengths[within].mean()
    saturated = uses.counts / (uses.counts + _SATURATION * (1 + _LENGTH_EFFECT * (relative - 1)))
    shares = weights[uses.which] * saturated / weights.sum()
    return np.bincount(uses.rows, shares, len(lengths)).astype(np.float64)


def _by_meaning(
    index: Index, uses: Uses, vectors: Floats, unknown: Floats, emphasis: Scores
) -> Scores:
    """The cosine between the sums of the terms' vectors, each unknown term on its own axis."""
    meaning, apart = emphasis.astype(np.float32) @ vectors, emphasis * unknown
    magnitude = np.sqrt(meaning @ meaning + apart @ apart)
    known = np.einsum("rd,d->r", index.meanings, in_bytes(meaning, magnitude).astype(np.int32))
    products = (apart * unknown)[uses.which] * np.sqrt(uses.counts, dtype=np.float64)
    shared = np.bincount(uses.rows, products, len(known)) / index.facts["magnitude"]
    cosines: Scores = known / SCALE**2 + shared / magnitude
    return cosines


def _ease(weights: Scores) -> float:
    """How easily a question is fitted by chance: a word or two are, and a full sentence is not."""
    terms = weights.sum() ** 2 / (weights @ weights)
    return float(np.clip(terms / 3, 0.6, 2.5) ** -0.3)


def _has_synonym(index: Index, rows: Rows, vectors: Floats) -> NDArray[np.bool_]:
    theirs, _ = word_vectors().of(index.terms_of(rows)[0])
    found: NDArray[np.bool_] = (unit(vectors) @ unit(theirs).T).max(1) >= _LEAST_COSINE_OF_SYNONYMS
    return found


def _by_size(conversations: int, values: tuple[float, ...]) -> float:
    return float(np.interp(np.log(conversations), np.log(_SIZES), values))


def _first(rows: Rows, scores: Scores, facts: NDArray[Any], limit: int) -> Rows:
    """The best rows, and among equals the newest."""
    if len(rows) > limit:
        rows = rows[scores[rows] >= np.partition(scores[rows], -limit)[-limit]]
    order = np.lexsort((facts["tiebreak"][rows], -facts["asked_at"][rows], -scores[rows]))
    return rows[order[:limit]]
