"""A cache for a function of one word."""

from collections.abc import Callable
from typing import TypeVar

Result = TypeVar("Result")


def memoized(function: Callable[[str], Result], size: int = 1 << 17) -> Callable[[str], Result]:
    """Starts afresh when it is full. A hit costs less than in `lru_cache`, which keeps an order."""

    class Memo(dict[str, Result]):
        def __missing__(self, word: str) -> Result:
            if len(self) >= size:
                self.clear()
            result = self[word] = function(word)
            return result

    return Memo().__getitem__
