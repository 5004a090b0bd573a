"""Run a method on labelled logs, beside a trivial baseline."""

from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import asdict, dataclass, replace
from pathlib import Path
from typing import Any

from unbraid.chat import Message
from unbraid.engine.batch import place
from unbraid.errors import UnbraidError
from unbraid.evaluation.corpus import LabelledLog, read_labelled
from unbraid.evaluation.metrics import Interval
from unbraid.evaluation.predictions import read_predictions
from unbraid.evaluation.protocols import PROTOCOLS, sampled, with_most_links
from unbraid.evaluation.scores import Prediction, Scores, chunks, intervals, pooled, score
from unbraid.methods.base import Method
from unbraid.methods.choose import as_method
from unbraid.methods.silence import LastOther, Silence

_MINUTE, _HOUR = 60, 3600
_SILENCES = (
    *(0, 10, 30),
    *(_MINUTE * n for n in (1, 2, 3, 5, 7, 10, 15, 20, 30, 45)),
    *(_HOUR * n for n in (1, 1.5, 2, 3, 4, 6, 8, 12, 18, 24, 36, 48, 96)),
)

Progress = Callable[[Iterable[Message]], Iterable[Message]]


@dataclass(frozen=True)
class LogScores:
    name: str
    messages: int
    scores: Scores


@dataclass(frozen=True)
class Report:
    """A method's scores, and those of a baseline on the same logs.

    The baseline is the best length of silence. Where only reply links are known it is the last
    message by someone else, and `silence_seconds` is None.
    """

    scores: Scores
    baseline: Scores
    silence_seconds: float | None
    protocol: str
    partial: bool
    logs: int
    messages: int
    intervals: dict[str, Interval]
    by_log: list[LogScores]

    def to_dict(self) -> dict[str, Any]:
        """The object that `eval --json` prints."""
        return {
            **asdict(self.scores),
            "protocol": self.protocol,
            "labels": "partial" if self.partial else "full",
            "logs": self.logs,
            "messages": self.messages,
            "baseline": {**asdict(self.baseline), "silence_seconds": self.silence_seconds},
            "intervals": {name: list(interval) for name, interval in self.intervals.items()},
            "by_log": [
                {"name": log.name, "messages": log.messages, **asdict(log.scores)}
                for log in self.by_log
            ],
        }


def evaluate(
    path: str | Path,
    method: str | Method = "model",
    *,
    protocol: str = "whole",
    predictions: str | Path | None = None,
    sample: int | None = None,
    seed: int = 0,
    progress: Progress = iter,
    **options: Any,
) -> Report:
    """Score a method, or a file of `predictions`. `options` are those of `unbraid.read`.

    With the protocol "whole" the method reads each log from its start. With "chunks" it sees
    each 50 labelled messages alone, as in the zero-shot paper. With "links" it is also given
    four fifths of the source's reply links. `sample` scores only that many random chunks.
    """
    if protocol not in PROTOCOLS:
        raise UnbraidError(f'There is no protocol "{protocol}". Choose whole, chunks or links.')
    logs = read_labelled(path, **options)
    if protocol == "links":
        logs = with_most_links(logs, seed)
    if sample is not None:
        logs = sampled(logs, sample, seed)
    if predictions is None:
        predicted = predict(logs, as_method(method), protocol, progress)
    else:
        predicted = read_predictions(Path(predictions), logs)
    silence = _best_silence(logs, protocol) if any(log.whole for log in logs) else None
    baseline = LastOther() if silence is None else Silence(silence)
    return Report(
        scores=score(logs, predicted),
        baseline=score(logs, predict(logs, baseline, protocol)),
        silence_seconds=silence,
        protocol=protocol,
        partial=any(log.partial for log in logs),
        logs=len(logs),
        messages=sum(len(log.scored) for log in logs),
        intervals=intervals(logs, predicted),
        by_log=[
            LogScores(log.name, len(log.scored), score([log], [placed]))
            for log, placed in zip(logs, predicted, strict=True)
        ],
    )


def _best_silence(logs: Sequence[LabelledLog], protocol: str) -> float:
    # Skip the unlabelled context for speed. It cannot change how silences group what follows.
    logs = [_from(log, 0 if log.given or log.chained else log.scored[0]) for log in logs]
    return max(
        _SILENCES,
        key=lambda seconds: pooled(logs, predict(logs, Silence(seconds), protocol)).one_to_one(),
    )


def _from(log: LabelledLog, start: int) -> LabelledLog:
    return replace(log, messages=log.messages[start:], scored=[i - start for i in log.scored])


def predict(
    logs: Sequence[LabelledLog], method: Method, protocol: str = "whole", progress: Progress = iter
) -> list[Prediction]:
    """Split the logs, with everything that they are scored on hidden."""
    predictions: list[Prediction] = [{} for _ in logs]
    destinations: dict[str, tuple[Prediction, Iterator[int]]] = {}

    def hidden() -> Iterator[Message]:
        for log, prediction in zip(logs, predictions, strict=True):
            messages = log.unlabelled()
            everything = [list(range(len(messages)))]
            for part in chunks(log.scored) if protocol == "chunks" else everything:
                channel = str(len(destinations))
                destinations[channel] = prediction, iter(part)
                for index in part:
                    messages[index].channel = channel
                    yield messages[index]

    for message in progress(place(hidden(), method)):
        prediction, indices = destinations[message.channel]
        prediction[next(indices)] = message
    return predictions
