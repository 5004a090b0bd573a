"""What a method is shown of labelled logs, and which parts are scored."""

from collections.abc import Sequence
from dataclasses import replace
from random import Random

from unbraid.errors import UnbraidError
from unbraid.evaluation.corpus import LabelledLog
from unbraid.evaluation.scores import chunks

PROTOCOLS = ("whole", "chunks", "links")
_ONE_IN = 5


def with_most_links(logs: Sequence[LabelledLog], seed: int) -> list[LabelledLog]:
    """As users run it: the source's own reply links are given, but for a fifth that is scored."""
    random, result = Random(seed), []
    if not any(message.reply_to for log in logs for message in log.messages):
        raise UnbraidError(
            'The protocol "links" needs an export\'s own reply links, and this chat has none.'
        )
    for log in logs:
        linked = [index for index, message in enumerate(log.messages) if message.reply_to]
        given = set(random.sample(linked, len(linked) * (_ONE_IN - 1) // _ONE_IN))
        hidden = {link for link in log.links if link[0] not in given}
        result.append(replace(log, links=hidden, given=given))
    return result


def sampled(logs: Sequence[LabelledLog], count: int, seed: int) -> list[LabelledLog]:
    """Only `count` random chunks stay scored, as in table 3 of the zero-shot paper."""
    every = [(number, chunk) for number, log in enumerate(logs) for chunk in chunks(log.scored)]
    if not 1 <= count <= len(every):
        raise UnbraidError(f"--sample must be from 1 to {len(every):,}, the number of chunks.")
    kept: dict[int, set[int]] = {}
    for number, chunk in sorted(Random(seed).sample(every, count)):
        kept.setdefault(number, set()).update(chunk)
    return [
        replace(
            logs[number],
            scored=sorted(scored),
            links={link for link in logs[number].links if link[0] in scored},
        )
        for number, scored in kept.items()
    ]
