"""The network's inputs for some transcripts. Training, batch and live use all come here."""

from collections.abc import Callable, Sequence
from concurrent.futures import Executor
from functools import partial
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
    """A slot is the message itself, which starts a conversation, or one of its candidates.

    Features have their rows last, which is the cheapest to make.
    """

    words: Array  # row, dimension of the word vectors. A model of format 1 takes hashes instead.
    messages: Array  # feature, row
    pairs: Array  # slot, feature, row
    distances: Array  # row, slot. Past the first slot, 0 marks an empty one.
    links: Array  # row: how far back the source's own parent is, or 0


def make_inputs(
    transcripts: Sequence[Transcript],
    design: Design,
    lexicon: Lexicon | None,
    helper: Executor | None = None,
) -> Inputs:
    """A `helper` takes a share of the features, if it is free before this thread gets to them."""
    timeline, slots = Timeline(transcripts, design.windows), design.windows.candidates + 1
    of_messages = _Table(design.message_features, (), len(timeline.rows), np.float32)
    of_pairs = _Table(design.pair_features, (slots,), len(timeline.scored), np.uint8)
    words, distances = _analyse(timeline, lexicon, of_messages.fill, of_pairs.fill, helper)

    messages, pairs = of_messages.whole()[:, timeline.scored_part], of_pairs.whole()
    if lexicon is None:  # The axes of format 1.
        messages, pairs = messages.T, pairs.transpose(1, 2, 0)
    links = timeline.links[timeline.scored]
    links *= links <= timeline.reach.clip(0, design.windows.parents)
    return Inputs(*map(np.ascontiguousarray, (words, messages, pairs, distances.T, links)))


def full_design(lexicon: Lexicon) -> Design:
    """The design of a new model: today's windows, and every feature."""
    timeline = Timeline([Transcript(["a"], ["b"], [0], [0], 0, 1)], Windows())
    of_messages: dict[str, Array] = {}
    of_pairs: dict[str, Array] = {}
    _analyse(timeline, lexicon, of_messages.update, of_pairs.update, None)
    return Design(timeline.windows, tuple(of_messages), tuple(of_pairs))


def _analyse(
    timeline: Timeline,
    lexicon: Lexicon | None,
    of_messages: Callable[[Features], None],
    of_pairs: Callable[[Features], None],
    helper: Executor | None,
) -> tuple[Array, Array]:
    """Hand over every feature, and return the words and the candidates' distances."""

    def read_words() -> Array:
        if lexicon is None:
            return word_hashes(timeline, mentions)
        wording = Wording(timeline, mentions, lexicon)
        of_messages(wording.features())
        return wording.vectors()

    # Each task is offered as soon as what it reads is known.
    tasks = [_offer(helper, partial(of_messages, habits(timeline)))]
    mentions = find_mentions(timeline)
    words = _offer(helper, read_words)
    parts = timeline, mentions, Exchanges(timeline, mentions), Overlap(timeline, mentions.is_name)
    tasks.append(_offer(helper, partial(of_messages, message_features(*parts))))
    distances = choose_candidates(*parts)
    tasks += [_offer(helper, partial(of_pairs, of)) for of in Pairs(*parts, distances).groups()]

    for finish in reversed(tasks):  # The helper works from the other end.
        finish()
    return words(), distances


class _Table:
    """The features that a design names, in its order. Bytes are in steps of PAIR_SCALE."""

    def __init__(self, names: Sequence[str], slots: tuple[int, ...], rows: int, kind: type) -> None:
        self._values: Array = np.empty((*slots, len(names), rows), dtype=kind)
        self._unfilled = dict(zip(names, np.moveaxis(self._values, -2, 0), strict=True))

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
