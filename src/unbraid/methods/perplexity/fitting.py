"""Fit the score above which a message starts a thread, on chat whose threads are known."""

from collections.abc import Callable, Iterable, Iterator
from dataclasses import dataclass
from importlib.resources import files
from itertools import accumulate

from unbraid.chat import Message
from unbraid.errors import UnbraidError

# A message, after the earlier ones in their true threads.
Case = tuple[list[Message], Message]
Scorer = Callable[[list[Message], Message], list[tuple[Message, float]]]


@dataclass(frozen=True, slots=True)
class Fit:
    threshold: float
    messages: int
    placed_right: float  # The share of those messages, each given its true history.


def sample_cases(history: int) -> Iterator[Case]:
    """A short made-up chat that ships with the package, and is enough for a rough threshold."""
    lines = (files(__package__) / "sample.tsv").read_text(encoding="utf-8").splitlines()
    sample = [
        Message(text, author, id=str(number), thread=thread)
        for number, (thread, author, text) in enumerate(line.split("\t") for line in lines)
    ]
    return last_cases(sample, history, len(sample))


def last_cases(messages: list[Message], history: int, count: int) -> Iterator[Case]:
    """The last messages, because the first ones of a log have few threads to choose from."""
    for index in range(max(len(messages) - count, 1), len(messages)):
        yield messages[max(index - history, 0) : index], messages[index]


def best_threshold(score: Scorer, cases: Iterable[Case]) -> Fit:
    """The threshold that places most messages right."""
    outcomes = []  # The lowest score, and whether joining and starting would each be right.
    for earlier, message in cases:
        scores = score(earlier, message)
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
