"""Fit the two numbers that turn the network's estimate into an honest confidence."""

from collections.abc import Iterable, Sequence
from dataclasses import replace

import numpy as np
from scipy.optimize import minimize
from scipy.special import logit

from unbraid.evaluation.corpus import LabelledLog
from unbraid.evaluation.run import predict
from unbraid.evaluation.scores import verdicts
from unbraid.methods.model import Model
from unbraid.methods.model.arrays import Array
from unbraid.methods.model.file import ModelFile

_DOUBT = 10  # Keeps a fit on a handful of messages near "no change".


def calibrated(file: ModelFile, corpora: Iterable[Sequence[LabelledLog]]) -> ModelFile:
    """Platt scaling on held-back logs."""
    judged = [
        verdict
        for logs in corpora
        for log, placed in zip(logs, predict(logs, Model(file)), strict=True)
        # There, a right parent that happens to have no link would count as wrong.
        if not log.replies_only
        for verdict in verdicts(log, placed)
    ]
    confidences, right = np.array(judged).reshape(-1, 2).T
    logits = logit(confidences.clip(0.002, 0.998))

    def loss(line: Array) -> float:
        margins = (line[0] * logits + line[1]) * (2 * right - 1)
        return float(np.logaddexp(0, -margins).sum() + _DOUBT * ((line - (1, 0)) ** 2).sum())

    slope, offset = minimize(loss, np.array([1.0, 0.0])).x.round(3).tolist()
    return replace(file, slope=slope, offset=offset)
