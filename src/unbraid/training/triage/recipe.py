"""How the bundled triage model is made.

python -m unbraid.training.triage.recipe CORPORA DATA OUTPUT

Teachers learn from the labels, and may look at the two messages that follow. They then label the
rest of the corpora, where who spoke next and who said thanks tell them what the labels would. The
network that ships learns from both, and sees only the past.
"""

import sys
from collections import defaultdict
from collections.abc import Collection, Iterator, Sequence
from dataclasses import dataclass
from itertools import repeat
from pathlib import Path
from random import Random

import numpy as np
import torch

from unbraid.api import split
from unbraid.chat import Message
from unbraid.evaluation.corpus import read_labelled
from unbraid.methods.model.arrays import Array
from unbraid.methods.model.lexicon import Lexicon
from unbraid.methods.model.tokens import tokenize
from unbraid.training.model import distil
from unbraid.training.triage import labels
from unbraid.training.triage.augment import Variations, composed
from unbraid.training.triage.examples import Conversation, Encoder, Example
from unbraid.training.triage.fit import fit, label
from unbraid.training.triage.network import Network

_MEANING_DIMENSIONS = 192
_COMMON_WORDS = 60_000
_PHRASES_A_PASS, _UNLABELLED_A_PASS = 3500, 8000
_TEACHERS, _TEACHERS_PASSES, _PASSES = 2, 6, 8
_DRILLS, _PHRASES_A_DRILL = 3, 10_000
_LONGEST_UNLABELLED = 12
_NUDGE = 0.5


@dataclass
class Material:
    real: list[Conversation]
    everyday: list[Conversation]
    phrases: dict[str, labels.Phrases]
    unlabelled: list[Conversation]

    @classmethod
    def read(cls, corpora: Path, data: Path, without: Collection[str] = ()) -> "Material":
        """`without` names corpora to leave out, to measure the model on chat that it never saw."""
        moments = labels.moments(data / "moments" / "train.tsv", corpora)
        real = [moment.conversation() for moment in moments if moment.corpus not in without]
        everyday = [each.conversation() for each in labels.everyday(data / "everyday" / "train")]
        unlabelled = [
            labels.conversation_of(messages[:_LONGEST_UNLABELLED], repeat(""))
            for folder in sorted(corpora.glob("*/train"))
            if folder.parent.name not in without
            for messages in _conversations(folder)
        ]
        return cls(real, everyday, labels.phrases(data / "phrases"), unlabelled)

    def passes(self, count: int, encoder: Encoder, random: Random) -> Iterator[list[Example]]:
        """The labelled material, varied afresh for each pass."""
        real = Variations(self.real, random, self.phrases["en"])
        everyday = Variations(self.everyday, random)
        for _ in range(count):
            conversations = composed(self.phrases, _PHRASES_A_PASS, random)
            # Real chat is the scarcer, and what matters most, so it counts twice.
            conversations += map(real.of, self.real * 2)
            conversations += map(everyday.of, self.everyday)
            yield encoder.examples(random.sample(conversations, len(conversations)))


def word_meanings(words: list[str], meanings: Array) -> Lexicon:
    """The encoder's vectors on their principal axes. Training picks the few mixtures that ship."""
    keys, rows = distil.entries(tokenize(words))
    centred = meanings[rows].astype(np.float32)
    centred -= centred[1:_COMMON_WORDS].mean(axis=0)
    variances, axes = np.linalg.eigh(np.cov(centred[1:_COMMON_WORDS].T, dtype=np.float32))
    vectors = (
        centred @ (axes / np.maximum(variances, 1e-9) ** 0.25)[:, ::-1][:, :_MEANING_DIMENSIONS]
    )
    vectors *= 0.3 / vectors[1:_COMMON_WORDS].std()
    vectors[0] = 0
    return Lexicon(keys, vectors.astype(np.float32))


def train_teacher(material: Material, encoder: Encoder, lexicon: Lexicon, seed: int) -> Network:
    torch.manual_seed(seed)
    teacher = Network(lexicon, hindsight=True)
    passes = material.passes(_TEACHERS_PASSES, encoder, Random(seed))
    fit(teacher, [example for one in passes for example in one], batch_size=48)
    return teacher


def train_student(
    material: Material, encoder: Encoder, lexicon: Lexicon, teachers: Sequence[Network]
) -> Network:
    torch.manual_seed(0)
    random, student = Random(0), Network(lexicon)
    taught = label(teachers, encoder.examples(material.unlabelled))
    examples = []
    for one in material.passes(_PASSES, encoder, random):
        one += random.sample(taught, min(_UNLABELLED_A_PASS, len(taught)))
        examples += random.sample(one, len(one))
    fit(student, examples, batch_size=64, nudge=_NUDGE)
    return student


def drill(student: Network, material: Material, encoder: Encoder) -> Network:
    """Learn the rare words of the phrases, which the heavy dropout so far has left faint.

    The student's own labels for real chat keep it from drifting meanwhile.
    """
    random, student.noise = Random(1), 0.6
    examples = []
    for one in material.passes(_DRILLS, encoder, random):
        one += label([student], encoder.examples(random.sample(material.unlabelled, 3000)))
        one += encoder.examples(composed(material.phrases, _PHRASES_A_DRILL, random))
        examples += random.sample(one, len(one))
    fit(student, examples, rate=0.3, rate_of_hashes=5, batch_size=64)
    return student


def _conversations(folder: Path) -> Iterator[list[Message]]:
    """The true ones where the corpus has them, and else the splitter's."""
    for log in read_labelled(folder):
        if log.partial:
            yield from (thread.messages for thread in split(log.messages) if not thread.system)
            continue
        threads = defaultdict(list)
        for message in map(log.messages.__getitem__, log.scored):
            if not message.system:
                threads[message.label].append(message)
        yield from map(labels.with_placeholders_filled, threads.values())


def main(corpora: Path, data: Path, output: Path) -> None:
    torch.set_num_threads(1)
    material, lexicon = Material.read(corpora, data), word_meanings(*distil.embed_words())
    encoder = Encoder(lexicon)
    teachers = [train_teacher(material, encoder, lexicon, seed) for seed in range(_TEACHERS)]
    student = drill(train_student(material, encoder, lexicon, teachers), material, encoder)
    output.write_bytes(student.to_model().to_bytes())


if __name__ == "__main__":
    main(*map(Path, sys.argv[1:]))
