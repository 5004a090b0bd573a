"""The network: it scores each message's candidate parents, and then the best of them again."""

from typing import NamedTuple

import torch
from torch import Tensor, nn
from torch.nn import functional

from unbraid.methods.model.design import Design
from unbraid.methods.model.lexicon import MANNER, SUBJECT
from unbraid.methods.model.pair_features import PAIR_SCALE
from unbraid.training.model.grouping import TESTIMONY_FEATURES, earliest_ancestors, testimony

IMPOSSIBLE = -1e4

# Widths. A layer over slots costs twelve or six times one over rows, so the first round is narrow.
ROW, PAIR, HIDDEN, GROUPED, LAST, BRIEF = 64, 48, 32, 96, 48, 16
FINALISTS = 5  # The candidates that the second round scores.
_NEIGHBOURS = (-2, -1, 1, 2, 3)
_VECTOR_SCALE = 1 / 128
_NEARLY_EMPTY = 0.3
_JITTER = 0.08  # The noise on features, as a share of that on words.


class Scores(NamedTuple):
    """Logits by row and slot."""

    first: Tensor  # That the slot is the parent,
    kinship: Tensor  # that it is in the same conversation, whatever the others are,
    second: Tensor  # and for the slots in `finalists`, that it is the parent after all.
    finalists: Tensor


class _FirstRound(NamedTuple):
    message: Tensor  # By row,
    subject: Tensor
    hidden: Tensor  # and by row and slot.
    logits: Tensor
    kinship: Tensor


def _layer(inputs: int, outputs: int) -> nn.Module:
    return nn.Sequential(nn.Linear(inputs, outputs), nn.ReLU(inplace=True))


def _rows_of(table: Tensor, rows: Tensor) -> Tensor:
    """Indexing, in the form whose gradient torch is quickest at."""
    return table.index_select(0, rows.flatten()).view(-1, rows.shape[1], table.shape[1])


class Network(nn.Module):
    def __init__(self, design: Design) -> None:
        super().__init__()
        self.design = design
        self.message = nn.Sequential(
            _layer(len(design.message_features) + 3 * MANNER + 1, GROUPED), _layer(GROUPED, ROW)
        )
        self.pair = nn.Linear(len(design.pair_features) + 1, PAIR, bias=False)
        self.as_reply = nn.Linear(ROW, PAIR)
        self.as_parent = nn.Linear(ROW, PAIR, bias=False)
        self.first = _layer(PAIR, HIDDEN)
        self.first_scores = nn.Linear(HIDDEN, 2)

        self.state = _layer(ROW + 2 * HIDDEN + 2 + TESTIMONY_FEATURES, ROW)
        self.as_neighbour = _layer(ROW + HIDDEN + 1, BRIEF)
        self.own = _layer(ROW + len(_NEIGHBOURS) * BRIEF, ROW)
        self.own_term = nn.Linear(ROW, GROUPED)
        self.own_key = nn.Linear(ROW, BRIEF)
        self.parent_key = nn.Linear(ROW, BRIEF)
        self.opening_key = nn.Linear(ROW, BRIEF // 2)
        inputs = 2 * HIDDEN + 2 * BRIEF + BRIEF // 2 + TESTIMONY_FEATURES + 8
        self.grouped = nn.Linear(inputs, GROUPED, bias=False)
        self.second = _layer(GROUPED, LAST)
        self.second_score = nn.Linear(LAST, 1)

    def forward(
        self,
        words: Tensor,
        messages: Tensor,
        pairs: Tensor,
        distances: Tensor,
        links: Tensor,
        noise: Tensor | None = None,
    ) -> Scores:
        """The arguments are those of `Inputs`, and in training how much to blur each row."""
        rows = torch.arange(distances.shape[0])
        parents = rows[:, None] - distances
        real = (distances > 0).float()
        usable = real + (torch.arange(distances.shape[1]) == 0)
        first = self._first_round(*self._read(words, messages, noise), pairs, parents, real, usable)
        second, finalists = self._second_round(first, distances, parents, links, real, usable)
        return Scores(first.logits, first.kinship, second, finalists)

    def probabilities(self, *inputs: Tensor) -> Tensor:
        """That each slot is the parent."""
        first, _, second, finalists = self(*inputs)
        return torch.zeros_like(first).scatter(1, finalists, second.softmax(dim=1))

    def _read(self, words: Tensor, features: Tensor, noise: Tensor | None) -> tuple[Tensor, Tensor]:
        """Each message as the network sees it, and its subject.

        A subject is only ever compared with another, so that none can be learned by heart.
        """
        vectors = words.float() * _VECTOR_SCALE
        subject, manner, ends = vectors.split([SUBJECT, MANNER, 2 * MANNER], dim=1)
        said = subject.norm(dim=1, keepdim=True)
        manner = torch.cat([2 * manner / (manner.norm(dim=1, keepdim=True) + 1), ends], dim=1)
        if noise is not None:
            manner = manner + (torch.rand_like(manner) - 0.5) * noise[:, None]
            features = features + (torch.rand_like(features) - 0.5) * (noise[:, None] * _JITTER)
        message = self.message(torch.cat([features, manner, (said + 1).log()], dim=1))
        return message, subject * (2 / (said + _NEARLY_EMPTY))

    def _first_round(
        self,
        message: Tensor,
        subject: Tensor,
        pairs: Tensor,
        parents: Tensor,
        real: Tensor,
        usable: Tensor,
    ) -> _FirstRound:
        slots = parents.shape[1]
        likeness = (subject[:, None] @ _rows_of(subject, parents).mT)[:, 0] * real * PAIR_SCALE
        planes = torch.cat([pairs.flatten(1).float(), likeness.view(1, -1)])
        sides = _rows_of(self.as_parent(message), parents) + self.as_reply(message)[:, None]
        pair = torch.addmm(sides.view(-1, PAIR), planes.T, self.pair.weight.T / PAIR_SCALE)
        hidden = self.first(pair.relu_())
        logits, kinship = self.first_scores(hidden).view(-1, slots, 2).unbind(dim=2)
        logits = logits + (1 - usable) * IMPOSSIBLE
        return _FirstRound(message, subject, hidden.view(-1, slots, HIDDEN), logits, kinship)

    def _second_round(
        self,
        first: _FirstRound,
        distances: Tensor,
        parents: Tensor,
        links: Tensor,
        real: Tensor,
        usable: Tensor,
    ) -> tuple[Tensor, Tensor]:
        """Each finalist knows its conversation, its rivals, and where the next messages went."""
        windows, rows, slots = self.design.windows, parents[:, 0], parents.shape[1]
        hidden, chances = first.hidden, first.logits.softmax(dim=1)
        kin = (first.kinship / 2).tanh() * real
        finalists = first.logits[:, 1:].topk(FINALISTS, dim=1).indices + 1
        finalists = torch.cat([torch.zeros_like(finalists[:, :1]), finalists], dim=1)

        def of_finalists(by_slot: Tensor) -> Tensor:
            return by_slot.gather(1, finalists)

        best = parents.gather(1, first.logits.argmax(dim=1, keepdim=True))[:, 0]
        best = torch.where(links > 0, rows - links, best)
        openings = earliest_ancestors(best, parents, rows, windows.parents)
        roots = best.gather(0, openings.flatten()).view(-1, slots)
        # The first slot stands for a new conversation, whatever the first round chose.
        roots = torch.cat([rows[:, None], roots[:, 1:]], dim=1)
        together = (of_finalists(roots)[:, :, None] == roots[:, None]).float() * usable[:, None]
        told = testimony(kin, chances * real, distances, of_finalists(distances), windows)

        expected = (chances[:, None] @ hidden)[:, 0]
        doubt = [chances[:, :1], chances.amax(dim=1, keepdim=True)]
        state = self.state(
            torch.cat([first.message, expected, hidden[:, 0], told[:, 0], *doubt], 1)
        )
        brief = self.as_neighbour(torch.cat([first.message, expected, chances[:, :1]], dim=1))
        own = self.own(torch.cat([state, *_neighbours(brief, real)], dim=1))

        parent, opening, is_real = map(of_finalists, (parents, openings, real))
        key = _rows_of(self.parent_key(state), parent)
        since = ((rows[:, None] - opening).float() + 1).log() / 4
        whole = (of_finalists(roots) == opening).float()
        likeness = (first.subject[:, None] @ _rows_of(first.subject, opening).mT)[:, 0]
        newer = (distances.float()[:, None] < of_finalists(distances).float()[:, :, None]).float()
        tallies = together @ torch.stack([chances, kin / 4, usable / 4], dim=2)
        numbers = [of_finalists(chances), (newer * together).amax(dim=2)]
        numbers += [value * is_real for value in (since, whole, likeness)]
        parts = [
            _rows_of(hidden.flatten(0, 1), rows[:, None] * slots + finalists),
            (together * (0.15 + chances / 2)[:, None]) @ hidden,
            key,
            key * self.own_key(own)[:, None],
            _rows_of(self.opening_key(first.message), opening) * is_real[:, :, None],
            told,
            tallies,
            torch.stack(numbers, dim=2),
        ]
        grouped = self.grouped(torch.cat(parts, dim=2)) + self.own_term(own)[:, None]
        logits = self.second_score(self.second(grouped.relu_().flatten(0, 1)))
        return logits.view(-1, FINALISTS + 1) + (1 - of_finalists(usable)) * IMPOSSIBLE, finalists


def _neighbours(values: Tensor, real: Tensor) -> list[Tensor]:
    """Those of the rows just before and after each, with zeros past the ends of its channel."""
    # A row has a candidate in slot n exactly when n rows of its own channel come before it.
    return [
        functional.pad(values, (0, 0, -step, 0))[:step] * real[:, -step, None]
        if step < 0
        else functional.pad(values * real[:, step, None], (0, 0, 0, step))[step:]
        for step in _NEIGHBOURS
    ]
