"""What a network was trained to read. It travels with the weights, which depend on it."""

from dataclasses import dataclass

_WIDEST_WINDOW = 127  # Candidates are ranked with their distance in seven bits,
_LONGEST_FORESIGHT = 56  # and turns are bits of one 64-bit number.
_LONGEST_MEMORY = 2000


@dataclass(frozen=True)
class Windows:
    """How far the model looks, in messages."""

    parents: int = 100  # A parent is sought among this many earlier messages.
    candidates: int = 11  # The network scores the likeliest of those.
    memory: int = 200  # Names, habits and the rarity of words are learned from this many.
    foresight: int = 32  # A message's features read this many later ones.
    witnesses: int = 8  # The second round reads the first round's scores for this many later ones.

    def __post_init__(self) -> None:
        if not (
            all(isinstance(size, int) for size in vars(self).values())
            and 0 < self.candidates < self.parents <= _WIDEST_WINDOW
            and self.parents <= self.memory <= _LONGEST_MEMORY
            and 0 < self.witnesses <= self.foresight <= _LONGEST_FORESIGHT
        ):
            raise ValueError("its window sizes are out of range")

    @property
    def network_context(self) -> int:
        """The second round reads the first over a window, which reads a window further back."""
        return 2 * self.parents

    @property
    def history(self) -> int:
        """A row reads the mentions in its memory, and each was found from a memory of its own."""
        return self.network_context + 2 * self.memory + 1

    @property
    def look_ahead(self) -> int:
        return self.witnesses + self.foresight


@dataclass(frozen=True)
class Design:
    """The windows, and the names of the features in the order that the network takes them."""

    windows: Windows
    message_features: tuple[str, ...]
    pair_features: tuple[str, ...]
