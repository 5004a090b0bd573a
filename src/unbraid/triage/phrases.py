"""Find a community's keywords in chat, whatever their case, accents or script."""

import re
from collections.abc import Mapping
from typing import Generic, TypeVar

from unbraid.text.words import LETTER, UNSPACED, fold

Value = TypeVar("Value")

_WORD = re.compile(rf"[{UNSPACED}]|(?:{LETTER}|_)+[+#]*|\+1|[\u2600-\u27bf\U0001f300-\U0001faff]")


def words_of(text: str) -> list[str]:
    """Folded words and emoji. In a script without spaces, each character is a word."""
    return _WORD.findall(fold(text).replace("'", ""))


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

    def find(self, words: list[str]) -> list[Value]:
        """The value of each phrase, from left to right and without overlap."""
        tree = self._tree
        found = []
        taken = 0
        for start in [index for index, word in enumerate(words) if word in tree]:
            if start < taken:
                continue
            node, end, longest = tree[words[start]], start + 1, None
            while True:
                if "" in node:
                    longest = (end, node[""])
                if end == len(words) or words[end] not in node:
                    break
                node, end = node[words[end]], end + 1
            if longest:
                taken, value = longest
                found.append(value)
        return found
