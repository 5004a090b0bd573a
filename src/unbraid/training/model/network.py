"""The network: it scores each message's candidate parents, groups them, and scores again."""

import torch
from torch import Tensor, nn
from torch.nn import functional

from unbraid.methods.model.encoder import DIMENSIONS
from unbraid.methods.model.message_features import NO_WORD, VOCABULARY
from unbraid.methods.model.transcript import CANDIDATES, WINDOW

SLOTS = CANDIDATES + 1
IMPOSSIBLE = -1e4
_MESSAGE_FEATURES, _PAIR_FEATURES = 51, 53
_AXES = 64
_LEADING_WORDS = 3  # The last word and the first two keep their places; the rest are a bag.
_DOUBT_FEATURES, _GROUP_FEATURES = 3, 4


def _layer(inputs: int, outputs: int) -> nn.Module:
    return nn.Sequential(nn.Linear(inputs, outputs), nn.ReLU())


class _SlotLayer(nn.Module):
    """A layer over every slot, plus a term that is worked out once for its row."""

    def __init__(self, inputs: int, width: int) -> None:
        super().__init__()
        self.weight = nn.Parameter(torch.empty(inputs, width).uniform_(-1, 1) / inputs**0.5)
        self.context = nn.Linear(width, width)

    def forward(self, slots: Tensor, row: Tensor) -> Tensor:
        mapped: Tensor = slots @ self.weight + self.context(row)[:, None]
        return mapped.relu().flatten(0, 1)


class Meaning(nn.Module):
    """Sentence embeddings, centred, and seen along the main axes of the training chat."""

    centre: Tensor
    axes: Tensor

    def __init__(self, sample: Tensor | None = None) -> None:
        super().__init__()
        sample = torch.eye(DIMENSIONS) if sample is None else sample
        self.register_buffer("centre", sample.mean(dim=0))
        axes = torch.linalg.eigh(sample.T.cov()).eigenvectors[:, -_AXES:]
        self.register_buffer("axes", axes.contiguous())

    def forward(self, meanings: Tensor, parents: Tensor) -> tuple[Tensor, Tensor]:
        """Each row along the axes, and its likeness to each slot, both scaled to about 1."""
        centred = meanings - self.centre
        likeness = (functional.embedding(parents, centred) @ centred[:, :, None])[:, :, 0]
        return 3 * centred @ self.axes, 3 * likeness


class Network(nn.Module):
    """Pair tensors stay two-dimensional, so that ONNX Runtime fuses each layer into one call."""

    def __init__(self, meaning: Meaning | None = None, width: int = 64) -> None:
        super().__init__()
        self.meaning = meaning
        axes, likeness = (_AXES, 1) if meaning else (0, 0)
        word, summary, hidden, member = width // 4, width // 4, width * 3 // 4, width * 3 // 8
        self.embedding = nn.Embedding(VOCABULARY, word)
        nn.init.normal_(self.embedding.weight, std=0.02)
        self.text_dropout = nn.Dropout(0.3)
        self.message = nn.Sequential(
            _layer(_MESSAGE_FEATURES + axes + (_LEADING_WORDS + 1) * word, 2 * width),
            _layer(2 * width, width),
        )
        self.as_parent = nn.Linear(width, summary)
        self.as_reply = nn.Linear(width, summary)

        self.pair = _SlotLayer(_PAIR_FEATURES + likeness + 2 * summary, width)
        self.first = _layer(width, hidden)
        self.first_score = nn.Linear(hidden, 1)

        self.state = _layer(width + 2 * hidden + _DOUBT_FEATURES, width)
        self.parent_state = nn.Linear(width, summary)
        self.member = _layer(hidden, member)
        self.grouped = _SlotLayer(hidden + member + summary + _GROUP_FEATURES, width)
        self.second = _layer(width, width // 2)
        self.second_score = nn.Linear(width // 2, 1)

    def forward(
        self,
        words: Tensor,
        messages: Tensor,
        pairs: Tensor,
        distances: Tensor,
        links: Tensor,
        meanings: Tensor,
    ) -> tuple[Tensor, Tensor]:
        """Each round's scores, by row and slot. The arguments are those of `Inputs`."""
        rows = torch.arange(distances.shape[0])
        parents = rows[:, None] - distances
        empty = (distances == 0) & (torch.arange(SLOTS) > 0)
        closed = empty * IMPOSSIBLE
        if self.meaning:
            along_axes, likeness = self.meaning(meanings, parents)
            messages = torch.cat([messages, self.text_dropout(along_axes)], dim=1)
            pairs = torch.cat([pairs, (likeness * (distances > 0))[None]])
        message = self._read(words, messages)

        parent = functional.embedding(parents, self.as_parent(message))
        match = parent * self.as_reply(message)[:, None]
        pair = torch.cat([pairs.permute(1, 2, 0).to(parent.dtype), parent, match], dim=2)
        hidden = self.first(self.pair(pair, message))
        first = self.first_score(hidden).view(-1, SLOTS).float() + closed

        chances = first.softmax(dim=1)
        best = parents.gather(1, first.argmax(dim=1, keepdim=True))[:, 0]
        together = _same_conversation(torch.where(links > 0, rows - links, best), parents, rows)
        together = together * ~empty[:, None]
        return first, self._regroup(message, hidden, chances, parents, together) + closed

    def _read(self, words: Tensor, features: Tensor) -> Tensor:
        vectors = self.embedding(words)
        present = (words != NO_WORD).float()
        bag = (present[:, None] @ vectors)[:, 0] / (present.sum(dim=1, keepdim=True) + 1).sqrt()
        text = torch.cat([vectors[:, :_LEADING_WORDS].flatten(1), bag], dim=1)
        message: Tensor = self.message(torch.cat([features, self.text_dropout(text)], dim=1))
        return message

    def _regroup(
        self, message: Tensor, hidden: Tensor, chances: Tensor, parents: Tensor, together: Tensor
    ) -> Tensor:
        """Score again, now that each candidate knows its conversation and its rivals."""
        member = self.member(hidden).view(chances.shape[0], SLOTS, -1)
        hidden = hidden.view(chances.shape[0], SLOTS, -1)
        chance = chances[:, :, None]
        pooled = together @ torch.cat([member * 0.25, chance, torch.full_like(chance, 0.25)], dim=2)
        expected = (chances[:, None] @ hidden)[:, 0]
        doubt = [chances[:, :1], chances.amax(dim=1, keepdim=True), pooled[:, :, -2].amax(1, True)]
        state = self.state(torch.cat([message, expected, hidden[:, 0], *doubt], dim=1))

        parent = functional.embedding(parents, self.parent_state(state))
        newer = (parents[:, None, :] > parents[:, :, None]) * together
        parts = [hidden, pooled, parent, chance, newer.amax(dim=2, keepdim=True)]
        grouped = torch.cat([part.to(hidden.dtype) for part in parts], dim=2)
        grouped = self.grouped(grouped, state)
        scores: Tensor = self.second_score(self.second(grouped)).view(-1, SLOTS).float()
        return scores


def _same_conversation(parent: Tensor, candidates: Tensor, rows: Tensor) -> Tensor:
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
