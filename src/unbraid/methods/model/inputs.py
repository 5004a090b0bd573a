"""The network's inputs for some transcripts. Training, batch and live use all come here."""

from collections.abc import Callable, Sequence
from concurrent.futures import Executor
from itertools import chain
from typing import NamedTuple, TypeVar

import numpy as np

from unbraid.methods.model.arrays import Array, Features
from unbraid.methods.model.candidates import choose_candidates
from unbraid.methods.model.design import Design, Windows
from unbraid.methods.model.exchanges import Exchanges
from unbraid.methods.model.habits import habits
from unbraid.methods.model.lexicon import Lexicon
from unbraid.methods.model.mentions import find_mentions
from unbraid.methods.model.message_features import message_features
from unbraid.methods.model.overlap import Overlap
from unbraid.methods.model.pair_features import PAIR_SCALE, Pairs
from unbraid.methods.model.timeline import Timeline
from unbraid.methods.model.transcript import Transcript
from unbraid.methods.model.wording import Wording, word_hashes

Result = TypeVar("Result")


class Inputs(NamedTuple):
    """A slot is the message itself, which starts a conversation, or one of its candidates."""

    words: Array  # row, dimension of the word vectors. A model of format 1 takes hashes instead.
    messages: Array  # row, feature
    pairs: Array  # feature, row, slot: one plane for each feature is the cheapest to make
    distances: Array  # row, slot. Past the first slot, 0 marks an empty one.
    links: Array  # row: how far back the source's own parent is, or 0


def make_inputs(
    transcripts: Sequence[Transcript],
    design: Design,
    lexicon: Lexicon | None,
    helper: Executor | None = None,
) -> Inputs:
    """A `helper` takes a share of the features, if it is free before this thread gets to them."""
    chat = _Analysis(transcripts, design.windows)
    timeline = chat.timeline
    messages = _Table(design.message_features, timeline.rows.shape, np.float32)
    slots = design.windows.candidates + 1
    pairs = _Table(design.pair_features, (slots, len(timeline.scored)), np.uint8)

    def of_messages() -> Array:
        wording = lexicon and Wording(timeline, chat.mentions, lexicon)
        messages.fill(chat.message_features(wording))
        return wording.vectors() if wording else word_hashes(timeline, chat.mentions)

    words = _offer(helper, of_messages)
    candidates = chat.pairs()
    dialogue = _offer(helper, lambda: pairs.fill(candidates.dialogue()))
    pairs.fill(candidates.features())
    dialogue()

    links = timeline.links[timeline.scored]
    return Inputs(
        words(),
        messages.whole().T[timeline.scored_part],
        pairs.whole().swapaxes(1, 2),
        candidates.distances.T,
        links * (links <= timeline.reach.clip(0, design.windows.parents)),
    )


def full_design(lexicon: Lexicon) -> Design:
    """The design of a new model: today's windows, and every feature."""
    windows = Windows()
    chat = _Analysis([Transcript(["a"], ["b"], [0], [0], 0, 1)], windows)
    of_messages = chat.message_features(Wording(chat.timeline, chat.mentions, lexicon))
    of_pairs = chain(chat.pairs().features(), chat.pairs().dialogue())
    return Design(windows, tuple(dict(of_messages)), tuple(dict(of_pairs)))


class _Analysis:
    def __init__(self, transcripts: Sequence[Transcript], windows: Windows) -> None:
        self.timeline = timeline = Timeline(transcripts, windows)
        self.mentions = mentions = find_mentions(timeline)
        exchanges, overlap = Exchanges(timeline, mentions), Overlap(timeline, mentions.is_name)
        self._parts = timeline, mentions, exchanges, overlap

    def message_features(self, wording: Wording | None) -> Features:
        yield from message_features(*self._parts)
        yield from habits(self.timeline)
        if wording:
            yield from wording.features()

    def pairs(self) -> Pairs:
        return Pairs(*self._parts, choose_candidates(*self._parts))


class _Table:
    """The features that a design names, in its order. Bytes are in steps of PAIR_SCALE."""

    def __init__(self, names: Sequence[str], shape: tuple[int, ...], kind: type) -> None:
        self._values: Array = np.empty((len(names), *shape), dtype=kind)
        self._unfilled = dict(zip(names, self._values, strict=True))

    def fill(self, features: Features) -> None:
        for name, values in features:
            if (place := self._unfilled.pop(name, None)) is None:
                continue
            if place.dtype != np.uint8 or values.dtype == np.uint8:
                place[:] = values
            else:
                values = values.view(np.uint8) if values.dtype == bool else values
                np.multiply(values, np.uint8(PAIR_SCALE), out=place, casting="unsafe")

    def whole(self) -> Array:
        if self._unfilled:
            lacking = min(self._unfilled)
            raise LookupError(f'it needs the feature "{lacking}", which this unbraid lacks')
        return self._values


def _offer(helper: Executor | None, work: Callable[[], Result]) -> Callable[[], Result]:
    """What this returns gives the result. It does the work itself unless the helper has begun."""
    if helper is None:
        return work
    future = helper.submit(work)
    return lambda: work() if future.cancel() else future.result()
