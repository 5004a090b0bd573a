"""Fit the score above which a message starts a thread, on chat whose threads are known."""

from collections.abc import Callable, Iterable, Iterator
from dataclasses import dataclass, replace
from importlib.resources import files
from itertools import accumulate, islice
from pathlib import Path
from random import Random
from typing import Any

from unbraid.chat import Message
from unbraid.errors import UnbraidError
from unbraid.evaluation.corpus import LabelledLog, read_labelled
from unbraid.methods.perplexity import Perplexity

# The first message taken from a log costs a reading of all its open threads.
_FEWEST_FROM_A_LOG = 25

# A message, after the earlier ones in their true threads.
_Case = tuple[list[Message], Message]


@dataclass(frozen=True, slots=True)
class Fit:
    threshold: float
    messages: int
    placed_right: float  # The share of those messages, each given its true history.


def fit_threshold(
    method: Perplexity,
    paths: Iterable[str | Path],
    *,
    messages: int = 300,
    progress: Callable[[Iterable[Any]], Iterable[Any]] = iter,
    **options: Any,
) -> Fit:
    """The threshold that places most messages right. `options` are those of `unbraid.read`."""
    logs = [log for path in paths for log in read_labelled(path, **options)]
    Random(0).shuffle(logs)  # Files named by date would otherwise give only the oldest chat.
    share = max(-(-messages // len(logs)), _FEWEST_FROM_A_LOG)
    cases = (case for log in logs for case in _cases(_true_threads(log), method.history, share))
    return _fit(method, list(islice(cases, messages)), progress)


def fit_on_sample(method: Perplexity) -> Fit:
    """A rough threshold, from a short made-up chat that ships with the package."""
    lines = (files(__package__) / "sample.tsv").read_text(encoding="utf-8").splitlines()
    sample = [
        Message(text, author, id=str(number), thread=thread)
        for number, (thread, author, text) in enumerate(line.split("\t") for line in lines)
    ]
    return _fit(method, list(_cases(sample, method.history, len(sample))), iter)


def _true_threads(log: LabelledLog) -> list[Message]:
    return [
        replace(message, thread=message.label)
        for message in log.messages
        if message.label is not None and not message.system
    ]


def _cases(messages: list[Message], history: int, count: int) -> Iterator[_Case]:
    """The last messages, because the first ones of a log have few threads to choose from."""
    for index in range(max(len(messages) - count, 1), len(messages)):
        yield messages[max(index - history, 0) : index], messages[index]


def _fit(
    method: Perplexity, cases: list[_Case], progress: Callable[[Iterable[Any]], Iterable[Any]]
) -> Fit:
    outcomes = []  # The lowest score, and whether joining and starting would each be right.
    for earlier, message in progress(cases):
        scores = method.scores(earlier, message)
        best, lowest = min(scores, key=lambda pair: pair[1])
        starts = all(last.thread != message.thread for last, _ in scores)
        outcomes.append((lowest, best.thread == message.thread, starts))
    starters = sum(starts for _, _, starts in outcomes)
    if not 0 < starters < len(outcomes):
        raise UnbraidError(
            "A threshold needs some messages that start a conversation and some that continue "
            f"one, but {starters:,} of these {len(outcomes):,} start one. Give more labelled chat."
        )
    outcomes.sort()
    # right[n] counts the messages placed right if the n with the lowest scores join a thread.
    right = list(accumulate((joins - starts for _, joins, starts in outcomes), initial=starters))
    edges = [outcomes[0][0] - 1, *(score for score, _, _ in outcomes), outcomes[-1][0] + 1]
    possible = [count for count in range(len(right)) if edges[count] < edges[count + 1]]
    most = max(right[count] for count in possible)
    ties = [count for count in possible if right[count] == most]
    count = ties[len(ties) // 2]
    return Fit((edges[count] + edges[count + 1]) / 2, len(outcomes), most / len(outcomes))
