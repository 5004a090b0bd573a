"""Tune word vectors for telling conversations apart, which an encoder's own do poorly.

A small model picks each message's parent from its words. It changes the vectors only through one
linear map of the encoder's, so what it learns carries over to other words and languages.
"""

import logging
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from itertools import pairwise
from random import Random
from typing import NamedTuple

import numpy as np
import torch
from torch import Tensor, nn
from torch.nn import functional

from unbraid.methods.model.arrays import Array
from unbraid.methods.model.lexicon import MANNER, SUBJECT, UNKNOWN, WORDS_READ, Lexicon
from unbraid.methods.model.tokens import tokenize
from unbraid.training.model.distil import Distilled
from unbraid.training.model.lines import FOLDS, Line, are_short
from unbraid.training.model.network import IMPOSSIBLE

logger = logging.getLogger(__name__)

_CANDIDATES = 14
_RUN, _RUNS_IN_A_BATCH = 64, 48  # A run is consecutive messages.
_MOST_STEPS, _RUNS_FOR_A_STEP = 300, 3  # More steps fit the training chat, and no other.
_SUBJECT_RATE, _MANNER_RATE, _RATE = 1.5e-3, 5e-4, 1e-2
_SIZE = 32  # Of a usual number in a vector.
_STEP = 2  # Coarser numbers lose nothing that matters, and make the wheel smaller.
_NOISE = 0.6
_HIDDEN, _KEY = 64, 16
_SUBJECT_WEIGHT, _SHORT_CHATS_WEIGHT = 2, 3

_Run = list[Line]


class Tuned(NamedTuple):
    """Tuned words fit their own chat too well, and a network taught on those would overtrust them.

    So the network learns from each fold of the chat with words that were tuned on the other folds.
    """

    lexicon: Lexicon  # The mean of those.
    by_fold: list[Lexicon]


@dataclass(slots=True)
class _Batch:
    entries: Tensor  # The lexicon's entries that occur, each once.
    words: Tensor  # Places in `entries`, and one more that no message has.
    first: Tensor  # By message: where its words start, and where the last one's end.
    circumstances: Tensor  # By message and candidate: distance, pause, and the same author.
    right: Tensor  # By message: a new conversation, and then each candidate.
    taught: Tensor


class _Tuner(nn.Module):
    def __init__(self, words: Distilled) -> None:
        super().__init__()
        self._vectors = torch.from_numpy(words.lexicon.vectors).float()
        self._views = views = torch.from_numpy(words.views)
        self.subject = nn.Parameter(torch.zeros(views.shape[1], SUBJECT + 2))
        self.manner = nn.Parameter(torch.zeros(views.shape[1], MANNER))
        self.message = nn.Sequential(
            nn.Linear(3 * MANNER + 1, _HIDDEN), nn.ReLU(), nn.Linear(_HIDDEN, 2 * _KEY + 1)
        )
        self.circumstances = nn.Sequential(nn.Linear(3, _KEY), nn.ReLU(), nn.Linear(_KEY, 2))
        self.likeness = nn.Parameter(torch.tensor([3.0, 3.0]))

    def vectors(self, entries: Tensor) -> Tensor:
        views = self._views[entries].float()
        subject, manner = (self._vectors[entries] / _SIZE).split([SUBJECT, MANNER], dim=1)
        added, gates = (views @ self.subject).split([SUBJECT, 2], dim=1)
        weights = 2 * gates.sigmoid()
        subject = subject * weights[:, :1] + added * weights[:, 1:] / 2
        return torch.cat([subject, manner + views @ self.manner], dim=1)

    def loss(self, batch: _Batch) -> Tensor:
        table, starts, counts = self.vectors(batch.entries), batch.first[:-1], batch.first.diff()
        sums = functional.embedding_bag(batch.words[:-1], table, starts, mode="sum") / 4
        subject, manner = sums.split([SUBJECT, MANNER], dim=1)
        subject = subject / (subject.norm(dim=1, keepdim=True) + 0.3)
        ends = table[batch.words[torch.stack([starts, starts + counts - 1], dim=1)], SUBJECT:]
        ends = ends.flatten(1) * (counts > 0)[:, None] / 4
        manner = torch.cat([2 * manner / (manner.norm(dim=1, keepdim=True) + 1), ends], dim=1)
        manner = manner + (torch.rand_like(manner) - 0.5) * _NOISE
        read = self.message(torch.cat([manner, (counts[:, None] + 1).log()], dim=1))
        start, as_reply, as_parent = read.split([1, _KEY, _KEY], dim=1)

        likeness = _with_earlier(subject, subject)
        circumstances = self.circumstances(batch.circumstances)
        circumstances = circumstances + IMPOSSIBLE * (batch.circumstances[:, :, :1] == 0)
        logits = likeness * self.likeness[0] + _with_earlier(as_reply, as_parent)
        chances = torch.cat([start, logits + circumstances[:, :, 0]], dim=1).softmax(dim=1)
        choice = -((chances * batch.right).sum(dim=1) + 1e-6).log()
        # A subject is to be like every message of its conversation, and not only like the parent.
        alike = (likeness * self.likeness[1] + circumstances[:, :, 1]).log_softmax(dim=1)
        related = batch.right[:, 1:]
        spread = -(alike * related).sum(dim=1) / related.sum(dim=1).clamp(min=1)
        losses: Tensor = (choice + _SUBJECT_WEIGHT * spread) * batch.taught
        return losses.sum() / batch.taught.sum().clamp(min=1)


def _with_earlier(own: Tensor, other: Tensor) -> Tensor:
    """By message and candidate: the dot product of their vectors."""
    products = [(own * other.roll(back, 0)).sum(dim=1) for back in range(1, _CANDIDATES + 1)]
    return torch.stack(products, dim=1)


def tune(words: Distilled, corpora: Sequence[Sequence[list[Line]]]) -> Tuned:
    logger.info("Tuning the words.")
    runs = [list(_runs(logs)) for logs in corpora]
    # The largest corpus must not decide for all.
    weights = [_SHORT_CHATS_WEIGHT if are_short(logs) else 1 for logs in corpora]
    tables = [
        _fit(words, [[run for run in own if run[0].fold != fold] for own in runs], weights)
        for fold in range(FOLDS)
    ]
    mean = np.mean(tables, axis=0)
    scale = np.ones(mean.shape[1])
    scale[:SUBJECT] = words.lexicon.vectors[:, :SUBJECT].std() / mean[:, :SUBJECT].std()

    def in_bytes(table: Array) -> Lexicon:
        rounded = ((table * scale / _STEP).round() * _STEP).clip(-126, 126)
        return Lexicon(words.lexicon.keys, rounded.astype(np.int8))

    return Tuned(in_bytes(mean), list(map(in_bytes, tables)))


def _fit(words: Distilled, corpora: list[list[_Run]], weights: list[int]) -> Array:
    torch.manual_seed(0)  # The same start for every fold, so that their vectors can be averaged.
    random, tuner = Random(0), _Tuner(words)
    shares = [len(runs) ** 0.5 * weight for runs, weight in zip(corpora, weights, strict=True)]
    steps = min(_MOST_STEPS, sum(map(len, corpora)) // _RUNS_FOR_A_STEP)
    rest = [*tuner.message.parameters(), *tuner.circumstances.parameters(), tuner.likeness]
    groups = ([tuner.subject], _SUBJECT_RATE), ([tuner.manner], _MANNER_RATE), (rest, _RATE)
    optimizer = torch.optim.Adam([{"params": part, "lr": rate} for part, rate in groups])
    schedule = torch.optim.lr_scheduler.LinearLR(optimizer, 1, 0, steps)
    for _ in range(steps):
        chosen = map(random.choice, random.choices(corpora, shares, k=_RUNS_IN_A_BATCH))
        optimizer.zero_grad()
        tuner.loss(_batch(list(chosen), words.lexicon)).backward()
        optimizer.step()
        schedule.step()
    with torch.no_grad():
        parts = torch.arange(len(words.views)).split(8192)
        vectors: Array = torch.cat([tuner.vectors(part) for part in parts]).numpy()
    return vectors * _SIZE


def _runs(logs: Sequence[list[Line]]) -> Iterator[_Run]:
    """Short logs whole, and those parts of long ones in which an eighth or more is labelled."""
    for log in logs:
        starts = [0] if len(log) < 2 * _RUN else range(0, len(log), _RUN)
        for start, stop in pairwise([*starts, len(log)]):
            if sum(line.taught for line in log[start:stop]) * 8 > stop - start:
                yield log[start:stop]


def _batch(runs: list[_Run], lexicon: Lexicon) -> _Batch:
    lines = [line for run in runs for line in run]
    tokens = tokenize([line.unaddressed for line in lines])
    read = np.flatnonzero(tokens.position < WORDS_READ)
    said = np.append(lexicon.look_up(tokens)[0][read], np.int64(UNKNOWN))
    entries, words = np.unique(said, return_inverse=True)

    back = np.arange(1, _CANDIDATES + 1)
    earlier = (np.arange(len(lines))[:, None] - back).clip(0)
    real = back <= np.concatenate([np.arange(len(run)) for run in runs])[:, None]
    clock, author, key, thread, parent = np.array(
        [
            (
                line.clock or 0,
                hash(line.author),
                line.key,
                -1 if line.thread is None else line.thread,
                line.parents[0] if line.parents else -1,
            )
            for line in lines
        ]
    ).T[:, :, None]
    pause = np.log1p((clock - clock[earlier, 0]).clip(0)) / 4
    circumstances = np.stack([np.log1p(back) * real, pause, author == author[earlier, 0]], axis=2)
    related = real & np.where(thread == -1, key[earlier, 0] == parent, thread[earlier, 0] == thread)
    right = np.hstack([key == thread, related])
    taught = np.array([line.taught for line in lines]) & right.any(axis=1)
    first = read.searchsorted(tokens.first)
    arrays = entries, words, first, circumstances.astype(np.float32), right, taught
    return _Batch(*map(torch.from_numpy, arrays))
