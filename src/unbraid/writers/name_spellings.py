"""The ways in which other people write somebody's name."""

import re
import unicodedata
from itertools import chain

_ACCENTED = chain(range(0xC0, 0x250), range(0x370, 0x400), range(0x1E00, 0x1F00), [ord("ё")])
_BARE_LETTERS = {code: unicodedata.normalize("NFD", chr(code))[0] for code in _ACCENTED} | {
    ord(letter): bare for letter, bare in zip("øłđðħı", "olddhi", strict=True)
}
_SPELT_OUT = (
    str.maketrans({"ß": "ss", "æ": "ae", "œ": "oe", "þ": "th"}),
    str.maketrans({"ß": "ss", "æ": "ae", "ä": "ae", "ö": "oe", "ü": "ue", "ø": "oe", "å": "aa"}),
)
_WORD_OF_A_HANDLE = re.compile(r"[^\W\d_]+")
_CAMEL_HUMP = re.compile(r"(?<=[a-z]{2})(?=[A-Z][a-z])")


def fold(name: str) -> str:
    """The name in lower case and NFC, for comparing."""
    return lower(unicodedata.normalize("NFC", name)).strip()


def lower(text: str) -> str:
    """Lower case of the same length, so that a position in one is a position in the other."""
    return text.replace("İ", "i").lower().replace("ς", "σ")


def without_accents(text: str) -> str:
    """The text without accents. Like `lower`, it keeps every position."""
    return text if text.isascii() else text.translate(_BARE_LETTERS)


def spellings(name: str) -> tuple[set[str], set[str]]:
    """The spellings that always mean the person, and those that do only if written as a name.

    "john.smith" gives "john smith", "john" and "smith" of the first kind. "WifiGuy7" gives
    "wifi guy" of the first, and "wifi" of the second. All are folded and without accents.
    """
    folded = fold(name)
    stem = re.split(r"[|:#\[@]", name.strip().lstrip("@~[_"))[0].rstrip("_`^]-")
    words = [word.strip(".,()\"'") for word in folded.split()]
    pieces = [fold(piece) for piece in _WORD_OF_A_HANDLE.findall(_CAMEL_HUMP.sub(" ", stem))]
    sure = {*words, fold(stem), "".join(words)}
    if len(pieces) > 1:
        sure |= {gap.join(pieces) for gap in (" ", "", ".", "_")}
    long_pieces = {piece for piece in pieces if len(piece) > 2}
    if re.fullmatch(r"[^\W\d_]+(?:[._][^\W\d_]+)+\d*", stem):
        sure |= long_pieces
    sure = {form for form in sure if len(form) > 1 and not form.isdigit()} | {folded}
    if len(words) > 1 and not any(map(str.isalpha, folded)):  # The groups of a phone number.
        sure = {folded, "".join(words)}
    return _variants(sure), _variants(long_pieces - sure)


def _variants(forms: set[str]) -> set[str]:
    spelt_out = {form.translate(table) for form in forms for table in _SPELT_OUT}
    return set(map(without_accents, forms | spelt_out))
