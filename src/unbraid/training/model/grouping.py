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


def subjects_so_far(subjects: Tensor, parent: Tensor, share: Tensor, reach: int) -> Tensor:
    """Each row's subject, plus those of up to seven ancestors. `share` fades each step.

    It follows no link from a row that is more than `reach` back, so the window stays bounded.
    """
    rows = torch.arange(parent.shape[0])
    for _ in range(3):
        subjects = subjects + share[:, None] * subjects.index_select(0, parent)
        share, parent = share * share.gather(0, parent), parent.gather(0, parent)
        share = share * (rows - parent <= reach // 2)
    return subjects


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
        # By witness, distance and row: where that witness's view lies in a flat table.
        cells = (steps[:, None, None] + (rows * self._width + distances.T)).flatten()
        shape = self._count, distances.shape[1], -1
        kin, reply = (table.gather(0, cells).view(shape) for table in self._tables)
        near = kin.relu()
        apart = near - kin
        own = near[:, :1], reply[:, :1], apart[:, :1]
        votes = [*(near * view for view in own), *(apart * view for view in own[:2]), reply]
        return (torch.stack([vote.sum(dim=0) for vote in votes]) + 1).log().permute(2, 1, 0)

    def replies(self, rows: Tensor) -> Tensor:
        """By row: the chance that each of the next messages answers it."""
        steps = torch.arange(1, self._count + 1) * (self._width + 1)
        cells = (rows[:, None] * self._width + steps).flatten()
        return self._tables[1].gather(0, cells).view(-1, self._count)
