"""Score placed messages against a log's labels, by the measures that those labels can support."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from statistics import fmean

from unbraid.chat import Message
from unbraid.evaluation.corpus import LabelledLog
from unbraid.evaluation.metrics import Agreement, Interval, bootstrap, calibration_error, link_f

CHUNK_SIZE = 50

# A log's placed messages, by their index in it. It holds at least the scored ones.
Prediction = dict[int, Message]


@dataclass(frozen=True)
class Scores:
    """Fractions, with None where the labels or the method cannot give one."""

    nmi: float | None = None
    ari: float | None = None
    shen_f: float | None = None
    vi: float | None = None
    one_to_one: float | None = None
    conversation_f: float | None = None
    link_f: float | None = None
    parent_found: float | None = None
    with_parent: float | None = None
    calibration_error: float | None = None


def chunks(indices: list[int]) -> list[list[int]]:
    """Labelled messages in consecutive chunks, which the zero-shot paper calls sessions."""
    return [indices[at : at + CHUNK_SIZE] for at in range(0, len(indices), CHUNK_SIZE)]


def score(logs: Sequence[LabelledLog], predictions: Sequence[Prediction]) -> Scores:
    """NMI, ARI and Shen-F as means over chunks, and the rest over all logs pooled."""
    pairs = list(zip(logs, predictions, strict=True))
    scores = {name: fmean(values) for name, values in _by_chunk(pairs).items() if values}
    if any(log.whole for log in logs):
        whole = pooled(logs, predictions)
        scores |= {"vi": whole.vi(), "one_to_one": whole.one_to_one()}
        scores["conversation_f"] = whole.conversation_f()
    if replies := [reply for pair in pairs for reply in _replies(*pair)]:
        scores["parent_found"] = fmean(found for found, _ in replies)
        scores["with_parent"] = fmean(together for _, together in replies)
        if not any(log.chained for log in logs):
            scores["link_f"] = _link_f(pairs)
    if judged := [verdict for pair in pairs for verdict in verdicts(*pair)]:
        scores["calibration_error"] = calibration_error(*zip(*judged, strict=True))
    return Scores(**scores)


def intervals(
    logs: Sequence[LabelledLog], predictions: Sequence[Prediction]
) -> dict[str, Interval]:
    """95% intervals, from resampling chunks, true conversations, or runs of replies."""
    pairs = list(zip(logs, predictions, strict=True))
    parts = {name: (values, [1] * len(values)) for name, values in _by_chunk(pairs).items()}
    if any(log.whole for log in logs):
        parts["one_to_one"] = pooled(logs, predictions).matched()
    runs = [run for pair in pairs for run in chunks([int(found) for found, _ in _replies(*pair)])]
    parts["parent_found"] = [sum(run) for run in runs], [len(run) for run in runs]
    return {name: bootstrap(*part) for name, part in parts.items() if len(part[0]) > 1}


def pooled(logs: Sequence[LabelledLog], predictions: Sequence[Prediction]) -> Agreement:
    """The agreement over the known conversations of all logs together."""
    return Agreement(
        [(n, log.messages[i].label) for n, log in enumerate(logs) for i in log.whole],
        [(n, predictions[n][i].thread) for n, log in enumerate(logs) for i in log.whole],
    )


def verdicts(log: LabelledLog, placed: Prediction) -> list[tuple[float, bool]]:
    """For each message whose place can be judged: its confidence, and whether it is right."""
    label_of = {message.id: message.label for message in log.messages}
    judged = []
    for index in log.whole:
        message, label = placed[index], log.messages[index].label
        if message.confidence is not None and index not in log.given:
            starts = message.parent is None
            right = label == message.id if starts else label == label_of.get(message.parent or "")
            judged.append((message.confidence, right))
    return judged


def _by_chunk(pairs: list[tuple[LabelledLog, Prediction]]) -> dict[str, list[float]]:
    agreements = [
        Agreement([log.messages[i].label for i in chunk], [placed[i].thread for i in chunk])
        for log, placed in pairs
        for chunk in chunks(log.whole)
    ]
    measures = Agreement.nmi, Agreement.ari, Agreement.shen_f
    return {measure.__name__: list(map(measure, agreements)) for measure in measures}


def _replies(log: LabelledLog, placed: Prediction) -> Iterator[tuple[bool, bool]]:
    """For each true reply: whether a true parent was chosen, and whether it is in one's thread."""
    parents: dict[int, list[int]] = {}
    for reply, parent in sorted(log.links):
        if parent != reply:
            parents.setdefault(reply, []).append(parent)
    for reply, true in parents.items():
        found = placed[reply].parent in [log.messages[parent].id for parent in true]
        threads = [placed[parent].thread for parent in true if parent in placed]
        yield found, found or placed[reply].thread in threads


def _link_f(pairs: list[tuple[LabelledLog, Prediction]]) -> float:
    true = {
        (number, reply, log.messages[parent].id)
        for number, (log, _) in enumerate(pairs)
        for reply, parent in log.links
    }
    predicted = {
        (number, index, pairs[number][1][index].parent or pairs[number][0].messages[index].id)
        for number, index, _ in true
    }
    return link_f(true, predicted)
