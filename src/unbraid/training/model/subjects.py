"""Fit English word vectors whose sum over a message points where its sentence embedding does."""

import re
from collections import Counter
from collections.abc import Sequence
from typing import NamedTuple

import numpy as np
import torch
from torch import nn

from unbraid.methods.model.arrays import Array
from unbraid.methods.model.lexicon import SUBJECT
from unbraid.training.model.lines import Line

_WORD = re.compile("[a-z0-9]+")
_FEWEST_USERS = 4
_SHORTEST_TEXT, _LONGEST_TEXT, _WORDS_READ = 4, 160, 32
_COMMON = 1e-3  # A word of this frequency starts at half its length (Arora et al., 2017).
_PASSES, _BATCH_SIZE, _RATE = 2, 512, 0.05


class Embedded(NamedTuple):
    texts: list[str]
    meanings: Array


def shared_words(lines: Sequence[Line]) -> list[str]:
    """The words that several people use, so that none says anything of one person."""
    used = {(w, line.author) for line in lines for w in _WORD.findall(line.unaddressed.lower())}
    users = Counter(sorted(word for word, _ in used))
    return [word for word, count in users.most_common() if count >= _FEWEST_USERS]


def plain_words(words: Sequence[str]) -> list[str]:
    return list(dict.fromkeys(filter(_WORD.fullmatch, words)))


def plain_texts(lines: Sequence[Line]) -> list[str]:
    """Those that an English encoder can read, and that are long enough to have a subject."""
    texts = (line.unaddressed[:_LONGEST_TEXT] for line in lines if line.unaddressed.isascii())
    return list(dict.fromkeys(text for text in texts if len(text.split()) >= _SHORTEST_TEXT))


def fit_subjects(words: Embedded, sentences: Embedded) -> Array:
    """Each word starts from its own embedding, which is all that a word never seen here keeps."""
    of_words, of_texts = (torch.from_numpy(m - m.mean(axis=0)) for _, m in (words, sentences))
    spread = sum(part.T @ part / len(part) for part in (of_texts, of_words))
    axes = torch.linalg.eigh(spread).eigenvectors[:, -SUBJECT:]

    numbers = {word: number for number, word in enumerate(words.texts, start=1)}
    ids = np.zeros((len(sentences.texts), _WORDS_READ), dtype=np.int64)
    for row, text in zip(ids, sentences.texts, strict=True):
        said = [numbers.get(word, 0) for word in _WORD.findall(text.lower())[:_WORDS_READ]]
        row[: len(said)] = said
    uses = np.bincount(ids.ravel(), minlength=len(numbers) + 1)[1:]
    weights = torch.from_numpy(_COMMON / (_COMMON + uses / max(uses.sum(), 1))).float()
    start = torch.cat([torch.zeros(1, SUBJECT), of_words @ axes * weights[:, None]])

    bag = nn.EmbeddingBag.from_pretrained(start, freeze=False, mode="sum", padding_idx=0)
    optimizer = torch.optim.Adagrad(bag.parameters(), _RATE, initial_accumulator_value=1e-7)
    targets, rows = of_texts @ axes, torch.from_numpy(np.flatnonzero(ids.any(axis=1)))
    for _ in range(_PASSES):
        for batch in rows[torch.randperm(len(rows))].split(_BATCH_SIZE):
            optimizer.zero_grad()
            sums = bag(torch.from_numpy(ids)[batch])
            (-torch.cosine_similarity(sums, targets[batch]).mean()).backward()
            optimizer.step()
    vectors: Array = bag.weight.detach().numpy()[1:]
    return vectors
