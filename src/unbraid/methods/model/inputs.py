"""The network's inputs for some transcripts. Training, batch and live use all come here."""

from collections.abc import Sequence
from typing import NamedTuple

from unbraid.methods.model.arrays import Array
from unbraid.methods.model.candidates import choose_candidates
from unbraid.methods.model.exchanges import Exchanges
from unbraid.methods.model.mentions import find_mentions
from unbraid.methods.model.message_features import message_features, message_words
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


def make_inputs(transcripts: Sequence[Transcript]) -> Inputs:
    timeline = Timeline(transcripts)
    mentions = find_mentions(timeline)
    exchanges = Exchanges(timeline, mentions)
    overlap = Overlap(timeline, mentions.is_name)
    distances = choose_candidates(timeline, mentions, exchanges, overlap)
    links = timeline.links[timeline.scored]
    return Inputs(
        message_words(timeline, mentions),
        message_features(timeline, mentions, exchanges, overlap),
        Pairs(timeline, mentions, exchanges, overlap, distances).features(),
        distances,
        links * (links <= timeline.reach.clip(0, WINDOW)),
    )
