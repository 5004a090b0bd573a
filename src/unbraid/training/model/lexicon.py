"""What the network knows of words before it is trained: a small fixed vector for each."""

import torch
from torch import Tensor, nn
from torch.nn import functional

from unbraid.methods.model.message_features import NAME, NO_WORD, WORD_HASHES

UNKNOWN = NAME + 1
FIRST_WORD = UNKNOWN + 1
SIZE = 1 << 15
DIMENSIONS = 32
SCALE = 256  # Vectors are stored as bytes.
_NEARLY_EMPTY = 0.05


class Lexicon(nn.Module):
    """Words are numbered by how many people use them, and are found by their hash alone."""

    ids: Tensor
    vectors: Tensor

    def __init__(self) -> None:
        super().__init__()
        self.register_buffer("ids", torch.full((WORD_HASHES,), UNKNOWN, dtype=torch.int16))
        self.register_buffer("vectors", torch.zeros(SIZE, DIMENSIONS, dtype=torch.int8))
        self.ids[NO_WORD], self.ids[NAME] = NO_WORD, NAME

    def look_up(self, hashes: Tensor) -> Tensor:
        return self.ids.gather(0, hashes.flatten()).view(hashes.shape).long()

    def forward(self, ids: Tensor) -> tuple[Tensor, Tensor]:
        """Each row's subject, of about unit length, and how much its words said."""
        total = functional.embedding(ids, self.vectors).float().sum(dim=1) / SCALE
        length = (total * total).sum(dim=1, keepdim=True).sqrt()
        return total / (length + _NEARLY_EMPTY), (length + 1).log()
