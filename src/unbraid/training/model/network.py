"""The network: it scores each message's candidate parents, and then the best of them again."""

from typing import NamedTuple

import torch
from torch import Tensor, nn
from torch.nn import functional

from unbraid.methods.model.design import Design
from unbraid.methods.model.lexicon import MANNER, SUBJECT
from unbraid.methods.model.pair_features import PAIR_SCALE
from unbraid.training.model.grouping import (
    TESTIMONY_FEATURES,
    Witnesses,
    earliest_ancestors,
    subjects_so_far,
)
from unbraid.training.model.tiles import in_tiles, padded

IMPOSSIBLE = -1e4

# Widths. A layer over slots costs twelve or five times one over rows, so those are narrow.
READ, ROW, PAIR, HIDDEN, GROUPED, LAST, BRIEF = 96, 64, 64, 40, 64, 32, 16
FINALISTS = 4  # The candidates that the second round scores.
SURE = 0.98  # Skipping the second round above this costs next to nothing on the dev sets.
FIRST_ROUND_SHARE = 0.3  # Of the final probabilities.
_NEIGHBOURS = (-2, -1, 1, 2, 3)
_VECTOR_SCALE = 1 / 128
_NEARLY_EMPTY = 0.3
_FADING = 0.9  # How much of its parent's subject a reply inherits.
_JITTER = 0.08  # The noise on features, as a share of that on words.


class Scores(NamedTuple):
    """Logits by row and slot."""

    first: Tensor  # That the slot is the parent,
    kinship: Tensor  # that it is in the same conversation, whatever the others are,
    second: Tensor  # and for the slots in `finalists`, that it is the parent after all.
    finalists: Tensor


class _Grouping(NamedTuple):
    """The conversations that the first round's choices make. All are by row and slot."""

    distances: Tensor
    parents: Tensor
    real: Tensor  # 1 for a candidate.
    usable: Tensor  # 1 for a candidate or the first slot.
    chances: Tensor
    kin: Tensor  # From -1 to 1.
    openings: Tensor  # The earliest row of its conversation that the window shows.
    roots: Tensor  # Equal for slots in one conversation.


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
            _layer(len(design.message_features) + 3 * MANNER + 1, READ), _layer(READ, ROW)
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
        inputs = 2 * HIDDEN + 2 * BRIEF + BRIEF // 2 + TESTIMONY_FEATURES + 11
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
        first = self._first_round(*self._read(words, messages, noise), pairs, distances)
        grouping = self._group(first, distances, links)
        rows = torch.arange(distances.shape[0])
        return Scores(first.logits, first.kinship, *self._second_round(first, grouping, rows))

    def probabilities(
        self, words: Tensor, messages: Tensor, pairs: Tensor, distances: Tensor, links: Tensor
    ) -> Tensor:
        """That each slot is the parent. A sure row, or one with a link, skips the second round."""
        count = links.shape[0]
        words, distances, links = map(padded, (words.float(), distances, links))
        messages, pairs = padded(messages, axis=1), padded(pairs, axis=2)
        first = self._first_round(*self._read(words, messages, None), pairs, distances)
        grouping = self._group(first, distances, links)
        chances, roots = grouping.chances, grouping.roots
        chosen = roots.gather(1, chances.argmax(dim=1, keepdim=True))
        doubtful = (chances * (roots == chosen)).sum(dim=1) < SURE
        doubtful &= links == 0
        # The first row always goes on, so that there is one. It has nothing to choose.
        rows = (doubtful | (grouping.parents[:, 0] == 0)).nonzero()[:, 0]
        torch._check(rows.shape[0] > 0)
        logits, finalists = self._second_round(first, grouping, rows)
        mixed = chances.index_select(0, rows) * FIRST_ROUND_SHARE
        second = mixed.gather(1, finalists) + logits.softmax(dim=1) * (1 - FIRST_ROUND_SHARE)
        return chances.index_put((rows,), mixed.scatter(1, finalists, second))[:count]

    def _read(self, words: Tensor, features: Tensor, noise: Tensor | None) -> tuple[Tensor, Tensor]:
        """Each message as the network sees it, and its subject.

        A subject is only ever compared with another, so that none can be learned by heart.
        """
        vectors, features = words.float() * _VECTOR_SCALE, features.T
        subject, manner, ends = vectors.split([SUBJECT, MANNER, 2 * MANNER], dim=1)
        said = subject.norm(dim=1, keepdim=True)
        manner = torch.cat([2 * manner / (manner.norm(dim=1, keepdim=True) + 1), ends], dim=1)
        if noise is not None:
            manner = manner + (torch.rand_like(manner) - 0.5) * noise[:, None]
            features = features + (torch.rand_like(features) - 0.5) * (noise[:, None] * _JITTER)
        message = self.message(torch.cat([features, manner, (said + 1).log()], dim=1))
        return message, subject * (2 / (said + _NEARLY_EMPTY))

    def _first_round(
        self, message: Tensor, subject: Tensor, pairs: Tensor, distances: Tensor
    ) -> _FirstRound:
        slots, (parents, _, usable) = distances.shape[1], _slots(distances)
        as_parent = self.as_parent(message)

        def score_pairs(
            features: Tensor, own: Tensor, own_subject: Tensor, candidates: Tensor
        ) -> tuple[Tensor, Tensor]:
            likeness = (own_subject[:, None] @ _rows_of(subject, candidates).mT).mT
            plane = ((likeness + 1) * PAIR_SCALE).clamp(0, 255).to(torch.uint8)
            features = torch.cat([features, plane], dim=2).flatten(0, 1).float()
            sides = _rows_of(as_parent, candidates) + self.as_reply(own)[:, None]
            pair = torch.addmm(sides.view(-1, PAIR), features, self.pair.weight.T / PAIR_SCALE)
            hidden = self.first(pair.relu_())
            return hidden, self.first_scores(hidden)

        # The features are transposed as bytes, which is quicker than as floats.
        by_row = pairs.flatten(0, 1).T.reshape(-1, slots, pairs.shape[1])
        hidden, scores = in_tiles(score_pairs, by_row, message, subject, parents)
        logits, kinship = scores.view(-1, slots, 2).unbind(dim=2)
        logits = logits + (1 - usable) * IMPOSSIBLE
        return _FirstRound(message, subject, hidden.view(-1, slots, HIDDEN), logits, kinship)

    def _group(self, first: _FirstRound, distances: Tensor, links: Tensor) -> _Grouping:
        parents, real, usable = _slots(distances)
        rows = parents[:, 0]
        best = parents.gather(1, first.logits.argmax(dim=1, keepdim=True))[:, 0]
        best = torch.where(links > 0, rows - links, best)
        openings = earliest_ancestors(best, parents, rows, self.design.windows.parents)
        roots = best.gather(0, openings.flatten()).view(-1, distances.shape[1])
        # The first slot stands for a new conversation, whatever the first round chose.
        roots = torch.cat([rows[:, None], roots[:, 1:]], dim=1)
        chances, kin = first.logits.softmax(dim=1), (first.kinship / 2).tanh() * real
        return _Grouping(distances, parents, real, usable, chances, kin, openings, roots)

    def _states(self, first: _FirstRound, every: _Grouping, told: Tensor) -> tuple[Tensor, Tensor]:
        """What the first round made of each row, and of the rows around it."""
        chances, hidden = every.chances, first.hidden
        expected = (chances[:, None] @ hidden)[:, 0]
        doubt = [chances[:, :1], chances.amax(dim=1, keepdim=True)]
        state = self.state(torch.cat([first.message, expected, hidden[:, 0], told, *doubt], dim=1))
        brief = self.as_neighbour(torch.cat([first.message, expected, chances[:, :1]], dim=1))
        return state, torch.cat([state, *_neighbours(brief, every.real)], dim=1)

    def _second_round(
        self, first: _FirstRound, every: _Grouping, rows: Tensor
    ) -> tuple[Tensor, Tensor]:
        """Each finalist knows its conversation, its rivals, and where the next messages went."""

        def chosen(by_row: Tensor) -> Tensor:
            return by_row if self.training else by_row.index_select(0, rows)

        def of_finalists(by_slot: Tensor) -> Tensor:
            return by_slot.gather(1, finalists)

        distances, parents, real, usable, chances, kin, openings, roots = map(chosen, every)
        finalists = chosen(first.logits)[:, 1:].topk(FINALISTS, dim=1).indices + 1
        finalists = torch.cat([torch.zeros_like(finalists[:, :1]), finalists], dim=1)
        together = (of_finalists(roots)[:, :, None] == roots[:, None]).float() * usable[:, None]

        witnesses = Witnesses(
            every.kin, every.chances * every.real, every.distances, self.design.windows
        )
        itself = witnesses.testimony(every.parents[:, 0], every.distances[:, :1])[:, 0]
        state, around = self._states(first, every, itself)
        own, hidden = self.own(chosen(around)), chosen(first.hidden)

        parent, opening, is_real = map(of_finalists, (parents, openings, real))
        key = _rows_of(self.parent_key(state), parent)
        since = ((rows[:, None] - opening).float() + 1).log() / 4
        whole = (of_finalists(roots) == opening).float()
        likenesses = self._likenesses(first.subject, every, witnesses, rows, parent, opening)
        newer = (distances.float()[:, None] < of_finalists(distances).float()[:, :, None]).float()
        numbers = [of_finalists(chances), (newer * together).amax(dim=2)]
        numbers += [value * is_real for value in (since, whole, *likenesses)]
        parts = [
            _rows_of(first.hidden.flatten(0, 1), rows[:, None] * distances.shape[1] + finalists),
            (together * (0.15 + chances / 2)[:, None]) @ hidden,
            key,
            key * self.own_key(own)[:, None],
            _rows_of(self.opening_key(first.message), opening) * is_real[:, :, None],
            witnesses.testimony(rows, of_finalists(distances)),
            together @ torch.stack([chances, kin / 4, usable / 4], dim=2),
            torch.stack(numbers, dim=2),
        ]
        grouped = self.grouped(torch.cat(parts, dim=2)) + self.own_term(own)[:, None]
        logits = self.second_score(self.second(grouped.relu_().flatten(0, 1)))
        return logits.view(-1, FINALISTS + 1) + (1 - of_finalists(usable)) * IMPOSSIBLE, finalists

    def _likenesses(
        self,
        subjects: Tensor,
        every: _Grouping,
        witnesses: Witnesses,
        rows: Tensor,
        parent: Tensor,
        opening: Tensor,
    ) -> list[Tensor]:
        """Of each candidate with its ancestors, and of its conversation's opening, to the message.

        A short message says little, so it is also compared together with the replies to it.
        """
        windows, count = self.design.windows, subjects.shape[0]
        with torch.no_grad():
            best = (every.chances * every.real).argmax(dim=1, keepdim=True)
            share, reach = _FADING * (1 - every.chances[:, 0]), windows.parents // 2
            so_far = subjects_so_far(subjects, every.parents.gather(1, best)[:, 0], share, reach)
            # A far candidate's ancestors could lie outside the window, so it stands alone.
            is_far = rows[:, None] - parent > windows.parents - reach
            either = _shortened(torch.cat([so_far, subjects], dim=1).view(-1, SUBJECT))
            candidates = _rows_of(either, 2 * parent + is_far)

            later = (rows[:, None] + torch.arange(1, windows.witnesses + 1)).clamp(max=count - 1)
            own = subjects.index_select(0, rows)
            replies = (witnesses.replies(rows)[:, None] @ _rows_of(subjects, later))[:, 0]
            ours = torch.stack([own, _shortened(own + replies)], dim=2)
            products = torch.cat([candidates, _rows_of(subjects, opening)], dim=1) @ ours
        return [part for half in products.chunk(2, dim=1) for part in half.unbind(dim=2)]


def _shortened(subjects: Tensor) -> Tensor:
    shortened: Tensor = subjects * (2 / (subjects.norm(dim=1, keepdim=True) + 1))
    return shortened


def _slots(distances: Tensor) -> tuple[Tensor, Tensor, Tensor]:
    """Each slot's row, whether it holds a candidate, and whether it can be chosen."""
    real = (distances > 0).float()
    parents = torch.arange(distances.shape[0])[:, None] - distances
    return parents, real, real + (torch.arange(distances.shape[1]) == 0)


def _neighbours(values: Tensor, real: Tensor) -> list[Tensor]:
    """Those of the rows just before and after each, with zeros past the ends of its channel."""
    # A row has a candidate in slot n exactly when n rows of its own channel come before it.
    return [
        functional.pad(values, (0, 0, -step, 0))[:step] * real[:, -step, None]
        if step < 0
        else functional.pad(values * real[:, step, None], (0, 0, 0, step))[step:]
        for step in _NEIGHBOURS
    ]
