"""Fit word vectors so that their sums do two things at once.

A message's sum points where a sentence encoder says it should, and it lies nearer to the rest of
its own conversation than to any other. The second teaches which answers go with which questions.
"""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np
import torch
from numpy.typing import NDArray
from torch.nn import functional

from unbraid.text.vectors import DIMENSIONS, Floats, unit

Bag = NDArray[np.int64]  # Rows of the vocabulary.


class Line(NamedTuple):
    who: str
    bag: Bag


@dataclass(frozen=True)
class Recipe:
    steps: int = 600
    batch: int = 1024
    learning_rate: float = 0.03
    temperature: float = 0.1
    weight_of_teacher: float = 7.0
    word_dropout: float = 0.15
    reach: int = 10  # How many messages either side count as the rest of a conversation.
    seed: int = 0


def fit(
    conversations: Sequence[Sequence[Line]],
    sentences: Sequence[Bag],
    sentence_meanings: Floats,
    word_meanings: Floats,
    uses: NDArray[np.int64],
    recipe: Recipe,
) -> Floats:
    """A vector for each term, given the encoder's for each sentence and each term."""
    torch.manual_seed(recipe.seed)
    torch.set_flush_denormal(True)
    random = np.random.default_rng(recipe.seed)
    targets, directions = map(torch.tensor, _reduced(sentence_meanings, word_meanings))
    # Common words start light (Arora et al., 2017), and training moves on from there.
    weights = torch.tensor(3.4 / (1 + 500 * uses / uses.sum()), dtype=torch.float32)
    table = torch.nn.EmbeddingBag.from_pretrained(directions * weights[:, None], False, mode="sum")
    optimizer = torch.optim.Adam(table.parameters(), recipe.learning_rate, fused=True)
    schedule = torch.optim.lr_scheduler.LinearLR(optimizer, 1, 0.05, recipe.steps)

    def embed(bags: Sequence[Bag], dropout: float = 0) -> torch.Tensor:
        rows = torch.tensor(np.concatenate(bags))
        starts = torch.tensor(np.cumsum([0, *map(len, bags[:-1])]))
        return functional.normalize(table(rows, starts, (torch.rand(len(rows)) >= dropout).float()))

    odds = np.sqrt(list(map(len, conversations)))
    batch = min(recipe.batch, len(conversations))
    for _ in range(recipe.steps):
        taught = random.integers(len(sentences), size=batch)
        off_target = 1 - (embed([sentences[n] for n in taught]) * targets[taught]).sum(dim=1)
        chosen = random.choice(len(conversations), batch, replace=False, p=odds / odds.sum())
        pairs = [_pair(conversations[n], recipe.reach, random) for n in chosen]
        messages, rests = (embed(side, recipe.word_dropout) for side in zip(*pairs, strict=True))
        confusion = functional.cross_entropy(
            messages @ rests.T / recipe.temperature, torch.arange(batch)
        )
        optimizer.zero_grad()
        (confusion + recipe.weight_of_teacher * off_target.mean()).backward()
        optimizer.step()
        schedule.step()
    vectors: Floats = table.weight.detach().numpy()
    return vectors


def _reduced(*meanings: Floats) -> list[Floats]:
    """Each set about its own mean, on the main axes that the sets share."""
    centred = [vectors - vectors.mean(axis=0) for vectors in meanings]
    covariance = np.sum([vectors.T @ vectors / len(vectors) for vectors in centred], axis=0)
    axes = np.linalg.eigh(covariance).eigenvectors[:, -DIMENSIONS:]
    return [unit(vectors @ axes) for vectors in centred]


def _pair(lines: Sequence[Line], reach: int, random: np.random.Generator) -> tuple[Bag, Bag]:
    """A message, most often the first, and those around it: half the time only other people's."""
    opens, only_others, share = random.random(3)
    at = int(share * len(lines))
    if opens < 0.5 or len(lines[at].bag) < 2:
        at = 0
    around = [*lines[max(at - reach, 0) : at], *lines[at + 1 : at + 1 + reach]]
    if only_others < 0.5:
        around = [line for line in around if line.who != lines[at].who] or around
    return lines[at].bag, np.concatenate([line.bag for line in around])
