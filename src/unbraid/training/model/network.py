"""The network: it scores each message's candidate parents, groups them, and scores again."""

from typing import NamedTuple

import torch
from torch import Tensor, nn
from torch.nn import functional

from unbraid.methods.model.message_features import NO_WORD
from unbraid.methods.model.pair_features import PAIR_FEATURES, PAIR_SCALE
from unbraid.methods.model.transcript import SLOTS
from unbraid.training.model.grouping import TESTIMONY_FEATURES, same_conversation, testimony
from unbraid.training.model.lexicon import DIMENSIONS, FIRST_WORD, UNKNOWN, Lexicon

IMPOSSIBLE = -1e4
_MESSAGE_FEATURES = 51
# Only the commonest words get weights of their own. With more, it learns the logs by heart.
_LEARNED_WORDS = FIRST_WORD + 300
_LEADING_WORDS = 3  # The last word and the first two keep their places; the rest are a bag.
_DOUBT_FEATURES, _GROUP_FEATURES = 3, 5


class Scores(NamedTuple):
    """Logits by row and slot."""

    first: Tensor  # That the slot is the parent,
    kinship: Tensor  # that it is in the same conversation, whatever the others are,
    second: Tensor  # and that it is the parent, on second thoughts.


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


class Network(nn.Module):
    """Pair tensors stay two-dimensional, so that ONNX Runtime fuses each layer into one call."""

    def __init__(self, lexicon: Lexicon, width: int = 64) -> None:
        super().__init__()
        self.lexicon = lexicon
        word, summary, hidden, member = width // 4, width // 4, width * 3 // 4, width * 3 // 8
        self.embedding = nn.Embedding(_LEARNED_WORDS, word)
        nn.init.normal_(self.embedding.weight, std=0.02)
        self.text_dropout = nn.Dropout(0.3)
        self.message = nn.Sequential(
            _layer(_MESSAGE_FEATURES + 1 + DIMENSIONS + (_LEADING_WORDS + 1) * word, 2 * width),
            _layer(2 * width, width),
        )
        self.as_parent = nn.Linear(width, summary)
        self.as_reply = nn.Linear(width, summary)

        self.pair = _SlotLayer(PAIR_FEATURES + 1 + 2 * summary, width)
        self.first = _layer(width, hidden)
        self.first_scores = nn.Linear(hidden, 2)

        self.state = _layer(width + 2 * hidden + _DOUBT_FEATURES + TESTIMONY_FEATURES, width)
        self.parent_state = nn.Linear(width, summary)
        self.member = _layer(hidden, member)
        self.grouped = _SlotLayer(
            hidden + member + summary + _GROUP_FEATURES + TESTIMONY_FEATURES, width
        )
        self.second = _layer(width, width // 2)
        self.second_score = nn.Linear(width // 2, 1)

    def forward(
        self, words: Tensor, messages: Tensor, pairs: Tensor, distances: Tensor, links: Tensor
    ) -> Scores:
        """The arguments are those of `Inputs`."""
        rows = torch.arange(distances.shape[0])
        parents = rows[:, None] - distances
        real = (distances > 0).float()
        usable = real + (torch.arange(SLOTS) == 0)
        closed = (1 - usable) * IMPOSSIBLE

        message, subject = self._read(words, messages)
        hidden = self._compare(message, subject, pairs, parents, real)
        first, kinship = self.first_scores(hidden).view(-1, SLOTS, 2).float().unbind(dim=2)
        first = first + closed

        chances, kin = first.softmax(dim=1), (kinship / 2).tanh() * real
        best = parents.gather(1, first.argmax(dim=1, keepdim=True))[:, 0]
        together = same_conversation(torch.where(links > 0, rows - links, best), parents, rows)
        told = testimony(kin, chances * real, distances, rows)
        second = self._regroup(
            message, hidden, chances, kin, parents, together * usable[:, None], told
        )
        return Scores(first, kinship, second + closed)

    def _read(self, words: Tensor, features: Tensor) -> tuple[Tensor, Tensor]:
        """Each message as the network sees it, and its subject."""
        ids = self.lexicon.look_up(words)
        subject, said = self.lexicon(ids[:, 1:])
        vectors = self.embedding(ids.masked_fill(ids >= _LEARNED_WORDS, UNKNOWN))
        present = (words != NO_WORD).float()
        bag = (present[:, None] @ vectors)[:, 0] / (present.sum(dim=1, keepdim=True) + 1).sqrt()
        text = torch.cat([vectors[:, :_LEADING_WORDS].flatten(1), bag, 2 * subject], dim=1)
        return self.message(torch.cat([features, said, self.text_dropout(text)], dim=1)), subject

    def _compare(
        self, message: Tensor, subject: Tensor, pairs: Tensor, parents: Tensor, real: Tensor
    ) -> Tensor:
        """The first round's view of each slot."""
        parent = functional.embedding(parents, self.as_parent(message))
        match = parent * self.as_reply(message)[:, None]
        likeness = functional.embedding(parents, subject) @ (2 * subject)[:, :, None]
        features = pairs.flatten(1).T.view(-1, SLOTS, PAIR_FEATURES).float() * (1 / PAIR_SCALE)
        parts = [features, parent, match, likeness * real[:, :, None]]
        pair = torch.cat([part.to(parent.dtype) for part in parts], dim=2)
        hidden: Tensor = self.first(self.pair(pair, message))
        return hidden

    def _regroup(
        self,
        message: Tensor,
        hidden: Tensor,
        chances: Tensor,
        kin: Tensor,
        parents: Tensor,
        together: Tensor,
        told: Tensor,
    ) -> Tensor:
        """Score again, now that each candidate knows its conversation, rivals and witnesses."""
        member = self.member(hidden).view(chances.shape[0], SLOTS, -1)
        hidden = hidden.view(chances.shape[0], SLOTS, -1)
        chance = chances[:, :, None]
        pooled = together @ torch.cat([member * 0.25, chance, torch.full_like(chance, 0.25)], dim=2)
        expected = (chances[:, None] @ hidden)[:, 0]
        doubt = [chances[:, :1], chances.amax(dim=1, keepdim=True), pooled[:, :, -2].amax(1, True)]
        state = self.state(torch.cat([message, expected, hidden[:, 0], told[:, 0], *doubt], dim=1))

        parent = functional.embedding(parents, self.parent_state(state))
        newer = ((parents[:, None, :] > parents[:, :, None]) * together).amax(dim=2, keepdim=True)
        parts = [hidden, pooled, parent, told, chance, kin[:, :, None], newer]
        grouped = torch.cat([part.to(hidden.dtype) for part in parts], dim=2)
        grouped = self.grouped(grouped, state)
        scores: Tensor = self.second_score(self.second(grouped)).view(-1, SLOTS).float()
        return scores
