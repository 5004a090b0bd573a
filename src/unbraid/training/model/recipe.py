"""The order of training: labels for what a source left open, then word vectors, then weights."""

import logging
from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass
from itertools import accumulate

import torch

from unbraid.chat import Message
from unbraid.engine.batch import place
from unbraid.evaluation.corpus import LabelledLog
from unbraid.methods.model import Model
from unbraid.methods.model.file import ModelFile
from unbraid.training.model.distil import distil
from unbraid.training.model.examples import Examples
from unbraid.training.model.export import from_onnx, to_onnx
from unbraid.training.model.fit import fit
from unbraid.training.model.lines import Line, lines_of
from unbraid.training.model.network import Network

logger = logging.getLogger(__name__)

Corpus = Sequence[LabelledLog]


@dataclass(frozen=True)
class _Schedule:
    rate: float
    variety: float  # The share of examples that are varied.
    labels_per_step: int
    most_steps: int

    def steps(self, corpora: Sequence[Corpus]) -> int:
        labels = sum(len(log.scored) for corpus in corpora for log in corpus)
        return min(max(labels // self.labels_per_step, _FEWEST_STEPS), self.most_steps)


_FEWEST_STEPS = 50
_FROM_NOTHING = _Schedule(rate=6e-3, variety=0.85, labels_per_step=5, most_steps=6000)
_ADAPTING = _Schedule(rate=1e-3, variety=0.3, labels_per_step=10, most_steps=1500)


def learn(
    corpora: Sequence[Corpus],
    start: ModelFile | None,
    *,
    steps: int | None,
    new_words: bool,
    seed: int,
    progress: Callable[[range], Iterable[int]],
) -> ModelFile:
    """The trained model, which is not calibrated yet."""
    # The layers are too small for threads to help, and one thread makes a seed repeat exactly.
    torch.set_num_threads(1)
    schedule = _ADAPTING if start else _FROM_NOTHING
    steps = steps or schedule.steps(corpora)
    lines = _as_lines([[_completed(log, start) for log in corpus] for corpus in corpora])
    examples = Examples(lines, seed, schedule.variety)
    network = from_onnx((start or ModelFile.load()).network)
    torch.manual_seed(seed)
    if new_words:
        network.lexicon = distil([line for corpus in lines for log in corpus for line in log])
    if not start:
        # Again, so that the same word vectors give the same weights, distilled now or bundled.
        torch.manual_seed(seed)
        network = Network(network.lexicon)
    logger.info("Training for %d steps.", steps)
    fit(network, examples, steps, schedule.rate, progress)
    return ModelFile(to_onnx(network))


def _as_lines(corpora: Sequence[Corpus]) -> list[list[list[Line]]]:
    keys = accumulate((len(log.messages) for corpus in corpora for log in corpus), initial=0)
    return [[lines_of(log, next(keys)) for log in corpus] for corpus in corpora]


def _completed(log: LabelledLog, start: ModelFile | None) -> LabelledLog:
    """Where only some replies carry a link, the model's own split around them fills in the rest.

    Taught those replies alone, a network forgets how conversations start and go on.
    """
    if not log.replies_only:
        return log
    placed = list(place(map(Message.copy, log.messages), Model(start)))
    index_of = {message.id: index for index, message in enumerate(placed)}
    for message in placed:
        message.label = message.thread
    links = {(index, index_of[m.parent or m.id]) for index, m in enumerate(placed)}
    return LabelledLog(log.name, placed, list(range(len(placed))), links, partial=False)
