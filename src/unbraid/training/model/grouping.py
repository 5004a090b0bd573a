"""What the first round's choices for other messages say about a message's candidates."""

import torch
from torch import Tensor

from unbraid.methods.model.transcript import SLOTS, WINDOW, WITNESSES

TESTIMONY_FEATURES = 6


def same_conversation(parent: Tensor, candidates: Tensor, rows: Tensor) -> Tensor:
    """Whether two of a row's candidates have a common ancestor, by links made within its window."""
    jumps = [parent]
    for _ in range(WINDOW.bit_length() - 1):
        jumps.append(jumps[-1].index_select(0, jumps[-1]))
    top, oldest = candidates, rows[:, None] - WINDOW
    for jump in reversed(jumps):
        ancestor = jump.gather(0, top.flatten()).view(-1, SLOTS)
        top = torch.where(ancestor >= oldest, ancestor, top)
    top = parent.gather(0, top.flatten()).view(-1, SLOTS)
    # The first slot stands for a new conversation, whatever the first round chose.
    top = torch.cat([rows[:, None], top[:, 1:]], dim=1)
    return (top[:, :, None] == top[:, None, :]).float()


def testimony(kinship: Tensor, chances: Tensor, distances: Tensor, rows: Tensor) -> Tensor:
    """How far the next messages tie a row to each of its candidates, or set the two apart.

    A later message that belongs with both joins them. One that belongs with only one parts them.
    `kinship` runs from -1 to 1, and it and `chances` are 0 for a slot without a candidate.
    """
    width = WINDOW + WITNESSES + 1
    steps = torch.arange(1, WITNESSES + 1) * (width + 1)
    # By row, slot and witness: where that witness's view of that slot lies in a flat table.
    cells = ((rows[:, None] * width + distances)[:, :, None] + steps).flatten()

    def as_witnessed(by_slot: Tensor) -> Tensor:
        by_distance = torch.zeros(rows.shape[0] + WITNESSES, width).scatter(1, distances, by_slot)
        return by_distance.flatten().gather(0, cells).view(-1, SLOTS, WITNESSES)

    kin, reply = as_witnessed(kinship), as_witnessed(chances)
    near, apart = kin.relu(), (-kin).relu()
    own = torch.stack([near[:, 0], reply[:, 0], apart[:, 0]], dim=2)
    counts = [near @ own, apart @ own[:, :, :2], reply.sum(dim=2, keepdim=True)]
    return (torch.cat([count.float() for count in counts], dim=2) + 1).log()
