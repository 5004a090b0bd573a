"""The network in PyTorch, and its way to and from a model file."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np
import torch
from torch import Tensor, nn
from torch.nn import functional

from unbraid.methods.model.arrays import Array
from unbraid.methods.model.lexicon import Lexicon
from unbraid.training.triage.examples import Example
from unbraid.triage.model.file import (
    ACTS,
    BEST,
    LAYERS,
    MEMORY,
    POOLED,
    SHAPES,
    STATES,
    STEP,
    TOKEN,
    UNBENT,
    URGENCIES,
    WEIGHT_STEP,
    WIDTH,
    TriageModel,
)
from unbraid.triage.model.network import LARGEST_MEMORY
from unbraid.triage.model.wording import HASH_BITS

GROUPS = (ACTS, STATES, BEST, URGENCIES)
_WORDS_DROPPED, _HASHES_DROPPED, _FEATURES_DROPPED = 0.3, 0.5, 0.2
# Word vectors lose nothing that matters at this coarser step, and the wheel is a third smaller.
_COARSE = 4
_LARGEST = 124 * STEP


class Batch(NamedTuple):
    tokens: Tensor
    sizes: Tensor  # Each message's tokens, with its border.
    features: Tensor
    present: Tensor  # By conversation and position.
    targets: Tensor

    @classmethod
    def of(cls, examples: Sequence[Example]) -> "Batch":
        wordings = [wording for example in examples for wording in example.wordings]
        tokens = np.concatenate([*(wording.tokens for wording in wordings), wordings[0].tokens[:1]])
        turns = np.concatenate([example.turns for example in examples])
        lengths = np.array([len(example.wordings) for example in examples])
        arrays = (
            tokens.astype(np.int64),
            np.array([len(wording.tokens) for wording in wordings]),
            np.hstack([np.array([wording.traits for wording in wordings]), turns]),
            np.arange(lengths.max()) < lengths[:, None],
            np.concatenate([example.targets for example in examples]),
        )
        return cls(*map(torch.from_numpy, arrays))


class Network(nn.Module):
    """With `hindsight` it also sees what was written later, which only a teacher may."""

    def __init__(self, lexicon: Lexicon, *, hindsight: bool = False) -> None:
        super().__init__()
        self.keys, self.meanings = lexicon.keys, torch.from_numpy(lexicon.vectors)
        self.projection = nn.Linear(self.meanings.shape[1], TOKEN, bias=False)
        self.hashed = nn.Parameter(torch.zeros(1 << HASH_BITS, TOKEN))
        self.dense: dict[str, nn.Linear] = {
            name: nn.Linear(*shape) for name, shape in SHAPES.items()
        }
        self.layers = nn.ModuleDict(self.dense)
        self.noise = 1.0  # How much of the usual dropout its tokens get.
        self.later = nn.Linear(2 * WIDTH, WIDTH) if hindsight else None

    def embed(self, batch: Batch) -> Tensor:
        entries, where = batch.tokens[:, 0].unique(return_inverse=True)
        words = functional.embedding(
            where, self.projection(self.meanings[entries]).clamp(-_LARGEST, _LARGEST)
        )
        hashes = batch.tokens[:, 1:]
        words = words * functional.dropout(
            torch.ones(len(words), 1), _WORDS_DROPPED * self.noise, self.training
        )
        weights = functional.dropout(
            torch.ones(hashes.shape), _HASHES_DROPPED * self.noise, self.training
        )
        weights[hashes[:, 0] == 0] = 1  # The borders stay.
        return words + functional.embedding_bag(
            hashes, self.hashed, mode="sum", sparse=True, per_sample_weights=weights
        )

    def forward(self, batch: Batch, tokens: Tensor) -> Tensor:
        """Log probabilities, by message and output."""
        layers, sizes, present = self.layers, batch.sizes, batch.present
        features = layers["window"](torch.cat([tokens[:-2], tokens[1:-1], tokens[2:]], dim=1))
        features = torch.cat([features[:, :UNBENT], features[:, UNBENT:].relu()], dim=1)
        owners = torch.repeat_interleave(sizes)[1:]
        owners[sizes.cumsum(0)[:-1] - 1] = len(sizes)  # Borders belong to no message.
        sums = torch.zeros(len(sizes) + 1, POOLED).index_add(0, owners, features)[:-1]
        pooled = sums / (2 * sizes[:, None].sqrt())
        pooled = functional.dropout(pooled, _FEATURES_DROPPED, self.training)
        hidden = layers["message"](torch.cat([pooled, batch.features], dim=1)).relu()

        if self.later:
            padded = functional.pad(_padded(hidden, present), (0, 0, 0, 2))
            following = torch.cat([padded[:, 1:-1], padded[:, 2:]], dim=2)[present]
            hidden = hidden + self.later(following).relu()
        for layer in range(LAYERS):
            recalled = _remember(_padded(layers[f"gate{layer}"](hidden), present))[present]
            hidden = hidden + layers[f"recall{layer}"](torch.cat([hidden, recalled], dim=1)).relu()
        scores = torch.cat([layers["output"](hidden), layers["urgency"](pooled)], dim=1)
        return torch.cat([scores[:, group].log_softmax(dim=1) for group in GROUPS], dim=1)

    @torch.no_grad()
    def to_model(self) -> TriageModel:
        words = _in_steps(self.projection(self.meanings), _COARSE)
        layers = {}
        for name, layer in self.dense.items():
            weights = torch.cat([layer.weight.T, layer.bias[None]])
            layers[name] = ((weights / WEIGHT_STEP).round() * WEIGHT_STEP).numpy()
        return TriageModel(Lexicon(self.keys, words), _in_steps(self.hashed, 1), layers)

    @classmethod
    @torch.no_grad()
    def from_model(cls, model: TriageModel) -> "Network":
        """To train on from. Its word vectors stay as they are."""
        network = cls(Lexicon(model.lexicon.keys, model.lexicon.vectors * np.float32(STEP)))
        network.projection.requires_grad_(False).weight.copy_(torch.eye(TOKEN))
        network.hashed.copy_(torch.tensor(model.hashed) * STEP)
        for name, layer in network.dense.items():
            layer.weight.copy_(torch.tensor(model.layers[name][:-1].T))
            layer.bias.copy_(torch.tensor(model.layers[name][-1]))
        return network


def _padded(rows: Tensor, present: Tensor) -> Tensor:
    padded = rows.new_zeros(*present.shape, rows.shape[1])
    padded[present] = rows
    return padded


def _remember(gates: Tensor) -> Tensor:
    shares = (gates[..., :MEMORY] / 4 + 0.5).clamp(0, 1)
    news = gates[..., MEMORY:].clamp(-LARGEST_MEMORY, LARGEST_MEMORY)
    memories = [torch.zeros(len(gates), MEMORY)]
    for share, new in zip(shares.unbind(1), news.unbind(1), strict=True):
        memories.append(torch.lerp(memories[-1], new, share))
    return torch.stack(memories[:-1], dim=1)


def _in_steps(vectors: Tensor, multiple: int) -> Array:
    steps = (vectors / STEP / multiple).round().clamp(-(127 // multiple), 127 // multiple)
    return (steps * multiple).to(torch.int8).numpy()
