"""Score placed messages against a log's labels."""

from collections.abc import Sequence
from dataclasses import dataclass
from statistics import fmean

from unbraid.chat import Message
from unbraid.evaluation.corpus import LabelledLog
from unbraid.evaluation.metrics import Agreement, calibration_error, link_f

CHUNK_SIZE = 50

# A log's placed messages, by their index in it. It holds at least the scored ones.
Prediction = dict[int, Message]


@dataclass(frozen=True)
class Scores:
    """Fractions, with None where the labels or the method cannot give one."""

    nmi: float
    ari: float
    shen_f: float
    vi: float
    one_to_one: float
    conversation_f: float
    link_f: float | None
    parent_found: float | None
    calibration_error: float | None


def chunks(log: LabelledLog) -> list[list[int]]:
    """The labelled part in consecutive chunks, as the zero-shot paper cuts it."""
    return [log.scored[at : at + CHUNK_SIZE] for at in range(0, len(log.scored), CHUNK_SIZE)]


def score(logs: Sequence[LabelledLog], predictions: Sequence[Prediction]) -> Scores:
    """NMI, ARI and Shen-F as means over chunks, and the rest over all logs pooled."""
    pairs = list(zip(logs, predictions, strict=True))
    by_chunk = [
        Agreement([log.messages[i].label for i in chunk], [placed[i].thread for i in chunk])
        for log, placed in pairs
        for chunk in chunks(log)
    ]
    whole = pooled(logs, predictions)
    links, parents = _link_scores(pairs)
    judged = [verdict for log, placed in pairs for verdict in verdicts(log, placed)]
    return Scores(
        nmi=fmean(chunk.nmi() for chunk in by_chunk),
        ari=fmean(chunk.ari() for chunk in by_chunk),
        shen_f=fmean(chunk.shen_f() for chunk in by_chunk),
        vi=whole.vi(),
        one_to_one=whole.one_to_one(),
        conversation_f=whole.conversation_f(),
        link_f=links,
        parent_found=parents,
        calibration_error=calibration_error(*zip(*judged, strict=True)) if judged else None,
    )


def pooled(logs: Sequence[LabelledLog], predictions: Sequence[Prediction]) -> Agreement:
    """The agreement over the labelled parts of all logs together."""
    return Agreement(
        [(n, log.messages[i].label) for n, log in enumerate(logs) for i in log.scored],
        [(n, predictions[n][i].thread) for n, log in enumerate(logs) for i in log.scored],
    )


def verdicts(log: LabelledLog, placed: Prediction) -> list[tuple[float, bool]]:
    """For each scored message that has a confidence: that, and whether it was placed right."""
    label_of = {message.id: message.label for message in log.messages}
    judged = []
    for index in log.scored:
        message, label = placed[index], log.messages[index].label
        if message.confidence is not None:
            starts = message.parent is None
            right = label == message.id if starts else label == label_of.get(message.parent or "")
            judged.append((message.confidence, right))
    return judged


def _link_scores(pairs: list[tuple[LabelledLog, Prediction]]) -> tuple[float | None, float | None]:
    """Link F, and the share of true replies for which a true parent was chosen."""
    true = {
        (number, reply, log.messages[parent].id)
        for number, (log, _) in enumerate(pairs)
        for reply, parent in log.links
    }
    predicted = {
        (number, index, pairs[number][1][index].parent or pairs[number][0].messages[index].id)
        for number, index, _ in true
    }
    replies = {(n, index) for n, index, id in true if pairs[n][0].messages[index].id != id}
    if not replies:
        return None, None
    found = replies & {(number, index) for number, index, _ in true & predicted}
    return link_f(true, predicted), len(found) / len(replies)
