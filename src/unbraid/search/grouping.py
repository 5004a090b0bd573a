"""Group the questions that ask the same thing, without comparing every pair."""

from collections.abc import Iterator

import numpy as np
from numpy.typing import NDArray

from unbraid.search.fit import rarity
from unbraid.search.index import Index, Rows
from unbraid.search.ranking import by_size
from unbraid.text.vectors import Floats, Keys, scattered, sum_runs, unit, word_vectors

# The similarity at which two questions are grouped. It rises with the size of the chat, since a
# large one has more questions that only share a subject.
_SAME = (0.69, 0.71, 0.76, 0.81)
_SHARE_OF_WORDS = 0.15
_LEAST_WEIGHT = 0.9
_COMPARED_IN_FULL = 2048
_BLOCK, _ROUNDS = 256, 8
_SUMMED_AT_ONCE = 1024


def groups(index: Index, rows: Rows) -> list[tuple[Rows, Floats]]:
    """Groups of two or more similar questions: their rows, and how typical each is of its group."""
    rows = _with_a_subject(index, rows)
    if len(rows) < 2:
        return []
    keys, lengths = index.terms_of(rows, "question_terms")
    distinct, places, having = np.unique(keys, return_inverse=True, return_counts=True)
    terms = _term_vectors(distinct, rarity(having, len(rows)))
    points = _points(terms, places, lengths)

    leaders = np.arange(len(rows))
    weights = np.linalg.norm(terms[:, 1], axis=1)
    for order, size in _orders(distinct, weights, places, lengths):
        _merge(points, leaders, order, size, by_size(len(rows), _SAME))
    by_leader = np.argsort(leaders, kind="stable")
    by_leader = by_leader[np.bincount(leaders)[leaders[by_leader]] > 1]
    sets = np.split(by_leader, np.flatnonzero(np.diff(leaders[by_leader])) + 1)
    # A conversation counts once, however many people asked it there.
    conversations = index.facts["key"][rows]
    sets = [s[np.sort(np.unique(conversations[s], return_index=True)[1])] for s in sets]
    return [(rows[s], points[s] @ points[s].mean(axis=0)) for s in sets if len(s) > 1]


def likeness(first: list[int], second: list[int]) -> float:
    """How nearly two questions, given as their keys, ask the same thing. 1 is word for word."""
    if not first or not second:
        return 0.0
    keys = np.array(first + second, np.uint32)
    terms = _term_vectors(keys, np.ones(len(keys)))
    points = _points(terms, np.arange(len(keys)), np.array([len(first), len(second)]))
    return float(points[0] @ points[1])


def _with_a_subject(index: Index, rows: Rows) -> Rows:
    """Drop generic questions such as "did it work?", which mean something different each time."""
    keys, lengths = index.terms_of(rows, "question_terms")
    distinct, places = np.unique(keys, return_inverse=True)
    vectors, unknown = word_vectors().of(distinct)
    weights = (np.linalg.norm(vectors, axis=1) + unknown)[places]
    totals = np.bincount(np.repeat(np.arange(len(rows)), lengths), weights, len(rows))
    return rows[totals >= _LEAST_WEIGHT]


def _term_vectors(keys: Keys, rarities: NDArray[np.float64]) -> Floats:
    """Two vectors for each term: its embedding, and a pseudo-random one that only it matches.

    By embeddings alone, questions about two brands of one thing would be the same question.
    """
    meanings, unknown = word_vectors().of(keys)
    meanings += unknown[:, None] * scattered(keys)
    # Flatter than for a search, or every question about one product would be the same question.
    meanings *= np.sqrt(rarities / np.linalg.norm(meanings, axis=1), dtype=np.float32)[:, None]
    own = scattered(~keys) * np.linalg.norm(meanings, axis=1, keepdims=True)
    return np.stack([meanings, own], axis=1)


def _points(terms: Floats, places: Rows, lengths: Rows) -> Floats:
    """A unit vector for each question, so that the product of two is their likeness."""
    shares = np.sqrt([[1 - _SHARE_OF_WORDS], [_SHARE_OF_WORDS]], dtype=np.float32)
    cuts = range(_SUMMED_AT_ONCE, len(lengths), _SUMMED_AT_ONCE)
    ends = lengths.cumsum()[np.array(cuts, np.intp) - 1]
    parts = zip(np.split(places, ends), np.split(lengths, cuts), strict=True)
    points = [unit(sum_runs(terms[part], its_lengths)) * shares for part, its_lengths in parts]
    return np.concatenate(points).reshape(len(lengths), -1)


def _orders(keys: Keys, weights: Floats, places: Rows, lengths: Rows) -> Iterator[tuple[Rows, int]]:
    """Orderings that tend to put similar questions side by side, each with a block size.

    This is weighted MinHash: questions are sorted by two sampled terms, and heavier terms are
    sampled more often.
    """
    if len(lengths) <= _COMPARED_IN_FULL:
        yield np.arange(len(lengths)), _COMPARED_IN_FULL
        return
    starts, random = lengths.cumsum() - lengths, np.random.default_rng(0)
    for _ in range(_ROUNDS):
        tickets = random.exponential(size=(2, len(keys))) / weights**2
        yield np.lexsort(np.minimum.reduceat(tickets[:, places], starts, axis=1)), _BLOCK


def _merge(points: Floats, leaders: Rows, order: Rows, size: int, same: float) -> None:
    """Leader clustering within each block: the question with most neighbours absorbs them.

    A member must stay similar to its leader, so a chain of similar pairs makes no group.
    """
    members = np.bincount(leaders, minlength=len(leaders))
    order, successors = order[members[order] > 0], np.arange(len(leaders))
    for block in np.split(order, range(size, len(order), size)):
        here = points[block]
        alike = here @ here.T >= same
        linked = np.flatnonzero(alike.sum(axis=1) > 1)
        block, alike = block[linked], alike[np.ix_(linked, linked)]
        free = np.ones(len(block), np.bool_)
        for leader in np.lexsort((-alike.sum(axis=1), -members[block])):
            if free[leader]:
                successors[block[alike[leader] & free]] = block[leader]
                free &= ~alike[leader]
    moved = np.flatnonzero(successors[leaders] != leaders)
    taken_by = successors[leaders[moved]]
    stays = np.einsum("qd,qd->q", points[moved], points[taken_by]) >= same - 0.03
    leaders[moved] = np.where(stays, taken_by, moved)
