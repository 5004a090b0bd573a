"""The network's inputs for some transcripts. Training, batch and live use all come here."""

from collections.abc import Iterator, Sequence
from typing import NamedTuple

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


class Inputs(NamedTuple):
    """A slot is the message itself, which starts a conversation, or one of its candidates."""

    words: Array  # row, dimension of the word vectors. A model of format 1 takes hashes instead.
    messages: Array  # row, feature
    pairs: Array  # feature, row, slot: one plane for each feature is the cheapest to make
    distances: Array  # row, slot. Past the first slot, 0 marks an empty one.
    links: Array  # row: how far back the source's own parent is, or 0


def make_inputs(
    transcripts: Sequence[Transcript], design: Design, lexicon: Lexicon | None
) -> Inputs:
    chat = _Analysis(transcripts, design.windows, lexicon)
    timeline, distances = chat.timeline, chat.distances

    messages = np.empty((len(design.message_features), len(timeline.rows)), dtype=np.float32)
    for place, values in _chosen(chat.message_features(), design.message_features):
        messages[place] = values
    pairs = np.empty((len(design.pair_features), *distances.shape), dtype=np.uint8)
    for place, values in _chosen(chat.pair_features(), design.pair_features):
        if values.dtype == np.uint8:
            pairs[place] = values
        else:
            values = values.view(np.uint8) if values.dtype == bool else values
            np.multiply(values, np.uint8(PAIR_SCALE), out=pairs[place], casting="unsafe")

    links = timeline.links[timeline.scored]
    return Inputs(
        chat.wording.vectors() if chat.wording else word_hashes(timeline, chat.mentions),
        messages.T[timeline.scored_part],
        pairs.swapaxes(1, 2),
        distances.T,
        links * (links <= timeline.reach.clip(0, design.windows.parents)),
    )


def full_design(lexicon: Lexicon) -> Design:
    """The design of a new model: today's windows, and every feature."""
    windows = Windows()
    chat = _Analysis([Transcript(["a"], ["b"], [0], [0], 0, 1)], windows, lexicon)
    return Design(windows, tuple(dict(chat.message_features())), tuple(dict(chat.pair_features())))


class _Analysis:
    def __init__(
        self, transcripts: Sequence[Transcript], windows: Windows, lexicon: Lexicon | None
    ) -> None:
        self.timeline = timeline = Timeline(transcripts, windows)
        self.mentions = mentions = find_mentions(timeline)
        self._exchanges = Exchanges(timeline, mentions)
        self._overlap = Overlap(timeline, mentions.is_name)
        self.wording = lexicon and Wording(timeline, mentions, lexicon)
        self.distances = choose_candidates(timeline, mentions, self._exchanges, self._overlap)

    def message_features(self) -> Features:
        yield from message_features(self.timeline, self.mentions, self._exchanges, self._overlap)
        yield from habits(self.timeline)
        if self.wording:
            yield from self.wording.features()

    def pair_features(self) -> Features:
        parts = self.timeline, self.mentions, self._exchanges, self._overlap, self.distances
        return Pairs(*parts).features()


def _chosen(features: Features, names: Sequence[str]) -> Iterator[tuple[int, Array]]:
    """The named features with their places. Those after the last one wanted are never made."""
    places = {name: place for place, name in enumerate(names)}
    for name, values in features:
        if name in places:
            yield places.pop(name), values
        if not places:
            return
    raise LookupError(f'it needs the feature "{min(places)}", which this unbraid lacks')
