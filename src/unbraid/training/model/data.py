"""Divide labelled chat into what is learned from and what is held back."""

from collections.abc import Iterable
from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import Any

from unbraid.errors import UnbraidError
from unbraid.evaluation.corpus import LabelledLog, read_labelled

_HELD_BACK = 0.2
_FEWEST_LABELS = 10


@dataclass
class TrainingData:
    """Logs, by the name of their corpus."""

    train: dict[str, list[LabelledLog]] = field(default_factory=dict)
    held_back: dict[str, list[LabelledLog]] = field(default_factory=dict)


def gather(paths: Iterable[str | Path], **options: Any) -> TrainingData:
    """A folder that has `train` folders brings those and its `dev` folders, and never `test`.

    Of any other path, the last fifth of each log's labels is held back.
    """
    data = TrainingData()
    for path in map(Path, paths):
        if folders := _folders(path, "train"):
            data.train |= {str(folder): read_labelled(folder, **options) for folder in folders}
            data.held_back |= {str(f): read_labelled(f, **options) for f in _folders(path, "dev")}
        else:
            data.train[str(path)] = read_labelled(path, **options)
    if not data.held_back:
        _hold_back(data)
    return data


def _folders(path: Path, name: str) -> list[Path]:
    found = sorted([*path.glob(name), *path.glob(f"*/{name}")]) if path.is_dir() else []
    return [folder for folder in found if folder.is_dir()]


def _hold_back(data: TrainingData) -> None:
    count = sum(len(log.scored) for logs in data.train.values() for log in logs)
    if count < _FEWEST_LABELS:
        raise UnbraidError(
            f"{', '.join(data.train)}: only {count} messages are labelled, and training needs "
            f"{_FEWEST_LABELS}. A few hundred make a difference."
        )
    for name, logs in data.train.items():
        halves = [_cut(log) for log in logs if len(log.scored) > 1]
        if halves:
            data.train[name], data.held_back[name] = map(list, zip(*halves, strict=True))


def _cut(log: LabelledLog) -> tuple[LabelledLog, LabelledLog]:
    count = int(len(log.scored) * (1 - _HELD_BACK))
    edge = log.scored[count]
    early = {link for link in log.links if link[0] < edge}
    return (
        replace(log, messages=log.messages[:edge], scored=log.scored[:count], links=early),
        replace(log, scored=log.scored[count:], links=log.links - early),
    )
