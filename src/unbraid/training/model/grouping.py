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


def testimony(
    kinship: Tensor, chances: Tensor, distances: Tensor, finalists: Tensor, windows: Windows
) -> Tensor:
    """How far the next messages tie a row to each of its finalists, or set the two apart.

    A later message that belongs with both joins them. One that belongs with only one parts them.
    `kinship` runs from -1 to 1, and it and `chances` are 0 for a slot without a candidate.
    `finalists` are distances.
    """
    count, witnesses = distances.shape[0], windows.witnesses
    width = windows.parents + witnesses + 1
    steps = torch.arange(1, witnesses + 1) * (width + 1)
    # By row, finalist and witness: where that witness's view of that finalist lies in a flat table.
    cells = ((torch.arange(count)[:, None] * width + finalists)[:, :, None] + steps).flatten()

    def as_witnessed(by_slot: Tensor) -> Tensor:
        by_distance = torch.zeros(count + witnesses, width).scatter(1, distances, by_slot)
        return by_distance.flatten().gather(0, cells).view(-1, finalists.shape[1], witnesses)

    kin, reply = as_witnessed(kinship), as_witnessed(chances)
    near, apart = kin.relu(), (-kin).relu()
    own = torch.stack([near[:, 0], reply[:, 0], apart[:, 0]], dim=2)
    counts = [near @ own, apart @ own[:, :, :2], reply.sum(dim=2, keepdim=True)]
    return (torch.cat(counts, dim=2) + 1).log()
