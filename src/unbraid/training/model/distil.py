"""Make the lexicon: what two sentence encoders make of each word, in a few bytes.

An English encoder gives subjects. A multilingual one carries them over to other languages, and
gives each word's manner.
"""

import json
import logging
import re
from collections.abc import Iterable, Sequence
from itertools import groupby, islice
from pathlib import Path
from random import Random
from typing import NamedTuple

import numpy as np

from unbraid.errors import UnbraidError
from unbraid.methods.model.arrays import Array
from unbraid.methods.model.lexicon import MANNER, SUBJECT, Lexicon, slot_of, word_keys
from unbraid.methods.model.tokens import Tokens, tokenize
from unbraid.training.model import subjects
from unbraid.training.model.encoder import Encoder
from unbraid.training.model.lines import Line

logger = logging.getLogger(__name__)

ENCODER = "sentence-transformers/paraphrase-multilingual-MiniLM-L12-v2"
# The encoder cuts most words into pieces. These models' vocabularies supply more whole ones.
_WORD_LISTS = ("google-bert/bert-base-uncased", "google-bert/bert-base-multilingual-cased")
# The scripts that the encoder knows.
_SPACED = re.compile("[a-z0-9\u00df-\u00f6\u00f8-\u060b\u0620-\u0963\u1e00-\u1eff]+")
_UNSPACED = re.compile("[\u0e00-\u0e7f\u3040-\u9fff\uac00-\ud7af]+")
_WORD_START = "▁"
_BATCH_SIZE = 256
# Embedding every word takes a quarter of an hour, which a small chat would not repay.
_WORDS_FOR_ANY_CHAT, _WORDS_FOR_EACH_LINE = 10_000, 2
_COMMON = 4000  # A word of this rank says half as much of a subject as a rare one.
_SHORT_MESSAGE = 8
_TEXTS_FOR_SUBJECTS, _TEXTS_FOR_MANNER = 24_000, 4000  # From each corpus.
_RIDGE = 0.1
_SUBJECT_SIZE, _MANNER_SIZE = 13, 32
_TRAIT_SIZE = 8  # A word's rank and length must be heard beside hundreds of other numbers.


class Distilled(NamedTuple):
    lexicon: Lexicon
    views: Array  # By entry: all that the multilingual encoder says of it, for tuning to draw on.


def distil(corpora: Sequence[Sequence[Line]]) -> Distilled:
    """Its words are those of public vocabularies, and those that several people in the chat use."""
    random, encoder = Random(0), Encoder()

    def sample(texts_by_corpus: Iterable[list[str]], most: int) -> list[str]:
        return [t for texts in texts_by_corpus for t in random.sample(texts, min(len(texts), most))]

    shared = subjects.shared_words([line for lines in corpora for line in lines])
    english = subjects.plain_words([*shared, *encoder.vocabulary()])
    texts = sample(map(subjects.plain_texts, corpora), _TEXTS_FOR_SUBJECTS)
    logger.info("Embedding %s messages.", f"{len(texts):,}")
    embedded = (subjects.Embedded(part, encoder.meanings(part)) for part in (english, texts))
    fitted = dict(zip(english, subjects.fit_subjects(*embedded), strict=True))
    chat = sample(([line.unaddressed for line in lines] for lines in corpora), _TEXTS_FOR_MANNER)
    most = _WORDS_FOR_ANY_CHAT + _WORDS_FOR_EACH_LINE * sum(map(len, corpora))
    return _combine(fitted, *_embed_words(most), chat)


def embed_words() -> tuple[list[str], Array]:
    """The words, commonest first, and the multilingual encoder's vector for each."""
    return _embed_words()[:2]


def _embed_words(most: int | None = None) -> tuple[list[str], Array, Array]:
    """Also the vectors that went into the encoder, which keep more of a rare word."""
    import torch
    from huggingface_hub import hf_hub_download
    from transformers import AutoModel, AutoTokenizer

    try:
        pieces = json.loads(Path(hf_hub_download(ENCODER, "tokenizer.json")).read_bytes())
        lists = [Path(hf_hub_download(name, "vocab.txt")).read_bytes() for name in _WORD_LISTS]
        tokenizer, encoder = (
            AutoTokenizer.from_pretrained(ENCODER),
            AutoModel.from_pretrained(ENCODER),
        )
    except OSError as error:
        raise UnbraidError(f"{ENCODER} could not be downloaded from huggingface.co.") from error

    tokens: dict[str, list[int]] = {}
    for number, (piece, _) in sorted(enumerate(pieces["model"]["vocab"]), key=lambda p: -p[1][1]):
        word = piece.lstrip(_WORD_START).lower()
        if _UNSPACED.fullmatch(word) or (piece[0] == _WORD_START and _SPACED.fullmatch(word)):
            tokens.setdefault(word, [tokenizer.cls_token_id, number, tokenizer.sep_token_id])
    for word in b"".join(lists).decode().split("\n"):
        if _SPACED.fullmatch(word) and not word.isdigit() and word not in tokens:
            tokens[word] = tokenizer.encode(word)

    tokens = dict(islice(tokens.items(), most))
    logger.info("Embedding %s words.", f"{len(tokens):,}")
    ids = list(tokens.values())
    meanings = np.empty((len(ids), encoder.config.hidden_size), dtype=np.float32)
    by_length = sorted((len(word), row) for row, word in enumerate(ids))
    for _, alike in groupby(by_length, lambda pair: pair[0]):
        rows = [row for _, row in alike]
        for at in range(0, len(rows), _BATCH_SIZE):
            batch = rows[at : at + _BATCH_SIZE]
            with torch.inference_mode():
                states = encoder(torch.tensor([ids[row] for row in batch])).last_hidden_state
            meanings[batch] = states.mean(dim=1).numpy()
    table = encoder.get_input_embeddings().weight.detach().numpy()
    return list(tokens), meanings, np.array([table[word[1:-1]].sum(axis=0) for word in ids])


def _combine(
    fitted: dict[str, Array], words: list[str], meanings: Array, pieces: Array, chat: Sequence[str]
) -> Distilled:
    """One lexicon of the `fitted` English subjects and the multilingual `words`."""
    manners = _manners(words, meanings, chat)
    centred = (view - view.mean(axis=0, dtype=np.float32) for view in (meanings, pieces))
    views = np.hstack([view / view.std() for view in centred])
    english, english_words = np.array(list(fitted.values())), tokenize(list(fitted))
    _, sources = entries(tokenize(words))
    others = _carried_over(fitted, words, views)[sources]

    keys = np.concatenate([manners.keys[:1], _keys(english_words), manners.keys[1:]])
    kept = _with_a_slot(keys)
    subject = np.vstack([np.zeros((1, SUBJECT)), english, others[1:]])[kept]
    # A word that the multilingual encoder lacks stands for its beginning.
    known = np.concatenate([[0], manners.look_up(english_words)[0], np.arange(1, len(sources))])
    known = known[kept]
    vectors = np.hstack([subject * _SUBJECT_SIZE / english.std(), manners.vectors[known]])

    rank = sources[known]
    letters = np.array([min(len(word), 10) for word in words])[rank]
    traits = np.log(rank + 50) / 4 - 2.4, letters / 5 - 1, (kept <= len(english)) / 2, 0.5
    traits_of_words = np.stack(np.broadcast_arrays(*traits), axis=1) * _TRAIT_SIZE
    views = np.hstack([views.astype(np.float16)[rank], traits_of_words], dtype=np.float16)
    return Distilled(Lexicon(keys[kept], vectors), views * (known > 0)[:, None])


def _manners(words: list[str], meanings: Array, texts: Sequence[str]) -> Lexicon:
    """The directions in which the words of short messages differ most."""
    keys, sources = entries(tokenize(words))
    meanings = meanings[sources].astype(np.float32)
    meanings -= meanings.mean(axis=0)
    meanings[0] = 0
    chat = tokenize(list(texts))
    said, _ = Lexicon(keys, meanings).look_up(chat)
    short = chat.counts[chat.row] <= _SHORT_MESSAGE
    # The commonest words stand in, should the chat say too little.
    commonest = np.arange(min(len(keys), 10 * MANNER))
    manner = meanings @ _axes(meanings[np.append(said[short], commonest)], MANNER)
    said = np.append(said, commonest)
    return Lexicon(keys, manner * _MANNER_SIZE / manner[said].std())


def _carried_over(fitted: dict[str, Array], words: list[str], inputs: Array) -> Array:
    """Each word's subject, by a regression from its multilingual vectors on the English words."""
    rows = [row for row, word in enumerate(words) if word in fitted]
    known, targets = inputs[rows], np.array([fitted[words[row]] for row in rows])
    lengths = np.linalg.norm(targets, axis=1, keepdims=True)
    gram = known.T @ known
    gram += np.eye(len(gram)) * gram.diagonal().mean() * _RIDGE
    carried: Array = inputs @ np.linalg.solve(gram, known.T @ (targets / lengths))
    # Common words and short pieces say little.
    rank = np.arange(len(words))
    letters = np.array([len(word) * (3 if _UNSPACED.match(word) else 1) for word in words])
    carried *= (rank / (rank + _COMMON) * np.minimum(letters / 6, 1))[:, None]
    carried *= lengths.mean() / np.linalg.norm(carried[rows], axis=1).mean()
    return carried


def entries(words: Tokens) -> tuple[Array, Array]:
    """Keys with a slot each, and which word each is from. The first is the unknown word.

    A long word in an unspaced script lends its vector to the pairs in it that have none.
    """
    order = np.argsort(words.counts[words.row] > 1, kind="stable")
    keys = np.append(np.uint32(0), _keys(words)[order])
    firsts = _with_a_slot(keys)
    return keys[firsts], np.append(0, words.row[order])[firsts]


def _keys(words: Tokens) -> Array:
    return word_keys(words.key, words.codes[words.start])


def _with_a_slot(keys: Array) -> Array:
    """Of keys that want the same slot, the first gets it."""
    return np.sort(np.unique(slot_of(keys), return_index=True)[1])


def _axes(samples: Array, count: int) -> Array:
    """The principal axes, scaled halfway to equal variance."""
    variances, axes = np.linalg.eigh(np.cov(samples.T, dtype=np.float32))
    result: Array = (axes / np.maximum(variances, 1e-9) ** 0.25)[:, : -count - 1 : -1]
    return result
