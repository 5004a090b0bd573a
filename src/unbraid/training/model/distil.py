"""Make the lexicon: what a multilingual sentence encoder makes of each word, in a few bytes."""

import json
import logging
import re
from collections.abc import Sequence
from itertools import groupby
from pathlib import Path

import numpy as np

from unbraid.errors import UnbraidError
from unbraid.methods.model.arrays import Array
from unbraid.methods.model.lexicon import MANNER, SUBJECT, Lexicon, slot_of, word_keys
from unbraid.methods.model.tokens import Tokens, tokenize

logger = logging.getLogger(__name__)

ENCODER = "sentence-transformers/paraphrase-multilingual-MiniLM-L12-v2"
# The encoder cuts most words into pieces. These models' vocabularies supply more whole ones.
_WORD_LISTS = ("google-bert/bert-base-uncased", "google-bert/bert-base-multilingual-cased")
# The scripts that the encoder knows.
_SPACED = re.compile("[a-z0-9\u00df-\u00f6\u00f8-\u060b\u0620-\u0963\u1e00-\u1eff]+")
_UNSPACED = re.compile("[\u0e00-\u0e7f\u3040-\u9fff\uac00-\ud7af]+")
_WORD_START = "▁"
_BATCH_SIZE = 256
_COMMON = 4000  # A word of this rank says half as much of a subject as a rare one.
_SHORT_MESSAGE = 8
_STEP = 2  # Coarser numbers lose nothing that matters, and make the wheel smaller.


def distil(texts: Sequence[str]) -> Lexicon:
    """The words come from public vocabularies. `texts` only show which differences matter."""
    words, meanings = embed_words()
    return compress(words, meanings, texts)


def embed_words() -> tuple[list[str], Array]:
    """The words, commonest first, and the encoder's vector for each."""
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
    return list(tokens), meanings


def compress(words: list[str], meanings: Array, texts: Sequence[str]) -> Lexicon:
    """Keep the directions in which words differ most, and those in which short messages do."""
    keys, rank = entries(tokenize(words))
    meanings = meanings[rank].astype(np.float32)
    meanings -= meanings.mean(axis=0)
    meanings[0] = 0

    chat = tokenize(list(texts))
    said, _ = Lexicon(keys, np.empty(0)).look_up(chat)
    uses = np.bincount(said, minlength=len(keys))
    letters = np.array([len(word) * (3 if _UNSPACED.match(word) else 1) for word in words])[rank]
    weights = rank / (rank + _COMMON) * np.minimum(letters / 6, 1)
    weights /= 1 + uses / uses.sum() * 2000
    weighted = meanings * weights[:, None].astype(np.float32)
    subject = weighted @ _axes(weighted, SUBJECT)

    short = chat.counts[chat.row] <= _SHORT_MESSAGE
    manner = meanings @ _axes(meanings[said[short]], MANNER)
    vectors = np.hstack([subject * 16 / subject.std(), manner * 32 / manner[said].std()])
    return Lexicon(keys, ((vectors / _STEP).round() * _STEP).clip(-126, 126).astype(np.int8))


def entries(words: Tokens) -> tuple[Array, Array]:
    """Keys with a slot each, and which word each is from. The first is the unknown word.

    A long word in an unspaced script lends its vector to the pairs in it that have none.
    """
    order = np.argsort(words.counts[words.row] > 1, kind="stable")
    keys = np.append(np.uint32(0), word_keys(words.key, words.codes[words.start])[order])
    firsts = np.sort(np.unique(slot_of(keys), return_index=True)[1])
    return keys[firsts], np.append(0, words.row[order])[firsts]


def _axes(samples: Array, count: int) -> Array:
    """The principal axes, scaled halfway to equal variance."""
    variances, axes = np.linalg.eigh(np.cov(samples.T, dtype=np.float32))
    result: Array = (axes / np.maximum(variances, 1e-9) ** 0.25)[:, : -count - 1 : -1]
    return result
