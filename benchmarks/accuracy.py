"""The model card's tables: every dev set, and stand-ins for chat that has no public labels.

python benchmarks/accuracy.py CORPORA [MODEL]
"""

import sys
from pathlib import Path
from random import Random
from statistics import fmean

import unbraid
from unbraid.evaluation.corpus import LabelledLog, read_labelled
from unbraid.evaluation.run import predict
from unbraid.evaluation.scores import score
from unbraid.training.model.augment import script
from unbraid.training.model.lines import lines_of

SCRIPTS_PER_LOG = 15


def without_mentions(logs: list[LabelledLog], method) -> str:
    """Like Discord with its links hidden: the replies that named someone, with the name removed."""
    replies = []
    for log in logs:
        lines = lines_of(log, 0)
        for row, line in enumerate(lines):
            log.messages[line.key].text = line.unaddressed
            if line.unaddressed != line.text.strip() and set(line.parents) - {line.key}:
                others = (other for other in reversed(lines[:row]) if other.author != line.author)
                replies.append((log, line, next(others).key))
    placed = predict(logs, method)
    found = fmean(
        placed[logs.index(log)][line.key].parent in [log.messages[key].id for key in line.parents]
        for log, line, _ in replies
    )
    guessed = fmean(last_other in line.parents for _, line, last_other in replies)
    return (
        f"one-to-one {score(logs, placed).one_to_one:.3f}; of {len(replies)} replies, true parent "
        f"{found:.3f}, against {guessed:.3f} for the last message by someone else"
    )


def scripts(logs: list[LabelledLog], method) -> str:
    """Like Movie Dialogue: two to four dialogues shuffled together, with no times or names."""
    random, mixed = Random(0), []
    for log in logs:
        lines = lines_of(log, 0)
        for _ in range(SCRIPTS_PER_LOG):
            scene = script(lines, random)
            rows = zip(scene.texts, scene.authors, scene.lines, strict=True)
            messages = [
                unbraid.Message(text, author, id=str(line.key), label=str(line.thread))
                for text, author, line in rows
            ]
            mixed.append(LabelledLog("", messages, list(range(len(messages))), set(), False))
    return f"Shen-F {score(mixed, predict(mixed, method)).shen_f:.3f} on {len(mixed)} scripts"


def main(corpora: Path, model: str | None = None) -> None:
    method = unbraid.load_method(model=model)
    print("| Set | One-to-one | Conversation F | Calibration error | Silence baseline |")
    for folder in sorted(corpora.glob("*/dev")):
        report = unbraid.evaluate(folder, method)
        ours, baseline = report.scores, report.baseline
        print(
            f"| {folder.parent.name} | {ours.one_to_one:.1%} | {ours.conversation_f:.1%}"
            f" | {ours.calibration_error:.3f} | {baseline.one_to_one:.1%} |"
        )
    for proxy in (without_mentions, scripts):
        print(f"{proxy.__name__}: {proxy(read_labelled(corpora / 'ubuntu' / 'dev'), method)}")


if __name__ == "__main__":
    if len(sys.argv) < 2:
        sys.exit(__doc__)
    main(Path(sys.argv[1]), *sys.argv[2:])
