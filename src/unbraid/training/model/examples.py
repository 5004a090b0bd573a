"""Cut scenes from the training logs, and turn them into the network's inputs and targets."""

from collections.abc import Sequence
from dataclasses import dataclass
from itertools import pairwise
from random import Random

import numpy as np

from unbraid.errors import UnbraidError
from unbraid.methods.model.arrays import Array, hashed
from unbraid.methods.model.inputs import Inputs, make_inputs
from unbraid.methods.model.message_features import NAME, WORD_HASHES
from unbraid.methods.model.transcript import (
    LOOK_AHEAD,
    MEMORY,
    NO_TIME,
    WINDOW,
    WITNESSES,
    Transcript,
)
from unbraid.training.model.augment import Scene, as_written, rebraided, script, unhurried, varied
from unbraid.training.model.insertions import asked_again, greetings, inserted, notices
from unbraid.training.model.lines import Line

_ROWS_IN_A_SCENE = 200
_ROWS_IN_A_BATCH = 768  # Exactly, since the CPU kernels are compiled for each new shape.
_NETWORK_CONTEXT = 40  # Less than in use, since few parents are further back.
_WORD_DROPOUT = 0.1
# How often each kind of varied scene comes.
_KINDS = {"rebraided": 20, "notices": 8, "scripts": 12, "unhurried": 10, "varied": 50}
_ASKED_AGAIN, _GREETED = 0.2, 0.04
_SLOW_SECONDS = 60  # A corpus is slow if its mean pause is longer.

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

    def __init__(self, corpora: Sequence[Sequence[list[Line]]], seed: int, variety: float) -> None:
        self._random = Random(seed)
        self._variety = variety
        self._corpora = [
            [(lines, row) for lines in corpus for row, line in enumerate(lines) if line.taught]
            for corpus in corpora
        ]
        if not any(self._corpora):
            raise UnbraidError("No label is on a person's message, so there is nothing to learn.")
        # A small corpus counts for more than its size, or the largest would set every habit.
        self._weights = [len(places) ** 0.6 for places in self._corpora]
        self._slow_weights = [
            len(places) ** 0.3 * _is_slow(corpus)
            for places, corpus in zip(self._corpora, corpora, strict=True)
        ]

    def batch(self) -> Example:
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
        return _with_targets(inputs, lines)

    def _scenes(self) -> list[Scene]:
        random = self._random
        (places,) = random.choices(self._corpora, self._weights)
        if random.random() >= self._variety:
            return [as_written(self._cut(places))]
        (kind,) = random.choices(list(_KINDS), list(_KINDS.values()))
        if kind == "scripts":
            off_topic = (random.uniform(0.3, 1.2) * (random.random() < 0.5) for _ in range(4))
            return [script(self._cut(places), random, share) for share in off_topic]
        other = self._cut(places, context=False)
        if kind == "rebraided" and any(self._slow_weights):
            (places,) = random.choices(self._corpora, self._slow_weights)
            scene = rebraided(self._cut(places, context=False), random)
        elif kind in ("unhurried", "rebraided"):
            scene = unhurried(self._cut(places), random)
        else:
            scene = varied(self._cut(places), other, random)
        if kind == "notices":
            # Some channels hold nothing but a feed.
            return [inserted(notices, scene, other, random, alone=random.random() < 0.4)]
        for insertion, chance in (asked_again, _ASKED_AGAIN), (greetings, _GREETED):
            if random.random() < chance:
                return [inserted(insertion, scene, other, random)]
        return [scene]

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


def _is_slow(logs: Sequence[list[Line]]) -> bool:
    seconds = sum(lines[-1].clock or 0 for lines in logs if lines)
    return seconds > _SLOW_SECONDS * sum(map(len, logs))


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
    stop = min(taught[-1] + 1 + WITNESSES, len(scene.lines))
    return Transcript(scene.texts, scene.authors, pauses, links, start, stop)


def _garble(words: Array, foreign: Array, random: np.random.Generator) -> None:
    """An unknown word has some hash at random, and an unknown language does so throughout."""
    others = hashed(words + random.integers(1 << 30)) % (WORD_HASHES - NAME - 1) + NAME + 1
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
