"""Messages as rows of numbers: a row for each word, mark and emoji, in any script."""

import re
from functools import cache
from typing import NamedTuple

import numpy as np

from unbraid.methods.model.arrays import Array, hashed
from unbraid.methods.model.lexicon import Lexicon
from unbraid.methods.model.tokens import FIRST_BYTES, tokenize

HASH_BITS = 16
TRAITS = 3

# A long message says what it wants at its start or its end, around a pasted log.
_START_READ, _END_READ = 200, 120
_LONGEST_CLEANED = 6000
# Text that is not the writer's own prose, such as a block of code, becomes one placeholder.
_CODE = re.compile(r"```.*?(?:```|\Z)", re.DOTALL)
_LINK = re.compile(r"https?://\S*[^\s?.,!)]")
_QUOTE = re.compile(r"^>.*", re.MULTILINE)
_MENTION = re.compile(r"@(?<![\w.]@)[!&]?[\w.-]*\w")
_MARKS = '?!.,:@`"§¶»…¿()+\n'
_LOOK_ALIKES = {"?": "？؟", "!": "！", ".": "。", ",": "，、،", ":": "："}
_EMOJI = (range(0x2600, 0x27C0), range(0x1F300, 0x1F3FB), range(0x1F400, 0x1FB00))
_BORDER = 1


class Wording(NamedTuple):
    """The tokens of a batch. A separator (`borders`) precedes each message, and ends the last."""

    entries: Array  # By token: its entry in the lexicon.
    hashes: Array  # Four rows: the token, its end, its beginning, and it with the one before.
    borders: Array
    traits: Array  # By message: its length, whether it has a question mark, and ends with one.


def read_wording(texts: list[str], lexicon: Lexicon) -> Wording:
    words = tokenize(list(map(_own_words, texts)))
    codes = words.codes[: words.text_starts[-1]]
    marks = _mark_table().take(codes, mode="clip")
    marks[1:] *= codes[1:] != codes[:-1]  # "???" is one mark.
    marks[words.text_starts - 1] = _BORDER
    is_token = marks != 0
    is_token[words.start] = True
    places = np.flatnonzero(is_token)
    keys = marks[places].astype(np.int64)
    borders, is_word = np.flatnonzero(keys == _BORDER), np.flatnonzero(keys == 0)

    entries = np.zeros(len(keys), dtype=np.int32)
    entries[is_word] = lexicon.look_up(words)[0]
    # Endings carry the question or the request in Turkish, Finnish, Korean and many more.
    end = words.start + words.length
    last = codes[end - 1].astype(np.int64)
    before = codes[end - 2] << 16 | codes[end - 3] * (words.length > 2)
    parts = np.empty((4, len(keys)), dtype=np.int64)
    parts[:3] = keys
    parts[0, is_word] = words.key
    parts[1, is_word] = last << 32 | before * ~words.unspaced
    parts[2, is_word] = (words.packed & FIRST_BYTES[4 - 2 * words.unspaced]).view(np.int64)
    parts[3] = parts[0] * 31 + np.roll(parts[0], 1)
    parts += np.arange(4)[:, None] << 56
    hashes = hashed(parts.view(np.uint64), HASH_BITS)
    hashes[:, borders] = np.arange(4)[:, None]

    is_question = keys == ord("?")
    traits = np.empty((len(texts), TRAITS), dtype=np.float32)
    traits[:, 0] = np.log(np.diff(borders)) / 2 - 1
    traits[:, 1] = np.logical_or.reduceat(is_question, borders[:-1])
    traits[:, 2] = is_question[borders[1:] - 1]
    return Wording(entries, hashes, borders, traits)


def _own_words(text: str) -> str:
    if len(text) > _LONGEST_CLEANED:
        text = f"{text[: _LONGEST_CLEANED // 2]}\n{text[-_LONGEST_CLEANED // 2 :]}"
    if "`" in text:
        around = _CODE.sub("¶", text)
        # Where a paste is all there is, its end shows whether it is an error.
        text = around if around.strip() != "¶" else f"¶{text.strip('`')[-_END_READ:]}"
    if "/" in text:
        text = _LINK.sub("§", text)
    if ">" in text and (text[0] == ">" or "\n>" in text):
        text = _QUOTE.sub("»", text)
    if len(text) > _START_READ + _END_READ:
        text = f"{text[:_START_READ]}…{text[-_END_READ:]}"
    return _MENTION.sub("@", text) if "@" in text else text


@cache
def _mark_table() -> Array:
    table = np.zeros(_EMOJI[-1].stop + 1, dtype=np.uint32)
    for code in (*map(ord, _MARKS), *(code for block in _EMOJI for code in block)):
        table[code] = code
    for mark, alike in _LOOK_ALIKES.items():
        table[list(map(ord, alike))] = ord(mark)
    return table
