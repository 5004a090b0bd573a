"""Fit the perplexity method's threshold on labelled files."""

from collections.abc import Callable, Iterable
from dataclasses import replace
from itertools import islice
from pathlib import Path
from random import Random
from typing import Any, Unpack

from unbraid.chat import Message
from unbraid.evaluation.corpus import LabelledLog, read_labelled
from unbraid.methods.perplexity import Perplexity
from unbraid.methods.perplexity.fitting import Fit, best_threshold, last_cases
from unbraid.readers.options import ReadOptions

# The first message taken from a log costs a reading of all its open threads.
_FEWEST_FROM_A_LOG = 25


def fit_threshold(
    method: Perplexity,
    paths: Iterable[str | Path],
    *,
    messages: int = 300,
    progress: Callable[[Iterable[Any]], Iterable[Any]] = iter,
    **options: Unpack[ReadOptions],
) -> Fit:
    """The threshold that places most messages right. `options` are those of `unbraid.read`."""
    logs = [log for path in paths for log in read_labelled(path, **options)]
    Random(0).shuffle(logs)  # Files named by date would otherwise give only the oldest chat.
    share = max(-(-messages // len(logs)), _FEWEST_FROM_A_LOG)
    cases = (case for log in logs for case in last_cases(_true_threads(log), method.history, share))
    return best_threshold(method.scores, progress(list(islice(cases, messages))))


def _true_threads(log: LabelledLog) -> list[Message]:
    return [
        replace(message, thread=message.label)
        for message in log.messages
        if message.label is not None and not message.system
    ]
