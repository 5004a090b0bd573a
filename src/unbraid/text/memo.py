"""A cache for a function of one word."""

from collections.abc import Callable
from typing import TypeVar

Result = TypeVar("Result")

_MOST_WORDS = 1 << 17


def memoized(function: Callable[[str], Result]) -> Callable[[str], Result]:
    """Starts afresh when it is full. A hit costs less than in `lru_cache`, which keeps an order."""

    class Memo(dict[str, Result]):
        def __missing__(self, word: str) -> Result:
            if len(self) >= _MOST_WORDS:
                self.clear()
            result = self[word] = function(word)
            return result

    return Memo().__getitem__
