"""What the first round's choices for other messages say about a message's candidates."""

import torch
from torch import Tensor

from unbraid.methods.model.design import Windows

TESTIMONY_FEATURES = 6


def earliest_ancestors(parent: Tensor, candidates: Tensor, rows: Tensor, window: int) -> Tensor:
    """Where each candidate's conversation began, as far as its row's window shows."""
    jumps = [parent]
    for _ in range(window.bit_length() - 1):
        jumps.append(jumps[-1].gather(0, jumps[-1]))
    top, oldest = candidates, rows[:, None] - window
    for jump in reversed(jumps):
        ancestor = jump.gather(0, top.flatten()).view(-1, candidates.shape[1])
        top = torch.where(ancestor >= oldest, ancestor, top)
    return top


class Witnesses:
    """How far the next messages tie a row to its candidates, or set the two apart.

    A later message that belongs with both joins them. One that belongs with only one parts them.
    `kinship` runs from -1 to 1, and it and `chances` are 0 for a slot without a candidate.
    """

    def __init__(
        self, kinship: Tensor, chances: Tensor, distances: Tensor, windows: Windows
    ) -> None:
        self._count = windows.witnesses
        self._width = windows.parents + windows.witnesses + 1
        empty = torch.zeros(distances.shape[0] + self._count, self._width)
        self._tables = [empty.scatter(1, distances, part).flatten() for part in (kinship, chances)]

    def testimony(self, rows: Tensor, distances: Tensor) -> Tensor:
        """By row and distance. Each row's first distance must be 0, for itself."""
        steps = torch.arange(1, self._count + 1) * (self._width + 1)
        # By row, distance and witness: where that witness's view lies in a flat table.
        cells = ((rows[:, None] * self._width + distances)[:, :, None] + steps).flatten()
        shape = -1, distances.shape[1], self._count
        kin, reply = (table.gather(0, cells).view(shape) for table in self._tables)
        near, apart = kin.relu(), (-kin).relu()
        own = torch.stack([near[:, 0], reply[:, 0], apart[:, 0]], dim=2)
        counts = [near @ own, apart @ own[:, :, :2], reply.sum(dim=2, keepdim=True)]
        return (torch.cat(counts, dim=2) + 1).log()
