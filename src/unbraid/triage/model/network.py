"""Run the network on the next messages of many conversations at once.

Each token is read with its two neighbours, and a message is the sum of its tokens. Two layers of
gated memory (Feng et al. 2024, minGRU) then carry what was said before.
"""

from collections.abc import Iterator, Sequence
from itertools import pairwise

import numpy as np

from unbraid.methods.model.arrays import Array
from unbraid.triage.model.file import (
    ACTS,
    BEST,
    LAYERS,
    MEMORY,
    POOLED,
    STATES,
    STEP,
    TOKEN,
    UNBENT,
    URGENCIES,
    WINDOW,
    TriageModel,
)
from unbraid.triage.model.turns import NEWCOMER, OPENING, turn_features
from unbraid.triage.model.wording import Wording, read_wording
from unbraid.triage.readings import Act, Reading

LARGEST_MEMORY = 127 * STEP
_BLANK_MEMORY = "00" * (LAYERS * MEMORY)
_OPENING = turn_features([OPENING], [0])
_MESSAGES_POOLED = 64  # So few that their tokens stay in the processor's cache.


def read(
    model: TriageModel, texts: list[str], turns: Array, lengths: Sequence[int], memories: list[str]
) -> Iterator[Reading]:
    """Run the model on a batch of messages. `lengths` cuts the batch into conversations.

    `memories` holds each conversation's recurrent state, or "", and is updated in place.
    """
    # A newcomer may belong to another conversation, so they are also read as opening their own.
    newcomers = np.flatnonzero(turns[:, NEWCOMER])
    words, again = _words(model, texts), len(newcomers)
    with_blanks = [*memories, *[""] * again]
    chances = _in_context(
        model,
        np.vstack([words, words[newcomers]]),
        np.vstack([turns, _OPENING.repeat(again, axis=0)]),
        [*lengths, *[1] * again],
        with_blanks,
    )
    memories[:] = with_blanks[: len(memories)]
    asks_alone = np.zeros(len(texts))
    asks_alone[newcomers] = chances[len(texts) :, ACTS][:, Act.ASKS]
    return _readings(chances[: len(texts)], asks_alone)


def probabilities(
    model: TriageModel, texts: list[str], turns: Array, lengths: Sequence[int], memories: list[str]
) -> Array:
    """By message: those of each act, each state, being the best answer, and each urgency."""
    return _in_context(model, _words(model, texts), turns, lengths, memories)


def _words(model: TriageModel, texts: list[str]) -> Array:
    wording = read_wording(texts, model.lexicon)
    return np.hstack([_pool(model, wording), wording.traits])


def _in_context(
    model: TriageModel, words: Array, turns: Array, lengths: Sequence[int], memories: list[str]
) -> Array:
    inputs = _snap(np.hstack([words, turns]))
    rows, longest_first, steps = _by_step(np.array(lengths))
    hidden = _snap(_dense(inputs, model.layers["message"]).clip(0))[rows]

    packed = bytes.fromhex("".join(memory or _BLANK_MEMORY for memory in memories))
    memory = np.frombuffer(packed, np.int8).reshape(-1, LAYERS, MEMORY).astype(np.float32)
    for layer in range(LAYERS):
        gates = _dense(hidden, model.layers[f"gate{layer}"])
        recalled, memory[longest_first, layer] = _remember(
            gates, memory[longest_first, layer], steps
        )
        both = np.hstack([hidden, recalled * np.float32(STEP)])
        hidden += _snap(_dense(both, model.layers[f"recall{layer}"]).clip(0))
    digits, size = memory.astype(np.int8).tobytes().hex(), len(_BLANK_MEMORY)
    memories[:] = [digits[at : at + size] for at in range(0, len(digits), size)]

    scores = np.empty((URGENCIES.stop, len(words)))
    scores[: URGENCIES.start, rows] = _dense(hidden, model.layers["output"]).T
    scores[URGENCIES] = _dense(inputs[:, :POOLED], model.layers["urgency"]).T
    np.exp(scores.clip(-60, 60), out=scores)
    for outcomes in (ACTS, STATES, BEST, URGENCIES):
        scores[outcomes] /= sum(scores[outcomes])
    return scores.T


def _pool(model: TriageModel, wording: Wording) -> Array:
    tokens = model.lexicon.vectors.take(wording.entries, axis=0).astype(np.int16)
    for hashes in wording.hashes:
        tokens += model.hashed.take(hashes, axis=0)
    row = tokens.strides[0]
    windows = np.ndarray((len(tokens) - 2, WINDOW * TOKEN), np.int16, tokens, strides=(row, 2))
    weights, bias = model.layers["window"][:-1] * np.float32(STEP), model.layers["window"][-1]
    # max(x + bias, 0) is max(x, -bias) + bias, and the bias can be added once for all tokens.
    floor = -bias
    floor[:UNBENT] = -np.inf

    # Window n is centred on token n + 1, so a message's last one is centred on the next border.
    borders = wording.borders
    sums = np.empty((len(borders) - 1, POOLED), dtype=np.float32)
    for first in range(0, len(sums), _MESSAGES_POOLED):
        starts = borders[first : first + _MESSAGES_POOLED + 1] - borders[first]
        block = windows[borders[first] :][: starts[-1] - 1]
        features = np.empty((starts[-1], POOLED), dtype=np.float32)
        np.matmul(block.astype(np.float32), weights, out=features[:-1])
        np.maximum(features[:-1], floor, out=features[:-1])
        features[starts[1:] - 1] = 0
        np.add.reduceat(features, starts[:-1], out=sums[first : first + _MESSAGES_POOLED])
    sizes = np.diff(borders).astype(np.float32)[:, None]
    pooled: Array = (sums + (sizes - 1) * bias) / (2 * np.sqrt(sizes))
    return pooled


def _by_step(lengths: Array) -> tuple[Array, Array, list[int]]:
    """Order the rows time-major, as in a packed sequence: all first messages, then all second.

    Within a step the longest conversations come first, so those still running are a prefix. Returns
    the rows, the order of the conversations, and where each step begins.
    """
    longest_first = np.argsort(-lengths, kind="stable")
    starts = np.repeat(lengths.cumsum() - lengths, lengths)
    positions = np.arange(len(starts)) - starts
    rows = np.lexsort((-np.repeat(lengths, lengths), positions))
    return rows, longest_first, [0, *np.bincount(positions).cumsum().tolist()]


def _remember(gates: Array, memory: Array, steps: list[int]) -> tuple[Array, Array]:
    """Run the recurrence, in units of STEP. Returns each message's prior state, and the final."""
    share = (gates[:, :MEMORY] / 4 + 0.5).clip(0, 1)
    added = share * gates[:, MEMORY:].clip(-LARGEST_MEMORY, LARGEST_MEMORY) / np.float32(STEP)
    kept, before = 1 - share, np.empty_like(share)
    for start, stop in pairwise(steps):
        going_on = memory[: stop - start]
        before[start:stop] = going_on
        going_on *= kept[start:stop]
        going_on += added[start:stop]
        np.rint(going_on, out=going_on)
    return before, memory


def _dense(inputs: Array, layer: Array) -> Array:
    outputs = inputs @ layer[:-1]
    outputs += layer[-1]
    return outputs


def _snap(values: Array) -> Array:
    values *= 1 / STEP
    np.rint(values, out=values)
    values *= STEP
    return values


def _readings(chances: Array, asks_alone: Array) -> Iterator[Reading]:
    acts, (chatter, owed, answered) = chances[:, ACTS], chances[:, STATES].T
    at_least = chances[:, URGENCIES][:, :0:-1].cumsum(axis=1)
    columns = (
        acts.argmax(axis=1),
        (at_least > 0.5).sum(axis=1),
        acts[:, Act.ASKS],
        acts[:, Act.ANSWERS],
        acts[:, Act.ANSWERS] + acts[:, Act.ASKS_BACK],
        owed,
        answered / (answered + chatter),
        chances[:, BEST.stop - 1],
        asks_alone,
    )
    return map(Reading._make, zip(*(column.tolist() for column in columns), strict=True))
