"""Fit the two numbers that turn the network's estimate into an honest confidence."""

from collections.abc import Iterable, Sequence
from dataclasses import replace

import numpy as np

from unbraid.evaluation.corpus import LabelledLog
from unbraid.evaluation.run import predict
from unbraid.evaluation.scores import verdicts
from unbraid.methods.model import Model
from unbraid.methods.model.file import ModelFile

_NEWTON_STEPS = 50
_DOUBT = 10  # Keeps a fit on a handful of messages near "no change".


def calibrated(file: ModelFile, corpora: Iterable[Sequence[LabelledLog]]) -> ModelFile:
    """Platt scaling on held-back logs, with each corpus counting alike.

    Bare reply links cannot say whether a place is right, so with only those nothing changes.
    """
    raw = Model(replace(file, slope=1.0, offset=0.0))
    judged = [
        [v for pair in zip(logs, predict(logs, raw), strict=True) for v in verdicts(*pair)]
        for logs in corpora
        if any(log.whole for log in logs)
    ]
    if not (judged := [part for part in judged if part]):
        return file
    sizes = np.array([len(part) for part in judged])
    weights = np.repeat(sizes.mean() / sizes, sizes)
    confidences, right = np.concatenate(judged).T
    confidences = confidences.clip(0.002, 0.998)
    inputs = np.stack([np.log(confidences / (1 - confidences)), np.ones(len(right))], axis=1)

    line = usual = np.array([file.slope, file.offset])
    for _ in range(_NEWTON_STEPS):
        chances = (1 + np.tanh(inputs @ line / 2)) / 2
        slope = inputs.T @ (weights * (chances - right)) + 2 * _DOUBT * (line - usual)
        curve = inputs.T * (weights * chances * (1 - chances)) @ inputs + 2 * _DOUBT * np.eye(2)
        line = line - np.linalg.solve(curve, slope).clip(-0.2, 0.2)
    return replace(file, slope=round(float(line[0]), 3), offset=round(float(line[1]), 3))
