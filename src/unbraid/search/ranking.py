"""Which answered conversations fit a question better than chance would, and in what order."""

from collections.abc import Iterable
from typing import Any

import numpy as np
from numpy.typing import NDArray

from unbraid.search.entries import NO_ANSWER
from unbraid.search.fit import Query, Scores
from unbraid.search.index import Index, Rows

_SHORTLIST, _SEARCHED_FOR_SYNONYMS = 400, 3
_SHARE_OF_WORTH = 0.42
# The more questions there are, the better the best of them fits by chance. These were set so that
# most questions from outside a corpus find nothing in it.
_SIZES = (20, 200, 2000, 20_000)
_LEAST_FIT = (0.18, 0.22, 0.26, 0.28)
_WEIGHT_OF_NEW_WORDS = (0.2, 0.8, 1.0, 1.0)
_WEIGHT_OF_A_TYPO = 0.2  # A new word that has no vector may be only a name or a slip.
_MORE_FOR_A_QUESTION_ALONE = 0.2


def best(
    index: Index, terms: Iterable[int], within: NDArray[np.bool_], limit: int
) -> list[tuple[int, float]]:
    """The rows that fit and their scores, best first, and only the best of each conversation."""
    keys, facts = np.unique(np.fromiter(terms, np.uint32)), index.facts
    answered = np.flatnonzero(within & (facts["worth"] != NO_ANSWER))
    if not len(keys) or not len(answered) or limit <= 0:
        return []
    query = Query(index, keys, within)
    fits = query.fit().round(4)
    rows = _shortlist(answered, fits, facts, _SHORTLIST + limit)
    whole, question = fits[rows], query.fit_of_questions(rows)
    least = _least_fit(query, rows[:_SEARCHED_FOR_SYNONYMS], int(within.sum()))
    fitting = np.maximum(whole, question - _MORE_FOR_A_QUESTION_ALONE) >= least
    scores = np.maximum(whole, question) * (1 - _SHARE_OF_WORTH * (1 - facts["worth"][rows]))
    rows, scores = rows[fitting], scores[fitting].round(3)
    order = np.argsort(-scores, kind="stable")
    order = order[np.sort(np.unique(facts["key"][rows[order]], return_index=True)[1])][:limit]
    return list(zip(rows[order].tolist(), scores[order].tolist(), strict=True))


def by_size(questions: int, values: tuple[float, ...]) -> float:
    """Interpolate a value for a chat of this many questions, given one for each of `_SIZES`."""
    return float(np.interp(np.log(questions), np.log(_SIZES), values))


def _least_fit(query: Query, closest: Rows, total: int) -> float:
    # A short query matches by chance more easily, so it needs a higher score.
    terms = 1 / (query.weights @ query.weights)
    ease = np.clip(terms / 3, 0.6, 2.5) ** -0.3
    # In a large chat, a word that nobody has ever used says that the subject is new.
    new = (query.having == 0) & ~query.has_synonym(closest)
    share = (query.weights * new) @ np.where(query.unknown, _WEIGHT_OF_A_TYPO, 1)
    familiar = max(1 - share * by_size(total, _WEIGHT_OF_NEW_WORDS), 0.01)
    return float(by_size(total, _LEAST_FIT) * ease / familiar)


def _shortlist(rows: Rows, fits: Scores, facts: NDArray[Any], size: int) -> Rows:
    """The rows that fit best, in order, and among equals the newest first."""
    if len(rows) > size:
        rows = rows[fits[rows] >= np.partition(fits[rows], -size)[-size]]
    return rows[np.lexsort((facts["tiebreak"][rows], -facts["asked_at"][rows], -fits[rows]))[:size]]
