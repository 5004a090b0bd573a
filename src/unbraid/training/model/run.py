"""Train a model from labelled chat, and measure it on what was held back."""

from collections.abc import Callable, Iterable, Sequence
from dataclasses import astuple, dataclass
from pathlib import Path
from statistics import fmean
from typing import Any

from unbraid.errors import UnbraidError, require_extra
from unbraid.evaluation.corpus import LabelledLog
from unbraid.evaluation.run import predict
from unbraid.evaluation.scores import score, verdicts
from unbraid.methods.model import Model
from unbraid.methods.model.file import ModelFile
from unbraid.output import open_output
from unbraid.training.model.calibrate import calibrated
from unbraid.training.model.data import gather


@dataclass(frozen=True)
class HeldBack:
    """A model's result on one corpus's held-back messages. None where its labels cannot tell."""

    messages: int
    placed_right: float | None
    one_to_one: float | None
    parent_found: float | None


@dataclass(frozen=True)
class Outcome:
    """By corpus, the model that training started from (or the bundled one), and the new one."""

    before: dict[str, HeldBack]
    after: dict[str, HeldBack]

    @property
    def improved(self) -> bool:
        def merit(results: dict[str, HeldBack]) -> float:
            return sum(
                result.messages * fmean(known)
                for result in results.values()
                if (known := [share for share in astuple(result)[1:] if share is not None])
            )

        return merit(self.after) > merit(self.before)


def train(
    paths: str | Path | Sequence[str | Path],
    output: str | Path,
    *,
    start_from: str | Path | None = None,
    steps: int | None = None,
    new_words: bool = False,
    seed: int = 0,
    progress: Callable[[range], Iterable[int]] = iter,
    **options: Any,
) -> Outcome:
    """Write a model that `--model` accepts. `options` are those of `unbraid.read`."""
    if new_words and start_from:
        raise UnbraidError("--start-from keeps that model's words, so leave out --new-words.")
    require_extra("train", "Training")
    from unbraid.training.model.recipe import learn

    paths = [paths] if isinstance(paths, str | Path) else paths
    start = ModelFile.load(start_from)
    # Opened first, so that a wrong path fails before the work and not after it.
    with open_output(output, [*paths, *filter(None, [start_from])]) as stream:
        data = gather(paths, **options)
        trained = learn(
            list(data.train.values()),
            start if start_from else None,
            steps=steps,
            new_words=new_words,
            seed=seed,
            progress=progress,
        )
        trained = calibrated(trained, data.held_back.values())
        stream.write(trained.to_bytes())
    return Outcome(
        before={name: _measure(start, logs) for name, logs in data.held_back.items()},
        after={name: _measure(trained, logs) for name, logs in data.held_back.items()},
    )


def _measure(file: ModelFile, logs: list[LabelledLog]) -> HeldBack:
    predictions = predict(logs, Model(file))
    pairs = zip(logs, predictions, strict=True)
    right = [is_right for log, placed in pairs for _, is_right in verdicts(log, placed)]
    scores = score(logs, predictions)
    count = sum(len(log.scored) for log in logs)
    return HeldBack(count, fmean(right) if right else None, scores.one_to_one, scores.parent_found)
