"""Find known words and phrases in chat, whatever their case, accents or script."""

import re
import unicodedata
from collections.abc import Mapping
from typing import Generic, TypeVar

Value = TypeVar("Value")

# Chinese, Japanese and Thai put no spaces between words, and Korean joins endings to them.
UNSPACED = "\u0e00-\u0e7f\u3040-\u30ff\u3400-\u9fff\uac00-\ud7af"
_ASCII_WORD = re.compile(r"[a-z0-9_]+[+#]*|[.!?,:;](?![a-z0-9])|\n|\+1")
_WORD = re.compile(
    rf"[{UNSPACED}]|(?:[^\W{UNSPACED}]|[\u0900-\u0963])+[+#]*|[.!?,:;](?![a-z0-9])|\+1"
    r"|[\n¿؟。、\u2600-\u27bf\U0001f300-\U0001faff]"
)
_ACCENTS_AND_APOSTROPHES = re.compile("[\u0300-\u036f\u064b-\u0655'’‘]")


def words_of(text: str) -> list[str]:
    """Folded words and sentence marks. In a script without spaces, each character is a word."""
    if text.isascii():
        return _ASCII_WORD.findall(text.lower().replace("'", ""))
    folded = unicodedata.normalize("NFKD", text.replace("´", "")).casefold().replace("ı", "i")
    return _WORD.findall(unicodedata.normalize("NFC", _ACCENTS_AND_APOSTROPHES.sub("", folded)))


class Phrases(Generic[Value]):
    """A table of phrases. Where several start at one word, the longest wins."""

    def __init__(self, values: Mapping[str, Value]) -> None:
        # A tree of words. The empty word holds the value of the phrase that ends there.
        self._tree: dict[str, dict] = {}  # type: ignore[type-arg]
        for phrase, value in values.items():
            node = self._tree
            for word in words_of(phrase):
                node = node.setdefault(word, {})
            node[""] = value  # type: ignore[assignment]

    def find(self, words: list[str]) -> list[tuple[int, int, Value]]:
        """The start, end and value of each phrase, from left to right and without overlap."""
        tree = self._tree
        found = []
        taken = 0
        for start in [index for index, word in enumerate(words) if word in tree]:
            if start < taken:
                continue
            node, end, longest = tree[words[start]], start + 1, None
            while True:
                if "" in node:
                    longest = (start, end, node[""])
                if end == len(words) or words[end] not in node:
                    break
                node, end = node[words[end]], end + 1
            if longest:
                found.append(longest)
                taken = longest[1]
        return found
