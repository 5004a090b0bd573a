"""Stems, so that "crashed" meets "crashing", and the terms that say what a text is about."""

import re
import threading
from functools import cache
from itertools import pairwise
from pathlib import Path

import Stemmer

from unbraid.text.memo import memoized
from unbraid.text.words import UNSPACED, words

# A chat's language is not known, but a word's script is. Latin words are stemmed as English.
_LANGUAGES = {  # By block of 128 characters.
    0x380 >> 7: "greek",
    0x400 >> 7: "russian",
    0x600 >> 7: "arabic",
    0x900 >> 7: "hindi",
}
_IS_UNSPACED = re.compile(f"[{UNSPACED}]").match
_HIRAGANA = re.compile("[\u3040-\u309f]+")
_LONGEST_WORD = 40
_ONE_AT_A_TIME = threading.Lock()  # A Stemmer has state.


@memoized
def stem(word: str) -> str:
    """The stem of a folded word."""
    language = _LANGUAGES.get(ord(word[0]) >> 7, "english")
    with _ONE_AT_A_TIME:
        return str(_stemmer(language).stemWord(word)) or word


def terms_of(word: str) -> list[str]:
    """What a folded word adds to a text's subject: its stem, or nothing if it is filler.

    A run of an unspaced script gives its pairs of characters.
    """
    if _IS_UNSPACED(word):
        # Hiragana mostly spells grammar.
        runs = _HIRAGANA.sub(" ", word).split()
        pairs = (pair for run in runs for pair in [*map("".join, pairwise(run))] or [run])
        return [pair for pair in pairs if pair not in filler()]
    return [] if word in filler() or len(word) > _LONGEST_WORD else [stem(word)]


@cache
def filler(language: str = "") -> frozenset[str]:
    """The words that say nothing of a subject, in one language or in all."""
    lines = Path(__file__).with_name("filler.txt").read_text("utf-8").splitlines()
    chosen = (line for line in lines if line[0] != "#" and line.startswith(language))
    return frozenset(word for line in chosen for word in words(line)[1:])


@cache
def _stemmer(language: str) -> Stemmer.Stemmer:
    return Stemmer.Stemmer(language, 0)
