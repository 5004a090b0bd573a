"""The settings of a fine-tuning run."""

from dataclasses import dataclass

from unbraid.errors import UnbraidError


@dataclass(frozen=True, slots=True)
class Recipe:
    """What decides the weights after each step."""

    batch_size: int = 4
    learning_rate: float = 5e-4
    rank: int = 16
    max_tokens: int = 512
    seed: int = 0

    def __post_init__(self) -> None:
        if min(self.batch_size, self.rank) < 1 or self.max_tokens < 16:
            raise UnbraidError("--batch-size and --rank must be at least 1, and --max-tokens 16.")
        if not 0 < self.learning_rate <= 1:
            raise UnbraidError("--learning-rate must be above 0, and at most 1.")
