"""Adapt the triage model to what people decided in the inbox."""

from collections.abc import Iterable, Sequence
from itertools import pairwise
from pathlib import Path
from random import Random
from typing import NamedTuple

import numpy as np
import torch

from unbraid.chat import Message, Thread, seconds_between
from unbraid.training.triage.examples import Conversation, Encoder, Example, Said
from unbraid.training.triage.fit import fit, label
from unbraid.training.triage.network import Network
from unbraid.triage import Settings
from unbraid.triage.model import file
from unbraid.triage.model.file import BEST, STATES, TriageModel

FEWEST_DECISIONS = 10
_STEPS, _BATCH_SIZE, _RATE = 200, 16, 0.25
_HELD_BACK = 5  # One conversation in so many.
_LONGEST = 60
_MOST_UNDECIDED = 3000
# What nobody decided keeps the model's own opinion, so that it does not drift, but counts for less.
_WEIGHT_OF_OPINION = 0.2
_OWED = STATES.start + 1
_DONE, _REOPENED, _CHOSEN = "-a", "-w", "Aa*"


class Adapted(NamedTuple):
    model: TriageModel
    decisions: int
    # The share of the held-back decisions that the model agrees with.
    before: float
    after: float


def adapt(
    threads: Iterable[Thread],
    start: str | Path | None = None,
    *,
    settings: Settings | None = None,
    seed: int = 0,
) -> Adapted | None:
    """Learn from done marks, reopenings and chosen answers. None if they are too few.

    `start` is a model file. Without it, or if it holds no triage model, the bundled one is adapted.
    """
    torch.set_num_threads(1)
    torch.manual_seed(seed)
    random, settings = Random(seed), settings or Settings()
    conversations = [each for thread in threads if (each := _conversation(thread, settings))]
    random.shuffle(conversations)
    decided = [each for each in conversations if any(said.code for said in each)]
    undecided = [each for each in conversations if not any(said.code for said in each)]
    if len(decided) < FEWEST_DECISIONS:
        return None

    model = file.load(start if start and file.holds_a_model(start) else None)
    network, encoder = Network.from_model(model), Encoder(model.lexicon)
    truths = encoder.examples(decided)
    cut = len(truths) // _HELD_BACK
    before = _agreement(network, truths[:cut])
    lessons = list(map(_lesson, truths[cut:], label([network], truths[cut:])))
    opinions = label([network], encoder.examples(undecided[:_MOST_UNDECIDED])) if undecided else []
    for opinion in opinions:
        opinion.targets *= _WEIGHT_OF_OPINION
    pools = random.choices([lessons, opinions or lessons], k=_STEPS * _BATCH_SIZE)
    fit(
        network,
        list(map(random.choice, pools)),
        rate=_RATE,
        rate_of_hashes=_RATE,
        batch_size=_BATCH_SIZE,
    )
    count = sum(bool(said.code) for each in decided for said in each)
    return Adapted(network.to_model(), count, before, _agreement(network, truths[:cut]))


def _conversation(thread: Thread, settings: Settings) -> Conversation:
    spoken = [(m, speaker) for m in thread.messages if (speaker := settings.speaker(m))]
    messages = [message for message, _ in spoken]
    pauses = [0.0, *(seconds_between(a.time, b.time) for a, b in pairwise(messages))]
    codes = map(_decision, messages, [*messages[1:], None])
    return [
        Said(who, text, pause, code)
        for (_, (who, _, text)), pause, code in zip(spoken, pauses, codes, strict=False)
    ][-_LONGEST:]


def _decision(message: Message, following: Message | None) -> str:
    if message.accepted:
        return _CHOSEN
    if message.closed and not (following and following.closed):
        return _DONE
    return _REOPENED if message.reopened else ""


def _lesson(truth: Example, opinion: Example) -> Example:
    """The decisions, and the model's opinion wherever they say nothing."""
    targets = opinion.targets * _WEIGHT_OF_OPINION
    if (chosen := np.flatnonzero(truth.targets[:, BEST.stop - 1])).size:
        targets[chosen[-1] :, BEST] = 1, 0
        targets[chosen] = truth.targets[chosen]
    for row in np.flatnonzero(truth.targets[:, STATES].sum(axis=1)):
        # Done says only that nothing is owed, and not whether anything was asked.
        allowed = truth.targets[row, STATES] if truth.targets[row, _OWED] else (1, 0, 1)
        chances = (opinion.targets[row, STATES] + 1e-6) * allowed
        targets[row, STATES] = chances / chances.sum()
    return Example(truth.wordings, truth.turns, targets)


def _agreement(network: Network, truths: Sequence[Example]) -> float:
    wanted = np.concatenate([truth.targets for truth in truths])
    given = np.concatenate([opinion.targets for opinion in label([network], truths)])
    agrees = (given[:, _OWED] > 0.5) == wanted[:, _OWED]
    agrees &= (given[:, BEST.stop - 1] > 0.5) | (wanted[:, BEST.stop - 1] == 0)
    return float(agrees[wanted[:, STATES].any(axis=1)].mean())
