"""The bundled word vectors. A vector points at its term's meaning, and its length is its weight."""

from dataclasses import dataclass
from functools import cache, cached_property
from pathlib import Path
from zlib import crc32

import numpy as np
from numpy.typing import NDArray

BUNDLED = Path(__file__).with_name("vectors.npz")
DIMENSIONS = 128
_UNKNOWN_WEIGHT = 0.65  # Of a term that has no vector. The median term that has one weighs 1.

Keys = NDArray[np.uint32]
Floats = NDArray[np.float32]


def key_of(term: str) -> int:
    """The number that stands for a term, so that no file of ours holds readable words."""
    return crc32(term.encode(errors="replace"))


@dataclass(frozen=True)
class WordVectors:
    keys: Keys  # Sorted.
    directions: NDArray[np.int8]
    scales: Floats

    def __contains__(self, key: int) -> bool:
        return key in self._known

    @cached_property
    def _known(self) -> frozenset[int]:
        return frozenset(self.keys.tolist())

    def of(self, keys: Keys) -> tuple[Floats, Floats]:
        """A vector for each term, and its weight on an axis of its own.

        A known term has only the first. An unknown one has only the second: it is like no other.
        """
        rows = self.keys.searchsorted(keys).clip(max=len(self.keys) - 1)
        known = self.keys[rows] == keys
        vectors = self.directions[rows] * (self.scales[rows] * known)[:, None]
        return vectors, np.float32(_UNKNOWN_WEIGHT) * ~known


@cache
def word_vectors() -> WordVectors:
    with np.load(BUNDLED) as arrays:
        return WordVectors(arrays["keys"], arrays["directions"], arrays["scales"])


def save(path: Path, terms: list[str], vectors: Floats) -> None:
    keys, rows = np.unique(np.array(list(map(key_of, terms)), np.uint32), return_index=True)
    vectors = vectors[rows] / np.median(np.linalg.norm(vectors, axis=1))
    scales = np.abs(vectors).max(axis=1) / 127
    directions = (vectors / scales[:, None]).round().astype(np.int8)
    np.savez(path, keys=keys, directions=directions, scales=scales)


def scattered(keys: Keys) -> Floats:
    """A unit vector for each key, the same everywhere, and nearly at right angles to the others."""
    # SplitMix64, whose bits give the signs.
    steps = np.arange(1, DIMENSIONS // 64 + 1, dtype=np.uint64) * 0x9E3779B97F4A7C15
    mixed = keys.astype(np.uint64)[:, None] + steps
    mixed = (mixed ^ mixed >> 30) * 0xBF58476D1CE4E5B9
    mixed = (mixed ^ mixed >> 27) * 0x94D049BB133111EB
    bits = np.unpackbits((mixed ^ mixed >> 31).astype("<u8").view(np.uint8), axis=1)
    return (bits.astype(np.float32) * 2 - 1) * np.float32(DIMENSIONS**-0.5)


def unit(vectors: Floats) -> Floats:
    """Each row at length 1, unless it is all zeros."""
    scaled: Floats = vectors / np.linalg.norm(vectors, axis=-1, keepdims=True).clip(min=1e-9)
    return scaled


def sum_runs(vectors: Floats, lengths: NDArray[np.intp]) -> Floats:
    """The sum of each run of consecutive rows. No run is empty."""
    sums: Floats = np.add.reduceat(vectors, np.cumsum(lengths) - lengths)
    return sums
