"""The order of training: word vectors, and then weights."""

import logging
from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass, replace
from itertools import accumulate

import torch

from unbraid.evaluation.corpus import LabelledLog
from unbraid.methods.model.file import ModelFile
from unbraid.methods.model.inputs import full_design
from unbraid.training.model.distil import distil
from unbraid.training.model.examples import Examples
from unbraid.training.model.export import from_file, to_file
from unbraid.training.model.fit import fit
from unbraid.training.model.lines import Line, lines_of
from unbraid.training.model.network import Network
from unbraid.training.model.scenes import scenes_of
from unbraid.training.model.tuning import tune

logger = logging.getLogger(__name__)

Corpus = Sequence[LabelledLog]


@dataclass(frozen=True)
class _Schedule:
    rate: float
    decay: float  # Of the weights. Without much, a long run gets worse on chat that it never saw.
    variety: float  # The share of examples that are varied.
    labels_per_step: int
    most_steps: int

    def steps(self, corpora: Sequence[Corpus]) -> int:
        labels = sum(len(log.scored) for corpus in corpora for log in corpus)
        return min(max(labels // self.labels_per_step, _FEWEST_STEPS), self.most_steps)


_FEWEST_STEPS = 50
_FROM_NOTHING = _Schedule(rate=5e-3, decay=0.25, variety=0.88, labels_per_step=5, most_steps=6000)
_ADAPTING = _Schedule(rate=1e-3, decay=0.1, variety=0.3, labels_per_step=10, most_steps=1500)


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
    lines = _as_lines(corpora)
    torch.manual_seed(seed)
    source = _trainable(start)
    network, lexicon = from_file(source), source.lexicon
    assert lexicon is not None
    by_fold = [lexicon]
    if new_words:
        words = distil([[line for log in corpus for line in log] for corpus in lines])
        lexicon, by_fold = tune(words, lines)
    if not start:
        # Again, so that the first weights do not depend on how the words were made.
        torch.manual_seed(seed)
        network = Network(full_design(lexicon))
    assert network is not None
    scenes = scenes_of(lines, network.design.windows, seed, schedule.variety)
    examples = Examples(scenes, network.design, by_fold, seed)
    logger.info("Training for %d steps.", steps)
    pace = steps, schedule.rate, schedule.decay
    fit(network, examples.batch, *pace, progress, adapting=start is not None)
    file = to_file(network, lexicon)
    return replace(file, slope=source.slope, offset=source.offset) if start else file


def _trainable(start: ModelFile | None) -> ModelFile:
    if start and from_file(start):
        return start
    if start:
        logger.warning(
            "That model has an earlier release's network, which still runs but cannot learn more. "
            "Training starts from the bundled model, so give it that model's labels too."
        )
    return ModelFile.load()


def _as_lines(corpora: Sequence[Corpus]) -> list[list[list[Line]]]:
    keys = accumulate((len(log.messages) for corpus in corpora for log in corpus), initial=0)
    return [[lines_of(log, next(keys)) for log in corpus] for corpus in corpora]
