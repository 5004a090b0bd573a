"""Conversations as the network trains on them."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from itertools import accumulate, pairwise
from typing import NamedTuple

import numpy as np

from unbraid.methods.model.arrays import Array
from unbraid.methods.model.lexicon import Lexicon
from unbraid.triage.model.file import ACTS, BEST, STATES, URGENCIES
from unbraid.triage.model.turns import take_turn, turn_features
from unbraid.triage.model.wording import read_wording

# The letters of a code, as data/moments/README.md defines them, in the order of the outputs.
ACT_LETTERS = "QABISTMC"
_STATE_LETTERS = {"c": 0, "u": 1, "w": 1, "a": 2}
_TEXTS_AT_ONCE = 5000


class Said(NamedTuple):
    who: str
    text: str
    pause: float  # In seconds since the message before.
    # Such as "Qu3" or "Aa*". A dash stands for a letter that is not known, and "" for all.
    code: str = ""


Conversation = Sequence[Said]


class Wording(NamedTuple):
    tokens: Array  # By token, after a border: its entry in the lexicon, and its four hashes.
    traits: Array


@dataclass
class Example:
    wordings: list[Wording]
    turns: Array
    targets: Array  # By message and output. A group of outputs that is all 0 teaches nothing.


class Encoder:
    """Turns conversations into examples, and reads each text only once."""

    def __init__(self, lexicon: Lexicon) -> None:
        self._lexicon = lexicon
        self._wordings: dict[str, Wording] = {}
        self._targets: dict[str, Array] = {}

    def examples(self, conversations: Sequence[Conversation]) -> list[Example]:
        every = [said for conversation in conversations for said in conversation]
        self._read({said.text: None for said in every if said.text not in self._wordings})
        self._targets |= {code: _target(code) for code in {said.code for said in every}}
        turns = turns_of(conversations)
        targets = np.array([self._targets[said.code] for said in every])
        wordings = [self._wordings[said.text] for said in every]
        return [
            Example(wordings[start:stop], turns[start:stop], targets[start:stop])
            for start, stop in pairwise(accumulate(map(len, conversations), initial=0))
        ]

    def _read(self, new: Iterable[str]) -> None:
        texts = list(new)
        for first in range(0, len(texts), _TEXTS_AT_ONCE):
            block = texts[first : first + _TEXTS_AT_ONCE]
            entries, hashes, borders, traits = read_wording(block, self._lexicon)
            tokens = np.split(np.vstack([entries, hashes]).T.astype(np.int32), borders[1:])
            self._wordings |= zip(block, map(Wording, tokens, traits), strict=True)


def turns_of(conversations: Sequence[Conversation]) -> Array:
    codes, pauses = [], []
    for conversation in conversations:
        people: list[str] = []
        latest: list[str] = []
        for position, said in enumerate(conversation):
            codes.append(take_turn(said.who, people, latest, position))
            pauses.append(said.pause if position else 0.0)
    return turn_features(codes, pauses)


def _target(code: str) -> Array:
    target = np.zeros(URGENCIES.stop, dtype=np.float32)
    act, state, rest = code[:1] or "-", code[1:2] or "-", code[2:]
    if act != "-":
        target[ACTS.start + ACT_LETTERS.index(act)] = 1
        target[URGENCIES.start + int(rest.strip("*") or 0)] = 1
    if state != "-":
        target[STATES.start + _STATE_LETTERS[state]] = 1
    if act != "-" or rest:
        target[BEST.start + ("*" in rest)] = 1
    return target
