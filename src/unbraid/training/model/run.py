"""Train a model from labelled chat, and measure it on what was held back."""

from collections.abc import Callable, Iterable, Sequence
from dataclasses import astuple, dataclass
from pathlib import Path
from statistics import fmean
from typing import TYPE_CHECKING, Any

from unbraid.chat import group_threads
from unbraid.errors import UnbraidError, require_extra
from unbraid.evaluation.corpus import LabelledLog
from unbraid.evaluation.run import predict
from unbraid.evaluation.scores import score, verdicts
from unbraid.methods.model import Model
from unbraid.methods.model.file import ModelFile
from unbraid.output import open_output
from unbraid.store import Store, is_store
from unbraid.training.model.calibrate import calibrated
from unbraid.training.model.data import TrainingData, gather

if TYPE_CHECKING:
    from unbraid.training.triage.adapt import Adapted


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
    triage: "Adapted | None" = None  # Where stores held enough decisions to adapt triage too.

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
        stores = [path for path in paths if start_from and is_store(Path(path))]
        triage = _adapt_triage(stores, start_from, seed) if stores else None
        try:
            data = gather(paths, **options)
        except UnbraidError:
            # A store can hold many decisions for triage, and no corrected conversation.
            if not triage or len(stores) < len(paths):
                raise
            data, trained = TrainingData(), start
        else:
            trained = learn(
                list(data.train.values()),
                start if start_from else None,
                steps=steps,
                new_words=new_words,
                seed=seed,
                progress=progress,
            )
            trained = calibrated(trained, data.held_back.values())
        stream.write(_with_triage(trained.to_bytes(), triage, start_from))
    return Outcome(
        before={name: _measure(start, logs) for name, logs in data.held_back.items()},
        after={name: _measure(trained, logs) for name, logs in data.held_back.items()},
        triage=triage,
    )


def _adapt_triage(
    paths: list[str | Path], start_from: str | Path | None, seed: int
) -> "Adapted | None":
    from unbraid.training.triage.adapt import adapt

    threads = []
    for path in paths:
        with Store(path, read_only=True) as store:
            threads += group_threads(store.messages())
            settings = store.settings
    return adapt(threads, start_from, settings=settings, seed=seed)


def _with_triage(splitter: bytes, adapted: "Adapted | None", start: str | Path | None) -> bytes:
    """One file serves both. A triage model that the start had is kept."""
    from unbraid.triage.model import file

    if adapted:
        return adapted.model.to_bytes(beside=splitter)
    if start and file.holds_a_model(start):
        return file.load(start).to_bytes(beside=splitter)
    return splitter


def _measure(file: ModelFile, logs: list[LabelledLog]) -> HeldBack:
    predictions = predict(logs, Model(file))
    pairs = zip(logs, predictions, strict=True)
    right = [is_right for log, placed in pairs for _, is_right in verdicts(log, placed)]
    scores = score(logs, predictions)
    count = sum(len(log.scored) for log in logs)
    return HeldBack(count, fmean(right) if right else None, scores.one_to_one, scores.parent_found)
