"""Cut scenes from the training logs, and turn them into the network's inputs and targets."""

from collections.abc import Sequence
from dataclasses import dataclass
from itertools import pairwise
from random import Random

import numpy as np

from unbraid.errors import UnbraidError
from unbraid.evaluation.corpus import LabelledLog
from unbraid.methods.model.arrays import Array, hashed
from unbraid.methods.model.encoder import shared_encoder
from unbraid.methods.model.inputs import Inputs, make_inputs
from unbraid.methods.model.message_features import NAME, VOCABULARY
from unbraid.methods.model.transcript import LOOK_AHEAD, MEMORY, NO_TIME, WINDOW, Transcript
from unbraid.training.model.augment import Scene, as_written, script, unhurried, varied
from unbraid.training.model.lines import Line, lines_of

_ROWS_IN_A_SCENE = 200
_ROWS_IN_A_BATCH = 768  # Exactly, since the CPU kernels are compiled for each new shape.
_NETWORK_CONTEXT = 40  # Less than in use, since few parents are further back.
_WORD_DROPOUT = 0.2

# A taught line, as its log and its row there.
_Place = tuple[list[Line], int]


@dataclass(slots=True)
class Example:
    """Inputs, and by row and slot whether choosing it is right."""

    inputs: Inputs
    in_thread: Array
    is_parent: Array
    taught: Array  # By row.


class Examples:
    """An endless, seeded supply of batches. `variety` is the share of scenes that are varied."""

    def __init__(self, corpora: Sequence[Sequence[LabelledLog]], seed: int, variety: float) -> None:
        self._random = Random(seed)
        self._variety = variety
        self._corpora: list[list[_Place]] = []
        key = 0
        for corpus in corpora:
            places: list[_Place] = []
            for log in corpus:
                lines = lines_of(log, key)
                places += [(lines, row) for row, line in enumerate(lines) if line.taught]
                key += len(log.messages)
            self._corpora.append(places)
        # A small corpus counts for more than its size, or the largest would set every habit.
        self._weights = [len(places) ** 0.6 for places in self._corpora]
        if not any(self._corpora):
            raise UnbraidError("No label is on a person's message, so there is nothing to learn.")

    def batch(self, *, encoder: bool) -> Example:
        parts: list[tuple[Scene, Transcript]] = []
        room = _ROWS_IN_A_BATCH
        while room:
            for scene in self._scenes():
                if room and any(line.taught for line in scene.lines):
                    transcript = _transcript(scene)
                    transcript.stop = min(transcript.stop, transcript.start + room)
                    room -= transcript.stop - transcript.start
                    parts.append((scene, transcript))
        inputs = make_inputs([transcript for _, transcript in parts])
        foreign = [scene.foreign for scene, part in parts for _ in range(part.start, part.stop)]
        _garble(
            inputs.words, np.array(foreign), np.random.default_rng(self._random.getrandbits(32))
        )
        lines = [line for scene, part in parts for line in scene.lines[part.start : part.stop]]
        if encoder:
            # Of the lines as written, since embedding every variation would take hours.
            meanings = shared_encoder().meanings([line.text for line in lines])
            inputs = inputs._replace(meanings=meanings)
        return _with_targets(inputs, lines)

    def _scenes(self) -> list[Scene]:
        random = self._random
        (places,) = random.choices(self._corpora, self._weights)
        if random.random() >= self._variety:
            return [as_written(self._cut(places))]
        kind = random.random()
        if kind < 0.14:
            return [script(self._cut(places), random) for _ in range(4)]
        if kind < 0.28:
            return [unhurried(self._cut(places), random)]
        return [varied(self._cut(places), self._cut(places, context=False), random)]

    def _cut(self, places: list[_Place], context: bool = True) -> list[Line]:
        """Some taught lines, with the lines around them as context."""
        random = self._random
        lines, row = random.choice(places)
        start = max(row - random.randrange(_ROWS_IN_A_SCENE), 0)
        stop = start + _ROWS_IN_A_SCENE
        if not context:
            return lines[start:stop]
        if random.random() < 0.08:  # A short log, or the start of a live one.
            return lines[row : row + random.randint(8, 80)]
        before = lines[max(start - MEMORY - _NETWORK_CONTEXT, 0) : start]
        after = lines[stop : stop + LOOK_AHEAD]
        return [*map(Line.as_context, before), *lines[start:stop], *map(Line.as_context, after)]


def _transcript(scene: Scene) -> Transcript:
    taught = [row for row, line in enumerate(scene.lines) if line.taught]
    pauses = [NO_TIME] * len(scene.lines)
    if scene.clocks:
        pauses = [0, *(int(later - earlier) for earlier, later in pairwise(scene.clocks))]
    links = [0] * len(scene.lines)
    for row in scene.linked:
        line = scene.lines[row]
        earlier = enumerate(reversed(scene.lines[max(row - WINDOW, 0) : row]), start=1)
        links[row] = next((back for back, other in earlier if line.answers(other)), 0)
    start = max(taught[0] - _NETWORK_CONTEXT, 0)
    return Transcript(scene.texts, scene.authors, pauses, links, start, taught[-1] + 1)


def _garble(words: Array, foreign: Array, random: np.random.Generator) -> None:
    """An unknown word hashes to some id at random, and an unknown language does so throughout."""
    others = hashed(words + random.integers(1 << 30)) % (VOCABULARY - NAME - 1) + NAME + 1
    chosen = (words > NAME) & (foreign[:, None] | (random.random(words.shape) < _WORD_DROPOUT))
    words[chosen] = others[chosen]


def _with_targets(inputs: Inputs, lines: list[Line]) -> Example:
    candidates = np.arange(len(lines))[:, None] - inputs.distances
    real = inputs.distances > 0
    thread = np.array([-1 if line.thread is None else line.thread for line in lines])
    in_thread = real & (thread[candidates] == thread[:, None])
    in_thread[:, 0] = ~in_thread.any(axis=1)

    key = np.array([line.key for line in lines])
    parents = np.array([(*line.parents, -1, -1)[:2] for line in lines])
    is_parent = real & (key[candidates][:, :, None] == parents[:, None]).any(axis=2)
    unknown = ~is_parent.any(axis=1)
    is_parent[unknown] = in_thread[unknown]
    taught = np.array([line.taught for line in lines]) & (inputs.links == 0)
    return Example(inputs, in_thread, is_parent, taught)
