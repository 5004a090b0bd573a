"""The order of training: teachers label what people did not, then one network learns from both."""

import logging
from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import dataclass

import torch

from unbraid.chat import Message
from unbraid.engine.batch import place
from unbraid.evaluation.corpus import LabelledLog
from unbraid.evaluation.run import predict
from unbraid.methods.model import Model
from unbraid.methods.model.encoder import shared_encoder
from unbraid.methods.model.file import ModelFile
from unbraid.methods.model.transcript import excerpt
from unbraid.training.model.examples import Examples
from unbraid.training.model.export import from_onnx, to_onnx
from unbraid.training.model.fit import fit
from unbraid.training.model.network import Meaning, Network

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
_FROM_NOTHING = _Schedule(rate=6e-3, variety=0.85, labels_per_step=5, most_steps=3000)
_ADAPTING = _Schedule(rate=1e-3, variety=0.3, labels_per_step=10, most_steps=1500)
_STUDENT_STEPS = 3  # Times a teacher's, since the student has about that much more to learn from.
_UNTRUSTED_START = 30  # A log's first lines answer lines that the teachers cannot see.


def learn(
    corpora: Sequence[Corpus],
    start: ModelFile | None,
    *,
    steps: int | None,
    teachers: int,
    seed: int,
    progress: Callable[[range], Iterable[int]],
) -> tuple[ModelFile, ModelFile | None]:
    """The trained model, and its teachers as one model. Neither is calibrated yet."""
    # The layers are too small for threads to help, and one thread makes a seed repeat exactly.
    torch.set_num_threads(1)
    schedule = _ADAPTING if start else _FROM_NOTHING
    steps = steps or schedule.steps(corpora)
    corpora = [[_completed(log, start) for log in corpus] for corpus in corpora]
    logs = [log for corpus in corpora for log in corpus]
    meaning = _meaning_of(logs) if teachers or (start and start.encoder) else None

    def trained(number: int, corpora: Sequence[Corpus], steps: int) -> Network:
        own_seed = seed * 1000 + number
        torch.manual_seed(own_seed)
        network = from_onnx(start.network) if start else Network(meaning if number else None)
        fit(network, Examples(corpora, own_seed, schedule.variety), steps, schedule.rate, progress)
        return network

    teacher = None
    if teachers:
        ensemble = []
        for number in range(1, teachers + 1):
            logger.info("Training teacher %d of %d.", number, teachers)
            ensemble.append(trained(number, corpora, steps))
        teacher = _file_of(*ensemble)
        corpora = [*corpora, list(_model_labelled(logs, Model(teacher)))]
        steps *= _STUDENT_STEPS
    logger.info("Training for %d steps.", steps)
    return _file_of(trained(0, corpora, steps)), teacher


def _file_of(*networks: Network) -> ModelFile:
    return ModelFile(to_onnx(*networks), encoder=networks[0].meaning is not None)


def _meaning_of(logs: Sequence[LabelledLog]) -> Meaning:
    """Embeds everything at once, which is far quicker than batch by batch."""
    texts = [excerpt(m.text) for log in logs for m in log.messages if not m.system]
    logger.info("Embedding %d messages.", len(texts))
    encoder = shared_encoder()
    encoder.capacity += len(texts)
    return Meaning(torch.from_numpy(encoder.meanings(texts)))


def _model_labelled(logs: Sequence[LabelledLog], teacher: Model) -> Iterator[LabelledLog]:
    """The context before each log's labelled part, as the teacher splits it."""
    logs = [log for log in logs if log.scored[0] > _UNTRUSTED_START]
    for log, placed in zip(logs, predict(logs, teacher), strict=True):
        context = [placed[index] for index in range(log.scored[0])]
        yield _as_labels(log.name, context, _UNTRUSTED_START)


def _completed(log: LabelledLog, start: ModelFile | None) -> LabelledLog:
    """Where only some replies carry a link, the model's own split around them fills in the rest.

    Taught those replies alone, a network forgets how conversations start and go on.
    """
    if not log.replies_only:
        return log
    return _as_labels(log.name, list(place(log.messages, Model(start))), 0)


def _as_labels(name: str, placed: list[Message], first: int) -> LabelledLog:
    index_of = {message.id: index for index, message in enumerate(placed)}
    for message in placed:
        message.label = message.thread
    links = {(index, index_of[m.parent or m.id]) for index, m in enumerate(placed)}
    return LabelledLog(name, placed, list(range(first, len(placed))), links, partial=False)
