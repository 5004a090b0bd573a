"""Notice a server that drops part of a long prompt and answers as if all was well.

Ollama drops the start, and with it the instructions. The only sign is its count of prompt tokens,
which sticks at the size of its context, or in later versions at just over half of that.
"""

from collections import defaultdict

_SMALLEST_CONTEXT = 256
_NEARBY = 16


class TruncationDetector:
    """Judges each count by the earlier ones, since we do not know the model's tokenizer."""

    def __init__(self) -> None:
        self._sizes: defaultdict[int, set[int]] = defaultdict(set)  # Our estimates, by count.
        self._lowest_ratio: float | None = None

    def was_cut(self, estimate: int, count: int) -> bool:
        """Whether a prompt that we put at `estimate` tokens was cut, if `count` were read."""
        if count < _SMALLEST_CONTEXT or estimate < count * 0.6:
            return False
        self._sizes[count].add(estimate)
        repeats = len(self._sizes[count])
        # Truncation shows as a spike at one count. In a long run, nearby counts otherwise repeat
        # too.
        around = range(count - _NEARBY, count + _NEARBY + 1)
        stands_out = sum(len(self._sizes.get(other, ())) for other in around) <= repeats * 4 // 3
        if _is_round(count):
            too_few = count / estimate < 0.85 * (self._lowest_ratio or 0.8)
            cut = too_few or (stands_out and repeats >= 2)
        else:
            # Some gateways give every prompt the same count.
            cut = stands_out and repeats >= 5 and len(self._sizes) > 1
        if not cut:
            self._lowest_ratio = min(self._lowest_ratio or 9.0, count / estimate)
        return cut


def _is_round(count: int) -> bool:
    """A power of two, but for the few tokens that a server keeps or reserves."""
    return count > 500 and any((count + extra).bit_count() == 1 for extra in range(-4, 2))
