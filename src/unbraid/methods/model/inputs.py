"""The network's inputs for some transcripts. Training, batch and live use all come here."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from unbraid.methods.model.arrays import Array
from unbraid.methods.model.candidates import choose_candidates
from unbraid.methods.model.encoder import shared_encoder
from unbraid.methods.model.exchanges import Exchanges
from unbraid.methods.model.mentions import find_mentions
from unbraid.methods.model.message_features import message_features, word_ids
from unbraid.methods.model.overlap import Overlap
from unbraid.methods.model.pair_features import Pairs
from unbraid.methods.model.timeline import Timeline
from unbraid.methods.model.transcript import WINDOW, Transcript


class Inputs(NamedTuple):
    """A slot is the message itself, which starts a conversation, or one of its candidates."""

    words: Array  # row, word
    messages: Array  # row, feature
    pairs: Array  # feature, row, slot
    distances: Array  # row, slot. Past the first slot, 0 marks an empty one.
    links: Array  # row: how far back the source's own parent is, or 0
    meanings: Array  # row, dimension. Only the larger model has any dimensions.


def make_inputs(transcripts: Sequence[Transcript], *, encoder: bool = False) -> Inputs:
    timeline = Timeline(transcripts)
    mentions = find_mentions(timeline)
    exchanges = Exchanges(timeline, mentions)
    overlap = Overlap(timeline, mentions.is_name)
    distances = choose_candidates(timeline, mentions, exchanges, overlap)
    links = timeline.links[timeline.scored]
    return Inputs(
        word_ids(timeline, mentions),
        message_features(timeline, mentions, exchanges, overlap),
        Pairs(timeline, mentions, exchanges, overlap, distances).features(),
        distances,
        links * (links <= timeline.reach.clip(0, WINDOW)),
        _meanings(transcripts) if encoder else np.empty((len(links), 0), dtype=np.float32),
    )


def _meanings(transcripts: Sequence[Transcript]) -> Array:
    return shared_encoder().meanings(
        [text for t in transcripts for text in t.texts[t.start : t.stop]]
    )
