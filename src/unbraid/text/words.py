"""A text's words, whatever their case, accents, width or script."""

import re
import unicodedata

# Chinese, Japanese and Thai put no spaces between words, and Korean joins endings to them.
UNSPACED = "\u0e00-\u0eff\u3005\u3040-\u30fa\u30fc-\u30ff\u3400-\u9fff\uac00-\ud7af"
# A letter or digit of any other script. Python's \w leaves out the vowel signs of India's.
_MOST_LETTERS, _INDIAN = rf"[^\W_{UNSPACED}]", "[\u0900-\u0963\u0966-\u0dff]"
LETTER = f"(?:{_MOST_LETTERS}|{_INDIAN})"
LETTERS = f"(?:[a-z]++|{_MOST_LETTERS}++|{_INDIAN}++)++"  # As LETTER++, but quicker.
_SHARP_OR_PLUS = r"(?:(?<=[a-z])(?:\+\+|#)(?![a-z]))?"
_WORD = re.compile(rf"[{UNSPACED}]+|{LETTERS}{_SHARP_OR_PLUS}")
_ONLY_WORDS = bytes(code if chr(code).isalnum() else 32 for code in range(256))
_ELISION = re.compile(r"\b(?:[cdjlmnst]|qu|dell|nell|un)'(?=\w\w)")
_MAY_ELIDE = re.compile("'[aeiouh]")
# Russian's й is a letter of its own, which its endings need.
_ACCENT = re.compile("[\u0300-\u036f\u0591-\u05bd\u064b-\u0655\u00ad\u200b\ufe0f](?<!и\u0306)")
# Left alone, "™" would become two more letters of its word.
_BEFORE_FOLDING = re.compile("([’‘´ʼ])|[™℠]")


def fold(text: str) -> str:
    """Lower case, with no accents, full-width letters or curly apostrophes."""
    if text.isascii():
        return text.lower()
    text = _BEFORE_FOLDING.sub(lambda found: "'" if found[1] else " ", text)
    apart = unicodedata.normalize("NFKD", text).casefold().replace("ı", "i")
    return unicodedata.normalize("NFC", _ACCENT.sub("", apart))


def words(text: str) -> list[str]:
    """The folded words. "Don't" and "c++" are one each, and so is a run of an unspaced script."""
    folded = fold(text)
    if "'" in folded:
        elides = _MAY_ELIDE.search(folded)
        folded = (_ELISION.sub("", folded) if elides else folded).replace("'", "")
    is_plain = folded.isascii() and "#" not in folded and "++" not in folded
    return ascii_words(folded) if is_plain else _WORD.findall(folded)


def ascii_words(text: str) -> list[str]:
    """The runs of letters and digits, several times faster than a pattern finds them."""
    return text.encode().translate(_ONLY_WORDS).decode().split()
