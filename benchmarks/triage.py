"""How well triage finds unanswered questions, and tells what was asked from chatter.

python benchmarks/triage.py unanswered corpora/ubuntu/test
python benchmarks/triage.py asked corpora
"""

import csv
import re
import sys
from collections import Counter, defaultdict
from pathlib import Path

import unbraid
from unbraid.chat import Thread
from unbraid.evaluation.corpus import LabelledLog, read_labelled
from unbraid.triage import Settings, State, assess, rank

# Model-labelled: did anyone in this true conversation ask for something or report a problem?
LABELS = Path(__file__).with_name("triage_labels.tsv")


def true_threads(log: LabelledLog) -> dict[str, Thread]:
    threads: dict[str, Thread] = {}
    for labelled, message in zip(log.messages, log.unlabelled(), strict=True):
        if labelled.label is not None and not message.system:
            label = labelled.label
            threads.setdefault(label, Thread(label, message.channel, [])).messages.append(message)
    return threads


def scores(pairs: list[tuple[bool, bool]]) -> str:
    """Precision, recall and F of (truth, answer) pairs."""
    count = Counter(pairs)
    right, found, true = count[True, True], sum(a for _, a in pairs), sum(t for t, _ in pairs)
    return (
        f"precision {100 * right / found:.1f}  recall {100 * right / true:.1f}  "
        f"F {200 * right / (found + true):.1f}  ({true} of {len(pairs)})"
    )


def unanswered(folder: Path) -> None:
    ours, baseline, states = [], [], Counter()
    for log in read_labelled(folder):
        threads = unbraid.split(log.unlabelled())
        thread_of = {message.id: thread for thread in threads for message in thread.messages}
        state_of = {row.thread: row.state for row in rank(threads)}
        index_of = {message.id: index for index, message in enumerate(log.messages)}
        for true in true_threads(log).values():
            opener = true.messages[0]
            index = index_of[opener.id]
            is_sentence = len(opener.text.split()) >= 8 and not opener.text.startswith("!")
            if index < log.scored[0] or not is_sentence or not Settings().is_person(opener):
                continue
            alone = len(true.participants) == 1
            found = thread_of[opener.id]
            ours.append((alone, len(found.participants) == 1))
            if len(found.participants) == 1:
                states[state_of[found.id].value] += 1
            named = re.compile(rf"(?<!\w){re.escape(opener.author)}(?!\w)", re.IGNORECASE)
            later = log.messages[index + 1 : index + 61]
            others = (m for m in later if m.author != opener.author and not m.system)
            baseline.append((alone, not any(named.search(m.text) for m in others)))
    print("unbraid                ", scores(ours))
    print("nobody names the asker ", scores(baseline))
    shares = (f"{state} {100 * n / states.total():.1f}%" for state, n in states.most_common())
    print("states of those found  ", ", ".join(shares))


def asked(corpora: Path) -> None:
    wanted = defaultdict(list)
    with LABELS.open() as file:
        for row in csv.DictReader(file, delimiter="\t"):
            wanted[row["log"]].append((row["thread"], row["label"] == "asked"))
    pairs, question_marks = defaultdict(list), []
    for name, labels in wanted.items():
        [log] = read_labelled(corpora / name)
        threads = true_threads(log)
        for id, truth in labels:
            row = assess(threads[id])
            answer = row is not None and row.state is not State.CHATTER
            pairs[name.partition("/")[0]].append((truth, answer))
            question_marks.append((truth, any("?" in m.text for m in threads[id].messages)))
    pairs["all"] = [pair for found in pairs.values() for pair in found]
    for corpus, found in {**pairs, 'has a "?"': question_marks}.items():
        print(f"{corpus:10} asked:   {scores(found)}")
        if len(found) == len(question_marks):
            print(
                f"{'':10} chatter: {scores([(not truth, not answer) for truth, answer in found])}"
            )


if __name__ == "__main__":
    {"unanswered": unanswered, "asked": asked}[sys.argv[1]](Path(sys.argv[2]))
