"""Fit word vectors whose sum over a message points where its sentence embedding does."""

import logging
import re
from collections import Counter
from collections.abc import Sequence

import numpy as np
import torch
from torch import Tensor, nn

from unbraid.methods.model.message_features import NO_WORD, word_hashes
from unbraid.methods.model.tokens import tokenize
from unbraid.training.model.encoder import Encoder
from unbraid.training.model.lexicon import DIMENSIONS, FIRST_WORD, SCALE, SIZE, UNKNOWN, Lexicon
from unbraid.training.model.lines import Line

logger = logging.getLogger(__name__)

_WORD = re.compile("[a-z0-9]+")  # The encoder knows only English.
_FEWEST_USERS = 4
_WORDS_READ = 32
_COMMON = 1e-3  # A word of this frequency starts at half its length (Arora et al., 2017).
_PASSES, _BATCH_SIZE, _RATE = 2, 512, 0.05


def distil(lines: Sequence[Line]) -> Lexicon:
    """Each word starts from its own embedding, which is all that a word never seen here keeps."""
    encoder, lexicon = Encoder(), Lexicon()
    words = _enter_words(lexicon, [*_shared_words(lines), *encoder.vocabulary()])
    texts = list(dict.fromkeys(line.unaddressed for line in lines))
    logger.info("Embedding %d messages and %d words.", len(texts), len(words))
    of_texts, of_words = (torch.from_numpy(encoder.meanings(part)) for part in (texts, words))
    of_texts -= of_texts.mean(dim=0)
    of_words -= of_words.mean(dim=0)
    spread = sum(part.T @ part / len(part) for part in (of_texts, of_words))
    axes = torch.linalg.eigh(spread).eigenvectors[:, -DIMENSIONS:]

    ids = _ids_of(texts, lexicon)
    uses = ids.flatten().bincount(minlength=SIZE)[FIRST_WORD : FIRST_WORD + len(words), None]
    start = torch.zeros(SIZE, DIMENSIONS)
    weights = _COMMON / (_COMMON + uses / uses.sum().clamp(min=1))
    start[FIRST_WORD : FIRST_WORD + len(words)] = of_words @ axes * weights
    vectors = _fitted(start, ids, of_texts @ axes)
    lexicon.vectors.copy_((vectors * SCALE).round().clamp(-127, 127))
    return lexicon


def _shared_words(lines: Sequence[Line]) -> list[str]:
    """The words that several people use, so that none says anything of one person."""
    used = {(w, line.author) for line in lines for w in _WORD.findall(line.unaddressed.lower())}
    users = Counter(sorted(word for word, _ in used))
    return [word for word, count in users.most_common() if count >= _FEWEST_USERS]


def _enter_words(lexicon: Lexicon, words: list[str]) -> list[str]:
    """Number as many words as fit. Of those with the same hash, the first has it."""
    words = list(filter(_WORD.fullmatch, words))
    by_hash: dict[int, str] = {}
    for hash, word in zip(word_hashes(tokenize(words)).tolist(), words, strict=True):
        if len(by_hash) < SIZE - FIRST_WORD:
            by_hash.setdefault(hash, word)
    lexicon.ids[list(by_hash)] = (torch.arange(len(by_hash)) + FIRST_WORD).short()
    return list(by_hash.values())


def _ids_of(texts: list[str], lexicon: Lexicon) -> Tensor:
    tokens = tokenize(texts)
    read = tokens.position < _WORDS_READ
    hashes = np.full((len(texts), _WORDS_READ), NO_WORD)
    hashes[tokens.row[read], tokens.position[read]] = word_hashes(tokens)[read]
    ids = lexicon.look_up(torch.from_numpy(hashes))
    return ids.masked_fill(ids == UNKNOWN, NO_WORD)


def _fitted(start: Tensor, ids: Tensor, targets: Tensor) -> Tensor:
    bag = nn.EmbeddingBag.from_pretrained(start, freeze=False, mode="sum", padding_idx=NO_WORD)
    optimizer = torch.optim.Adagrad(bag.parameters(), _RATE, initial_accumulator_value=1e-7)
    said = (ids != NO_WORD).any(dim=1).nonzero()[:, 0]
    for _ in range(_PASSES):
        for batch in said[torch.randperm(len(said))].split(_BATCH_SIZE):
            optimizer.zero_grad()
            (-torch.cosine_similarity(bag(ids[batch]), targets[batch]).mean()).backward()
            optimizer.step()
    vectors: Tensor = bag.weight.detach()
    return vectors
