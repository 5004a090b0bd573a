"""Search for words: what a typed query means, what to index for it, and where it matches.

A bare word matches every word with its stem. Quotes, or a symbol as in `c++`, ask for exactly that.
"""

import re
import unicodedata
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from functools import lru_cache
from itertools import islice, pairwise

from unbraid.text.stems import stem
from unbraid.text.words import LETTER, LETTERS, UNSPACED, ascii_words, fold

Span = tuple[int, int]

_MOST_TERMS = 32
_QUOTES = '"“”„‟«»「」『』'
_TERM = re.compile(rf"[{_QUOTES}]([^{_QUOTES}]*)[{_QUOTES}]|([^\s{_QUOTES}]+)")
# Scripts without spaces are indexed a character at a time, and searched as phrases.
_WORD = re.compile(rf"([{UNSPACED}]|{LETTERS})")
_WITHOUT_WORDS = bytes(32 if chr(code).isalnum() else code for code in range(256))
_IS_UNSPACED = re.compile(f"[{UNSPACED}]").match
_UNPRINTED = re.compile("[\0-\x08\x0e-\x1b\x7f\ud800-\udfff]")
# The punctuation of a sentence, as opposed to that of code.
_OPENING = re.compile(r"\s*[¿¡(']?\s*")
_CLOSING = re.compile(r"\s*[?!.,;:)'。、؟…]*\s*")
_JOINING = re.compile(r"[\s,;?!。、]*[-_./':・–—]?[\s,;?!]*")


@dataclass(frozen=True, slots=True)
class Term:
    """A word, a phrase or a symbol that a message must have."""

    stems: list[str]  # In a row.
    symbols: list[str]  # As `indexed` writes them.
    exact: re.Pattern[str] | None  # What must be in the folded text besides.


def parse(query: str) -> list[Term]:
    typed = _TERM.findall(_UNPRINTED.sub(" ", fold(query)))
    distinct = dict.fromkeys((phrase.strip(), bare) for phrase, bare in typed)
    terms = (_term(phrase or bare, quoted=not bare) for phrase, bare in distinct if phrase or bare)
    return list(islice(terms, _MOST_TERMS))


def indexed(text: str) -> str:
    """The stems in their order, and then a token for each symbol and pair of symbols."""
    folded = fold(text)
    if folded.isascii():
        words, gaps = ascii_words(folded), folded.encode().translate(_WITHOUT_WORDS).decode()
    else:
        parts = _WORD.split(folded)
        words, gaps = parts[1::2], " ".join(parts[::2])
    return " ".join(map(stem, words)) + "".join(map(_symbol_tokens, dict.fromkeys(gaps.split())))


def spans(query: str, text: str) -> list[Span]:
    """The parts of a text that a query matches, as offsets in characters. In order, and apart."""
    folded, starts, ends = _folded_with_offsets(text)
    tokens = list(_WORD.finditer(folded))
    stems = [stem(token[0]) for token in tokens]
    found: list[Span] = []
    for term in parse(query):
        if term.exact:
            found += (match.span() for match in term.exact.finditer(folded))
            continue
        size = len(term.stems)
        found += (
            (token.start(), tokens[n + size - 1].end())
            for n, token in enumerate(tokens)
            if stems[n : n + size] == term.stems
        )
    return list(_merged(sorted((starts[start], ends[end - 1]) for start, end in found)))


def _term(text: str, *, quoted: bool) -> Term:
    parts = _WORD.split(text)  # Symbols, a word, symbols, and so on.
    words, gaps = parts[1::2], parts[::2]
    if not words:
        return Term([], _symbols(text), re.compile(_literally(text)))
    before, *between, after = gaps
    before = "" if _OPENING.fullmatch(before) else before
    after = "" if _CLOSING.fullmatch(after) else after.rstrip("?!.,;")
    literal = [gap for gap in between if not _JOINING.fullmatch(gap)]
    stems, symbols = list(map(stem, words)), _symbols(" ".join([before, *literal, after]))
    if not (quoted or symbols or any(map(_IS_UNSPACED, words))):
        return Term(stems, [], None)
    pattern = _literally(before) or ("" if _IS_UNSPACED(words[0]) else f"(?<!{LETTER})")
    for word, gap in zip(words, between, strict=False):
        pattern += word + (_literally(gap) if gap in literal else r"[\W_]+" if gap else r"\s*")
    end = _literally(after) or ("" if _IS_UNSPACED(words[-1]) else f"(?!{LETTER})")
    return Term(stems, symbols, re.compile(pattern + words[-1] + end))


def _literally(symbols: str) -> str:
    return r"\s+".join(map(re.escape, re.split(r"\s+", symbols)))


@lru_cache(maxsize=1024)
def _symbol_tokens(run: str) -> str:
    return "".join(f" {token}" for token in _symbols(run))


def _symbols(gaps: str) -> list[str]:
    pieces = {piece for run in gaps.split() for piece in (*run, *map("".join, pairwise(run)))}
    # Spelt in letters and digits, which is all that an index keeps, after a sign that no word has.
    return sorted("§" + piece.encode(errors="replace").hex() for piece in pieces)


def _folded_with_offsets(text: str) -> tuple[str, Sequence[int], Sequence[int]]:
    """The folded text, and where in `text` each of its characters starts and ends."""
    if text.isascii():
        return text.lower(), range(len(text)), range(1, len(text) + 1)
    cuts = [n for n, character in enumerate(text) if not n or not _joins_the_last(character)]
    pieces, starts, ends = [], [], []
    for start, end in pairwise([*cuts, len(text)]):
        pieces.append(piece := fold(text[start:end]))
        starts += [start] * len(piece)
        ends += [end] * len(piece)
    return "".join(pieces), starts, ends


def _joins_the_last(character: str) -> bool:
    """An accent, a half-width sound mark, or the rest of a Korean syllable that came in parts."""
    first = unicodedata.normalize("NFKD", character)[0]
    return unicodedata.category(first)[0] == "M" or "\u1160" <= first <= "\u11ff"


def _merged(ordered: list[Span]) -> Iterator[Span]:
    if not ordered:
        return
    start, end = ordered[0]
    for next_start, next_end in ordered:
        if next_start > end:
            yield start, end
            start = next_start
        end = max(end, next_end)
    yield start, end
