"""Turn scenes into batches of the network's inputs and targets."""

import string
from collections import deque
from collections.abc import Sequence
from dataclasses import dataclass, field
from itertools import pairwise
from random import Random

import numpy as np

from unbraid.methods.model.arrays import Array
from unbraid.methods.model.design import Design
from unbraid.methods.model.inputs import Inputs, make_inputs
from unbraid.methods.model.lexicon import Lexicon
from unbraid.methods.model.transcript import NO_TIME, Transcript
from unbraid.training.model.augment import Scene
from unbraid.training.model.lines import Line
from unbraid.training.model.scenes import NETWORK_CONTEXT, Scenes

_ROWS_IN_A_BATCH = 1024
# A batch costs as much to make as to learn from, so each is used a few times, far apart.
_USES, _BATCHES_KEPT = 4, 400
_VOWELS = "aeiouy"
_CONSONANTS = "".join(letter for letter in string.ascii_lowercase if letter not in _VOWELS)


@dataclass(slots=True)
class Example:
    """Inputs, and by row and slot whether choosing it is right."""

    inputs: Inputs
    in_thread: Array
    is_parent: Array
    taught: Array  # By row: it has a label,
    whole: Array  # that label gives its conversation and not just its parent,
    unlabelled: Array  # or it has neither a label nor a link.
    noise: Array


@dataclass(slots=True)
class _Rows:
    """The scenes of a batch so far."""

    transcripts: list[Transcript] = field(default_factory=list)
    lines: list[Line] = field(default_factory=list)
    noise: list[float] = field(default_factory=list)

    def add(self, scene: Scene, transcript: Transcript) -> None:
        room = _ROWS_IN_A_BATCH - len(self.lines)
        transcript.stop = min(transcript.stop, transcript.start + room)
        self.transcripts.append(transcript)
        self.lines += scene.lines[transcript.start : transcript.stop]
        self.noise += [scene.noise] * (transcript.stop - transcript.start)


class Examples:
    """An endless, seeded supply of batches."""

    def __init__(
        self, scenes: Scenes, design: Design, lexicons: Sequence[Lexicon], seed: int
    ) -> None:
        """`lexicons` has one for each fold of the chat, or one for all."""
        self._scenes, self._design, self._lexicons = scenes, design, lexicons
        self._random = Random(seed)
        self._kept: deque[Example] = deque(maxlen=_BATCHES_KEPT)
        self._unfinished = [_Rows() for _ in lexicons]

    def batch(self) -> Example:
        if len(self._kept) == _BATCHES_KEPT and self._random.randrange(_USES):
            return self._random.choice(self._kept)
        self._kept.append(self.new_batch())
        return self._kept[-1]

    def new_batch(self) -> Example:
        while True:
            scene = next(self._scenes)
            fold = next(line.fold for line in scene.lines if line.taught) % len(self._lexicons)
            rows = self._unfinished[fold]
            rows.add(scene, self._transcript(scene))
            if len(rows.lines) == _ROWS_IN_A_BATCH:
                break
        self._unfinished[fold] = _Rows()
        inputs = make_inputs(rows.transcripts, self._design, self._lexicons[fold])
        return _with_targets(inputs, rows.lines, np.array(rows.noise, dtype=np.float32))

    def _transcript(self, scene: Scene) -> Transcript:
        windows, texts, authors = self._design.windows, scene.texts, scene.authors
        pauses = [NO_TIME] * len(texts)
        if scene.clocks:
            pauses = [0, *(int(later - earlier) for earlier, later in pairwise(scene.clocks))]
        links = [0] * len(texts)
        for row in scene.linked:
            line = scene.lines[row]
            if line.parents or (line.thread is not None and not line.starts):
                earlier = enumerate(reversed(scene.lines[max(row - windows.parents, 0) : row]), 1)
                links[row] = next((back for back, other in earlier if line.answers(other)), 0)
        if scene.foreign:
            cipher = _cipher(self._random)
            texts, authors = ([text.translate(cipher) for text in of] for of in (texts, authors))
        taught = [row for row, line in enumerate(scene.lines) if line.taught]
        start = max(taught[0] - NETWORK_CONTEXT, 0)
        stop = min(taught[-1] + 1 + windows.witnesses, len(texts))
        return Transcript(texts, authors, pauses, links, start, stop)


def _cipher(random: Random) -> dict[int, int]:
    """Swaps letters, so that the words look like those of a language that the lexicon lacks."""
    plain = _VOWELS + _CONSONANTS
    swapped = "".join(random.sample(_VOWELS, 6) + random.sample(_CONSONANTS, 20))
    return str.maketrans(plain + plain.upper(), swapped + swapped.upper())


def _with_targets(inputs: Inputs, lines: list[Line], noise: Array) -> Example:
    candidates = np.arange(len(lines))[:, None] - inputs.distances
    real = inputs.distances > 0
    thread = np.array([-1 if line.thread is None else line.thread for line in lines])
    whole = thread != -1
    in_thread = real & (thread[candidates] == thread[:, None]) & whole[:, None]

    key = np.array([line.key for line in lines])
    parents = np.array([(*line.parents, -1, -1)[:2] for line in lines])
    is_parent = real & (key[candidates][:, :, None] == parents[:, None]).any(axis=2)
    labelled, free = np.array([line.taught for line in lines]), inputs.links == 0
    return Example(inputs, in_thread, is_parent, labelled & free, whole, ~labelled & free, noise)
